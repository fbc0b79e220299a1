"""Whether a real plan stays within its forecast. docs/forecasts.md states the rules for users."""

from collections import Counter
from collections.abc import Iterator

from groundplan.domain.base.ids import canonical
from groundplan.domain.base.model import Json, Model
from groundplan.domain.checks.results import CheckResult
from groundplan.domain.forecasts.outline import ANYTHING, Effect, Outline
from groundplan.domain.runs.plans import PlanFacts

_VERBS = {
    "create": "created",
    "update": "changed",
    "delete": "destroyed",
    "forget": "forgotten",
    "output": "changed",
    "no-op": "left as it is",
}
_NAMED = 5
# Matching a list as a set takes cubic time, so a longer one must match by position.
_MOST_REORDERED = 100


class Terms(Model):
    """All that a plan is made from, hashed like an outline."""

    # By the words that name each in a message, such as "its tags".
    facts: dict[str, str]
    inputs: dict[str, Json]


def beyond_terms(forecast: Terms, real: Terms) -> Iterator[str]:
    for subject, value in real.facts.items():
        if forecast.facts.get(subject) != value:
            yield f"{subject[0].upper()}{subject[1:]} changed after the forecast."
    for name in forecast.inputs | real.inputs:
        is_in_both = name in forecast.inputs and name in real.inputs
        if not (is_in_both and _fits(forecast.inputs[name], real.inputs[name], as_sets=False)):
            yield f"The variable {name} has another value than in the forecast."


def new_warnings(forecast: PlanFacts, real: PlanFacts) -> Iterator[str]:
    shown = {(each.policy, message) for each in forecast.policies for message in each.messages}
    for result in real.policies:
        for message in (each for each in result.messages if (result.policy, each) not in shown):
            yield f"The policy {result.policy} has a new warning: {message}"
    yield from _new_findings(forecast.checks, real.checks)
    yield from (f"There is a new warning: {each}" for each in real.warnings if each not in forecast.warnings)
    for address in (each for each in real.unaccounted if each not in forecast.unaccounted):
        yield f"{address} may exist already, which the forecast did not say."


def _new_findings(forecast: list[CheckResult], real: list[CheckResult]) -> Iterator[str]:
    earlier = {each.check: each for each in forecast}
    for result in real:
        shown = earlier.get(result.check) or CheckResult(check=result.check, passed=True, enforced=False)
        if new := [each for each in result.findings if each not in shown.findings]:
            yield f"A check has a new finding: {result.check}: {new[0]}"
        elif result.finding_count > shown.finding_count:
            yield f"The check {result.check} has more findings than in the forecast."
        elif not result.passed and (shown.passed or result.broke != shown.broke):
            yield f"The check {result.check} {result.verdict}, which it did not in the forecast."


def beyond_outline(forecast: Outline, real: Outline) -> Iterator[str]:
    """One sentence for each way in which the real plan does more than the forecast, or something else."""
    for name in forecast.versions | real.versions:
        before, after = (each.versions.get(name, "none") for each in (forecast, real))
        if before != after:
            yield f"The version of {name} is {after}, and was {before} in the forecast."
    for address, effect in real.effects.items():
        if reason := _beyond(forecast.effects.get(address), effect):
            yield f"{address} {reason}."
    present = {*real.effects, *real.unchanged}
    for address, effect in forecast.effects.items():
        if "create" in effect.actions and address not in present:
            yield f"{address} was forecast to be {_verb(effect)}, and the plan does not have it."


def _beyond(forecast: Effect | None, real: Effect) -> str | None:
    if forecast is None:
        return f"would be {_verb(real)}, which was not forecast"
    if (forecast.moved_from, forecast.import_id) != (real.moved_from, real.import_id):
        return "would not be moved or imported as was forecast"
    is_update = real.actions == ["update"]
    if real.actions not in (forecast.actions, ["no-op"]) and not (is_update and forecast.replaces):
        return f"would be {_verb(real)}, and was forecast to be {_verb(forecast)}"
    if drifted := [
        name for name in forecast.before | real.before if forecast.before.get(name) != real.before.get(name)
    ]:
        return f"has changed since the forecast, in {_listed(drifted)}"
    if real.actions == ["no-op"]:
        return None
    differing = [
        name
        for name in forecast.after | real.after
        # An attribute that an update leaves alone can do no harm, whatever was forecast for it.
        if not (is_update and real.after.get(name) == real.before.get(name))
        and not _fits(forecast.after.get(name), real.after.get(name), as_sets=True)
    ]
    if differing and real.actions == ["output"]:
        return "would get another value than was forecast"
    return f"would get another value than was forecast, for {_listed(differing)}" if differing else None


def _verb(effect: Effect) -> str:
    if effect.replaces:
        return "replaced" if effect.actions[0] == "delete" else "replaced, with the new one made first"
    if effect.actions == ["no-op"] and (effect.import_id or effect.moved_from):
        return "imported" if effect.import_id else "moved"
    return _VERBS.get(effect.actions[0], effect.actions[0])


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(sorted(names)[:_NAMED]) + more


def _fits(forecast: Json, real: Json, as_sets: bool) -> bool:
    """An unknown in the forecast matches anything, and a known value only itself."""
    if forecast == ANYTHING:
        return True
    if isinstance(forecast, dict) and isinstance(real, dict):
        return forecast.keys() == real.keys() and all(
            _fits(item, real[key], as_sets) for key, item in forecast.items()
        )
    if isinstance(forecast, list) and isinstance(real, list):
        if len(forecast) != len(real):
            return False
        by_position = all(_fits(*pair, as_sets) for pair in zip(forecast, real, strict=True))
        return by_position or (as_sets and _holds_unknown(forecast) and _fits_as_set(forecast, real))
    return bool(forecast == real)


def _holds_unknown(value: Json) -> bool:
    return canonical(ANYTHING) in canonical(value)


def _fits_as_set(forecast: list[Json], real: list[Json]) -> bool:
    """JSON shows a set as a sorted list, so its elements change places when they become known."""
    known = Counter(canonical(item) for item in forecast if not _holds_unknown(item))
    wanted = [item for item in forecast if _holds_unknown(item)]
    left = []
    for item in real:
        if known[canonical(item)]:
            known[canonical(item)] -= 1
        else:
            left.append(item)
    if len(left) != len(wanted) or len(left) > _MOST_REORDERED:
        return False
    options = [[at for at, item in enumerate(left) if _fits(each, item, as_sets=True)] for each in wanted]
    matched: dict[int, int] = {}

    def match(index: int, tried: set[int]) -> bool:
        """Finds an element for one that is wanted, if need be by finding an earlier one another."""
        for at in options[index]:
            if at not in tried:
                tried.add(at)
                if at not in matched or match(matched[at], tried):
                    matched[at] = index
                    return True
        return False

    return all(match(index, set()) for index in range(len(wanted)))
