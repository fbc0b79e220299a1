"""Who changed which setting, and at which revision. Nobody may approve a run that applies their change."""

from collections.abc import Iterable, Mapping

from groundplan.domain.base.model import Model

_MOST_SETTINGS = 1000
# Holds the authors of the settings that were dropped to keep the log small. They count for every setting.
_ANY = "*"


class AuthorLog(Model):
    """A setting stays in the log after it is removed, since a removal has an author too."""

    revision: int = 0
    # By setting, such as `dependency_tags.Team`: the last revision at which each author changed it.
    changes: dict[str, dict[str, int]] = {}

    def record(self, authors: Mapping[str, Iterable[str]]) -> None:
        """Adds one revision, given the authors of each setting that it changes."""
        self.revision += 1
        for setting, names in authors.items():
            self.changes[setting] = self.changes.pop(setting, {}) | dict.fromkeys(names, self.revision)
        settings = [setting for setting in self.changes if setting != _ANY]
        for oldest in settings[:-_MOST_SETTINGS]:
            merged = self.changes.setdefault(_ANY, {})
            for name, revision in self.changes.pop(oldest).items():
                merged[name] = max(revision, merged.get(name, 0))

    def since(self, revision: int, *settings: str) -> list[str]:
        """Who changed any of these settings after that revision, the latest author last."""
        found = [
            (at, name)
            for setting in (_ANY, *settings)
            for name, at in self.changes.get(setting, {}).items()
            if at > revision
        ]
        return latest_last(name for _, name in sorted(found))

    def everyone_since(self, revision: int) -> list[str]:
        return self.since(revision, *self.changes)


def latest_last(names: Iterable[str]) -> list[str]:
    """Each name once, at the place of its last mention."""
    return list(reversed(dict.fromkeys(reversed(list(names)))))
