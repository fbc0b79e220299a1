"""The files of a folder that OpenTofu loads, in the order in which it loads them."""

import re
from pathlib import Path

_CONFIGURATION = re.compile(r"(?P<stem>[^.].*)\.(?P<dialect>tf|tofu)(?P<json>\.json)?", re.S)


def configuration_files(folder: Path) -> list[Path]:
    """Override files come last, and `x.tofu` stands in for `x.tf`."""
    names = {path.name for path in folder.iterdir() if not path.is_dir()}
    found = [
        (match["stem"] == "override" or match["stem"].endswith("_override"), name)
        for name in names
        if (match := _CONFIGURATION.fullmatch(name))
        and (match["dialect"] == "tofu" or f"{match['stem']}.tofu{match['json'] or ''}" not in names)
    ]
    return [folder / name for _, name in sorted(found)]


def bundled_var_files(folder: Path) -> list[Path]:
    """A later file's value wins."""
    automatic = [
        path for path in folder.iterdir() if path.name.endswith((".auto.tfvars", ".auto.tfvars.json"))
    ]
    paths = [folder / "terraform.tfvars", folder / "terraform.tfvars.json", *sorted(automatic)]
    return [path for path in paths if path.is_file()]
