"""The options that set a resource's `providers`."""

from groundplan.domain.templates.template import version_id
from support.failures import rewrite


def test_an_edit_changes_only_the_provider_settings_that_it_names(api, gp):
    template = api.template()
    found = {"configurations": {"aws": {}, "aws.peer": {}}}
    rewrite(
        api.platform, "version", version_id(template, "1"), providers=["hashicorp/aws"], aws_providers=found
    )
    options = "--provider-region aws=eu-west-2 --provider-integration aws.peer=sandbox"
    gp(f"create {template} {template} {options}")
    edited = gp.json(f"edit {template} --provider-region aws.peer=us-west-2 --unset-provider aws --relocate")
    assert edited["providers"] == {"aws.peer": {"integration": "sandbox", "region": "us-west-2"}}
    assert "sandbox, us-west-2" in gp(f"show {template}").out
