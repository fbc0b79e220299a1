"""The client, against the platform and against a server that replies from a script."""

import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from groundplan.client import Client, GroundplanError
from groundplan.client.connection import announced
from groundplan.client.models import NewResource, NewRun, NewTemplate, ResourceChange, TemplateChange
from groundplan.domain.base import limits
from support.api import unique

HANG_UP = None
TEMPLATE = {
    "name": "t", "description": "", "parents": [], "abstract": False, "labels": [], "creator": "admin",
    "created_at": "2030-01-01T00:00:00Z",
}  # fmt: skip


def problem(status, code):
    return status, {"title": "", "status": status, "code": code, "detail": "No."}


@pytest.fixture
def server():
    script = SimpleNamespace(replies=[], requests=[])

    class Scripted(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            script.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            if reply := script.replies.pop(0):
                self.send_response(reply[0])
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        script.url = f"http://127.0.0.1:{http.server_port}"
        with Client(script.url, "the-token") as script.client:
            yield script
        http.shutdown()


@pytest.fixture
def client(platform):
    with Client(platform.url, platform.token) as opened:
        yield opened


def refusal(call, *arguments, **options):
    with pytest.raises(GroundplanError) as raised:
        call(*arguments, **options)
    return raised.value


def test_a_post_is_repeated_with_one_key_and_only_the_fields_that_were_set(server):
    server.replies = [
        HANG_UP,
        (429, {"message": "Slow"}),
        problem(503, "unavailable"),
        (201, TEMPLATE),
        (201, TEMPLATE),
    ]
    for _ in range(2):
        assert server.client.templates.create(NewTemplate(name="t")).name == "t"
    keys = [each.headers["Idempotency-Key"] for each in server.requests]
    assert len(set(keys[:4])) == 1 and keys[4] != keys[0]
    assert {each.body for each in server.requests} == {b'{"name":"t"}'}


def test_a_patch_that_may_have_arrived_is_not_repeated(server):
    server.replies = [problem(429, "busy"), HANG_UP]
    error = refusal(server.client.templates.edit, "t", TemplateChange(description="x"))
    assert (error.code, len(server.requests)) == ("unreachable", 2)
    assert "whether the change was made" in error.detail


def test_a_delete_whose_reply_was_lost_has_succeeded(server):
    server.replies = [HANG_UP, problem(404, "not_found"), problem(404, "not_found")]
    server.client.templates.delete("t")
    assert refusal(server.client.templates.delete, "t").status == 404


def test_retries_end(server):
    server.replies = [problem(503, "unavailable")] * 5
    assert refusal(server.client.me).status == 503
    assert server.replies == []


def test_a_list_goes_on_past_an_empty_page(server):
    pages = [([TEMPLATE], "a&b"), ([], "c"), ([TEMPLATE], None)]
    server.replies = [(200, {"items": items, "next": cursor}) for items, cursor in pages]
    assert len(list(server.client.templates.list())) == 2
    assert server.requests[1].path.endswith("cursor=a%26b")


def test_a_name_cannot_reach_another_route(server):
    server.replies = [(200, TEMPLATE)]
    server.client.templates.get("a b#c")
    for name in ("../me", "vpc?", "vpc/versions/1"):
        assert refusal(server.client.templates.delete, name).code == "not_found"
    assert [request.path for request in server.requests] == ["/v1/templates/a%20b%23c"]
    assert refusal(server.client.templates.delete, "..").code == "invalid"


def test_a_newer_server_may_add_words_and_fields(server, api, echo):
    known = api.create(echo, dependency_tags=[{"name": "A", "value": "1"}])
    known["dependency_tags"][0]["colour"] = "red"
    known["inputs"]["text"]["source"]["kind"] = "oracle"
    server.replies = [(200, known | {"status": "paused", "mood": "fine"})]
    read = server.client.resources.get("x")
    assert (read.status, read.inputs["text"].source.kind) == ("paused", "oracle")
    assert read.dependency_tags[0].value == "1" and read.created_at.tzinfo


@pytest.mark.parametrize("reply", [(200, "<html>"), (200, {"name": "t"}), (404, "<html>"), (302, "")])
def test_a_reply_of_another_service_is_one_clear_error(server, reply):
    server.replies = [reply]
    assert refusal(server.client.templates.get, "t").code == "bad_reply"


def test_an_upload_holds_no_state_and_carries_no_token(server, tmp_path):
    names = ["main.tf", ".terraform.lock.hcl", ".git/config", "a/.terraform/x", "a/b.tf",
             "a/terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d/w/x"]  # fmt: skip
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    server.replies = [(201, {"id": "u", "url": f"{server.url}/bucket?signature=1"}), (500, ""), (200, "")]
    assert server.client.versions.upload(tmp_path) == "u"
    put = server.requests[-1]
    assert "the-token" not in str(put.headers)
    with tarfile.open(fileobj=io.BytesIO(put.body)) as archive:
        assert sorted(archive.getnames()) == [".terraform.lock.hcl", "a", "a/b.tf", "main.tf"]


def test_a_folder_over_the_limit_is_refused_before_any_request(server, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(limits.SOURCE_BYTES + 1)
    assert refusal(server.client.versions.upload, tmp_path).code == "too_large"
    assert server.requests == []


def test_a_local_platform_is_found_and_its_token_goes_nowhere_else(platform, server):
    assert refusal(Client).code == "not_configured"
    with announced(platform.data):
        assert Client().me().name == "admin"
        assert "no token" in refusal(Client, server.url).detail
    assert refusal(Client).code == "not_configured"


@pytest.mark.parametrize(
    "url", ["example.test", "http://example.test", "https://a:b@example.test", "https://[x"]
)
def test_an_unsafe_or_broken_address_is_refused_unused(url):
    assert refusal(Client, url, "token").code == "not_configured"


def test_an_edit_of_what_has_changed_since_it_was_read_is_refused(client, echo):
    read = client.resources.get(client.resources.create(NewResource(name=unique(), template=echo)).id)
    client.resources.edit(read.id, ResourceChange(description="first"), if_match=read)
    error = refusal(client.resources.edit, read.id, ResourceChange(description="second"), if_match=read)
    assert (error.status, error.code) == (412, "stale_revision")


def test_a_refusal_names_its_fields(client, echo):
    error = refusal(
        client.resources.create, NewResource(name=unique(), template=echo, variables={"size": "x"})
    )
    assert (error.status, [each.field for each in error.errors]) == (422, ["variables.size"])


def test_waiting_ends_at_the_approval_or_at_the_timeout(client, echo):
    resource = client.resources.create(NewResource(name=unique(), template=echo))
    run = client.runs.wait(client.runs.start(resource.id, NewRun(action="provision")).id)
    assert run.status == "approval_pending"
    assert refusal(client.runs.wait, run.id, through_approval=True, timeout=0).code == "timeout"
    log = client.runs.log(run.id)
    planning = "".join(log)
    client.runs.approve(run.id, run.plan.digest)
    applying = "".join(log.follow())
    assert "Creation complete" in applying and planning + applying == "".join(client.runs.log(run.id))
    assert client.runs.wait(run.id).status == "done"
