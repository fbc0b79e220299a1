"""Which region an object is in."""

import re
from collections.abc import Mapping

from groundplan.domain.base.model import Json
from groundplan.domain.costs.charges import NotPriced
from groundplan.domain.costs.document import items, part, text
from groundplan.domain.costs.objects import PlannedObject, Side

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]{1,12}){1,2}-\d{1,2}")


def provider_regions(plan: Json) -> dict[str, str]:
    """The region of each provider configuration that gives it as a literal or as a root module's variable.

    Redaction hides literals, so only the unredacted plan shows those. Nothing but names of regions is taken.
    """
    regions = {}
    for key, provider in part(plan, "configuration", "provider_config").items():
        expression = part(provider, "expressions", "region")
        region = expression.get("constant_value")
        references = [text(one) for one in items(expression.get("references"))]
        if len(references) == 1 and references[0].startswith("var.") and not provider.get("module_address"):
            region = part(plan, "variables", references[0].removeprefix("var.")).get("value")
        if _REGION.fullmatch(text(region)):
            regions[key] = text(region)
    return regions


def region_of(one: PlannedObject, side: Side, by_provider: Mapping[str, str]) -> str | None:
    """None if the plan does not say."""
    values = part(one.values[side])
    if side == "after" and part(one.after_unknown).get("region") is True:
        raise NotPriced("Its region is not known until the apply.")
    if own := values.get("region"):
        if not _REGION.fullmatch(text(own)):
            raise NotPriced("The plan does not show its region.")
        return str(own)
    if provided := by_provider.get(text(one.declared.get("provider_config_key"))):
        return provided
    # A replacement has no ARN yet, but stays where the object was.
    arn = text(values.get("arn")) or text(part(one.values.get("before")).get("arn"))
    return next((field for field in arn.split(":")[3:4] if _REGION.fullmatch(field)), None)
