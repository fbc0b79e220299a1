"""The steps of an import, whatever the kind of template."""

from collections.abc import Callable
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal, did_you_mean
from groundplan.domain.templates.sources import check_registry, check_source, clean_path
from groundplan.wire.jobs import Imported, ImportTask
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.imports import providers, registry
from groundplan_runner.imports.git import check_out
from groundplan_runner.imports.modules import freeze_module
from groundplan_runner.imports.readme import read_readme
from groundplan_runner.imports.specs import freeze_spec
from groundplan_runner.imports.tree import Frozen, is_leftover, prune
from groundplan_runner.specs.terraform import LOCK_SUFFIX
from groundplan_runner.tofu.setup import LOCK_FILE

# By template kind. Each is given the source's tree and the template's path in it, and adds what runs need.
FREEZERS: dict[str, Callable[[ImportTask, JobContext, Path, Path], Frozen]] = {
    "module": freeze_module,
    "spec": freeze_spec,
}


def run_import(task: ImportTask, job: JobContext) -> Imported:
    """Writes the artifact `source`."""
    source = task.source
    if source.registry:
        errors = check_registry(source.registry, source.ref, source.path, source.include)
    else:
        errors = check_source(source.git, source.ref, source.path, source.include, task.allow_file_urls)
    if errors:
        raise TaskFailed(" ".join(f"{error.field}: {error.message}" for error in errors))
    tree = job.folder.resolve() / "tree"
    archive = job.folder / "source.tar.gz"
    commit, path = None, source.path
    if source.git:
        commit = check_out(task, job, tree)
    elif source.registry:
        path = f"{registry.download(task, job, tree)}/{source.path}"
    else:
        job.download("upload", archive)
        archives.unpack(archive, tree, max_bytes=limits.SOURCE_BYTES)
    warnings = prune(tree, is_leftover, max_bytes=limits.SOURCE_BYTES)
    place = _locate(tree, clean_path(path))
    readme = read_readme(place)
    try:
        frozen = FREEZERS[task.template_kind](task, job, tree, place)
    except Refusal as refusal:
        raise TaskFailed(refusal.detail) from None
    warnings = job.warn([*warnings, *frozen.warnings, *filter(None, [readme.warning])])
    sha256 = archives.pack(tree, archive, max_bytes=archives.FROZEN_BYTES)
    job.upload("source", archive)
    job.log(f"Frozen as {sha256}.")
    return Imported(
        commit=commit,
        sha256=sha256,
        path=place.relative_to(tree).as_posix(),
        module=frozen.module,
        providers=frozen.providers,
        aws_providers=frozen.aws_providers,
        provider_versions=providers.locked_versions(_lock_file(place)),
        readme=readme.text,
        generator=frozen.generator,
        needs_cluster=frozen.needs_cluster,
        engine_version=frozen.engine_version,
        warnings=warnings,
    )


def _lock_file(place: Path) -> Path:
    return place / LOCK_FILE if place.is_dir() else place.with_name(place.name + LOCK_SUFFIX)


def _locate(tree: Path, path: str) -> Path:
    place = tree
    for name in Path(path).parts:
        beside = [entry.name for entry in place.iterdir()] if place.is_dir() else []
        if name not in beside or not (place / name).exists():
            raise TaskFailed(f'The source has no "{path}".{did_you_mean(name, set(beside) - {name})}')
        place /= name
    return place.resolve()
