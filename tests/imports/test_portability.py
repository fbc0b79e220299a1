"""An import names what will not work on a runner as it did on its author's machine."""

import json

import pytest

from groundplan.adapters.files.modules.blocks import read_blocks
from groundplan_runner.imports.portability import portability_warnings


def provisioner(body):
    return f'resource "terraform_data" "a" {{\n  provisioner "local-exec" {{\n{body}\n  }}\n}}'


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ('provider "aws" {\n alias = "b"\n profile = var.p # mine\n}', "provider.aws.b sets `profile`"),
        ('provider "aws" { shared_credentials_files = ["~/.aws/x"] }', "`shared_credentials_files`"),
        ('provider "aws" {\n profile = "a"\n shared_config_files = ["${path.module}/c"]\n}', None),
        ('provider "kubernetes" { config_path = "~/.kube/config" }', "uses ~/.kube/config"),
        ('provider "google" { credentials = "/Users/a/key.json" }', "uses /Users/a/key.json"),
        ('provider "azurerm" { use_cli = true }', "`use_cli`"),
        ('provider "helm" {\n kubernetes {\n exec { command = "kubelogin" }\n }\n}', "`kubelogin`"),
        ('locals { key = file(pathexpand("~/.ssh/id.pub")) }', "uses ~/.ssh/id.pub"),
        ('variable "key" { default = "~/.ssh/id.pub" }', "variable.key uses"),
        ('locals { a = [pathexpand("~/x"), "/home/ec2-user/app"] }', None),
        ('terraform {\n backend "s3" {}\n}', "`backend` block"),
        ('data "terraform_remote_state" "a" { backend = "local" }', "local state file"),
        ('data "terraform_remote_state" "a" { config = { profile = "a" } }', "`profile`"),
        ('data "external" "a" { program = ["ruby", "a.rb"] }', "`ruby`"),
        ('data "external" "a" { program = ["${path.module}/a.sh"] }', None),
        ('data "aws_eks_cluster_auth" "a" {}', 'ephemeral "aws_eks_cluster_auth"'),
        (provisioner("command = <<-END\n  cd a\n  kubectl apply\nEND"), "`kubectl`"),
        (provisioner('command = "./deploy --profile a"'), "AWS profile"),
        (provisioner('command = "echo use kubectl now"'), None),
    ],
)
def test_what_relies_on_its_authors_machine_is_named(tmp_path, monkeypatch, source, said):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "main.tf").write_text(source)
    warnings = portability_warnings(tmp_path, tmp_path, [tmp_path])
    assert [one.startswith("main.tf: ") and said in one for one in warnings] == ([True] if said else [])


def test_json_is_read_as_the_same_expressions(tmp_path):
    tags = {"Name": 'a "b" ${lookup(var.m, "k")} $${c}'}
    module = {"provider": {"aws": [{"alias": "b"}]}, "resource": {"aws_vpc": {"a": {"tags": tags}}}}
    (tmp_path / "main.tf.json").write_text(json.dumps(module))
    provider, resource = read_blocks(tmp_path)
    assert (provider.labels, provider.constant("alias")) == (["aws"], "b")
    assert resource.arguments == {"tags": r'{"Name" = "a \"b\" ${lookup(var.m, "k")} $${c}"}'}


def test_an_import_warns_of_a_called_module_and_of_a_misspelt_untagged_type(freeze):
    files = {
        "main.tf": 'module "inner" { source = "./inner" }',
        "inner/main.tf": provisioner('command = "x"\ninterpreter = ["no-such-shell"]'),
    }
    version = freeze(files, untagged_types=["aws_s3_objekt"])
    program, misspelt = version.imported.warnings
    assert program.startswith("inner/main.tf: terraform_data.a runs `no-such-shell`")
    assert "aws_s3_objekt" in misspelt and program in version.log
