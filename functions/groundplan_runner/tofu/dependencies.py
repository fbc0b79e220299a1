"""Which resources each resource block refers to, through locals, data sources, variables and outputs."""

import json
from collections.abc import Iterator
from pathlib import Path

from groundplan.adapters.files.modules.references import Header, References, read_references
from groundplan_runner.tofu.addresses import steps, without_keys

# The module calls that lead to a module, each with its key if a reference gave one: ("net", 'zone["a"]').
Scope = tuple[str, ...]
# A block in a module, and one of its arguments, or None for all of them.
Place = tuple[Scope, Header, str | None]

_SHARED_BY_CALL = ("count", "for_each", "depends_on")


class Dependencies:
    def __init__(self, root: Path) -> None:
        manifest = root / ".terraform" / "modules" / "modules.json"
        calls = json.loads(manifest.read_bytes())["Modules"] if manifest.is_file() else []
        folders = {"": root} | {call["Key"]: root / call["Dir"] for call in calls}
        read = {folder: read_references(folder) for folder in set(folders.values()) if folder.is_dir()}
        self._modules = {key: read.get(folder, {}) for key, folder in folders.items()}
        self._found: dict[str, list[str] | None] = {}

    def of(self, address: str) -> list[str] | None:
        """The addresses that it refers to, with the keys that are written out. None if it has no block."""
        block = without_keys(address)
        if block not in self._found:
            *calls, kind, name = block.split(".")
            scope, header = tuple(calls[1::2]), ("resource", kind, name)
            self._found[block] = None
            if header in self._module(scope):
                self._found[block] = self._search([(scope, header, None), *self._implied(scope, header)])
        return self._found[block]

    def blocks_of_output(self, name: str) -> set[str]:
        """The resource blocks that an output of the root module refers to, without any keys."""
        return {without_keys(address) for address in self._search([((), ("output", name), None)])}

    def variables_of_providers(self) -> set[str]:
        """The root module's variables that reach the settings of a provider, in any module."""
        places: list[Place] = [
            (tuple(filter(None, key.split("."))), header, None)
            for key, blocks in self._modules.items()
            for header in blocks
            if header[0] == "provider"
        ]
        seen: set[Place] = set()
        self._search(places, seen)
        return {header[1] for _, header, _ in seen if header[0] == "var"}

    def _module(self, scope: Scope) -> References:
        return self._modules.get(without_keys(".".join(scope)), {})

    def _search(self, waiting: list[Place], seen: set[Place] | None = None) -> list[str]:
        """The resources that these places lead to. `seen` collects the places on the way."""
        found: set[str] = set()
        seen = set() if seen is None else seen
        while waiting:
            if (place := waiting.pop()) in seen:
                continue
            seen.add(place)
            scope, header, argument = place
            arguments = self._module(scope).get(header, {})
            for name in arguments if argument is None else [argument]:
                for traversal in arguments.get(name, []):
                    for target in self._targets(scope, steps(traversal), whole=name == "depends_on"):
                        if isinstance(target, str):
                            found.add(target)
                        else:
                            waiting.append(target)
        return sorted(found)

    def _implied(self, scope: Scope, header: Header) -> Iterator[Place]:
        """A block also waits for what its module calls and its provider's configuration refer to."""
        for depth, call in enumerate(scope):
            yield from ((scope[:depth], ("module", call), name) for name in _SHARED_BY_CALL)
        chosen = self._module(scope)[header].get("provider") or [header[1].partition("_")[0]]
        provider = ("provider", *without_keys(chosen[0]).split("."))
        while scope and provider not in self._module(scope):
            scope, call = scope[:-1], scope[-1]
            if "providers" in self._module(scope).get(("module", call), {}):
                return
        yield scope, provider, None

    def _targets(self, scope: Scope, path: list[str], *, whole: bool) -> Iterator[str | Place]:
        """The resources that a traversal names, and the places that it leads on to."""
        match [without_keys(step) for step in path]:
            case ["local", name, *_]:
                yield scope, ("locals",), name
            case ["var", name, *_] if scope:
                yield scope[:-1], ("module", without_keys(scope[-1])), name
            case ["var", name, *_]:
                yield scope, ("var", name), None
            case ["data" | "ephemeral" as mode, kind, name, *_]:
                yield scope, (mode, kind, name), None
            case ["module", _] if whole:
                yield from self._resources((*scope, path[1]))
            case ["module", _, *output]:
                inner = (*scope, path[1])
                outputs = (header for header in self._module(inner) if header[0] == "output")
                yield from ((inner, header, None) for header in outputs if output[:1] in ([], [header[1]]))
            case [kind, name, *_] if ("resource", kind, name) in self._module(scope):
                yield _address(scope, kind, path[1])

    def _resources(self, scope: Scope) -> Iterator[str]:
        for header in self._module(scope):
            if header[0] == "resource":
                yield _address(scope, *header[1:])
            elif header[0] == "module":
                yield from self._resources((*scope, header[1]))


def _address(scope: Scope, kind: str, name: str) -> str:
    return ".".join([*(f"module.{call}" for call in scope), kind, name])
