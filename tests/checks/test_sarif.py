import copy
import json
import random
from pathlib import Path
from urllib.parse import quote

import pytest

from checks.bench import report, result
from groundplan.domain.checks.results import CheckFinding
from groundplan_runner.checks import sarif

MODULE = Path("/source/app")
RULES = [{"id": "R0"}, {"id": "R1", "defaultConfiguration": {"level": "error"}}]


def read(document):
    return sarif.read(json.dumps(document), MODULE)


def test_a_result_becomes_a_finding():
    assert read(report(result())) == [
        CheckFinding(rule="R1", severity="error", file="main.tf", line=3, message="It is wrong.")
    ]


@pytest.mark.parametrize(
    ("one", "rule", "severity"),
    [
        ({"ruleId": "R1"}, "R1", "error"),
        ({"ruleIndex": 1}, "R1", "error"),
        ({"rule": {"index": 1}}, "R1", "error"),
        ({"ruleId": "R1/part", "ruleIndex": 1}, "R1/part", "error"),
        ({"rule": {"index": 0, "toolComponent": {"index": 0}}}, "X", "note"),
        ({"ruleId": "X"}, "X", "note"),
        ({"ruleId": "R1", "level": "note"}, "R1", "note"),
        ({"ruleId": "R1", "level": "none"}, "R1", "note"),
        ({"ruleId": "R1", "kind": "review"}, "R1", "note"),
        ({"ruleId": "R0"}, "R0", "warning"),
        ({"ruleIndex": -1}, "", "warning"),
        ({}, "", "warning"),
    ],
)
def test_the_severity_is_the_results_or_else_its_rules(one, rule, severity):
    extension = {"rules": [{"id": "X", "defaultConfiguration": {"level": "note"}}]}
    [finding] = read(report(one, tool={"driver": {"rules": RULES}, "extensions": [extension]}))
    assert (finding.rule, finding.severity, finding.file, finding.line) == (rule, severity, None, None)


@pytest.mark.parametrize(
    ("more", "counts"),
    [
        ({"kind": "pass"}, False),
        ({"kind": "notApplicable"}, False),
        ({"baselineState": "absent"}, False),
        ({"suppressions": [{"kind": "inSource"}]}, False),
        ({"suppressions": [{"status": "accepted"}]}, False),
        ({"suppressions": []}, True),
        ({"suppressions": [{"status": "underReview"}]}, True),
        ({"suppressions": [{"status": "accepted"}, {"status": "rejected"}]}, True),
    ],
)
def test_what_passed_or_is_suppressed_is_no_finding(more, counts):
    assert len(read(report(result(**more)))) == counts


@pytest.mark.parametrize(
    ("location", "file"),
    [
        ({"uri": "./a/../main.tf"}, "main.tf"),
        ({"uri": "my%20dir/caf%C3%A9.tf"}, "my dir/café.tf"),
        ({"uri": "what?#.tf"}, "what?#.tf"),
        ({"uri": "/source/app/main.tf"}, "main.tf"),
        ({"uri": "file:///source/app/main.tf"}, "main.tf"),
        ({"uri": "file:/source/app/main.tf"}, "main.tf"),
        ({"uri": "file://localhost/source/app/main.tf"}, "main.tf"),
        ({"uri": "file://main.tf"}, "main.tf"),
        ({"uri": "file:///source/shared/main.tf"}, "../shared/main.tf"),
        ({"uri": "app/main.tf", "uriBaseId": "ROOT"}, "main.tf"),
        ({"uri": "main.tf", "uriBaseId": "%SRCROOT%"}, "main.tf"),
        ({"index": 0}, "listed.tf"),
        ({"index": 1}, None),
    ],
)
def test_a_file_is_named_from_the_modules_folder(location, file):
    one = {"locations": [{"physicalLocation": {"artifactLocation": location}}]}
    bases = {"ROOT": {"uri": "file:///source/"}}
    [finding] = read(report(one, originalUriBaseIds=bases, artifacts=[{"location": {"uri": "listed.tf"}}]))
    assert finding.file == file


