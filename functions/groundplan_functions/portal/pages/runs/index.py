"""Runs across the estate."""

from datetime import timedelta
from functools import partial

from groundplan.domain.base.ids import now
from groundplan.services import access
from groundplan.services.platform import platform
from groundplan.services.runs import lists
from groundplan.wire import csv_lists
from groundplan.wire.runs import RunFilter
from groundplan_functions.portal import exports, lookups
from groundplan_functions.portal.forms.plain import filled
from groundplan_functions.portal.rendering import render
from groundplan_functions.portal.routing import Pages
from groundplan_functions.portal.web import Reply, Request

pages = Pages()

_PAGE = 50
_HOURS = {"1h": 1, "12h": 12, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}


@pages.get("/runs")
def runs(request: Request) -> Reply:
    caller, query = request.caller, request.query
    access.require_member(platform(), caller)
    under = lookups.under(request)
    if under.refusal:
        return render(request, "runs/list.html", under.refusal, page=None, under=under.text)
    wanted = RunFilter.model_validate(filled(query, "status", "requester", "since", "until"))
    wanted.ancestor = under.id
    wanted.read_only = None if query["checks"] else False
    wanted.order = "asc" if query["sort"] == "time" else "desc"
    if hours := _HOURS.get(query["period"]):
        wanted.since = now() - timedelta(hours=hours)
    read = partial(lists.page, platform(), caller, wanted)
    if query["format"] == "csv":
        return exports.download("runs", "runs --status any", csv_lists.RUNS, read)
    page = read(_PAGE, query["cursor"] or None)
    return render(request, "runs/list.html", page=page, under=under.text)
