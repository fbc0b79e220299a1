"""The preview of a move."""

from groundplan.client.models import MovedResource, MovePreview
from groundplan_cli import output
from groundplan_cli.views.differences import values_of


def show_preview(preview: MovePreview) -> None:
    below = f"{preview.descendants:,}" if preview.complete else f"more than {preview.descendants:,}"
    along = f", with {below} below it" if preview.descendants else ""
    output.say(preview.path_before, " -> ", (preview.path_after, "bold"), along)
    for each in preview.affected:
        _show_resource(each)
    if more := preview.affected_count - len(preview.affected):
        output.say(f"And {more:,} more resources are affected.")
    if not preview.affected:
        output.say(("No value or tag changes.", "dim"))
    if preview.policies:
        output.heading("Policies")
        for policy in preview.policies:
            note = ", which approves plans without a person" if policy.auto_approve else ""
            verb = "comes under" if policy.change == "gained" else "leaves"
            output.say(f"  {verb} {policy.policy or 'one that you may not read'}{note}")
    if preview.approval:
        output.heading("Approval settings")
        output.facts(
            (name, f"{output.value(change.before)} -> {output.value(change.after)}")
            for name, change in preview.approval.items()
        )
    _show_access(preview)
    if preview.obstacles or preview.needs_organization_owner:
        output.say()
    for obstacle in preview.obstacles:
        output.say(("It would be refused: ", "red"), obstacle)
    if preview.needs_organization_owner and not preview.obstacles:
        output.say(
            ("It takes an owner of the organization. ", "yellow"), " ".join(preview.needs_organization_owner)
        )


def _show_resource(affected: MovedResource) -> None:
    output.heading(affected.path + ("  becomes stale" if affected.becomes_stale else ""))
    output.facts((each.subject.removeprefix("the "), values_of(each)) for each in affected.changes)
    warnings = [
        f"The integration {name} falls out of scope. Replace it before the next update."
        for name in affected.integrations_out_of_scope
    ]
    if affected.storage_out_of_scope:
        warnings.append(
            f"The storage {affected.storage_out_of_scope} falls out of scope. The state stays there."
        )
    warnings += [
        f"The variable {name} goes on referring to a former ancestor." for name in affected.kept_references
    ]
    if affected.voided_run:
        warnings.append(f"The run {affected.voided_run} is cancelled.")
    for warning in (*warnings, *affected.problems):
        output.say("  ", (warning, "yellow"))


def _show_access(preview: MovePreview) -> None:
    if preview.access or preview.unnamed_access or preview.kept_access:
        output.heading("Access")
    output.facts(
        (each.principal or f"group {each.group}", f"{each.before or 'no role'} -> {each.after or 'no role'}")
        for each in preview.access
    )
    if preview.unnamed_access:
        output.say(f"  {preview.unnamed_access} more, by grants that you may not read")
    for each in preview.kept_access:
        who = each.principal or f"group {each.group}"
        output.say("  ", (f"{who} keeps {each.after}, by a grant on the resource itself.", "yellow"))
