"""The rules that a publisher lays over a module's variables, and a variable as its users then see it."""

from pydantic import Field, FiniteFloat, StrictInt

from groundplan.domain.base.model import Body, Json, Model
from groundplan.domain.base.values import Value
from groundplan.domain.templates.module_schema import Variable

# These only describe a variable. A change of any other rule can change what a run applies, or refuse it.
WORDING = ("title", "description", "group")


class TemplateReference(Body):
    """An output of the nearest ancestor of a template. If there is none, people choose the resource."""

    template: str
    output: str

    @property
    def in_words(self) -> str:
        return f"the output {self.output} of some {self.template}"


class CommonRules(Model):
    """The rules that have the same form in a request, in a stored version and in a reply."""

    frozen: bool = False
    unique: bool = False
    reference: TemplateReference | None = None
    hidden: bool = Field(default=False, description="It is left out of the form, and nobody can set it.")
    locked: bool = Field(default=False, description="It is shown, and nobody can set it.")
    pattern: str | None = Field(
        default=None, max_length=1000, description="A regular expression that the whole text must match."
    )
    min: StrictInt | FiniteFloat | None = None
    max: StrictInt | FiniteFloat | None = None
    derive: str | None = Field(
        default=None,
        min_length=1,
        max_length=500,
        description="Text in which `{name}` is the resource's name, and `{TEMPLATE}` that of its nearest "
        "ancestor of that template. It is worked out once.",
    )
    title: str | None = Field(default=None, max_length=100)
    group: str | None = Field(default=None, max_length=100, description="A heading in the form.")

    @property
    def is_settable(self) -> bool:
        """If not, its value is the version's alone. No own value and no ancestor's config replaces that."""
        return not (self.hidden or self.locked)

    @property
    def has_limits(self) -> bool:
        return (self.pattern, self.min, self.max) != (None, None, None)


class Rules(CommonRules):
    """What the publisher adds to a module's variable."""

    required: bool | None = None
    default: Value | None = None
    sensitive: bool = False
    options: list[Json] | None = None
    description: str | None = None


class RuledVariable(CommonRules, Variable):
    @property
    def secret(self) -> bool:
        return self.sensitive or self.ephemeral

    @property
    def marks(self) -> list[str]:
        """The rules that a person who fills it in should know, each in a word or two."""
        names = ("hidden", "locked", "sensitive", "ephemeral", "frozen", "unique")
        return [name for name in names if getattr(self, name)]

    @property
    def pattern_in_words(self) -> str | None:
        return None if self.pattern is None else f"Must match the pattern {self.pattern}"

    @property
    def range_in_words(self) -> str | None:
        if self.min is None:
            return None if self.max is None else f"Must be a number of at most {self.max}."
        if self.max is None:
            return f"Must be a number of at least {self.min}."
        return f"Must be a number from {self.min} to {self.max}."

    @property
    def limits_in_words(self) -> list[str]:
        return [words for words in (self.range_in_words, self.pattern_in_words) if words]

    @property
    def needs_value(self) -> bool:
        """The version has no value for it, so a resource or one of its ancestors must give one."""
        return self.required and self.reference is None and self.derive is None


def lay_over(variable: Variable, rules: Rules | None) -> RuledVariable:
    ruled = RuledVariable.model_construct(**variable.__dict__)
    if rules is None:
        return ruled
    for name in CommonRules.model_fields:
        setattr(ruled, name, getattr(rules, name))
    ruled.sensitive = variable.sensitive or rules.sensitive
    if rules.description is not None:
        ruled.description = rules.description
    if rules.options is not None:
        ruled.options = rules.options
    if rules.default is not None:
        ruled.required = False
        ruled.default = rules.default.plain
    elif rules.required:
        ruled.required = True
        ruled.default = None
    if ruled.secret:
        ruled.default = None
    return ruled
