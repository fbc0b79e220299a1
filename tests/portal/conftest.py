import pytest

from support.api import ECHO, Api
from support.browser import chromium, signed_in
from support.plain_forms import portal_of


# Playwright keeps an event loop running on the thread, so it must end before other modules' tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Gives a page on which an `Api`'s principal is signed in. The console must stay clean."""
    pages = []

    def open_page(api, **options):
        pages.append(signed_in(browser, api, **options))
        return pages[-1]

    yield open_page
    complaints = [text for page in pages for text in page.complaints]
    for page in pages:
        page.context.close()
    # Chromium logs each refusal of a form by itself.
    assert [
        text for text in complaints if "Failed to load resource" not in text or "status of 4" not in text
    ] == []


@pytest.fixture
def page(visit, api):
    return visit(api)


@pytest.fixture(scope="session")
def portal(platform):
    """The admin's."""
    return portal_of(Api(platform))


@pytest.fixture(scope="session")
def tree(platform):
    """An abstract template, and one of `ECHO` below it with the versions 1 and 2."""
    api = Api(platform)
    top = api.template(None)
    below = api.template(parents=[top])
    api.version(below, ECHO.replace("default = 1", "default = 7"), "2")
    return top, below
