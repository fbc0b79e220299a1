"""An edge stands for a reference that the module makes, however it is written."""

from groundplan.adapters.files.modules.references import read_references

INDIRECT = {
    "main.tf": """
        resource "terraform_data" "base" {}
        resource "terraform_data" "other" {}
        resource "terraform_data" "zone" { count = 2 }
        locals {
          first = terraform_data.base.id # not terraform_data.other.id
          second = <<-TEXT
            terraform_data.other.id is only text, unlike ${local.first}
          TEXT
          unused = terraform_data.other.id
        }
        resource "terraform_data" "by_locals" { input = local.second }
        resource "terraform_data" "by_json" { input = local.in_json }
        resource "terraform_data" "by_index" {
          count = 2
          input = length(terraform_data.zone[1].id)
        }
        module "part" {
          source   = "./part"
          for_each = toset(["a", "b"])
          given    = local.first
          ignored  = terraform_data.other.id
        }
        locals { from_part = module.part["b"].made }
        resource "terraform_data" "by_output" { input = length(local.from_part) }
        resource "terraform_data" "by_all_outputs" { input = length(jsonencode(module.part)) }
    """,
    "more.tf.json": '{"locals": {"in_json": "terraform_data.base ${terraform_data.other.id}"}}',
    "part/main.tf": """
        variable "given" {}
        variable "ignored" {}
        locals {
          given = "x${var.given}"
          made  = terraform_data.inner.id
        }
        resource "terraform_data" "inner" { input = local.given }
        resource "terraform_data" "unseen" {}
        output "made" { value = local.made }
    """,
}


def edges(api, path):
    graph = api.get(f"{path}/graph")
    return {tuple(edge[end].split(":", 3)[3] for end in ("from", "to")) for edge in graph["edges"]}


def test_a_plan_and_its_apply_have_the_same_edges_through_locals_inputs_and_outputs(api):
    resource = api.provisioned(api.template(INDIRECT))
    a, b = (f'module.part["{key}"].inner' for key in "ab")
    expected = {
        ("by_locals", "base"),
        ("by_json", "other"),
        ("by_index[0]", "zone[1]"),
        ("by_index[1]", "zone[1]"),
        (a, "base"),
        (b, "base"),
        ("by_output", b),
        ("by_all_outputs", a),
        ("by_all_outputs", b),
    }
    assert edges(api, f"runs/{resource['last_run']}") == expected
    assert edges(api, f"resources/{resource['id']}") == expected


def test_references_are_read_from_dynamic_blocks_and_overrides_and_not_from_text(tmp_path):
    (tmp_path / "main.tf").write_text("""
        /* resource "a" "commented" { x = a.b.id } */
        resource aws_security_group this {
          name = "}\\" $${a.escaped} %{ if var.on }${lookup(local.names, "a.key")}%{ endif }"
          dynamic "ingress" {
            for_each = aws_subnet.all[*].cidr_block
          }
          vpc_id = (
            aws_vpc.old.id
          )
        }
    """)
    (tmp_path / "override.tf").write_text(
        'resource "aws_security_group" "this" { vpc_id = aws_vpc.new["a"].id }'
    )
    [(header, arguments)] = read_references(tmp_path).items()
    assert header == ("resource", "aws_security_group", "this")
    assert {name: [one for one in found if "." in one] for name, found in arguments.items()} == {
        "name": ["var.on", "local.names"],
        "dynamic": ["aws_subnet.all"],
        "vpc_id": ['aws_vpc.new["a"].id'],
    }