def test_a_message_can_come_from_its_rule():
    rule = {"id": "R", "messageStrings": {"m": {"text": "{0} is {1}."}}, "shortDescription": {"text": "Bad."}}
    named = {"ruleId": "R", "message": {"id": "m", "arguments": ["Port 22", "open"]}}
    found = read(report(named, {"ruleId": "R"}, tool={"driver": {"rules": [rule]}}))
    assert [one.message for one in found] == ["Port 22 is open.", "Bad."]


def test_reports_are_found_among_other_lines():
    one = json.dumps(report(result()), indent=2)
    text = f'\ufeff{one}\nScanning {{it}}...\n{{not JSON\n{{"level": "info"}}\n{one}\nDone.'
    assert len(sarif.read(text, MODULE)) == 2


@pytest.mark.parametrize("text", ["", "All is well.", "[]", '{"runs": 3}', "{", '{"a":' * 100_000])
def test_other_output_is_not_sarif(text):
    assert sarif.read(text, MODULE) is None


@pytest.mark.parametrize("runs", [[], [{}], [{"results": None}], [{"results": []}]])
def test_a_report_may_be_empty(runs):
    assert read({"version": "2.1.0", "runs": runs}) == []


@pytest.mark.parametrize(
    "runs",
    [None, [1], [{"results": {}}], [{"results": ["x"]}], [{"invocations": [{"executionSuccessful": False}]}]],
)
def test_a_report_that_may_have_lost_findings_is_refused(runs):
    with pytest.raises(sarif.Unreadable):
        read({"version": "2.1.0", "runs": runs})


def random_findings(rng):
    def text():
        return "".join(rng.choices('ab é%#?"\\\n😀', k=rng.randint(1, 12)))

    return [
        CheckFinding(
            rule=text(),
            severity=rng.choice(["error", "warning", "note"]),
            file=f"{text()}/{text()}.tf",
            line=rng.randint(1, 9999),
            message=text(),
        )
        for _ in range(rng.randint(1, 8))
    ]


def spelt(findings, rng):
    """One of the many reports that mean these findings."""
    rules = [{"id": one.rule + str(at)} for at, one in enumerate(findings)]
    results = []
    for at, one in enumerate(findings):
        one.rule = rules[at]["id"]
        uri = rng.choice(["", "./", f"file://{MODULE}/"]) + quote(one.file)
        written = result(one.severity, uri, one.line, one.message, ruleId=one.rule, ruleIndex=at)
        del written[rng.choice(["ruleId", "ruleIndex"])]
        if rng.random() < 0.5:
            rules[at]["defaultConfiguration"] = {"level": written.pop("level")}
        results += [written, *[result(kind="pass")] * rng.randint(0, 1)]
    return json.loads(json.dumps(report(*results, tool={"driver": {"rules": rules}})))


def test_every_spelling_gives_the_same_findings():
    rng = random.Random(1)
    for _ in range(300):
        findings = random_findings(rng)
        text = json.dumps(spelt(findings, rng), indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5)
        assert sarif.read(text, MODULE) == findings


def test_a_report_that_is_cut_short_is_refused():
    rng = random.Random(2)
    for _ in range(300):
        text = json.dumps(spelt(random_findings(rng), rng), indent=rng.choice([None, 2]))
        with pytest.raises(sarif.Unreadable):
            sarif.read(text[: rng.randrange(text.index("["), len(text))], MODULE)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def test_a_wrong_value_anywhere_is_read_or_refused():
    rng = random.Random(3)
    wrong = [None, True, -1, 10**30, 1.5, "", "\0", "\ud800", "file://[", [], [None], {}, {"index": []}]
    for _ in range(2000):
        document = spelt(random_findings(rng), rng)
        for holder, key in rng.sample(list(places(document)), 3):
            holder[key] = copy.deepcopy(rng.choice(wrong))
        try:
            assert all(isinstance(one, CheckFinding) for one in read(document) or [])
        except sarif.Unreadable as refusal:
            assert "SARIF" in str(refusal)
