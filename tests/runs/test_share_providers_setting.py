import pytest

from support import toy
from support.api import Api
from support.memory import MemoryPlatform


@pytest.mark.parametrize(("deployment", "is_on"), [({}, True), ({"share_providers": "false"}, False)])
def test_the_deployments_setting_reaches_the_runner(deployment, is_on):
    with MemoryPlatform(**deployment) as memory:
        api = Api(memory)
        resource = api.create(api.template(toy.source()))
        memory.hold_jobs = True
        api.start(resource)
        [job] = memory.jobs
        job.step()
        assert job.task.share_providers == is_on
