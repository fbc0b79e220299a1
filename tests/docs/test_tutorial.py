"""Runs the `sh` blocks of docs/tutorial.md in one shell, as a reader would paste them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

from groundplan.client import Client
from support.platform import eventually

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


def script():
    """Stops at the first command that fails, or that does not end as its comment `# exits with N` says."""
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
    expected = r'code=0; \1 || code=$?; test "$code" = \2'
    return "set -eux\n" + re.sub(r"^(.*?) +# exits with (\d+)$", expected, commands, flags=re.MULTILINE)


@pytest.fixture
def terminal(tmp_path):
    """The options for a process in the reader's empty folder, with the virtual environment activated."""
    (tmp_path / "empty").mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "GROUNDPLAN_DATA"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["XDG_DATA_HOME"] = str(tmp_path / "share")
    return {"cwd": tmp_path / "empty", "env": environment, "stdin": subprocess.DEVNULL}


@pytest.fixture
def data(terminal, tmp_path):
    """Runs the page's `groundplan up`, with `~` in a temporary folder, and gives its data folder."""
    command = re.search(r"^\$ (groundplan up .*)$", PAGE, re.MULTILINE)[1]
    arguments = [word.replace("~", str(tmp_path)) for word in command.split()]
    output = tmp_path / "up.out"
    with output.open("w") as file:
        up = subprocess.Popen(arguments, stdout=file, stderr=subprocess.STDOUT, **terminal)
    try:
        eventually(lambda: "Ctrl-C" in output.read_text() or up.poll() is not None, "the platform", 600)
        assert up.poll() is None, output.read_text()
        yield Path(arguments[-1])
    finally:
        up.terminate()
        up.wait(150)


@pytest.mark.long
def test_the_tutorial_ends_with_a_colleagues_approved_subnet(terminal, data):
    shell = subprocess.run(
        ["bash", "-c", script()], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **terminal
    )
    print(shell.stdout)
    assert shell.returncode == 0

    connection = json.loads((data / "connection.json").read_text())
    with Client(connection["url"], connection["token"]) as client:
        staging, orders = client.resources.find("staging"), client.resources.find("orders")
        (run,) = client.runs.list(orders.id)
    assert (orders.state, run.status) == ("provisioned", "done")
    assert run.requester == "developer"
    assert [decision.by for decision in run.decisions] == ["admin"]

    ec2 = boto3.client("ec2", region_name="eu-west-1", endpoint_url=connection["cloud_url"])
    (subnet,) = ec2.describe_subnets(SubnetIds=[orders.outputs["subnet_id"].value])["Subnets"]
    assert (subnet["VpcId"], subnet["CidrBlock"]) == (staging.outputs["vpc_id"].value, "10.0.1.0/24")
    assert {"Key": "CostCenter", "Value": "4711"} in subnet["Tags"]
    eventually(lambda: any("orders" in mail.read_text() for mail in data.glob("outbox/*.eml")), "the mail")
