"""Real plans, changed at random so that they do more than their forecasts. None may pass the comparison."""

import copy
import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from groundplan.domain.forecasts.comparison import beyond_outline
from groundplan.domain.forecasts.outline import outline_of
from support.api import unique
from support.failures import record
from support.forecasts import Change, entry

EXAMPLES = Path(__file__).parents[2] / "examples" / "templates"
CHANGES_PER_PLAN = 1000
SOURCE = """
variable "generation" { default = 1 }
resource "terraform_data" "this" { triggers_replace = var.generation }
output "id" { value = terraform_data.this.id }
"""
READER = """
variable "id" { type = string }
variable "generation" { default = 1 }
resource "terraform_data" "same" { input = "same" }
resource "terraform_data" "replaced" { triggers_replace = { id = var.id, zone = "a" } }
resource "terraform_data" "changed" {
  input = { id = var.id, ports = [80, var.generation], rules = [{ to = var.id, open = false }], none = null }
}
resource "terraform_data" "each" {
  for_each = toset(["kept", "only-in-${var.generation}"])
  input    = each.key
}
output "link" { value = { id = var.id, generation = var.generation } }
"""


def plain_chain(api):
    source, top, below = api.template(SOURCE), unique(), unique()
    reader, references = api.template(READER, [source]), {"id": {"resource": top, "output": "id"}}
    for variables in ({"generation": 1}, {"generation": 2}):
        yield [
            entry(top, source, variables=variables),
            entry(below, reader, top, variables=variables, references=references),
        ]


def aws_chain(api):
    vpc, top, below = api.template(EXAMPLES / "vpc"), unique(), unique()
    application = api.template(EXAMPLES / "application", [vpc])
    shared = {"name": top, "environment": "dev", "region": "us-east-1"}
    references = {
        "vpc_id": {"resource": top, "output": "vpc_id"},
        "vpc_cidr_block": {"resource": top, "output": "cidr_block"},
    }
    for zones, port in ((["a", "b"], 80), (["a", "c"], 443)):
        yield [
            entry(top, vpc, variables=shared | {"zones": zones}),
            entry(below, application, top, variables=shared | {"port": port}, references=references),
        ]


def plans_of(change):
    """Each member's forecast and real plan, in OpenTofu's JSON."""
    platform = change.api.platform
    for member in change.members().values():
        records = (
            record(platform, "forecast", f"{change.id}.{member['key']}"),
            record(platform, "run", member["run"]),
        )
        yield [
            json.loads(platform.object("artifact", f"tasks/{each['plan']['task']}/plan.json"))
            for each in records
        ]


def places(value, unknown=None, path=()):
    """The path and value of everything inside that is known, if only in part."""
    if isinstance(value, dict | list):
        marks = dict(enumerate(unknown)) if isinstance(unknown, list) else unknown or {}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if marks.get(key) is not True:
                yield (*path, key), item
                yield from places(item, marks.get(key), (*path, key))


def put(value, path, new):
    for key in path[:-1]:
        value = value[key]
    value[path[-1]] = new


def another(value, random):
    if isinstance(value, dict):
        return value | {"added": "unseen"}
    if isinstance(value, list):
        return random.choice([[*value, "unseen"], ["unseen", *value]])
    return random.choice(["unseen", 123456, ["unseen"]])


def change_a_known_value(forecast, real, random):
    known = dict(places(forecast["after"], forecast["after_unknown"]))
    if paths := [path for path, _ in places(real["after"], real["after_unknown"]) if path in known]:
        path = random.choice(paths)
        put(real["after"], path, another(dict(places(real["after"]))[path], random))
        return real["actions"] != ["no-op"]
    return False


def hide_a_known_value(forecast, real, random):
    if names := [
        path[0] for path, value in places(forecast["after"], forecast["after_unknown"]) if not path[1:]
    ]:
        real["after_unknown"][random.choice(names)] = True
        return real["actions"] != ["no-op"]
    return False


def drift(forecast, real, random):
    if real["before"] and real["actions"] != ["no-op"]:
        path, value = random.choice(list(places(real["before"])))
        put(real["before"], path, another(value, random))
        return True
    return False


def act_otherwise(forecast, real, random):
    replacements = [["delete", "create"], ["create", "delete"]]
    actions = [["create"], ["delete"], ["forget"], *replacements] + [["update"]] * (
        forecast["actions"] not in replacements
    )
    real["actions"] = random.choice([each for each in actions if each != forecast["actions"]])
    return True


def import_it(forecast, real, random):
    real["importing"] = {"id": "unseen"}
    return True


def changing_an_object(mutate):
    def change(forecast, real, random):
        chosen = random.choice([each for each in real["resource_changes"] if each["mode"] == "managed"])
        [shown] = (each for each in forecast["resource_changes"] if each["address"] == chosen["address"])
        return mutate(shown["change"], chosen["change"], random)

    change.__name__ = mutate.__name__
    return change


def add_an_object(forecast, real, random):
    twin = copy.deepcopy(random.choice(real["resource_changes"]))
    twin["change"]["actions"] = random.choice([["create"], ["delete"], ["update"]])
    real["resource_changes"].append(twin | {"address": twin["address"] + "_twin", "mode": "managed"})
    return True


def move_an_object(forecast, real, random):
    random.choice(real["resource_changes"]).update(previous_address="unseen.address", mode="managed")
    return True


def change_an_output(forecast, real, random):
    name = random.choice(list(real["output_changes"]))
    shown, changed = forecast["output_changes"][name], real["output_changes"][name]
    changed.update(actions=["update"], after="unseen", after_unknown=False)
    return shown["after_unknown"] is not True


MUTATIONS = [
    *map(changing_an_object, (change_a_known_value, hide_a_known_value, drift, act_otherwise, import_it)),
    add_an_object,
    move_an_object,
    change_an_output,
]


def reasons(forecast, real):
    return list(beyond_outline(outline_of(forecast, "key"), outline_of(real, "key")))


@pytest.mark.parametrize("chain", [plain_chain, pytest.param(aws_chain, marks=pytest.mark.long)])
def test_no_plan_that_does_more_than_its_forecast_passes(api, chain):
    pairs, random, tried = [], Random(1), Counter()
    for entries in chain(api):
        change = Change(api, resources=entries, forecast=True)
        change.approve(api)
        change.rest("done")
        pairs += plans_of(change)

    for forecast, real in pairs:
        assert reasons(forecast, real) == []
        expected, kept = (
            outline_of(forecast, "key"),
            {name: real[name] for name in ("resource_changes", "output_changes")},
        )
        for _ in range(CHANGES_PER_PLAN):
            mutation, changed = random.choice(MUTATIONS), copy.deepcopy(kept)
            if mutation(forecast, changed, random):
                tried[mutation.__name__] += 1
                assert list(beyond_outline(expected, outline_of(changed, "key"))), (
                    mutation.__name__,
                    changed,
                )
    assert len(tried) == len(MUTATIONS) and min(tried.values()) > 50, tried
