"""The real handlers, services and adapters on an AWS that lives in memory. A whole run takes milliseconds.

    def test_a_plan_waits(memory):
        api = Api(memory)
        resource = api.create(api.template(toy.source()))
        assert api.plan(resource)["plan"]["summary"]["add"] == 2

The only module that it can run is `support.toy`. By default everything that a request sets off has happened
when the request returns. With `memory.hold_jobs = True` jobs wait for the test: see `SimulatedJob`.
"""

from support.memory.platform import MemoryPlatform

__all__ = ["MemoryPlatform"]
