"""What keeps an edit from undoing somebody else's: every form that edits says which state it showed.

It sends `revision`, a revision number or an ETag, on which the service makes the change conditional, and
`shown`, the stored values that it displayed. After a conflict, these tell what was changed meanwhile and
which fields the person touched. The form comes back with those as typed, and the others as they are now.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import TypeAdapter, ValidationError

from groundplan.domain.base.errors import Refusal, StaleRevision
from groundplan.domain.events.event import FieldChange
from groundplan_functions.portal.web import Fields

# A field holds one value or none, and a group of boxes any number.
Values = list[str]
_SHOWN = TypeAdapter(dict[str, Values])


def revision(form: Fields) -> int | None:
    sent = form["revision"]
    return int(sent) if re.fullmatch(r"[0-9]{1,9}", sent) else None


def tag(form: Fields) -> str | None:
    return form["revision"] or None


def _values(given: Iterable[object]) -> Values:
    texts = ("" if each is None else str(each).replace("\r\n", "\n").strip() for each in given)
    return sorted(set(filter(None, texts)))


@dataclass
class Edits:
    """Notes the stored values of a page's fields while it is rendered. Templates have it as `edits`."""

    form: Fields
    refusal: Refusal | None
    # After a conflict: who changed something meanwhile, if that is known, and what, by its label.
    editors: list[str] = field(default_factory=list)
    changes: dict[str, FieldChange] = field(default_factory=dict)
    _labels: dict[str, str] = field(default_factory=dict)
    _stored: dict[str, Values] = field(default_factory=dict)
    # The fields since the last `hidden_fields`, which are those of the form that is being rendered.
    _open: list[str] = field(default_factory=list)

    @property
    def is_conflict(self) -> bool:
        return isinstance(self.refusal, StaleRevision)

    @cached_property
    def _shown(self) -> dict[str, Values]:
        try:
            return _SHOWN.validate_json(self.form["shown"] or "{}")
        except ValidationError:
            return {}

    def _note(self, name: str, label: str, stored: Iterable[object]) -> None:
        self._labels[name] = label
        self._stored[name] = _values(stored)
        self._open.append(name)

    def _keeps_typed(self, name: str) -> bool:
        if name not in self.form:
            return False
        return not self.is_conflict or _values(self.form.all(name)) != self._shown.get(name)

    def value(self, name: str, label: str, stored: object) -> object:
        """What a field displays."""
        self._note(name, label, [stored])
        if self._keeps_typed(name):
            return self.form[name]
        return "" if stored is None else stored

    def is_ticked(self, name: str, label: str, stored: object) -> bool:
        self._note(name, label, ["yes" if stored else "no"])
        if name not in self.form:
            return bool(stored)
        typed = bool(self.form[name])
        untouched = self.is_conflict and self._shown.get(name) == ["yes" if typed else "no"]
        return bool(stored) if untouched else typed

    def ticked(self, name: str, label: str, stored: Iterable[str]) -> set[str]:
        """The ticked boxes of a group. After a conflict, each box that was left alone is as it is stored."""
        self._note(name, label, stored)
        if name not in self.form:
            return set(stored)
        typed = set(self.form.all(name))
        if not self.is_conflict or name not in self._shown:
            return typed
        shown = set(self._shown[name])
        return (set(stored) - (shown - typed)) | (typed - shown)

    def hidden_fields(
        self, version: int | str, facts: Mapping[str, Iterable[object]] | None = None
    ) -> dict[str, str]:
        """Ends a form. `facts` are values that it depends on and has no field for, by their labels."""
        names, self._open = self._open, []
        # Sent back for another reason, the form still rests on what it first showed.
        resent = self.form["revision"] and not self.is_conflict and any(name in self.form for name in names)
        fresh = self.button_fields(version, facts)
        if resent:
            return {name: self.form[name] for name in fresh}
        shown = {name: self._stored[name] for name in names} | json.loads(fresh["shown"])
        return fresh | {"shown": json.dumps(shown)}

    def button_fields(
        self, version: int | str, facts: Mapping[str, Iterable[object]] | None = None
    ) -> dict[str, str]:
        """For a form that is only a button."""
        shown = {label: _values(values) for label, values in (facts or {}).items()}
        self._stored |= shown
        return {"revision": str(version), "shown": json.dumps(shown)}

    def compare(self) -> None:
        """Call this once the page has been rendered, and then render it again."""
        for name, before in self._shown.items():
            after = self._stored.get(name, [])
            if before != after:
                gone = "\n".join(each for each in before if each not in after)
                new = "\n".join(each for each in after if each not in before)
                label = self._labels.get(name, name).removesuffix(" (optional)")
                self.changes[label] = FieldChange(before=gone or None, after=new or None)
        self._open = []
