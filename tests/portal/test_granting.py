"""The form that grants a role."""

import pytest

from support.api import Api
from support.plain_forms import portal_of


@pytest.mark.parametrize("on_resource", [True, False])
def test_a_role_is_lowered_only_after_the_page_has_said_so(memory, on_resource):
    api = Api(memory)
    scope = api.create(api.template(None))["id"] if on_resource else "organization"
    for name in ("maria", "sam"):
        api.person("owner", scope, name=name)
    page = portal_of(api)(f"/resources/{scope}/access" if on_resource else "/admin/grants")

    def roles():
        return {each["principal"]: each["role"] for each in api.all("grants", scope=scope)}

    asked = page.press("Grant", who="maria", role="read")
    assert "maria has the role owner here" in asked.text
    assert "sam has the role owner here" in asked.press("Lower the role", who="sam").text
    assert roles()["maria"] == roles()["sam"] == "owner"
    lowered = asked.press("Lower the role")
    assert roles()["maria"] == "read"
    lowered.press("Grant", who="maria", role="write")
    assert roles()["maria"] == "write"


def test_names_are_suggested_as_far_as_the_granter_may_know_them(memory):
    api = Api(memory)
    team = api.create(api.template(None))
    api.person(name="maria", email="maria@example.com", groups=["auditors"])
    api.patch(f"principals/{api.person(name='leaver').name}", {"disabled": True})
    here = f"/resources/{team['id']}/access"
    everything, teams = portal_of(api)(here).html, portal_of(api.person("owner", team))(here).html
    assert 'value="auditors"' in everything and 'value="leaver"' not in everything
    assert 'value="maria"' in teams and "auditors" not in teams and "maria@example.com" not in teams
