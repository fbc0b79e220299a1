import pytest

from groundplan.adapters.files.variables import FILE_BYTES, parse_var, read_var_file
from groundplan.domain.base.errors import Invalid, TooLarge
from groundplan.domain.templates.module_schema import Variable

VALUES = {"city": "Büro ${x}", "id": 2**64 + 1, "tags": {"a b": [True, None, -1.5]}, "note": "one\n two\n"}
FILES = {
    "tfvars": (
        '# Comment\ncity = "Büro $${x}"\nid=18446744073709551617 // more\n'
        'tags = {\n  "a b" : [true, null,\n -1.5,]\n}\nnote = <<-EOT\n  one\n   two\n  EOT\n'
    ),
    "json": (
        '{"//": "Comment", "city": "Büro ${x}", "id": 18446744073709551617,\n'
        '"tags": {"a b": [true, null, -1.5]}, "note": "one\\n two\\n"}'
    ),
    "yaml": (
        "---\ncity: Büro ${x}\nid: 18446744073709551617\n"
        "tags:\n  a b: [true, ~, -1.5]\nnote: |\n  one\n   two\n"
    ),
}


@pytest.fixture
def read(tmp_path):
    def run(suffix, content):
        path = tmp_path / f"values.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_var_file(path)

    return run


@pytest.mark.parametrize("form", FILES)
def test_a_file_reads_the_same_however_it_was_saved_or_named(read, form):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for ending in ("\n", "\r\n", "\r"):
            for suffix in (form, form.upper(), "txt"):
                assert read(suffix, FILES[form].replace("\n", ending).encode(encoding)) == VALUES


@pytest.mark.parametrize("form", ["tfvars", "yaml"])
def test_an_empty_file_sets_nothing(read, form):
    assert read(form, "\n") == {}


@pytest.mark.parametrize(
    "text", ["no", "on", "007", "0x1F", "1.10", "1.0", "1e3", "12:30", "2026-01-02", ".inf"]
)
def test_yaml_guesses_nothing(read, text):
    assert read("yaml", f"a: {text}\n{text}: b") == {"a": text, text: "b"}


def test_yaml_anchors_and_merges_work(read):
    assert read("yml", "a: &a {x: 1, y: 2}\nb: {y: !!str 3, <<: *a}")["b"] == {"x": 1, "y": "3"}


@pytest.mark.parametrize(("form", "text"), [("tfvars", "a = %s"), ("json", '{"a": %s}'), ("yaml", "a: %s")])
def test_a_long_fraction_is_not_rounded(read, form, text):
    assert read(form, text % "0.12345678901234567890123") == {"a": "0.12345678901234567890123"}


def test_opentofu_works_out_a_constant_expression(read):
    assert read("tfvars", 'a = { b = 60 * 60 }\nc = [for n in [1] : "v${n}"]') == {
        "a": {"b": 3600},
        "c": ["v1"],
    }


@pytest.mark.parametrize(
    ("form", "content", "cause"),
    [
        ("tfvars", "a = 1\na = 2", "twice"),
        ("tfvars", "a = {b = 1\nb = 2}", "twice"),
        ("tfvars", "\na = planted", "double quotes"),
        ("tfvars", '\na = "${planted}"', "not a constant"),
        ("tfvars", '\na = "C:\\planted"', "backslash"),
        ("tfvars", '\na = "planted', "closing quote"),
        ("tfvars", "\na = [1,\n2,\n", "never closed"),
        ("tfvars", "\na =\nb = 1", "Expected a value"),
        ("tfvars", "\na = 1, b = 2", "new line"),
        ("tfvars", "\na = 1e999999", "too large"),
        ("tfvars", "\na = " + "[" * 5000, "nested"),
        ("json", '{"a": {"b": 1}, "b": {"b": 1,\n"b": 2}}', "twice"),
        ("json", '{"a":\nNaN}', "not a number"),
        ("json", '{"a":\nplanted}', "not JSON"),
        ("json", "\n", "empty"),
        ("json", "{\n// Comment\n}", "no comments"),
        ("json", '{\n"a": 1,}', "comma"),
        ("yaml", "a:\N{NO-BREAK SPACE}1\nb: 2", "no-break space"),
        ("yaml", "a: 1\na: 2", "twice"),
        ("yaml", "\na: !planted", "tags"),
        ("yaml", "\na: *planted", "not YAML"),
        ("yaml", "a:\n\tb: 1", "spaces"),
        ("yaml", "a: 1\n--- {b: 2}", "one YAML document"),
        ("yaml", "\na: &a [*a]", "nested"),
        ("yaml", "\na: [&a " + "x" * 10_000 + ", *a" * 200 + "]", "more than 1 MB"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_file_is_refused_with_its_line_and_without_its_values(read, form, content, cause):
    with pytest.raises(Invalid, match=f"values.{form} line 2: .*{cause}") as refusal:
        read(form, content)
    assert "planted" not in refusal.value.detail


def test_a_file_that_is_absent_too_large_or_a_list_is_refused(read, tmp_path):
    with pytest.raises(Invalid, match="No such file"):
        read_var_file(tmp_path / "absent.tfvars")
    with pytest.raises(TooLarge):
        read("json", " " * (FILE_BYTES + 1))
    with pytest.raises(Invalid, match="names with their values"):
        read("yaml", "- a")


@pytest.mark.parametrize(
    ("constraint", "text", "value"),
    [
        ("string", " 007 ", " 007 "),
        ("string", "null", "null"),
        ("any", "[1, 2]", "[1, 2]"),
        (None, "true", "true"),
        ("number", "9007199254740993", 9007199254740993),
        ("number", "many", "many"),
        ("bool", "True", True),
        ("list(string)", '["a", "b",]', ["a", "b"]),
        ("list(string)", "null", None),
        ("map(string)", '{a = "b"}', {"a": "b"}),
        ("map(string)", '{"a": "${b}\\/"}', {"a": "${b}/"}),
    ],
)
def test_a_value_on_the_command_line_is_read_by_its_type(constraint, text, value):
    assert parse_var(text, constraint and Variable(type=constraint)) == value


def test_a_list_without_its_quotes_gets_an_example():
    with pytest.raises(Invalid, match=r'\["a", "b"\]'):
        parse_var("[x,y]", Variable(type="list(string)"))
