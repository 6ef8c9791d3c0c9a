import os
import pty
from pathlib import Path

import pytest

from tests.support.builders import case, read, sha, write
from tests.support.commands import finish
from tests.support.service import error
from tests.support.staging import passing_in


@pytest.fixture
def regressed(staging):
    """A baseline of a, b and c, and the name of the run in which `a` broke."""
    staging.start_baseline()
    staging.spoil("a")
    assert staging.gate().code == 1
    return staging.snapshots[-1].stem


def test_with_no_baseline_the_run_is_stored_and_the_gate_says_what_to_do(staging):
    result = staging.gate()
    assert (result.code, len(staging.snapshots)) == (2, 1)
    assert "matchrun accept --target staging" in result.out
    assert not (staging.folder / "baseline.json").exists()


def test_a_regression_stays_red_and_keeps_its_date_until_it_is_fixed(staging, matchrun, regressed):
    assert staging.run().out.startswith("REGRESSED")
    assert staging.gate("--case", "b").code == 0
    assert staging.gate("--top-k", 10).code == 2
    staging.service.fault = lambda *_: error(503)
    outage = staging.gate("--json")
    assert (outage.code, outage.json["gate"]["passed"]) == (3, False)
    staging.service.fault = None
    staging.use_cases(case("b"), case("c"))
    assert "lacks 1 case of the baseline" in staging.gate().out
    staging.use_cases(case("a", application_title="edited"), case("b"), case("c"))
    assert staging.gate().code == 2
    staging.use_cases(*map(case, "abc"))
    matchrun("prune", "--keep", 1)

    result = staging.gate("--json")
    assert (result.code, result.json["gate"]["regressed"]) == (1, ["a"])
    assert f"a has been failing since {regressed}" in result.json["gate"]["reasons"]
    staging.mend("a")
    assert staging.gate().code == 0


def test_a_case_that_breaks_again_gets_a_new_date(staging, regressed):
    staging.mend("a")
    staging.run("--case", "a")
    staging.spoil("a")
    assert staging.gate("--json").json["failing_since"] == {"a": staging.snapshots[-1].stem}


def test_a_new_pass_is_told_but_not_guarded_until_it_is_accepted(staging, matchrun):
    staging.start_baseline()
    staging.use_cases(*map(case, "abcd"))
    assert "Not guarded until the next accept, 1 case" in staging.gate().out
    staging.spoil("d")
    assert (staging.gate().code, staging.listed) == (0, ["a", "b", "c"])
    staging.mend("d")
    staging.run()
    assert "guards 4: 1 added, 0 forgiven" in matchrun("accept").out
    staging.spoil("d")
    assert staging.gate().code == 1


def test_a_given_baseline_changes_only_through_accept_and_needs_no_results(staging, matchrun):
    staging.start_baseline("--baseline", "ci.json")
    staging.use_cases(*map(case, "abcd"))
    assert staging.gate("--baseline", "ci.json", "--results", "fresh").code == 0
    assert passing_in("ci.json") == ["a", "b", "c"]
    staging.spoil("a")
    assert staging.gate("--baseline", "ci.json", "--results", "fresher").code == 1


def test_accept_lists_what_it_forgives_and_needs_a_yes(staging, matchrun, regressed):
    refused = matchrun.process("accept")
    assert (refused.code, staging.listed) == (2, ["a", "b", "c"])
    assert "forgives a" in refused.out
    assert matchrun("accept", "--yes").code == 0
    assert (staging.listed, staging.gate().code) == (["b", "c"], 0)


@pytest.mark.parametrize(("typed", "listed"), [(b"y\n", 2), (b"\n", 3)])
def test_accept_asks_on_a_terminal(staging, matchrun, regressed, typed, listed):
    leader, follower = pty.openpty()
    os.write(leader, typed)
    assert "[y/N]" in finish(matchrun.start("accept", stdin=follower)).out
    assert len(staging.listed) == listed
    os.close(leader)
    os.close(follower)


def test_accept_case_forgives_just_that_case(staging, matchrun, regressed):
    staging.spoil("b")
    staging.run()
    assert matchrun("accept", "--case", "c", "--yes").code == 2
    assert matchrun("accept", "--case", "a", "--yes").code == 0
    assert staging.gate("--json").json["gate"]["regressed"] == ["b"]


def test_accept_forgives_nothing_that_it_has_no_verdict_on(staging, matchrun, regressed):
    staging.run("--case", "b")
    matchrun("accept", "--yes")
    staging.run("--case", "b", "--top-k", 10)
    assert matchrun("accept", "--yes").code == 2
    staging.service.fault = lambda *_: error(401)
    staging.run()
    matchrun("accept", "--yes")
    assert staging.listed == ["a", "b", "c"]


