"""Whatever a rule finds reaches every output, and they all agree with the exit code."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from matchrun import MatchrunError, accept, diff
from matchrun.gate import losses
from tests.support.team import kinds


async def test_a_new_rule_takes_only_its_definition(team, monkeypatch):
    def got_longer(change):
        return bool(change.pair) and len(change.new.top) > len(change.old.top)

    rule = losses.Loss("longer_list", "got a longer list", got_longer)
    monkeypatch.setattr(losses, "LOSSES", (*losses.LOSSES, rule))
    team.has_many(30)
    code, gate = await team.judges(c7="c7:95 x:80")
    assert (code, kinds(gate)) == (1, {"longer_list": ["c7"]})
    report, files = diff(), {name: Path(name) for name in ("junit", "markdown", "html")}
    (await team.gate()).write(**files)
    texts = [str(report), json.dumps(gate), *(path.read_text("utf-8") for path in files.values())]
    assert all("1 case got a longer list" in text for text in texts)
    with pytest.raises(MatchrunError, match="these cases are worse: c7"):
        accept()


@pytest.mark.parametrize(
    ("lists", "keywords", "verdict", "red"),
    [
        ({}, {}, "pass", []),
        ({"q": ""}, {}, "pass", []),
        ({"a": ""}, {"fail_on_regression": False}, "regressed", []),
        ({"a": ""}, {}, "fail", ["a", "(gate)"]),
        ({"a": "a:9"}, {}, "fail", ["a", "(gate)"]),
        ({"a": "new"}, {}, "undecided", ["(gate)"]),
        ({}, {"top_k": 3}, "gate not applied", ["(gate)"]),
        ({}, {"min": {"recall_at_k": 1}}, "fail", ["(gate)"]),
        ({}, {"fail_on_failure": True}, "fail", ["known", "(gate)"]),
        ({"a": None}, {}, "no verdict", ["a", "(gate)"]),
        ({"q": None}, {}, "pass", []),
    ],
)
async def test_junit_fails_exactly_when_the_exit_code_does(team, lists, keywords, verdict, red):
    team.has("a", "a")
    team.has("known", "")
    team.has("q", "q", tags="quarantine")
    await team.accept()
    team.lists |= lists
    report = await team.run(**{"fail_on_regression": True} | keywords)
    report.write(junit="junit.xml")
    (suite,) = ElementTree.parse("junit.xml").getroot()
    found = [test.get("name") for test in suite if {c.tag for c in test} & {"failure", "error"}]
    assert (report.verdict, found, bool(report.exit_code)) == (verdict, red, bool(red))
    assert int(suite.get("failures")) + int(suite.get("errors")) == len(red)
