"""What a resource's name, labels, tags and configs may look like."""

import re
from collections import Counter
from collections.abc import Iterable

from groundplan.domain.base import limits
from groundplan.domain.base.errors import Faults
from groundplan.domain.base.ids import canonical
from groundplan.domain.resources.settings import DependencyConfig, DependencyTag

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NAME = limits.NAME
_DESCRIPTION = 20_000
# AWS's limits for tags.
_TAGS, _TAG_NAME, _TAG_VALUE = 50, 128, 256
_CONFIGS, _CONFIGS_BYTES = 200, 256 * 1024


def _check_text(field: str, text: str, most: int, faults: Faults) -> None:
    if not text.strip() or len(text) > most:
        faults.add(field, f"Use 1 to {most} characters.")
    elif _CONTROL.search(text):
        faults.add(field, "It must not hold control characters.")


def _check_distinct(field: str, names: Iterable[str], faults: Faults) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            faults.add(field, f'"{name[:_NAME]}" is given {count} times. Give it once.')


def _check_lock(field: str, item: DependencyTag | DependencyConfig, faults: Faults) -> None:
    if item.locked and not item.inherited_by_children:
        faults.add(f"{field}.locked", "Only what is passed down to children can be locked.")


def check_name(name: str, faults: Faults) -> None:
    _check_text("name", name.replace("\r", " ").replace("\n", " "), _NAME, faults)


def check_description(description: str, faults: Faults) -> None:
    if len(description) > _DESCRIPTION:
        faults.add("description", f"Use at most {_DESCRIPTION:,} characters.")


def check_labels(labels: list[str], faults: Faults) -> None:
    if len(labels) > limits.LABELS:
        faults.add("labels", f"Use at most {limits.LABELS} labels.")
    for index, label in enumerate(labels[: limits.LABELS]):
        _check_text(f"labels[{index}]", label, _NAME, faults)


def check_tags(tags: list[DependencyTag], faults: Faults) -> None:
    if len(tags) > _TAGS:
        faults.add("dependency_tags", f"Use at most {_TAGS} tags.")
    _check_distinct("dependency_tags", (tag.name for tag in tags[:_TAGS]), faults)
    for index, tag in enumerate(tags[:_TAGS]):
        field = f"dependency_tags[{index}]"
        _check_lock(field, tag, faults)
        _check_text(f"{field}.name", tag.name, _TAG_NAME, faults)
        # The AWS provider reads default tags from the names of environment variables.
        if "=" in tag.name or tag.name.lower().startswith("aws:"):
            faults.add(f"{field}.name", 'A tag\'s name must not hold "=" or start with "aws:".')
        if len(tag.value) > _TAG_VALUE or _CONTROL.search(tag.value):
            faults.add(f"{field}.value", f"Use at most {_TAG_VALUE} characters, and no control character.")


def check_configs(configs: list[DependencyConfig], faults: Faults) -> None:
    if len(configs) > _CONFIGS or len(canonical([config.value for config in configs])) > _CONFIGS_BYTES:
        faults.add(
            "dependency_configs", f"Use at most {_CONFIGS} configs, of {_CONFIGS_BYTES // 1024} KB in all."
        )
    _check_distinct("dependency_configs", (config.name for config in configs[:_CONFIGS]), faults)
    for index, config in enumerate(configs[:_CONFIGS]):
        _check_lock(f"dependency_configs[{index}]", config, faults)
        _check_text(f"dependency_configs[{index}].name", config.name, _NAME, faults)
        if (config.value is None) == (config.from_output is None):
            faults.add(f"dependency_configs[{index}]", "Give either a `value` or `from_output`.")
