import json

from groundplan_cli.main import run as command_line
from support.api import fields
from support.shop import PASSWORD


def execute(api, path, *command, status=None, **body):
    return api.post(f"{path}/exec", {"command": command, **body}, status)


def audited(api, shop, pod):
    items = api.all("audit", resource=shop.id, type="groundplan.resource.command_run")
    return [item for item in items if item["changes"]["pod"]["after"] == pod["metadata"]["name"]]


def test_a_command_gives_its_output_and_exit_code_and_is_audited(api, shop, node):
    admin = api.person("admin", shop.id)
    pod, path = shop.pod()
    words = ["a b&command=c", "", "$(x) %41 ✓"]
    ran = execute(admin, path, "echo", *words, container="proxy")
    assert ran == {"stdout": " ".join(words) + "\n", "stderr": "", "exit_code": 0, "truncated": False}
    assert node.commands[-1] == (f"{shop.namespace}/{pod['metadata']['name']}/proxy", ["echo", *words])

    ran = execute(admin, path, "fail", "3", PASSWORD)
    assert (ran["stderr"], ran["exit_code"]) == ("***\n", 3)
    assert "executable file not found" in execute(admin, path, "absent", status=409)["detail"]

    events = audited(api, shop, pod)
    assert {event["actor"] for event in events} == {admin.name}
    assert {event["changes"]["command"]["after"] for event in events} == {
        "echo 'a b&command=c' '' '$(x) %41 ✓'",
        "fail 3 '***'",
        "absent",
    }


def test_a_command_needs_admin_and_a_running_container(api, shop, node):
    pod, path = shop.pod()
    before = len(node.commands)
    assert "role admin" in execute(api.person("write", shop.id), path, "echo", status=403)["detail"]
    assert fields(execute(api, path, status=422)) == ["command"]
    assert fields(execute(api, path, "echo", status=422, timeout_seconds=21)) == ["timeout_seconds"]
    node.set_state(pod, "Running", {"waiting": {"reason": "CrashLoopBackOff"}})
    assert "CrashLoopBackOff" in execute(api, path, "echo", status=409)["detail"]
    assert (len(node.commands), audited(api, shop, pod)) == (before, [])


def test_time_and_output_are_bounded(api, shop):
    _, path = shop.pod()
    ran = execute(api, path, "hang", timeout_seconds=3)
    assert (ran["stdout"], ran["exit_code"]) == ("started\n", None)
    ran = execute(api, path, "flood", "3200000")
    assert (len(ran["stdout"]), ran["truncated"], ran["exit_code"]) == (256 * 1024, True, 0)


def test_a_repeated_request_neither_runs_again_nor_replays_the_output(api, shop, node):
    _, path = shop.pod()
    before, key = len(node.commands), {"Idempotency-Key": path}
    for status in (200, 409):
        api.post(f"{path}/exec", {"command": ["echo", "once"]}, status, headers=key)
    assert len(node.commands) == before + 1


def test_the_cli_looks_into_the_cluster(api, shop, node, capsys, monkeypatch):
    monkeypatch.setenv("GROUNDPLAN_URL", api.platform.url)
    monkeypatch.setenv("GROUNDPLAN_TOKEN", api.token)
    pod, _ = shop.pod()
    name = pod["metadata"]["name"]
    shop.event(pod, "Pulled", "The image is here", "Normal")
    node.write(pod, "listening \x1b[2J")

    def says(verb, *words, code=0):
        assert command_line(["cluster", verb, shop.resource["name"], *words]) == code
        return "".join(capsys.readouterr())

    assert says("namespaces") == f"{shop.namespace}\n"
    assert "Deployment  web   2/2" in says("workloads")
    assert "80/TCP" in says("services")
    assert name in [one["name"] for one in json.loads(says("pods", "--json"))]
    assert "The image is here" in says("pod", name)
    assert says("exec", name, "--", "fail", "7", "-n", "--json", code=7) == "-n --json\n"
    node.set_state(pod, "Succeeded", {"terminated": {"exitCode": 0}})
    assert says("logs", name, "--follow") == "listening \\x1b[2J\n"
