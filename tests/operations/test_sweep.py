"""The sweep's time limit."""

from groundplan.domain.operations import SWEEP, Pulse
from groundplan.services import wiring
from support import toy
from support.api import Api


def test_a_sweep_that_is_out_of_time_still_gives_each_job_a_turn(memory, monkeypatch):
    api = Api(memory)
    template = api.template(toy.source())
    memory.hold_jobs = True
    runs = {api.start(api.create(template))["id"] for _ in range(3)}
    revived = []
    monkeypatch.setattr(wiring, "_SWEEP_SECONDS", 0)
    monkeypatch.setattr(wiring.step, "_HEAD_START", wiring.step._HEAD_START * 0)
    monkeypatch.setattr(memory.services.workflow, "revive", revived.append)

    for _ in range(60):
        memory.sweep()

    assert (len(revived), set(revived)) == (60, runs)
    assert memory.services.store.get(Pulse, SWEEP)
