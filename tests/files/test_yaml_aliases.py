"""No reader of YAML writes out aliases before it knows what they come to."""

import pytest

from groundplan.adapters.files.manifests.rows import read_manifest
from groundplan.adapters.files.yaml_values import read_yaml
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid
from groundplan.domain.hcl import HclError
from groundplan_infra.settings import read_settings


def doubling(first, pair, levels):
    later = (f"a{n + 1}: &a{n + 1} {pair.replace('X', f'*a{n}')}\n" for n in range(levels))
    return f"a0: &a0 {first}\n" + "".join(later)


BOMBS = {
    "lists": doubling("[]", "[X, X]", 40),
    "lists within the size limit": doubling("[]", "[X, X]", 18),
    "merges": doubling("{a: 1}", "{<<: [X, X]}", 20),
}


@pytest.mark.parametrize("name", BOMBS)
def test_every_reader_refuses_nested_aliases(name, tmp_path):
    cause = "Aliases repeat more than 250,000 values"
    with pytest.raises(HclError, match=cause):
        read_yaml(BOMBS[name], limits.SPEC_BYTES)
    with pytest.raises(Invalid, match=cause):
        read_manifest(BOMBS[name], "resources.yaml")
    (tmp_path / "settings.yaml").write_text(BOMBS[name])
    with pytest.raises(Invalid, match=cause):
        read_settings(tmp_path / "settings.yaml")


def test_an_alias_inside_its_own_anchor_is_refused():
    with pytest.raises(HclError, match="nested"):
        read_yaml("a: &a [*a, *a]")


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later_ones():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}"
    assert read_yaml(text)["c"] == {"x": 3, "y": 1, "z": 2}
