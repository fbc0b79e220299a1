"""Secret references and run options with real OpenTofu, and the simulated cloud's two secret stores."""

import base64
import json

MODULE = """
variable "password" { type = string }
variable "port" { type = number }
variable "hosts" { type = list(string) }
variable "certificate" { type = string }
variable "token" {
  type      = string
  ephemeral = true
}
variable "folder" { type = string }

resource "terraform_data" "database" {
  count = 3
  input = "postgres://shop:${var.password}@db"
  provisioner "local-exec" {
    # mkdir fails if another of the three is running.
    command     = "mkdir busy && sleep 0.2 && echo $TOKEN > token && rmdir busy"
    working_dir = var.folder
    environment = { TOKEN = var.token }
  }
}
output "all" { value = [var.password, var.port, var.hosts, var.certificate] }
"""
PASSWORD, TOKEN = "pass-Word-93817", "token-Value-55120"


def test_secrets_reach_the_module_and_come_out_nowhere(api, platform, tmp_path):
    template = api.template(MODULE)
    secrets, parameters = (platform.cloud(name, "eu-west-1") for name in ("secretsmanager", "ssm"))

    def parameter(name, value, type):
        parameters.put_parameter(Name=f"/{template}/{name}", Value=value, Type=type, Overwrite=True)
        return parameters.get_parameter(Name=f"/{template}/{name}")["Parameter"]["ARN"]

    database = json.dumps({"password": PASSWORD, "port": "5432"})
    database = secrets.create_secret(Name=f"{template}/db", SecretString=database)["ARN"]
    binary = secrets.create_secret(Name=f"{template}/certificate", SecretBinary=b"\xff\x00binary")["ARN"]
    references = {
        "password": {"arn": database, "key": "password"},
        "port": {"arn": database, "key": "port"},
        "certificate": {"arn": binary},
        "hosts": {"arn": parameter("hosts", "first-host,second-host", "StringList")},
        "token": {"arn": parameter("token", TOKEN, "SecureString")},
    }
    creator = api.person("create")
    resource = creator.create(template, variables={"folder": str(tmp_path)}, secret_references=references)
    assert resource["missing"] == []
    api.edit(resource, run_options={"parallelism": 1, "log_level": "trace"})

    run = api.plan(resource)
    parameter("token", "rotated-after-the-plan", "SecureString")
    api.finish(run)
    assert (tmp_path / "token").read_text().strip() == TOKEN

    assert "[TRACE]" in api.logs(run)
    assert "[TRACE]" not in creator.logs(run)
    assert "A debug log was kept" in creator.logs(run)
    here = f"resources/{resource['id']}"
    for path in (here, f"{here}/graph", f"runs/{run['id']}/plan", "audit"):
        api.get(path)
    shown = b"".join([*api.replies, *creator.replies]).decode()
    assert [secret for secret in (PASSWORD, TOKEN, "second-host") if secret in shown] == []
    certificate = base64.b64encode(b"\xff\x00binary").decode()
    expected = [PASSWORD, 5432, ["first-host", "second-host"], certificate]
    assert api.post(f"{here}/outputs/all/reveal")["value"] == expected

    secrets.delete_secret(SecretId=database)
    secrets.delete_secret(SecretId=binary, ForceDeleteWithoutRecovery=True)
    parameters.delete_parameter(Name=f"/{template}/token")
    error = api.run(resource, "update", "error")["error"]
    assert [name for name in references if f"secret_references.{name}:" not in error] == ["hosts"]
    assert len(api.run(resource, "destroy")["plan"]["warnings"]) == 4
