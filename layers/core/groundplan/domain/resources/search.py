"""The words, tags and providers by which a resource is found."""

import re
from collections.abc import Iterable, Mapping

from groundplan.domain.base.ids import digest

# Of a word, in the list of words. A longer one is compared in full once its resource has been read.
WORD_CHARACTERS = 24
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def typed_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def words_of(texts: Iterable[str]) -> set[str]:
    """`retailBilling-db` has the words retailbilling, retail, billing and db."""
    return {word for text in texts for word in typed_words(f"{text} {_HUMP.sub(' ', text)}")}


def has_words(words: set[str], search: str) -> bool:
    typed = typed_words(search)
    return bool(typed) and all(any(word.startswith(each) for word in words) for each in typed)


def tag_as_typed(text: str) -> str:
    """`Team: shop` and `Team=shop`, as pages and lists print a tag, mean `Team:shop`."""
    return text.strip().replace(": ", ":", 1) if ":" in text else text.strip().replace("=", ":", 1)


def tag_key(tag: str) -> str:
    """Of `NAME:VALUE`. Either may hold a colon, so the two are never told apart."""
    return digest(tag.casefold())[:16]


def has_tag(tags: Mapping[str, str], wanted: str) -> bool:
    """`wanted` is `NAME:VALUE`, or without any colon a name alone."""
    forms = (f"{name}:{value}" if ":" in wanted else name for name, value in tags.items())
    return wanted.casefold() in map(str.casefold, forms)


def provider_name(text: str) -> str:
    """`aws`, of `hashicorp/aws@6`."""
    return text.partition("@")[0].rpartition("/")[2].strip().casefold()[:100]


def has_provider(versions: Mapping[str, str], wanted: str) -> bool:
    """`versions` are by source. `wanted` is a name or a source, then perhaps `@` and a version's start."""
    source, _, version = (part.strip() for part in wanted.casefold().partition("@"))
    source = source.removeprefix("registry.terraform.io/").removeprefix("registry.opentofu.org/")
    return any(
        f"/{each.casefold()}".endswith(f"/{source}")
        and (not version or f"{used}.".startswith(f"{version.lstrip('v')}."))
        for each, used in versions.items()
    )
