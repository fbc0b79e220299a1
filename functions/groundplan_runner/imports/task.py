"""The steps of an import, whatever the kind of template."""

from collections.abc import Callable
from pathlib import Path

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Refusal, did_you_mean
from groundplan.domain.templates.sources import check_source, clean_path
from groundplan.wire.jobs import Imported, ImportTask
from groundplan_runner import archives
from groundplan_runner.context import JobContext, TaskFailed
from groundplan_runner.imports.git import check_out
from groundplan_runner.imports.modules import freeze_module
from groundplan_runner.imports.specs import freeze_spec
from groundplan_runner.imports.tree import Frozen, is_leftover, prune

# By template kind. Each is given the source's tree and the template's path in it, and adds what runs need.
FREEZERS: dict[str, Callable[[ImportTask, JobContext, Path, Path], Frozen]] = {
    "module": freeze_module,
    "spec": freeze_spec,
}


def run_import(task: ImportTask, job: JobContext) -> Imported:
    """Writes the artifact `source`."""
    source = task.source
    if errors := check_source(source.git, source.ref, source.path, source.include, task.allow_file_urls):
        raise TaskFailed(" ".join(f"{error.field}: {error.message}" for error in errors))
    tree = job.folder.resolve() / "tree"
    archive = job.folder / "source.tar.gz"
    commit = None
    if source.git:
        commit = check_out(task, job, tree)
    else:
        job.download("upload", archive)
        archives.unpack(archive, tree, max_bytes=limits.SOURCE_BYTES)
    warnings = prune(tree, is_leftover, max_bytes=limits.SOURCE_BYTES)
    place = _locate(tree, clean_path(source.path))
    try:
        frozen = FREEZERS[task.template_kind](task, job, tree, place)
    except Refusal as refusal:
        raise TaskFailed(refusal.detail) from None
    warnings = job.warn([*warnings, *frozen.warnings])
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
        generator=frozen.generator,
        needs_cluster=frozen.needs_cluster,
        engine_version=frozen.engine_version,
        warnings=warnings,
    )


def _locate(tree: Path, path: str) -> Path:
    place = tree
    for name in Path(path).parts:
        beside = [entry.name for entry in place.iterdir()] if place.is_dir() else []
        if name not in beside or not (place / name).exists():
            raise TaskFailed(f'The source has no "{path}".{did_you_mean(name, set(beside) - {name})}')
        place /= name
    return place.resolve()
