"""What the plan's `configuration` tells about a value that is not known yet.

It lists what each expression refers to. It has neither locals nor `dynamic` blocks.
"""

from collections.abc import Iterator
from typing import NamedTuple

from groundplan.domain.base.model import Json
from groundplan.domain.costs.document import items, last_module_call, maps, part, text

_ALWAYS_KNOWN = ("count.", "each.key", "path.", "terraform.", "tofu.")


class Reference(NamedTuple):
    # The module instance in which it is written.
    module: str
    to: str

    @property
    def address(self) -> str:
        return f"{self.module}.{self.to}" if self.module else self.to


class Configuration:
    def __init__(self, document: Json) -> None:
        self._modules = {"": part(document, "configuration", "root_module")}
        self._resources: dict[str, dict[str, Json]] = {}

    def resource(self, module: str, type: str, name: str) -> dict[str, Json]:
        """The `resource` block, or an empty map if the module no longer has it."""
        if module not in self._resources:
            declared = maps(self._module(module).get("resources"))
            self._resources[module] = {text(one.get("address")): one for one in declared}
        return part(self._resources[module], f"{type}.{name}")

    def may_be_unknown(self, module: str, block: Json, expression: Json) -> bool:
        """False if it rests only on literals and the root module's variables, which a plan always knows."""
        return any(not one.to.startswith(_ALWAYS_KNOWN) for one in self.sources(module, block, expression))

    def sources(self, module: str, block: Json, expression: Json) -> Iterator[Reference]:
        """What an expression in a block refers to, through variables, outputs and `each.value`."""
        waiting = [(module, block, expression)]
        followed: set[tuple[Reference, int]] = set()
        while waiting:
            module, block, expression = waiting.pop()
            for to in map(text, items(part(expression).get("references"))):
                reference = Reference(module, to)
                if (reference, id(block)) in followed:
                    continue
                followed.add((reference, id(block)))
                if behind := self._behind(reference, block):
                    waiting.append(behind)
                else:
                    yield reference

    def _behind(self, reference: Reference, block: Json) -> tuple[str, Json, Json] | None:
        """The expression that gives a reference its value, with its module and block."""
        module, to = reference
        kind, _, rest = to.partition(".")
        if kind == "var":
            caller, name = last_module_call(module)
            call = part(self._module(caller), "module_calls", name)
            return caller, call, part(call, "expressions", rest.partition(".")[0].partition("[")[0])
        if to.startswith("each.value"):
            return module, block, part(block, "for_each_expression")
        if kind == "module":
            called, _, output = reference.address.rpartition(".")
            if expression := part(self._module(called), "outputs", output, "expression"):
                return called, None, expression
        return None

    def _module(self, address: str) -> dict[str, Json]:
        if address not in self._modules:
            caller, name = last_module_call(address)
            self._modules[address] = part(self._module(caller), "module_calls", name, "module")
        return self._modules[address]
