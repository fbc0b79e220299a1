"""Templates and their versions."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

from groundplan.client.polls import Log, polls
from groundplan.client.transport import Transport, route
from groundplan.client.uploads import pack, unpack
from groundplan.wire.common import LogPage
from groundplan.wire.templates import (
    NewTemplate,
    NewVersion,
    RulesPreview,
    SourceDownload,
    TemplateChange,
    TemplateView,
    Upload,
    VersionChange,
    VersionSummary,
    VersionView,
)


class Templates:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def create(self, template: NewTemplate) -> TemplateView:
        return self._api.call("POST", route("templates"), TemplateView, template)

    def get(self, name: str) -> TemplateView:
        return self._api.call("GET", route("templates", name), TemplateView)

    def list(self) -> Iterator[TemplateView]:
        return self._api.pages(route("templates"), TemplateView)

    def edit(self, name: str, change: TemplateChange) -> TemplateView:
        return self._api.call("PATCH", route("templates", name), TemplateView, change)

    def check_watch(self, name: str) -> TemplateView:
        """Looks for new tags now. It does not wait for their imports."""
        return self._api.call("POST", route("templates", name, "watch", "check"), TemplateView)

    def delete(self, name: str) -> None:
        self._api.send("DELETE", route("templates", name))


class Versions:
    def __init__(self, api: Transport) -> None:
        self._api = api

    def upload(self, folder: Path | str) -> str:
        """Returns the id for `SourceSpec.upload`. Leaves out `.git`, `.terraform` and state files."""
        with TemporaryFile() as archive:
            pack(Path(folder), archive)
            upload = self._api.call("POST", route("uploads"), Upload)
            self._api.put_file(upload.url, archive)
        return upload.id

    def download(self, template: str, version: str, folder: Path | str) -> None:
        """Unpacks its code into the folder, without the modules that its import fetched."""
        source = self._api.call("GET", _route(template, version, "source"), SourceDownload)
        with TemporaryFile() as archive:
            self._api.get_file(source.url, archive)
            unpack(archive, Path(folder))

    def create(self, template: str, version: NewVersion) -> VersionView:
        """Starts the import."""
        return self._api.call("POST", route("templates", template, "versions"), VersionView, version)

    def get(self, template: str, version: str) -> VersionView:
        return self._api.call("GET", _route(template, version), VersionView)

    def list(self, template: str) -> Iterator[VersionSummary]:
        """Newest first."""
        return self._api.pages(route("templates", template, "versions"), VersionSummary)

    def wait(self, template: str, version: str, *, timeout: float | None = None) -> VersionView:
        """Returns when the import has ended, also if it failed."""
        for _ in polls(f"The import of {template} {version}", timeout):
            if (found := self.get(template, version)).status != "importing":
                break
        return found

    def log(self, template: str, version: str) -> Log:
        path = _route(template, version, "logs")
        return Log(lambda cursor: self._api.call("GET", path, LogPage, query={"cursor": cursor}))

    def edit(self, template: str, version: str, change: VersionChange) -> VersionView:
        return self._api.call("PATCH", _route(template, version), VersionView, change)

    def preview_rules(self, template: str, version: str, change: VersionChange) -> RulesPreview:
        """What `edit` with these rules would do to the version's resources. Nothing is changed."""
        path = _route(template, version, "rules-preview")
        found = self._api.call("POST", path, RulesPreview, change)
        while found.next:
            page = self._api.call("POST", path, RulesPreview, change, query={"cursor": found.next})
            found.examined += page.examined
            found.affected += page.affected
            found.unnamed += page.unnamed
            found.next = page.next
        return found

    def delete(self, template: str, version: str) -> None:
        self._api.send("DELETE", _route(template, version))


def _route(template: str, version: str, *rest: str) -> str:
    return route("templates", template, "versions", version, *rest)