def test_accept_changes_the_options(staging, matchrun):
    staging.start_baseline()
    assert "--repeat 1 → 2" in staging.gate("--repeat", 2).out
    assert "changes --repeat 1 → 2" in matchrun("accept").out
    assert (staging.gate("--repeat", 2).code, staging.gate().code) == (0, 2)


def test_a_baseline_does_not_start_from_a_run_in_which_no_match_case_passes(staging, matchrun):
    staging.use_cases(case("a"), case("none", should_match=False))
    staging.service.commits = {}
    staging.run()
    assert "no match case passes" in matchrun("accept", "--yes").err


def test_a_quarantined_case_is_reported_but_never_changes_the_exit_code(staging, regressed):
    staging.use_cases(
        case("a", tags="quarantine"), case("b"), case("c"), case("q", tags="quarantine")
    )
    strict = ("--fail-on-failure", "--min", "recall_at_k=1")
    result = staging.gate(*strict)
    assert (result.code, staging.listed) == (0, ["a", "b", "c"])
    assert "a (quarantined)" in result.out
    staging.service.fault = lambda call, _: "'q'" in str(call.applications) and error(500)
    assert staging.gate(*strict).code == 0
    staging.use_cases(*map(case, "abc"))
    assert staging.gate().code == 1


def test_quiet_prints_only_trouble(staging):
    staging.start_baseline()
    faults = [error(503)]
    staging.service.fault = lambda *_: faults and faults.pop()
    calm = staging.gate("--quiet", "--resume")
    assert (calm.code, calm.out, calm.err) == (0, "", "")
    staging.spoil("a")
    assert staging.gate("--quiet").out.startswith("FAIL")
    assert staging.run("--quiet").out.startswith("REGRESSED")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text(path.read_text()[:-20]), "damaged baseline"),
        (lambda path: write(path, [case("a")]), "is it another file?"),
        (lambda path: path.write_text(path.read_text().replace(sha("a"), "typo")), "one hash"),
        (lambda path: write(path, {"matchrun_baseline": 1}), "damaged baseline"),
        (lambda path: write(path, read(path) | {"matchrun_baseline": 4}), "newer than"),
    ],
)
def test_a_damaged_or_newer_baseline_is_named_and_left_alone(staging, matchrun, spoil, message):
    staging.start_baseline()
    path = staging.folder / "baseline.json"
    spoil(path)
    spoilt = path.read_bytes()
    for result in (staging.gate(), staging.run(), matchrun("accept", "--yes")):
        assert result.code == 2
        assert message in result.err
        assert str(path) in result.err
    assert path.read_bytes() == spoilt


def test_accept_refuses_another_targets_run(staging, matchrun):
    staging.run()
    assert matchrun("accept", staging.snapshots[0], "--target", "production").code == 2
    assert not list(Path().rglob("baseline.json"))


def test_an_outage_is_no_pass_even_for_quarantined_cases_alone(staging):
    staging.use_cases(case("q", tags="quarantine"))
    staging.service.fault = lambda *_: error(401)
    assert staging.run("--fail-on-failure").code == 3


def test_accept_writes_the_file_that_the_runs_own_gate_reads(staging, matchrun):
    Path("matchrun.toml").write_text(
        'baseline = "prod.json"\n[targets.staging]\nbaseline = "s.json"'
    )
    staging.start_baseline()
    matchrun("run", "--sample")
    matchrun("accept", "--target", "sample")
    assert (staging.gate().code, matchrun("run", "--sample", "--fail-on-regression").code) == (0, 0)
    assert not Path("prod.json").exists()


def test_a_baseline_from_a_partial_run_needs_a_yes_and_its_gaps_are_told(staging, matchrun):
    staging.run("--case", "a")
    assert "partial run" in matchrun.process("accept", "--baseline", "ci.json").out
    assert not Path("ci.json").exists()
    matchrun("accept", "--baseline", "ci.json", "--yes")
    staging.run()
    staging.spoil("b")
    assert "1 case regressed since the earlier run" in staging.gate("--baseline", "ci.json").out
    assert staging.gate("--baseline", "ci.json", "--quiet").out == ""


def test_no_report_overwrites_a_baseline(staging):
    staging.start_baseline()
    assert staging.run("--fixture", staging.folder / "baseline.json").code == 2
    assert staging.listed == ["a", "b", "c"]
