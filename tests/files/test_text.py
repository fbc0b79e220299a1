import pytest

from groundplan.adapters.files.text import decode_text
from groundplan.domain.base.errors import Invalid

WESTERN = ["", "a", "€", "£5", "päss", "§a_0))ZX*b", "x#$%^&*(){}[]|~", 'name = "Zoë – “x”"\r\n' * 500]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_of_any_length_reads_as_it_was_saved(encoding):
    assert [decode_text(text.encode(encoding), "file") for text in WESTERN] == WESTERN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["日本", "🔑", "Ã©", "→ ░▒▓", "# coding: cp1252\né"])
def test_unicode_is_never_taken_for_windows_1252(text, encoding):
    assert decode_text(f"\ufeff{text}".encode(encoding), "file") == text
    assert decode_text(text.encode(), "file") == text


@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\n\0\0", b"\x81\x8d", "a = 1".encode("utf-16-le"), "a = 1".encode("utf-32")]
)
def test_anything_else_is_refused_by_name(content):
    with pytest.raises(Invalid, match=r"values\.txt is not text .* Save it as UTF-8"):
        decode_text(content, "values.txt")
