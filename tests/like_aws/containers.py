"""CodeBuild and Fargate for a local platform: a job starts from the built bundle by the stack's own commands.

No image is run. A container is a folder, with the stack's Python and this machine's /usr/bin on its PATH. The
absolute paths in a command are moved into that folder, so that the command leaves this machine alone.

As on AWS, the runner starts as root, and modules run as another user.
"""

import atexit
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

from groundplan.adapters.tools import toolchain
from groundplan_local import account
from groundplan_local.__main__ import main
from groundplan_local.services.forks import Forked
from groundplan_local.services.jobs import Jobs
from groundplan_runner.isolation import RUNNER_UID
from like_aws.platforms import DUMMY_AWS
from support.privileges import stack

_ABSOLUTE_PATH = re.compile(r"""(?:^|(?<=[\s"'=>]))/(?!dev/|proc/|bin/|usr/bin/)(?=\w)""")
# Where AWS's image keeps its CLI. The stand-in can fetch the bundle and nothing else.
_AWS_CLI = "usr/local/aws-cli/v2/current/dist/aws"
_AWS_CLI_STAND_IN = """#!/bin/sh
case "$*" in
  "s3 cp "*s3://*.zip\\ /*) for target; do :; done; exec cp '{bundle}' "$target" ;;
  *) echo "This stand-in for the AWS CLI does not know: $*" >&2; exit 2 ;;
esac
"""


def shared_tmp():
    """Stands for /tmp, which has the same path in every container. Any user can reach it."""
    assert os.geteuid() == 0, "Run this test as root: the runner needs that to run modules as another user."
    folder = Path(tempfile.mkdtemp(prefix="groundplan-containers-"))
    folder.chmod(0o1777)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def link_or_copy(source, target):
    """For the tools in this machine's cache, which another user may be unable to reach."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


class Container:
    def __init__(self, root, variables, python_version=None, python_folder="usr/local/python"):
        self.root = root
        for folder in ("root", "usr/local/bin", "cache/providers"):
            (root / folder).mkdir(parents=True)
        (root / "root").chmod(0o550)
        os.chown(root / "cache", RUNNER_UID, 0)
        path = [root / "usr/local/bin", "/usr/bin", "/bin"]
        if python_version:
            python = toolchain.fetch("python", version=python_version)
            unused = shutil.ignore_patterns("share", "include", "terminfo")
            shutil.copytree(python, root / python_folder, True, unused, link_or_copy)
            path.insert(0, root / python_folder / "bin")
        self.environment = {
            **DUMMY_AWS,
            "HOME": str(root / "root"),
            "PATH": os.pathsep.join(map(str, path)),
            # Whatever went wrong, nothing may ask an outside service.
            "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"],
            "CHECKPOINT_DISABLE": "1",
            "GROUNDPLAN_PROVIDERS": "mirror",
            "GROUNDPLAN_CACHE": str(root / "cache"),
            **variables,
        }

    def start(self, command, output, folder="."):
        return subprocess.Popen(
            [_ABSOLUTE_PATH.sub(f"{self.root}/", argument) for argument in command],
            cwd=self.root / folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def start_build(folder, bundle, variables, output):
    ((_, project),) = stack("codebuild").template.of_type("AWS::CodeBuild::Project")
    buildspec = json.loads(project["Source"]["BuildSpec"])
    assert buildspec.keys() == {"version", "phases"} and buildspec["version"] == "0.2"
    phases = buildspec["phases"]
    assert all(phase.keys() <= {"commands", "runtime-versions"} for phase in phases.values())
    python = phases["install"]["runtime-versions"]["python"]
    container = Container(folder / "build", variables, python, "root/python")
    source = container.root / "codebuild/output/src"
    # Like CodeBuild, zipfile drops the files' modes.
    with ZipFile(bundle) as archive:
        archive.extractall(source)
    container.environment["CODEBUILD_SRC_DIR"] = str(source)
    # One shell runs every command, and the first that fails ends the build.
    script = "\n".join(
        f"{{ {command}\n}} || exit"
        for phase in ("install", "pre_build", "build", "post_build")
        for command in phases.get(phase, {}).get("commands", [])
    )
    return container.start(["sh", "-c", script], output, source)


def start_task(folder, bundle, variables, output):
    ((_, task),) = stack("fargate").template.of_type("AWS::ECS::TaskDefinition")
    definitions = {each["Name"]: each for each in task["ContainerDefinitions"]}
    (runner,) = (each for each in definitions.values() if each["Essential"])

    def start(definition, container):
        for mount in definition["MountPoints"]:
            volume = folder / "volumes" / mount["SourceVolume"]
            volume.mkdir(parents=True, exist_ok=True)
            (container.root / mount["ContainerPath"].lstrip("/")).symlink_to(volume)
        return container.start([*definition.get("EntryPoint", []), *definition["Command"]], output)

    for dependency in runner["DependsOn"]:
        definition = definitions[dependency["ContainerName"]]
        assert dependency["Condition"] == "SUCCESS" and "/aws-cli:" in definition["Image"]
        container = Container(folder / definition["Name"], {})
        cli = container.root / _AWS_CLI
        cli.parent.mkdir(parents=True)
        cli.write_text(_AWS_CLI_STAND_IN.format(bundle=bundle))
        cli.chmod(0o755)
        (container.root / "usr/local/bin/aws").symlink_to(cli)
        process = start({"EntryPoint": ["aws"], **definition}, container)
        if process.wait():
            return process

    # On ECS the runner learns which task it is from the metadata endpoint, and not from a variable.
    variables["ECS_CONTAINER_METADATA_URI_V4"] = _task_metadata(variables.pop("GROUNDPLAN_COMPUTE_ID"))
    version = re.search(r"/python:(\d+\.\d+)", runner["Image"])[1]
    return start(runner, Container(folder / runner["Name"], variables, version))


def _task_metadata(task_arn):
    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/v4/container/task" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"TaskARN": task_arn}).encode())

    server = HTTPServer(("127.0.0.1", 0), Metadata)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v4/container"


class ContainerJobs(Jobs):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._tmp = shared_tmp()

    def _spawn(self, job):
        folder, variables = self._tmp / job.folder, job.variables | {"TMPDIR": str(self._tmp)}
        start = {"codebuild": start_build, "ecs": start_task}[job.service]
        with (self._folder / f"{job.folder}.log").open("w") as output:
            process = start(folder, Path(os.environ["RUNNER_BUNDLE"]), variables, output)
        exit_code = Future()

        def wait():
            code = process.wait()
            shutil.rmtree(folder, ignore_errors=True)
            exit_code.set_result(code)

        Thread(target=wait, daemon=True).start()
        return Forked(process.pid, exit_code)


if __name__ == "__main__":
    account.Jobs = ContainerJobs
    main()
