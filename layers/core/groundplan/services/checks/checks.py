"""Attaching checks, and finding those that a plan gets."""

from groundplan.adapters.store import retried
from groundplan.domain.base.errors import Conflict, Faults, Invalid, NotFound, StaleRevision
from groundplan.domain.base.ids import canonical
from groundplan.domain.base.paging import Items
from groundplan.domain.checks.check import CHECKS, PlanCheck
from groundplan.domain.checks.tools import Tool
from groundplan.domain.events.event import Event, FieldChange, differences, event
from groundplan.domain.events.types import EventType
from groundplan.domain.identity.principals import Caller
from groundplan.domain.identity.roles import ORGANIZATION
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.runs.run import Run
from groundplan.services import access, paths
from groundplan.services.platform import Platform
from groundplan.wire.checks import CheckChange, CheckView, NewCheck
from groundplan.wire.jobs import CheckSpec

# Every plan reads them all, which is one query however deep its resource lies.
_MOST = 100
_MOST_ON_A_SCOPE = 10
_COMMAND_BYTES = 12_000
_AUDITED = {"scope", *CheckChange.model_fields}


def view(check: PlanCheck) -> CheckView:
    return CheckView(**dict(check), name=check.id)


def on(platform: Platform, scopes: set[str]) -> list[PlanCheck]:
    return [each for each in platform.store.each(PlanCheck, CHECKS) if each.scope in scopes]


def for_plan(platform: Platform, run: Run, lineage: Lineage) -> list[CheckSpec]:
    if run.action == "check_drift":
        return []
    found = on(platform, {ORGANIZATION, *lineage.within})
    return [
        CheckSpec(**dict(each), name=each.id) for each in found if each.on_destroy or run.action != "destroy"
    ]


def find(platform: Platform, caller: Caller, name: str) -> PlanCheck:
    access.require_member(platform, caller)
    absent = NotFound(f'There is no check "{name[:100]}" that you may read.')
    if (check := platform.store.get(PlanCheck, name)) is None:
        raise absent
    if not access.in_readable_scopes(platform, caller, [check]):
        raise absent.denying(check.scope)
    return check


def page(platform: Platform, caller: Caller, limit: int, cursor: str | None) -> Items[CheckView]:
    access.require_member(platform, caller)
    found = platform.store.select(
        PlanCheck, [CHECKS], limit, cursor, lambda some: access.in_readable_scopes(platform, caller, some)
    )
    return found.show(view)


def _event(
    check: PlanCheck, type: EventType, caller: Caller, changes: dict[str, FieldChange] | None = None
) -> Event:
    return event(type, caller.name, f"checks/{check.id}", changes, name=check.id)


def _require_sound(check: PlanCheck) -> None:
    faults, packages = Faults(), set()
    if not check.command[0].strip():
        faults.add("command", "Its first word must name a program.")
    elif len(check.command) == 1 and " " in check.command[0]:
        faults.add(
            "command",
            'Give each word by itself, as in ["tflint", "--format=sarif"], or use ["sh", "-c", ...].',
        )
    elif operator := next((each for each in check.command if each in ("|", "||", "&&", ">", ">>")), None):
        faults.add(
            "command", f'No shell reads it, so {operator} would be an argument. Use ["sh", "-c", ...].'
        )
    if len(canonical(check.command)) > _COMMAND_BYTES:
        faults.add("command", f"It may have {_COMMAND_BYTES:,} bytes.")
    for index, text in enumerate(check.tools):
        try:
            package = Tool.parse(text, f"tools[{index}]").package
        except Invalid as refusal:
            faults.errors += refusal.errors
            continue
        if package in packages:
            faults.add(f"tools[{index}]", f"Name {package} once.")
        packages.add(package)
    faults.raise_any()


@retried
def create(platform: Platform, caller: Caller, new: NewCheck) -> CheckView:
    caller.require("admin", "attach a check")
    new = paths.with_ids(platform, caller, new, "scope")
    if new.scope != ORGANIZATION:
        access.lineage(platform, caller, new.scope)
    if platform.store.get(PlanCheck, new.name):
        raise Conflict(f'A check is already named "{new.name}". Choose another name.', code="name_taken")
    check = PlanCheck(id=new.name, creator=caller.name, **new.model_dump(exclude={"name"}))
    _require_sound(check)
    others = platform.store.first(PlanCheck, CHECKS, _MOST)
    if len(others) == _MOST or sum(each.scope == check.scope for each in others) >= _MOST_ON_A_SCOPE:
        raise Invalid.field(
            "scope", f"A scope has at most {_MOST_ON_A_SCOPE} checks, and the organization {_MOST} in all."
        )
    platform.store.save(
        check, _event(check, "check.created", caller, differences({}, check.model_dump(include=_AUDITED)))
    )
    return view(check)


@retried
def change(
    platform: Platform, caller: Caller, name: str, change: CheckChange, revision: int | None = None
) -> CheckView:
    caller.require("admin", "change a check")
    before = find(platform, caller, name)
    if revision not in (None, before.revision):
        raise StaleRevision(f"The check {name} has changed since you read it. Read it again.")
    check = before.model_copy(update=change.model_dump(exclude_none=True))
    _require_sound(check)
    if changes := differences(before.model_dump(include=_AUDITED), check.model_dump(include=_AUDITED)):
        check.revision += 1
        platform.store.save(check, _event(check, "check.updated", caller, changes))
    return view(check)


@retried
def delete(platform: Platform, caller: Caller, name: str) -> None:
    caller.require("admin", "delete a check")
    check = find(platform, caller, name)
    with platform.store.transaction() as transaction:
        transaction.delete(check)
        transaction.put(_event(check, "check.deleted", caller))
