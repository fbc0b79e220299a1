"""The public surface, as one line of text for each thing that a program can rely on.

To record a release, run this in a checkout of it: `python tests/compatibility/surface.py > COMMIT.txt`.
A line that starts with `requires` is the opposite of an offer: something that a program must give.
"""

import ast
import dataclasses
import enum
import inspect
import json
import tempfile
from pathlib import Path

import typer
from pydantic import BaseModel

import groundplan.client
from groundplan.client import Client, models
from groundplan_cli import main, registry
from groundplan_cli.exits import ExitCode
from groundplan_functions.api.routes import openapi
from groundplan_infra import Issuer, settings

ROOT = Path(__file__).parents[2]
DATA_HOLDERS = (
    "AWS::DynamoDB::",
    "AWS::S3::Bucket",
    "AWS::KMS::Key",
    "AWS::SQS::Queue",
    "AWS::Events::EventBus",
    "AWS::Events::Archive",
    "AWS::Cognito::UserPool",
    "AWS::StepFunctions::StateMachine",
)


def schema_lines(owner, schema):
    """The types, enumerated values and fields of a JSON Schema, at any depth."""
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield f"{owner} is {schema['$ref'].rpartition('/')[2]}"
    if "type" in schema:
        yield f"{owner} is {schema['type']}"
    for value in [*schema.get("enum", []), *([schema["const"]] if "const" in schema else [])]:
        yield f"{owner} can be {json.dumps(value)}"
    for choice in [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]:
        yield from schema_lines(owner, choice)
    yield from schema_lines(f"{owner}[]", schema.get("items"))
    yield from schema_lines(f"{owner}{{}}", schema.get("additionalProperties"))
    for name, field in schema.get("properties", {}).items():
        yield f"{owner}.{name}"
        yield from schema_lines(f"{owner}.{name}", field)


def _schemas_reached(schema, components, found):
    text = json.dumps(schema)
    for name in components.keys() - found:
        if f'/schemas/{name}"' in text:
            found.add(name)
            _schemas_reached(components[name], components, found)
    return found


def api():
    document = json.loads(openapi.document())
    components, bodies = document["components"]["schemas"], []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield f"{route} is named {operation['operationId']}"
            for parameter in operation.get("parameters", []):
                name = f"{parameter['in']} {parameter['name']}"
                yield from (f"{route} {name}", *schema_lines(f"{route} {name}", parameter["schema"]))
                if parameter.get("required"):
                    yield f"requires {name} of {route}"
            for content in operation.get("requestBody", {}).get("content", {}).values():
                bodies.append(content["schema"])
                yield from schema_lines(f"{route} body", content["schema"])
            for status, reply in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} replies {status}"
                    for kind, content in reply.get("content", {}).items():
                        yield from schema_lines(f"{route} replies {kind}", content.get("schema"))
    sent = _schemas_reached(bodies, components, set())
    for name, schema in components.items():
        yield f"schema {name}"
        yield from schema_lines(f"schema {name}", schema)
        for field in schema.get("required", []) if name in sent else []:
            yield f"requires {field} of schema {name}"


def _command_lines(name, command):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            value = "" if parameter.is_flag else " VALUE"
            spellings = [flag + value for flag in (*parameter.opts, *parameter.secondary_opts)]
        yield from (f"{name} {each}" for each in spellings)
        kind = parameter.type_descriptor.annotation
        if isinstance(kind, enum.EnumType):
            yield from (f"{name} {spellings[0]} can be {choice.value}" for choice in kind)
        if parameter.required:
            yield f"requires {spellings[0]} of {name}"
    for verb, inner in getattr(command, "commands", {}).items():
        yield from _command_lines(f"{name} {verb}", inner)


def commands():
    program = typer.main.get_command(main.app)
    yield from _command_lines("command groundplan", program)
    for section in registry.SECTIONS.values():
        for name, *_ in section:
            _, command, _ = program.resolve_command(None, [name])
            yield from _command_lines(f"command groundplan {name}", command)
    yield from (f"exit code {code.name} {code.value}" for code in ExitCode)


