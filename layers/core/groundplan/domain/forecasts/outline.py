"""What a plan does, reduced so that two plans can be compared without holding any of their values.

Every value is replaced by a keyed hash, secret or not. Redacted plans cannot be compared, since two hidden
values look equal.
"""

import hmac
from collections.abc import Mapping

from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json, Model
from groundplan.domain.base.unknowns import UNKNOWN, with_unknowns

# The name of the artifact.
OUTLINE = "outline"
# In a hashed value, this can only stand for an unknown.
ANYTHING = "?"

_MARKED_UNKNOWN = object()


class Effect(Model):
    """What becomes of one object or output. The names of its attributes are not hashed."""

    actions: list[str]
    before: dict[str, Json] = {}
    after: dict[str, Json] = {}
    moved_from: str | None = None
    import_id: str | None = None

    @property
    def replaces(self) -> bool:
        return len(self.actions) > 1


class Outline(Model):
    # By address, of managed objects and as `output.NAME`.
    effects: dict[str, Effect] = {}
    unchanged: list[str] = []
    # Of the engine and of each provider.
    versions: dict[str, str] = {}


class Hasher:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def whole(self, value: Json) -> str:
        return hmac.new(self._key, canonical(value), "sha256").hexdigest()[:24]

    def by_leaf(self, value: Json, unknown: Json = _MARKED_UNKNOWN) -> Json:
        """Keeps the value's shape."""
        if isinstance(value, dict):
            return {self.whole(key): self.by_leaf(item, unknown) for key, item in value.items()}
        if isinstance(value, list):
            return [self.by_leaf(item, unknown) for item in value]
        if value is None:
            return None
        return ANYTHING if value == unknown else self.whole(value)

    def of_input(self, value: Json, may_be_unknown: bool) -> Json:
        return self.by_leaf(value, UNKNOWN) if may_be_unknown else self.by_leaf(value)


def outline_of(plan: Mapping[str, Json], key: str) -> Outline:
    """From OpenTofu's JSON plan, before it is redacted."""
    hasher, outline = Hasher(key), Outline()
    for resource in plan.get("resource_changes", []):
        if resource["mode"] != "managed":
            continue
        address, change = resource["address"], resource["change"]
        effect = Effect(actions=change["actions"])
        if resource.get("previous_address", address) != address:
            effect.moved_from = resource["previous_address"]
        if "importing" in change:
            effect.import_id = hasher.whole(change["importing"])
        if resource.get("deposed"):
            address += f" (deposed {resource['deposed']})"
        if effect == Effect(actions=["no-op"]):
            outline.unchanged.append(address)
            continue
        effect.before = {name: hasher.by_leaf(value) for name, value in (change.get("before") or {}).items()}
        effect.after = {name: hasher.by_leaf(value) for name, value in (_after(change) or {}).items()}
        outline.effects[address] = effect
    for name, change in plan.get("output_changes", {}).items():
        if change["actions"] == ["no-op"]:
            outline.unchanged.append(f"output.{name}")
        else:
            # OpenTofu calls an output that becomes null deleted, so only the value tells what happens.
            after = {"value": hasher.by_leaf(_after(change))}
            outline.effects[f"output.{name}"] = Effect(actions=["output"], after=after)
    return outline


def _after(change: Mapping[str, Json]) -> Json:
    return with_unknowns(change.get("after"), change.get("after_unknown"), _MARKED_UNKNOWN)
