"""Every relative link, anchor and source path in the manual leads to something that exists."""

import ast
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md") for page in ROOT.glob(pattern)
)
# A source path starts at one of these, as docs/architecture.md explains.
BASES = (ROOT, ROOT / "layers/core/groundplan", ROOT / "functions/groundplan_functions")
SOURCE_FOLDER = re.compile(
    r"(benchmarks|cli|docs|examples|functions|infra|layers|requirements|tests"
    r"|domain|wire|adapters|services|client|api|portal|steps)/[\w./-]*"
)
PYTHON_FILE = re.compile(r"[\w./-]+/\w+\.py(::[\w.]+)?")


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline_tokens(page):
    return [token for block in blocks(page) for token in block.children or ()]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    tokens = blocks(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def link_works(page, link):
    url = urlsplit(unquote(link))
    if url.scheme:
        return True
    target = page.parent / url.path if url.path else page
    return target.exists() and (not url.fragment or url.fragment in anchors(target))


def defined_names(scope, prefix=""):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name
        if isinstance(node, ast.ClassDef):
            yield from defined_names(node, f"{node.name}.")
        if isinstance(node, ast.AnnAssign):
            yield prefix + ast.unparse(node.target)
        if isinstance(node, ast.Assign):
            yield prefix + ast.unparse(node.targets[0])


def source_exists(reference):
    path, _, name = reference.partition("::")
    found = [base / path for base in BASES if (base / path).exists()]
    if found and name:
        return name in defined_names(ast.parse(found[0].read_text(encoding="utf-8")))
    return bool(found)


def faults(page):
    found = []
    for token in inline_tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not link_works(page, link):
            found.append(link)
        is_source = SOURCE_FOLDER.fullmatch(token.content) or PYTHON_FILE.fullmatch(token.content)
        if token.type == "code_inline" and is_source and not source_exists(token.content):
            found.append(token.content)
    return found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_source_paths_exist(page):
    assert faults(page) == []


def test_each_kind_of_broken_reference_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` heading\n"
        "[good](#a-good-heading) `domain/runs/run.py::Run.vote` `services/runs/`\n"
        "[file](gone.md) [anchor](page.md#gone) ![image](gone.png)\n"
        "`services/gone/` `gone/file.py` `domain/runs/run.py::Run.gone`\n"
    )
    assert faults(page) == [
        "gone.md",
        "page.md#gone",
        "gone.png",
        "services/gone/",
        "gone/file.py",
        "domain/runs/run.py::Run.gone",
    ]


def test_the_readme_links_to_every_page():
    linked = {token.attrs.get("href", "").partition("#")[0] for token in inline_tokens(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()