def _call_lines(name, function):
    yield name
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        yield f"{name} takes {parameter.name}"
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name} takes {parameter.name} in position {position}"
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and not is_variadic:
            yield f"requires {parameter.name} of {name}"


def _object_lines(name, thing):
    for attribute in (each for each in dir(thing) if not each.startswith("_")):
        value = getattr(thing, attribute)
        if inspect.ismethod(value):
            yield from _call_lines(f"{name}.{attribute}", value)
        elif type(value).__module__.startswith("groundplan.client"):
            yield from _object_lines(f"{name}.{attribute}", value)
        else:
            yield f"{name}.{attribute}"


def client():
    yield from (f"import groundplan.client.{name}" for name in groundplan.client.__all__)
    yield from _call_lines("call Client", Client)
    with Client("https://groundplan.example.com", "unused") as made:
        yield from _object_lines("call Client", made)
    for name in models.__all__:
        model = getattr(models, name)
        yield f"model {name}"
        if inspect.isfunction(model):
            yield from _call_lines(f"model {name}", model)
        elif inspect.isclass(model) and issubclass(model, BaseModel):
            yield from (f"model {name}.{field}" for field in model.model_fields)
            properties = inspect.getmembers(model, lambda member: isinstance(member, property))
            yield from (f"model {name}.{each}" for each, _ in properties if not hasattr(BaseModel, each))


def construct():
    """Read from the source, since importing the construct starts Node."""
    source = ast.parse((ROOT / "infra/groundplan_infra/construct.py").read_text())
    (definition,) = [each for each in source.body if getattr(each, "name", "") == "Groundplan"]
    (initializer,) = [each for each in definition.body if getattr(each, "name", "") == "__init__"]
    yield "construct Groundplan"
    for argument, default in zip(initializer.args.kwonlyargs, initializer.args.kw_defaults, strict=True):
        yield f"construct Groundplan takes {argument.arg}"
        if default is None:
            yield f"requires {argument.arg} of construct Groundplan"
    for node in ast.walk(initializer):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield f"construct {ast.unparse(node).replace('self', 'Groundplan')}"
    yield from (f"construct Issuer takes {field.name}" for field in dataclasses.fields(Issuer))
    schema = settings.Settings.model_json_schema()
    for name, section in {"Settings": schema, **schema["$defs"]}.items():
        yield f"deploy setting {name}"
        yield from schema_lines(f"deploy setting {name}", section)
        yield from (f"requires {field} of deploy setting {name}" for field in section.get("required", []))


def events():
    for path in (ROOT / "events").glob("*.schema.json"):
        schema = json.loads(path.read_text())
        yield f"event {schema['title']}"
        yield from schema_lines("event envelope", schema)
        for name, part in schema["$defs"].items():
            yield from schema_lines(f"event part {name}", part)
        for field in schema["$defs"]["EventData"].get("required", []):
            yield f"event {schema['title']} always has {field}"


def logical_ids():
    """CloudFormation replaces a resource whose logical id changes, and what it held is left behind."""
    from groundplan_infra.node import use_node

    use_node()
    from aws_cdk.assertions import Template

    from groundplan_infra import Groundplan
    from groundplan_infra.app import empty_stack

    with tempfile.TemporaryDirectory() as folder:
        stack = empty_stack("groundplan", Path(folder), bundling=False)
        Groundplan(stack, "Groundplan", audit_days=365)
        resources = Template.from_stack(stack).to_json()["Resources"]
    for id, resource in resources.items():
        if resource["Type"].startswith(DATA_HOLDERS) and not resource["Type"].endswith("Policy"):
            yield f"logical id {id} is {resource['Type']}"


def lines():
    parts = (api, commands, client, construct, events, logical_ids)
    return {line for part in parts for line in part()}


def breaks(released, current):
    """What a program that was written for `released` would miss, or would now have to give."""
    gone = [f"gone: {line}" for line in released - current if not line.startswith("requires ")]
    demands = (line for line in current - released if line.startswith("requires "))
    return sorted(gone + [f"new: {line}" for line in demands if line.partition(" of ")[2] in released])


if __name__ == "__main__":
    print(*sorted(lines()), sep="\n")
