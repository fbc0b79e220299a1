"""A batch's page opens at each of its stages."""

import pytest

from support import toy
from support.api import Api
from support.plain_forms import portal_of


@pytest.mark.parametrize("forecast", [False, True])
def test_a_batch_that_waits_is_approved_on_its_page(memory, forecast):
    api = Api(memory)
    template = api.template(toy.source())
    resource = api.provisioned(template)
    api.version(template, toy.source("2"), "2")
    new = {"action": "update", "select": {"template": template}, "version": "2", "forecast": forecast}
    page = portal_of(api)(f"/batches/{api.post('batches', new)['id']}")
    page.press(next(each for each in page.buttons if each.startswith("Approve")))
    assert api.read(resource)["version"] == "2"
