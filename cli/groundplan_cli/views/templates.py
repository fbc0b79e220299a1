"""What a version, or a module, asks for and gives back."""

from collections.abc import Mapping

from groundplan.domain.templates.module_schema import Output
from groundplan.domain.templates.variables import RuledVariable
from groundplan_cli import output


def show_variables(variables: Mapping[str, RuledVariable]) -> None:
    output.heading("Variables" if variables else "No variables")
    for name, variable in variables.items():
        if not variable.hidden:
            _show_variable(name, variable)
    if hidden := {name: variable for name, variable in variables.items() if variable.hidden}:
        output.heading("Hidden, and fixed by the version")
        output.table([], ([name, _value(variable)] for name, variable in hidden.items()), indent="  ")


def show_interface(variables: Mapping[str, RuledVariable], outputs: Mapping[str, Output]) -> None:
    show_variables(variables)
    output.heading("Outputs" if outputs else "No outputs")
    for name, each in outputs.items():
        output.say(f"  {name}", ("  sensitive" if each.sensitive else "", "magenta"))
        output.block(each.description.strip(), indent="      ", style="dim")


def _show_variable(name: str, variable: RuledVariable) -> None:
    marks = ((f"  {mark}", "magenta") for mark in variable.marks)
    output.say(f"  {name}  ", (variable.type, "cyan"), "  ", _value(variable), *marks)
    output.block(" › ".join(filter(None, (variable.group, variable.title))), indent="      ")
    output.block(variable.description.strip(), indent="      ", style="dim")
    if variable.options:
        output.say(("      One of " + ", ".join(map(output.value, variable.options)), "dim"))
    for limit in variable.limits_in_words:
        output.say((f"      {limit}", "dim"))


def _value(variable: RuledVariable) -> output.Part:
    if variable.derive:
        return f"derived as {variable.derive}"
    if variable.reference:
        return f"from {variable.reference.template}.{variable.reference.output}"
    if variable.required:
        return "required", "yellow"
    return "has a default" if variable.secret else f"= {output.value(variable.default)}"
