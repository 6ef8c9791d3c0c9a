"""The terminal, a mail and a comment: a screenful, with each case once, however much changed."""

import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from matchrun import WhyLog, run_sync
from matchrun.gate.gates import against_a_run
from matchrun.reports.formats import markdown
from matchrun.reports.report import Report
from matchrun.scoring.diff import diff_of
from tests.support.builders import case, cases, commit, response, runs_of, scoring, sha, write
from tests.support.service import error


def named(text):
    return Counter(re.findall(r"\bc\d+\b", text))


def is_a_screenful(text):
    assert sum(-(-cell_len(line) // 80) or 1 for line in text.splitlines()) <= 50
    assert set(named(text).values()) <= {1}
    assert len(re.findall(r"p [=<] ", text)) <= 1
    return True


@pytest.fixture
def accepted(staging):
    """Cases with tags, and with titles that differ from their ids, of which a fifth fail."""

    def accepted(count):
        numbers = range(count)
        staging.use_cases(
            *(case(f"c{n}", application_title=f"결정 {n}", tags=f"t{n % 30}") for n in numbers)
        )
        staging.service.commits = {f"결정 {n}": [hit(n)] * (n % 5 < 4) for n in numbers}
        staging.start_baseline()
        return staging.service.commits

    return accepted


def hit(number, confidence=90):
    return commit(number, confidence, commit_hash=sha(f"c{number}"), reason="fits")


def test_six_regressions_are_each_named_once_with_their_reason(staging, accepted):
    commits, six = accepted(40), [0, 1, 2, 3, 5, 6]
    commits |= {f"결정 {n}": [] for n in six}
    out = staging.gate("--markdown", "comment.md").out
    comment, mail = Path("comment.md").read_text("utf-8"), staging.gate("--quiet").out
    for text in (out, comment.replace("`", "").replace("- ", ""), mail):
        words = " ".join(text.split())
        for n in six:
            assert (
                f"c{n} 결정 {n} expected {sha(f'c{n}')[:7]} was rank 1 at 90, now absent" in words
            )
        assert set(named(text).values()) == {1}
        assert (len(text.splitlines()) <= 50, text.count("matchrun accept")) == (True, 1)
    assert is_a_screenful(out)


def test_every_finding_is_told_when_hundreds_of_cases_break_in_many_ways(staging, accepted):
    commits = accepted(200)
    for n in range(200):
        junk = commit("junk", 60, reason="fits")
        commits[f"결정 {n}"] = [[], [hit(n, 50)], [junk, hit(n, 80)], [hit(n), hit(n)]][n % 4]
    service = WhyLog(staging.service.url, [1])
    report = run_sync("cases/golden.json", service, target="staging", fail_on_regression=True)
    out, findings = str(report), report.to_json()["gate"]["findings"]
    report.write(markdown="comment.md")
    assert len(findings) >= 8
    assert [finding["message"] for finding in findings if finding["message"] not in out] == []
    assert is_a_screenful(out)
    assert len(Path("comment.md").read_text("utf-8").splitlines()) <= 50
    assert "The rest is in --json and --html." in out


def test_a_diff_of_two_saved_responses_fills_its_fifty_lines_and_no_more(matchrun):
    names = [f"c{n}" for n in range(40)]
    write("cases/golden.json", [case(c, application_title=c[1:], tags=c[1:]) for c in names])
    write("old.json", response(**{str(n): [hit(n)] for n in range(40)}))
    write("new.json", response(**{str(n): [hit(n)] * (n % 2) for n in range(40)}))
    assert len(matchrun("diff", "old.json", "new.json").out.splitlines()) == 50


def test_a_broken_field_does_not_hide_the_case_that_regressed(staging, accepted):
    commits = accepted(30)
    for listed in commits.values():
        listed[:] = [entry | {"reason": ""} for entry in listed]
    commits["결정 28"] = [commit("wrong", reason="")]
    out = staging.gate().out
    assert "reason of the recommendations was always filled, and now never is\n  c0, c1," in out
    assert re.search(r"1 case regressed.*\n  c28  결정 28\n    expected", out)
    assert is_a_screenful(out)


def test_more_findings_than_lines_leave_room_for_the_next_step(staging):
    staging.use_many_cases(20)
    fields = {f"field_{number}": "filled" for number in range(30)}
    staging.service.commits = {f"c{n}": [commit(f"c{n}", **fields)] for n in range(20)}
    staging.start_baseline()
    staging.service.commits = {f"c{n}": [commit(f"c{n}")] for n in range(20)}
    out = staging.gate().out
    assert ("field_0 of" in out, "`matchrun accept" in out) == (True, True)
    assert is_a_screenful(out)


def test_an_undecided_mail_names_the_doubt_once_and_gives_one_command(staging, accepted):
    commits = accepted(20)
    commits |= {f"결정 {n}": [commit(f"new{n}", 95, reason="fits")] for n in range(3)}
    mail = staging.gate("--quiet")
    assert (mail.code, mail.out.split()[0]) == (2, "UNDECIDED")
    assert (mail.out.count("the index may have changed"), mail.out.count("`matchrun ")) == (1, 1)
    assert "Label the 3 commits that came in: `matchrun cases review" in mail.out
    assert named(mail.out) == {"c0": 1, "c1": 1, "c2": 1}


def test_many_different_errors_fit_too(staging, accepted):
    accepted(60)

    def refuse(call, _):
        number = int(call.applications[0]["application_title"][3:]) if call.is_write else 1
        return number % 2 == 0 and error(400, "no " * (number + 1))

    staging.service.fault = refuse
    out = staging.gate().out
    assert "No answer for 26 cases, with 26 other errors" in out
    assert "`--resume`" in out
    assert is_a_screenful(out)


@settings(max_examples=30)
@given(st.data())
def test_any_two_runs_make_a_screenful_that_names_what_regressed(data):
    drawn, options = data.draw(cases()), scoring()
    old, new = data.draw(runs_of(drawn)), data.draw(runs_of(drawn))
    diff = diff_of(old, new, options, {})
    outcomes = [change.new for change in diff.changes]
    report = Report(
        command="diff",
        run=new,
        options=options,
        outcomes=outcomes,
        diff=diff,
        gate=against_a_run(diff),
    )
    text = str(report)
    assert is_a_screenful(text)
    assert set(named(markdown.render(report)).values()) <= {1}
    assert set(report.to_json()["regressed"]) <= named(text).keys()
