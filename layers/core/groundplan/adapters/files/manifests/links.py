"""Which other rows of a manifest a row means by its parents and references."""

from collections import Counter, defaultdict

from groundplan.adapters.files.manifests.row import Row
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults

_CHOICES_SHOWN = 10


def link(rows: list[Row], faults: Faults) -> None:
    """Gives each row a title of its own, and puts titles for the names and paths that mean other rows."""
    index = _Index(rows)
    described: dict[tuple[str, str, frozenset[str]], Row] = {}
    for row in rows:
        resource = row.resource
        resource.parents = [index.title_of(text, row, faults) for text in resource.parents]
        for reference in (resource.references or {}).values():
            reference.resource = index.title_of(reference.resource, row, faults)
        first = described.setdefault((resource.template, resource.name, frozenset(resource.parents)), row)
        if first is not row:
            faults.add(row.place, f"{_short_title(row)} is described twice, also on {first.place}.")


def _short_title(row: Row) -> str:
    return f"{row.resource.template}/{row.resource.name}"


class _Index:
    def __init__(self, rows: list[Row]) -> None:
        self._by_text: dict[str, list[Row]] = defaultdict(list)
        # The rows below a resource that the manifest only names, by the end of their paths.
        self._by_ending: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self._by_text[row.resource.name].append(row)
            self._by_text[_short_title(row)].append(row)
        paths = [self._path(row) for row in rows]
        self._give_titles(rows, paths)
        for row, (top, rest) in zip(rows, paths, strict=True):
            is_whole = top == "" or top.startswith("/")
            for text in {row.title, top + rest if is_whole else row.title} - {_short_title(row)}:
                self._by_text[text].append(row)
            if not is_whole:
                self._by_ending[f"/{top.rpartition('/')[2]}{rest}"].append(row)

    def title_of(self, text: str, row: Row, faults: Faults) -> str:
        """The title of the row that `row` means by this text, or else the text."""
        matches = self._others(text, row)
        if len(matches) > 1:
            choices = ", ".join(f'"{each.title}"' for each in matches[:_CHOICES_SHOWN])
            faults.add(row.place, f'Several are named "{text}". Write one of {choices}.')
        if not matches and text.startswith("/") and len(text) <= limits.PATH:
            endings = (text[at:] for at, character in enumerate(text) if character == "/")
            likely = [each for end in endings for each in self._by_ending.get(end, []) if each is not row]
            if len(likely) == 1:
                row.unsure_paths[likely[0].title] = text
                return likely[0].title
        return matches[0].title if matches else text

    def _others(self, text: str, row: Row) -> list[Row]:
        # A child may well bear its parent's name.
        return [each for each in self._by_text.get(text, [])[: _CHOICES_SHOWN + 1] if each is not row]

    def _path(self, row: Row) -> tuple[str, str]:
        """The first parent as written where the names of rows end, and the path from there down."""
        rest = f"/{row.resource.name}"
        for _ in range(limits.ANCESTORS):
            if not row.resource.parents:
                break
            above = self._others(row.resource.parents[0], row)
            if len(above) != 1:
                return row.resource.parents[0], rest
            row = above[0]
            rest = f"/{row.resource.name}{rest}"
        return "", rest

    def _give_titles(self, rows: list[Row], paths: list[tuple[str, str]]) -> None:
        namesakes = Counter(map(_short_title, rows))
        at_path = Counter(top + rest for top, rest in paths)
        seen: set[str] = set()
        for number, (row, (top, rest)) in enumerate(zip(rows, paths, strict=True), 1):
            short, path = _short_title(row), top + rest
            row.repeats_name = short in seen
            seen.add(short)
            if namesakes[short] > 1:
                is_taken = at_path[path] > 1 or path in self._by_text
                row.title = f"{path} (entry {number})" if is_taken else path
