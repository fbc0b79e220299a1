import pytest

from groundplan.domain.templates.sources import check_source

URL = "https://example.com/acme/network.git"


def fields(*arguments, **options):
    return [error.field for error in check_source(*arguments, **options)]


@pytest.mark.parametrize(
    "address",
    [
        URL,
        "https://example.com:8443/org/My%20Project/_git/network",
        "http://127.0.0.1:8000/network.git",
        "http://[::1]/network.git",
        "ssh://git@example.com:2222/acme/network.git",
        "git@example.com:acme/network.git",
    ],
)
def test_the_usual_git_addresses_are_accepted(address):
    assert fields(address, "release/v1.2+build", "modules/my vpc", ["shared/"]) == []


@pytest.mark.parametrize(
    "address",
    [
        "",
        "--upload-pack=true",
        "-oProxyCommand=true:repository",
        "git@-oProxyCommand=true:repository",
        "git@example.com:-u",
        "ssh://-oProxyCommand=true/repository",
        "ssh://-user@example.com/repository",
        "ext::true",
        "fd::3",
        "git::https://example.com/network.git",
        "git://example.com/network.git",
        "http://example.com/network.git",
        "http://127.0.0.1.example.com/network.git",
        "https://example.com/network.git?ref=v1",
        "https://example.com/network.git\n",
        "https://example.com:port/network.git",
        "https://[/network.git",
        "/srv/network.git",
        "file:///srv/network.git",
    ],
)
def test_any_other_address_is_refused(address):
    assert fields(address) == ["source.git"]


@pytest.mark.parametrize("form", ["https://me:%s@", "https://%s@", "ssh://me:%s@"])
def test_credentials_in_an_address_are_refused_and_not_repeated(form):
    [error] = check_source(form % "s3cret" + "example.com/network.git")
    assert "git integration" in error.message
    assert "s3cret" not in error.message


def test_a_file_address_needs_leave():
    assert fields("file:///srv/network.git", allow_file_urls=True) == []


@pytest.mark.parametrize("ref", ["", "-b", "+main", "a:b", "a b", "a..b", "main^", "@{1}", "*", "a\0"])
def test_a_ref_is_a_name_and_nothing_more(ref):
    assert fields(URL, ref) == ["source.ref"]


@pytest.mark.parametrize("path", ["..", "a/../../b", "/etc", "a\\b", ".git/hooks", "a\nb"])
def test_a_path_stays_inside_the_source(path):
    assert fields(None, None, path, ["fine", path]) == ["source.path", "source.include[1]"]
