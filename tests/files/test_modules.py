import json
from pathlib import Path

import pytest

from groundplan.adapters.files.modules import inspect_module
from groundplan.domain.base.errors import Invalid
from groundplan.domain.hcl import check_value, convert
from support.git_server import write_files

MODULES = Path(__file__).parent.parent / "modules"
# Only a validation block refuses these, and it runs in the plan.
LEFT_TO_THE_PLAN = {
    "validations": {"name", "user", "protocol", "tier", "max_nodes"},
    "sensitive-ephemeral": {"password"},
}
BUNDLED = {"region": "from-tfvars", "size": "from-tfvars", "colour": "from-auto"}


@pytest.fixture
def inspect(tmp_path):
    return lambda files: inspect_module(write_files(tmp_path, files)).variables


@pytest.mark.parametrize("name", sorted(path.parent.name for path in MODULES.glob("*/expected.json")))
def test_a_recorded_module_gives_its_recorded_variables_and_refusals(name):
    expected = json.loads((MODULES / name / "expected.json").read_bytes())
    schema = inspect_module(MODULES / name / expected["dir"])
    assert sorted(schema.outputs) == expected["outputs"]
    assert set(schema.variables) == set(expected["variables"])
    for key, recorded in expected["variables"].items():
        variable = schema.variables[key]
        if name == "bundled-tfvars" and key in BUNDLED:
            recorded |= {"required": False, "default": BUNDLED[key]}
        assert (variable.required, variable.sensitive) == (recorded["required"], recorded["sensitive"])
        assert variable.default == (None if variable.sensitive else recorded.get("default"))
    for case in expected["cases"]:
        inputs = case["inputs"]
        refused = {
            key
            for key, variable in schema.variables.items()
            if (check_value(variable, inputs[key]) if key in inputs else variable.required)
        }
        assert refused == {case.get("refused")} - {None} - LEFT_TO_THE_PLAN.get(name, set())
        if name in ("optional-objects", "untyped-any") and not refused:
            for key, value in inputs.items():
                assert convert(schema.variables[key].type, value) == case["outputs"][key]


def test_variables_come_in_source_order_across_every_kind_of_file(inspect):
    variables = inspect(
        {
            "a_override.tf": 'variable "z" {\n  type = list(number)\n  nullable = false\n}',
            "b.tf": 'variable "z" { type = string }\nlocals { a = "}${"{"}" }\nvariable /* c */ y {}',
            "c.tf.json": '{"variable": {"x": {"type": "map(string)", "nullable": false}, "w": {}}}',
            "d.tf": 'variable "shadowed" {}',
            "d.tofu": 'variable "v" { nullable = false }',
        }
    )
    assert [(name, each.order, each.type, each.nullable) for name, each in variables.items()] == [
        ("z", 0, "list(number)", False),
        ("y", 1, "any", True),
        ("x", 2, "map(string)", False),
        ("w", 3, "any", True),
        ("v", 4, "any", False),
    ]


@pytest.mark.parametrize(
    ("condition", "options"),
    [
        ('contains(["a", "b"], var.it)', ["a", "b"]),
        ('(contains([\n  "a", # first\n  "b",\n], var.it))', ["a", "b"]),
        ("contains([1, 2.5], var.it)", [1, 2.5]),
        ('contains(["a"], var.it) || var.it == "b"', None),
        ('contains(["a"], var.it) == false', None),
        ('contains(["a"], var.it.kind)', None),
        ('contains(["a", var.it], var.it)', None),
        ('contains([for a in ["a"] : upper(a)], var.it)', None),
    ],
)
def test_options_come_from_a_condition_that_is_wholly_a_list(inspect, condition, options):
    block = f'variable "it" {{\n validation {{\n condition = {condition}\n error_message = "No."\n }}\n}}'
    assert inspect({"main.tf": block})["it"].options == options


def test_options_are_read_from_json_too(inspect):
    rules = [
        {"condition": f"${{contains({each}, var.it)}}", "error_message": "No."} for each in ([1, 2], [2, 3])
    ]
    assert inspect({"main.tf.json": json.dumps({"variable": {"it": {"validation": rules}}})})[
        "it"
    ].options == [2]


def test_a_computed_default_inside_a_type_is_worked_out(inspect):
    constraint = "object({\nttl = optional(number, 60 * 60)\ntext = optional(string, <<-EOT\n  a\n  EOT\n)})"
    variable = inspect({"main.tf": f'variable "it" {{\n  type = {constraint}\n}}'})["it"]
    assert variable.type == 'object({ttl = optional(number, 3600), text = optional(string, "a\\n")})'


def test_nothing_of_a_secret_default_is_returned(inspect):
    main = """
        variable "a" {
          sensitive = true
          type      = object({ key = optional(string, "planted") })
          default   = {}
        }
        variable "b" {
          ephemeral = true
          default   = "planted"
        }
        variable "c" { sensitive = true }
    """
    variables = inspect({"main.tf": main, "terraform.tfvars": 'c = "planted"'})
    assert "planted" not in repr(variables)
    assert not any(variable.required for variable in variables.values())


def test_bundled_values_are_converted_and_the_last_file_wins(inspect):
    variables = inspect(
        {
            "main.tf": "".join(f'variable "{name}" {{ type = number }}\n' for name in "abcd"),
            "terraform.tfvars": 'a = "1"\nb = 1\nc = 1\nd = "many"\nundeclared = 1',
            "terraform.tfvars.json": '{"b": 2, "c": 2}',
            "a.auto.tfvars": "c = 1 + 2",
        }
    )
    assert [(each.required, each.default) for each in variables.values()] == [
        (False, 1),
        (False, 2),
        (False, 3),
        (True, None),
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"README.md": ""}, "holds no module"),
        ({"main.tf": '\nvariable "a" {\n  default = "planted" "x"\n}'}, r"^main\.tf line 3: Missing newline"),
        ({"main.tf": 'variable "a" {\rdefault = "planted"\r}'}, r"^main\.tf line 1: "),
        ({"a.tf": 'variable "a" {}', "b.tf": '\nvariable "a" {}'}, r"^b\.tf line 2: Duplicate variable"),
        ({"main.tf.json": '{\n"variable": {,}}'}, r"main\.tf\.json line 2: "),
        ({"main.tf": "", "terraform.tfvars": '\na = "planted'}, r"^terraform\.tfvars line 2: "),
    ],
)
def test_a_broken_module_is_refused_with_its_file_and_line(inspect, files, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        inspect(files)
    assert "planted" not in refusal.value.detail


def test_a_folder_that_is_absent_is_refused(tmp_path):
    with pytest.raises(Invalid, match="No such file"):
        inspect_module(tmp_path / "absent")


def test_inspection_needs_no_value_and_writes_nothing(inspect, tmp_path):
    main = """
        variable "passphrase" { sensitive = true }
        terraform {
          backend "s3" { bucket = var.passphrase }
          encryption {
            key_provider "pbkdf2" "it" { passphrase = var.passphrase }
            method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
            state { method = method.aes_gcm.it }
          }
        }
        module "remote" { source = "acme/network/aws" }
    """
    assert list(inspect({"main.tf": main})) == ["passphrase"]
    assert [path.name for path in tmp_path.iterdir()] == ["main.tf"]
