"""What a version, or a module, asks for and gives back."""

from collections.abc import Mapping

from groundplan.domain.templates.module_schema import Output
from groundplan.domain.templates.template import RuledVariable
from groundplan_cli import output


def show_interface(variables: Mapping[str, RuledVariable], outputs: Mapping[str, Output]) -> None:
    output.heading("Variables" if variables else "No variables")
    for name, variable in variables.items():
        rules = [rule for rule in ("sensitive", "ephemeral", "frozen", "unique") if getattr(variable, rule)]
        output.say(
            f"  {name}  ",
            (variable.type, "cyan"),
            "  ",
            _value(variable),
            *((f"  {r}", "magenta") for r in rules),
        )
        output.block(variable.description.strip(), indent="      ", style="dim")
        if variable.options:
            output.say(("      One of " + ", ".join(map(output.value, variable.options)), "dim"))
    output.heading("Outputs" if outputs else "No outputs")
    for name, each in outputs.items():
        output.say(f"  {name}", ("  sensitive" if each.sensitive else "", "magenta"))
        output.block(each.description.strip(), indent="      ", style="dim")


def _value(variable: RuledVariable) -> output.Part:
    if variable.reference:
        return f"from {variable.reference.template}.{variable.reference.output}"
    if variable.required:
        return "required", "yellow"
    return "has a default" if variable.secret else f"= {output.value(variable.default)}"
