import json
from pathlib import Path
from typing import get_args

import jsonschema

from groundplan.domain.events.event import event
from groundplan.domain.events.types import TYPES, EventType
from groundplan.domain.runs.repairs import Repairs
from groundplan.wire import event_schemas
from groundplan.wire.events import CloudEvent

ROOT = Path(__file__).parents[2]
REGENERATE = "Run `python -m groundplan.wire.event_schemas events`."


def test_every_type_is_described_and_in_use():
    """mypy holds the other direction: that nothing emits a type which is not listed."""
    assert set(get_args(EventType)) == set(TYPES)
    sources = (ROOT / "layers/core/groundplan/services").rglob("*.py")
    code = "".join(path.read_text(encoding="utf-8") for path in sources if path.name != "wiring.py")
    assert [type for type in TYPES if f'"{type}"' not in code] == []


def test_the_published_schemas_are_current_and_take_only_their_own_samples():
    stored = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "events").iterdir()}
    current = event_schemas.files()
    assert [name for name in stored | current if stored.get(name) != current.get(name)] == [], REGENERATE
    for type in TYPES:
        schema, sample = (
            json.loads(stored[f"groundplan.{type}.{part}.json"]) for part in ("schema", "sample")
        )
        validator = jsonschema.Draft202012Validator(schema)
        validator.validate(sample)
        assert not validator.is_valid({**sample, "type": "groundplan.other"})
        assert not validator.is_valid({**sample, "data": {}})


def test_an_event_too_large_for_the_bus_is_cut_short_and_says_so():
    repairs = Repairs(replace=["a" * 2000] * 100, forget=["b" * 2000] * 100)
    text = CloudEvent.of(event("run.applied", "admin", "runs/1", repairs=repairs, reason="why")).text()
    assert (
        len(text) < 1000 and json.loads(text)["data"].items() >= {"truncated": True, "reason": "why"}.items()
    )
