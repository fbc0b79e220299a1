from groundplan.domain.templates.watch import Watch, WatchSpec
from support import toy
from support.api import Api, fields
from support.git_server import GitServer


def test_a_tag_is_published_once_whatever_happens_to_it_later():
    watch = Watch(id="t", spec=WatchSpec(git="https://example.com/a.git", tags="*"), publisher="admin")
    old = {f"v1.{minor}.0": "a" for minor in range(200)}
    watch.take_listing(old, "1.0.0")
    assert watch.waiting == ["v1.199.0"]
    watch.begin_next()
    assert watch.end_import("Broken")

    watch.take_listing(old, "1.0.0")
    assert watch.waiting == []
    watch.take_listing({"v1.199.0": "b", "v1.0.0": "b", "v1.1000.0": "b"}, "1.0.0")
    assert (watch.waiting, watch.moved) == (["v1.199.0", "v1.1000.0"], ["v1.0.0"])
    watch.begin_next()
    assert not watch.end_import("Still broken")
    watch.take_listing({"v1.5.0": "a"}, "1.0.0")
    assert (watch.waiting, watch.failed) == (["v1.1000.0"], {})


def test_a_failing_watch_tells_each_publisher_once_and_starts_no_job(memory, tmp_path):
    api = Api(memory)
    template = api.template(toy.source())
    here, scope = f"templates/{template}", f"template:{template}"
    publisher = api.person("write", scope, email="publisher@example.com")
    api.person("read", email="reader@example.com")
    assert fields(publisher.patch(here, {"watch": {"git": "--help", "tags": "*"}}, 422)) == ["watch.git"]
    memory.hold_jobs = True
    with GitServer(tmp_path) as server:
        watch = {"git": f"http://{server.host}/late.git", "tags": "v*"}
        assert "no repository" in publisher.patch(here, {"watch": watch})["watch_status"]["error"]
        for _ in range(4):
            memory.sweep()
        told = [str(each) for each in memory.mail.sent]
        assert sum("publisher@example.com" in each for each in told) == 1
        assert not any("reader@example.com" in each for each in told)

        server.repository("late").commit({})
        memory.sweep()
        assert api.get(here)["watch_status"]["error"] is None
        api.patch(f"principals/{publisher.name}", {"disabled": True})
        assert "take it over" in api.post(f"{here}/watch/check")["watch_status"]["error"]
        assert api.patch(here, {"watch": watch})["watch_status"]["error"] is None
    assert not memory.jobs
    assert not memory.errors
