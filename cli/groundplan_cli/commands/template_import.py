"""`groundplan template import`."""

import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from groundplan.client import Client, GroundplanError
from groundplan.client.models import NewTemplate, NewVersion, SourceSpec
from groundplan.domain.base.errors import Invalid
from groundplan.domain.base.model import Json
from groundplan.domain.specs import Spec
from groundplan.domain.templates.sources import is_registry_address
from groundplan.domain.templates.template import VersionKind
from groundplan_cli import output
from groundplan_cli.arguments import TemplateName, given, output_of, pairs, untyped
from groundplan_cli.exits import ExitCode
from groundplan_cli.rules import Expose, read_rules_file

Texts = list[str] | None
_GIT_ADDRESS = re.compile(r"[^/\\]{2,}:.+", re.S)


def import_version(
    template: TemplateName,
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A label, such as 1.2.0.")],
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder, a Spec's file, or a git or registry address.")
    ],
    ref: Annotated[
        str | None, typer.Option(help="A branch, tag or commit; or the registry's version, if not VERSION.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(help="The module's folder or Spec's file in the source.")
    ] = None,
    include: Annotated[
        Texts, typer.Option(metavar="FOLDER", help="Keep only these folders of a repository, and --path.")
    ] = None,
    kind: Annotated[VersionKind | None, typer.Option(help="What the source holds. Default: module.")] = None,
    integration: Annotated[Texts, typer.Option(metavar="NAME", help="Git or registry credentials.")] = None,
    engine: Annotated[
        Literal["opentofu", "terraform"] | None, typer.Option(help="Default: opentofu.")
    ] = None,
    engine_version: Annotated[
        str | None, typer.Option(metavar="X.Y.Z", help="The engine's version. OpenTofu needs none.")
    ] = None,
    engine_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Or the address of the engine's zip file.")
    ] = None,
    engine_sha256: Annotated[
        str | None, typer.Option(metavar="HASH", help="The SHA-256 of that file.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rules by variable, in YAML, JSON or .tfvars.")
    ] = None,
    expose: Expose = None,
    rules_from: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="Carry over this version's rules, not the default's."),
    ] = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Carry over no rules.")] = False,
    required: Annotated[Texts, typer.Option(metavar="NAME", help="Rule: users must give it.")] = None,
    frozen: Annotated[Texts, typer.Option(metavar="NAME", help="Rule: fixed while objects exist.")] = None,
    unique: Annotated[Texts, typer.Option(metavar="NAME", help="Rule: no two resources share it.")] = None,
    sensitive: Annotated[Texts, typer.Option(metavar="NAME", help="Rule: it is a secret.")] = None,
    default: Annotated[Texts, typer.Option(metavar="NAME=VALUE", help="Rule: a default.")] = None,
    option: Annotated[Texts, typer.Option(metavar="NAME=VALUE", help="Rule: one allowed value.")] = None,
    reference: Annotated[
        Texts, typer.Option(metavar="NAME=TEMPLATE.OUTPUT", help="Rule: take it from an ancestor's output.")
    ] = None,
    untagged_type: Annotated[
        Texts, typer.Option(metavar="TYPE", help="Put no tags on this type, such as aws_s3_object.")
    ] = None,
    deprecated: Annotated[bool, typer.Option("--deprecated", help="Keep it from being the default.")] = False,
    trial: Annotated[bool, typer.Option("--trial", help="For dry runs only. It lasts a day.")] = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Do not wait for the import.")] = False,
) -> None:
    """Publish a module or a Spec as a version. Its code is frozen as it is now.

    Without rules of its own, it gets those of the template's default version.
    The template is created if there is none. A folder is uploaded without .git, .terraform and state files.
    For a module that uses ../ modules, give their common folder as SOURCE and the module as --path.
    """
    if trial and deprecated:
        raise Invalid("Give either --trial or --deprecated.")
    marks = {"required": required, "frozen": frozen, "unique": unique, "sensitive": sensitive}
    request = NewVersion(
        version=version,
        source=SourceSpec(**given(ref=ref, path=path, include=include)),
        **given(
            kind=kind,
            integrations=integration,
            untagged_types=untagged_type,
            lifecycle="trial" if trial else "deprecated" if deprecated else None,
            rules_from=rules_from,
            engine=given(name=engine, version=engine_version, url=engine_url, sha256=engine_sha256),
        ),
        **_rules(rules, marks, default, option, reference, no_rules) | given(expose=expose),
    )
    client = Client()
    if Path(source).is_dir():
        if ref or include:
            raise Invalid("--ref and --include are for a git address. A folder is uploaded as it is now.")
        request.source.upload = client.versions.upload(source)
    elif Path(source).is_file():
        if ref or include or path or kind == "module":
            raise Invalid(
                f"{source} is a file, and so a Spec. It takes no --ref, --include, --path or --kind."
            )
        spec_in(Path(source))
        request.kind, request.source.path = "spec", Path(source).name
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(source, folder)
            request.source.upload = client.versions.upload(folder)
    elif is_registry_address(address := source.partition("//")[0]):
        request.source.registry = address
        request.source.ref = ref or version
        request.source.path = "/".join(filter(None, (source.partition("//")[2], path))) or None
    elif _GIT_ADDRESS.fullmatch(source):
        request.source.git = source
    else:
        raise Invalid(
            f"{source} is neither a folder nor a git address like https://host/repository.git, "
            "nor a registry address like terraform-aws-modules/vpc/aws."
        )
    _ensure_template(client, template)
    found = client.versions.create(template, request)
    if detach:
        output.done(found, f"Importing {template} {version}")
    else:
        follow_import(client, template, version)


