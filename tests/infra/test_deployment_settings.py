import pytest

from groundplan.adapters.deployment import Deployment


def test_a_bad_setting_is_named_by_its_variable(monkeypatch):
    monkeypatch.setenv("GROUNDPLAN_SHARE_PROVIDERS", "banana")
    with pytest.raises(ValueError, match="GROUNDPLAN_SHARE_PROVIDERS: Input should be a valid boolean"):
        Deployment.from_environment()
