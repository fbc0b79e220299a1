import io

import pytest

from checks.bench import check
from groundplan.adapters.tools import toolchain
from groundplan.adapters.tools.hashes import SHA256
from groundplan.domain.base.errors import Invalid
from groundplan.domain.checks.tools import Tool
from groundplan.services.runs.run_job import artifact_of


@pytest.mark.parametrize("text", ["tflint=0.62.1", "jq=1.8", "ca-certificates=2025.1.31", "tzdata=2025b"])
def test_a_tool_is_a_package_and_its_version(text):
    assert str(Tool.parse(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        *("", "tflint", "tflint=", "=0.62.1", "=tflint=0.62.1", "tflint==0.62.1", "tflint>=0.62", "TFLint=1"),
        *("tflint=0.62.*", "tflint=latest", "tflint=0.62.1=build", "tflint=1|2", "tflint=1\n", "tflint =1"),
        *("other::tflint=1", "../tflint=1", "-tflint=1", "tflint=1[url=x]", "tflint=1..2", "a" * 99 + "=1"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(Invalid, match=r"tools: .* is not a pinned tool\..*tflint=0\.62\.1"):
        Tool.parse(text)


def test_the_platform_keeps_packages_where_they_expire():
    name = "tools/" + "0" * 64
    assert artifact_of(None, None, None, "task", name, writing=True) == f"bundles/{name}"


def test_no_file_of_a_package_stays_writable_for_the_group(tmp_path):
    program = tmp_path / "prefix/program"

    def install():
        program.parent.mkdir()
        program.touch()
        program.chmod(0o775)

    toolchain.install_once(program.parent, "it", "1", install)
    assert program.stat().st_mode & 0o777 == 0o755


@pytest.mark.long
def test_a_tool_that_cannot_be_fetched_breaks_its_check(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("GROUNDPLAN_CACHE", str(tmp_path / "cache"))
    # 0.62 is not a way to ask for 0.62.1.
    [result] = bench.run(check("true", tools=["tflint=0.62"]))
    assert result.broke and "Cannot fetch tflint=0.62 from conda-forge: " in result.output


@pytest.mark.long
def test_a_package_is_cached_and_a_wrong_entry_is_replaced(bench, monkeypatch, tmp_path):
    monkeypatch.setenv("GROUNDPLAN_PROVIDER_CACHE", "1")
    entry = f"tools/{SHA256['tflint-0.62.1-linux-64']}"

    def job(machine):
        monkeypatch.setenv("GROUNDPLAN_CACHE", str(tmp_path / machine))
        [result] = bench.run(check("tflint --version", tools=["tflint=0.62.1"]))
        assert result.passed and "0.62.1" in result.output
        for name, pack in bench.late_uploads.items():
            packed = io.BytesIO()
            assert pack(packed)
            bench.artifacts[name] = packed.getvalue()
        return list(bench.late_uploads)

    assert job("first") == [entry]
    genuine = bench.artifacts[entry]
    assert job("second") == [] and "from the cache" in bench.log
    bench.artifacts[entry] = b"planted"
    assert job("third") == [entry] and "is replaced" in bench.log
    assert bench.artifacts[entry] == genuine
