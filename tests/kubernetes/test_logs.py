from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.client import Client
from groundplan.services.kubernetes.logs import Position, lines, page
from support.api import fields
from support.shop import PASSWORD


def test_a_log_is_followed_without_a_line_lost_or_repeated_until_the_pod_ends(api, shop, node):
    pod, path = shop.pod()
    moment = datetime.now(UTC)
    node.write(pod, "old", at=moment.replace(year=2020))
    node.write(pod, "one", "two", at=moment)
    first = api.get(f"{path}/logs", tail=2)
    assert (first["text"], first["complete"]) == ("one\ntwo\n", False)
    assert api.get(f"{path}/logs", cursor=first["next"]) == {**first, "text": ""}

    node.write(pod, "two", at=moment)
    node.write(pod, f"signing in with {PASSWORD}", "größer ✓")
    node.set_state(pod, "Succeeded", {"terminated": {"exitCode": 0}})
    last = api.get(f"{path}/logs", cursor=first["next"])
    assert last == {
        "text": "two\nsigning in with ***\ngrößer ✓\n",
        "next": None,
        "complete": True,
        "more": False,
    }


def test_a_log_larger_than_a_page_arrives_whole(api, shop, node):
    pod, path = shop.pod()
    written = [f"{number} {'x' * 1000}" for number in range(700)]
    node.write(pod, *written, container="proxy")
    assert api.get(f"{path}/logs", container="proxy", tail=1000)["more"]
    clusters = Client(api.platform.url, api.token).clusters
    pieces = clusters.logs(shop.id, shop.namespace, pod["metadata"]["name"], container="proxy", tail=1000)
    assert "".join(pieces).splitlines() == written


def test_following_waits_for_a_container_that_has_not_started(api, shop, node):
    pod, path = shop.pod()
    node.set_state(pod, "Pending", {"waiting": {"reason": "ContainerCreating"}})
    waiting = api.get(f"{path}/logs")
    node.set_state(pod, "Running", {"running": {}})
    node.write(pod, "hello")
    assert api.get(f"{path}/logs", cursor=waiting["next"])["text"] == "hello\n"


def test_a_log_that_cannot_be_read_says_why(api, shop):
    _, path = shop.pod()
    assert "only app, proxy" in api.get(f"{path}/logs", 422, container="db")["detail"]
    assert fields(api.get(f"{path}/logs", 422, cursor="nonsense")) == ["cursor"]
    assert 'no pod "gone"' in api.get(f"{shop.path}/pods/gone/logs", 404)["detail"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 1, 10**9]), st.booleans())), st.integers(1, 90))
def test_however_a_log_is_cut_and_asked_for_each_line_comes_once(steps, chunk):
    written, moment, place, read = [], 10**9, Position(), b""
    for number, (passed, asks) in enumerate([*steps, (0, True)]):
        moment += passed
        second, fraction = divmod(moment, 10**9)
        stamp = f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}.{fraction:09d}".rstrip("0").rstrip(
            "."
        )
        written.append((second, f"{stamp}Z {number}\n".encode()))
        if asks:
            sent = b"".join(line for at, line in written if at >= place.nanoseconds // 10**9)
            chunks = (sent[start : start + chunk] for start in range(0, len(sent), chunk))
            content, place, _ = page(lines(chunks, False), Position.of(place.cursor))
            read += content
    assert read.split() == [str(number).encode() for number in range(len(written))]
