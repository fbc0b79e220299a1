"""The README beside a module or a Spec."""

from pathlib import Path
from typing import NamedTuple

from groundplan.adapters.files.text import read_text
from groundplan.domain.base import limits
from groundplan.domain.base.errors import Invalid, TooLarge

_NAMES = ("readme.md", "readme.markdown", "readme", "readme.txt")
_READ_BYTES = 4 * limits.MB
_CUT = "\n\n… The rest of this README is left out, because it is too long."


class Readme(NamedTuple):
    text: str | None = None
    warning: str | None = None


def read_readme(place: Path) -> Readme:
    """A README that cannot be read never fails an import."""
    folder = place if place.is_dir() else place.parent
    files = {file.name.lower(): file for file in sorted(folder.iterdir()) if file.is_file()}
    file = next((files[name] for name in _NAMES if name in files), None)
    if file is None:
        return Readme()
    try:
        text = read_text(file, _READ_BYTES)
    except (Invalid, TooLarge) as refusal:
        return Readme(warning=f"The README is left out. {refusal.detail.replace(str(file), file.name)}")
    if len(text) > limits.README_CHARACTERS:
        text = text[: limits.README_CHARACTERS - len(_CUT)] + _CUT
    return Readme(text if text.strip() else None)