def follow_import(client: Client, template: str, version: str) -> None:
    try:
        with output.busy(f"Importing {template} {version}"):
            found = client.versions.wait(template, version)
    except KeyboardInterrupt:
        output.note(f"Stopped waiting. The import goes on: groundplan template show {template} {version}")
        raise
    if found.status != "ready":
        output.note((f"✗ The import of {template} {version} failed.", "bold red"))
        output.block(found.error or "", indent="  ", err=True)
        output.result(found)
        raise typer.Exit(ExitCode.FAILED)
    for warning in found.warnings:
        output.note(("Warning: ", "bold yellow"), warning)
    counts = f"  variables: {len(found.variables)}, outputs: {len(found.outputs)}"
    output.done(found, "Imported ", (f"{template} {version}", "bold"), (counts, "dim"))


def spec_in(file: Path) -> Spec:
    from groundplan.adapters.files.specs import read_spec

    if file.name.endswith((".tf", ".tofu", ".tf.json", ".tofu.json", ".tfvars")):
        raise Invalid(f"{file} is a file. Give the module's folder.")
    return read_spec(file)


def _ensure_template(client: Client, name: str) -> None:
    try:
        client.templates.get(name)
    except GroundplanError as error:
        if error.status != 404:
            raise
        client.templates.create(NewTemplate(name=name))
        output.note(f"Created the template {name}")


def _rules(
    file: Path | None,
    marks: dict[str, Texts],
    defaults: Texts,
    options: Texts,
    references: Texts,
    no_rules: bool,
) -> dict[str, Json]:
    """The request's fields for them. Flags win over the file."""
    fields = read_rules_file(file) if file else {}
    rules: dict[str, dict[str, Json]] = defaultdict(dict, fields.get("variables", {}))
    for rule, names in marks.items():
        for name in names or []:
            rules[name][rule] = True
    for name, text in pairs("--default", defaults):
        rules[name]["default"] = untyped(name, text)
    choices = pairs("--option", options)
    for name in dict(choices):
        rules[name]["options"] = [untyped(name, text) for of, text in choices if of == name]
    for name, text in pairs("--reference", references, "NAME=TEMPLATE.OUTPUT"):
        template, output_name = output_of("--reference", text, "TEMPLATE")
        rules[name]["reference"] = {"template": template, "output": output_name}
    return {**fields, "variables": dict(rules)} if rules or file or no_rules else {}
