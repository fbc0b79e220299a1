"""Filters and the search, typed as people type them."""

import pytest

from support.plain_forms import portal_of


@pytest.fixture
def opened(shop):
    shop.built("dev")
    shop.built("test")
    return portal_of(shop.owner)


@pytest.mark.parametrize("typed", ["/retail/dev", "/retail/dev/", "retail/dev", "dev"])
@pytest.mark.parametrize("path", ["/runs", "/objects"])
def test_a_subtree_is_found_by_its_path_or_its_name(opened, path, typed):
    text = opened(f"{path}?ancestor={typed}").text
    assert "dev-net" in text and "test-net" not in text


def test_an_unknown_subtree_is_named_and_the_filters_stay(opened):
    page = opened("/runs?ancestor=nowhere")
    assert "There is no resource nowhere" in page.text and 'value="nowhere"' in page.html


def test_the_search_takes_words_of_the_path_and_of_a_type(opened):
    text = opened("/search?q=retail app test").text
    assert "test-app" in text and "dev-app" not in text
    assert "terraform_data" in opened("/search?q=terra").text
