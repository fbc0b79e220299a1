from groundplan.domain.base.paging import Items
from groundplan.services.platform import platform
from groundplan.services.resources import rule_effects, version_usage
from groundplan.services.templates import templates, version_differences, versions
from groundplan.wire.batches import VersionDifferences, VersionUsage
from groundplan.wire.common import LogPage
from groundplan.wire.templates import (
    NewTemplate,
    NewVersion,
    RulesPreview,
    SourceDownload,
    TemplateChange,
    TemplateView,
    VersionChange,
    VersionSummary,
    VersionView,
)
from groundplan_functions.api.revisions import expected_tag, hashed
from groundplan_functions.api.routing import Cursor, Limit, Routes, caller

routes = Routes()


@routes.post("/v1/templates", 201)
def create_template(body: NewTemplate) -> TemplateView:
    """Create a template"""
    return templates.create(platform(), caller(), body)


@routes.get("/v1/templates")
def list_templates(limit: Limit = 50, cursor: Cursor = None) -> Items[TemplateView]:
    """List templates"""
    return templates.page(platform(), caller(), limit, cursor)


@routes.get("/v1/templates/<template>")
def read_template(template: str) -> TemplateView:
    """Read a template"""
    return hashed(templates.read(platform(), caller(), template))


@routes.patch("/v1/templates/<template>")
def change_template(template: str, body: TemplateChange) -> TemplateView:
    """Change a template"""
    return hashed(templates.change(platform(), caller(), template, body, expected_tag()))


@routes.delete("/v1/templates/<template>")
def delete_template(template: str) -> None:
    """Delete a template that has no version, resource or child template"""
    templates.delete(platform(), caller(), template)


@routes.post("/v1/templates/<template>/watch/check")
def check_watch(template: str) -> TemplateView:
    """Look for new tags now, and import again those that failed"""
    return templates.check_watch(platform(), caller(), template)


@routes.get("/v1/templates/<template>/usage")
def count_resources(template: str, cursor: Cursor = None) -> VersionUsage:
    """Count the resources on each version"""
    return version_usage.usage(platform(), caller(), template, cursor)


@routes.get("/v1/templates/<template>/versions/<version>/differences/<other>")
def compare_versions(template: str, version: str, other: str) -> VersionDifferences:
    """List what changes from this version to another"""
    return version_differences.compare(platform(), caller(), template, version, other)


@routes.post("/v1/templates/<template>/versions", 202)
def create_version(template: str, body: NewVersion) -> VersionView:
    """Start to import a version"""
    return versions.create(platform(), caller(), template, body)


@routes.get("/v1/templates/<template>/versions")
def list_versions(template: str, limit: Limit = 50, cursor: Cursor = None) -> Items[VersionSummary]:
    """List versions, newest first"""
    return versions.page(platform(), caller(), template, limit, cursor)


@routes.get("/v1/templates/<template>/versions/<version>")
def read_version(template: str, version: str) -> VersionView:
    """Read a version with its variables and outputs"""
    return hashed(versions.read(platform(), caller(), template, version))


@routes.get("/v1/templates/<template>/versions/<version>/logs")
def read_import_logs(template: str, version: str, cursor: Cursor = None) -> LogPage:
    """Read the log of a version's import"""
    return versions.read_logs(platform(), caller(), template, version, cursor)


@routes.get("/v1/templates/<template>/versions/<version>/source")
def read_source(template: str, version: str) -> SourceDownload:
    """Get an address from which to download a version's code"""
    return SourceDownload(url=versions.source_url(platform(), caller(), template, version))


@routes.patch("/v1/templates/<template>/versions/<version>")
def change_version(template: str, version: str, body: VersionChange) -> VersionView:
    """Deprecate or archive a version, or change its rules"""
    return hashed(versions.change(platform(), caller(), template, version, body, expected_tag()))


@routes.post("/v1/templates/<template>/versions/<version>/rules-preview")
def preview_rules(template: str, version: str, body: VersionChange, cursor: Cursor = None) -> RulesPreview:
    """List the resources that a change of a version's rules would break or alter"""
    return rule_effects.preview(platform(), caller(), template, version, body, cursor)


@routes.delete("/v1/templates/<template>/versions/<version>")
def delete_version(template: str, version: str) -> None:
    """Delete a version that no resource uses"""
    versions.delete(platform(), caller(), template, version)
