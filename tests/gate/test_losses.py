"""Losses and doubts, on lists made up to sit just on either side of each rule."""

import random
import shlex
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchrun import Case, MatchrunError, accept
from matchrun.gate.gates import against_a_run
from matchrun.scoring.diff import diff_of
from tests.support.builders import answer, case, commit, run_of, scoring, sha
from tests.support.team import kinds

INDEX, TIES = "the index may have changed", "ties fell differently"


def doubts(gate):
    return {finding["doubt"] for finding in gate["findings"]}


@pytest.mark.parametrize(
    ("name", "listed", "code", "found"),
    [
        ("c0", "", 1, ["regressed", "lost_commit"]),
        ("two", "two", 1, ["lost_commit"]),
        ("c0", "c0:69", 1, ["lost_confidence"]),
        ("c0", "c0:70", 0, []),
        ("two", "too:80 two:69", 0, []),
        ("weak", "weak:10", 0, []),
        ("none", "x:5", 2, ["no_longer_empty"]),
        ("none", "x:70", 2, ["regressed", "no_longer_empty"]),
        ("noisy", "x:60 y:50", 0, []),
    ],
)
async def test_one_cases_loss_counts_though_no_metric_drops(team, name, listed, code, found):
    team.has_many(30)
    team.has("two", "two too:80", expected_commit_hashes=[sha("two"), sha("too")])
    team.has("weak", "weak:60")
    team.has("none", "", should_match=False)
    team.has("noisy", "x:60", should_match=False)
    exit_code, gate = await team.judges(**{name: listed})
    assert (exit_code, kinds(gate)) == (code, {kind: [name] for kind in found})
    assert all(f["exit_code"] == code and "matchrun" in f["next_step"] for f in gate["findings"])


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        ("a", "n:95 a", INDEX),
        ("a", "n:95 a:91", INDEX),
        ("a", "n:95 a:92", None),
        ("a", "n:95 a:", None),
        ("a", "a n:60", INDEX),
        ("a", "n", INDEX),
        ("a", "", None),
        ("a p:80", "n:95 p:80 a", None),
        ("a:80 p:80 q:70", "n:95 p:80 a:80 q:70", INDEX),
        ("a:81 p:80", "n:95 p:80 a:80", INDEX),
        ("a:81 p:80", "n:95 p:81 a:80", None),
        ("p q r s:80 a:80", "n:95 p q r s:80", INDEX),
        ("p q r a:80 s:80", "n:95 p q r s:80", INDEX),
        ("a: p:", "n: a: p:", INDEX),
        ("a: p:", "n: p: a:", None),
        ("a:80 p:80", "n:80 p:80 a:80", None),
        ("a:100 p:100 q:70", "p:100 a:100 q:70", TIES),
        ("a:80 p:80 q:70", "p:77 a:77 q:70", None),
        ("a:90 p:80", "p:90 a:80", None),
        ("a:90 p:80", "p:80 a:90", None),
        ("a:80 p:80", "p:80 a:80", None),
        ("a: p:", "p: a:", None),
        ("q:90 a: p: r:70", "q:90 p: a: r:70", None),
        ("q:90 a:80 p:80", "q:90 p:80 p:80", None),
    ],
)
async def test_a_loss_in_doubt_is_neither_red_nor_green(team, old, new, doubt):
    team.has("a", old)
    code, gate = await team.judges(a=new)
    assert (code, doubts(gate)) == (2 if doubt else 1, {doubt})


@pytest.mark.parametrize(
    ("other", "code"), [("c0:91 x:80", 2), ("x:80", 2), ("c0:95 x:80", 1), ("x:80 c0", 1)]
)
async def test_a_doubt_needs_every_list_to_agree_with_it(team, other, code):
    team.has_many(3, "{} x:80")
    team.has("none", "", should_match=False)
    assert (await team.judges(none="new:72", c0=other))[0] == code


@pytest.mark.parametrize(("listed", "code"), [("q new:80", 2), ("q:75 new:72", 1), ("q", 1)])
async def test_a_list_in_quarantine_can_show_that_the_index_grew(team, listed, code):
    team.has_many(2)
    team.has("q", "q", tags="quarantine")
    assert (await team.judges(c0="", q=listed))[0] == code


async def test_a_filtered_run_says_that_it_has_not_seen_all_the_evidence(team):
    team.has_many(2)
    assert (await team.judges(c0="", c1="c1 new:80"))[0] == 2
    report = await team.gate(case_ids=["c0"])
    assert (report.exit_code, "Run every case" in str(report)) == (2, True)
    team.lists["c0"] = "c0:60"  # No other index changes a commit's score.
    assert (await team.gate(case_ids=["c0"])).exit_code == 1


async def test_on_a_scale_of_one_a_point_is_a_hundredth(team):
    team.has("a", "a:0.9")
    await team.accept(confidence_threshold=0.7)
    for confidence, code in [(0.91, 2), (0.92, 1)]:
        team.lists["a"] = f"a:{confidence} new:0.8"
        assert (await team.gate(confidence_threshold=0.7)).exit_code == code


def test_a_corpus_does_not_change_but_its_ties_may():
    def found(old, new, corpora):
        sides = (run_of([Case(**case("a"))], {"a": [answer(*listed)]}) for listed in (old, new))
        on_them = (replace(run, corpus=c) for run, c in zip(sides, corpora, strict=True))
        return {finding.doubt for finding in against_a_run(diff_of(*on_them, scoring())).findings}

    assert found(["a"], [("n", 95), "a"], "xx") == {None}
    assert found(["a"], [("n", 95), "a"], "xy") == {INDEX}
    assert found([("p", 95), "a"], [("p", 95), "n"], "xx") == {TIES}


async def test_junk_cannot_creep_in_through_accept(team):
    team.has_many(10)
    for day in range(2):
        junk = {f"c{n}": f"{team.lists[f'c{n}']} junk{day}{n}:80" for n in range(5)}
        assert (await team.judges(**junk))[0] == 2
        with pytest.raises(MatchrunError, match="these cases are worse"):
            accept()


async def test_a_doubt_does_not_hide_another_gate(team):
    team.has("a", "a")
    assert (await team.judges(a="n"))[0] == 2
    assert (await team.gate(fail_on_failure=True)).exit_code == 1


@pytest.mark.parametrize("listed", ["", "x:95 c0:70"], ids=["fails", "drops"])
async def test_a_reworded_case_is_in_doubt_and_says_nothing_of_the_others(team, listed):
    team.has_many(3)
    team.has("q", "q", tags="quarantine")
    await team.accept()
    team.has("c0", listed, application_reasons="reworded")
    team.lists["q"] = "q:75 other:72"
    report = await team.gate()
    gate = report.to_json()["gate"]
    assert (report.exit_code, doubts(gate)) == (2, {"the case changed"})
    assert all("accept --target t --case c0 " in f["next_step"] for f in gate["findings"])
    for other, code in [("n:95 c1", 2), ("", 1)]:
        team.lists["c1"] = other
        assert (await team.gate()).exit_code == code


async def test_a_reworded_cases_gain_does_not_pay_for_a_drop(team):
    team.has("a", "a x:80")
    team.has("b", "x b:80")
    await team.accept()
    team.has("b", "b x:80", application_reasons="reworded")
    team.lists["a"] = "x a:80"
    assert (await team.gate()).exit_code == 1


def test_a_case_whose_meeting_has_other_members_is_in_doubt(staging):
    grouped = [case(name, meeting_group="m") for name in "ab"]
    staging.use_cases(*grouped, case("c"))
    staging.start_baseline()
    staging.service.commits["a"] = [commit("a", 9)]
    assert (staging.gate().code, staging.gate("--case", "a").code) == (1, 1)
    staging.use_cases(*grouped, case("c"), case("d", meeting_group="m"))
    result = staging.gate("--json")
    assert (result.code, doubts(result.json["gate"])) == (2, {"the case changed"})


async def test_a_loss_in_any_repeat_counts(team):
    class Wavering(dict):
        def __getitem__(self, title):
            return dict.__getitem__(self, title).pop()

    team.has("a", "a")
    await team.accept(repeat=2)
    team.lists = Wavering(a=["a:95", "a:60"])
    assert kinds((await team.gate(repeat=2)).to_json()["gate"]) == {"lost_confidence": ["a"]}


def test_the_mail_names_each_case_once_and_opens_only_the_commits_at_issue(staging, matchrun):
    names = ["first-case", "second-case", "third-case"]
    staging.use_cases(*(case(name, application_title=name[:3]) for name in names))
    for name in names:
        expected = commit(name, commit_message="do it")
        staging.service.commits[name[:3]] = [expected, commit("old", 80)]
    staging.start_baseline()
    staging.service.commits["fir"] = [commit("new", 95), commit("old", 80)]
    staging.service.commits["sec"].insert(0, commit("newer", 95))
    mail = staging.gate("--quiet").out
    assert (mail.startswith("UNDECIDED"), INDEX in mail) == (True, True)
    assert [mail.count(name) for name in names] == [1, 1, 0]
    (command,) = mail.split("`")[1::2]
    opened = matchrun(*shlex.split(command)[1:]).out
    assert [sha(name)[:7] in opened for name in ("new", "newer", "old")] == [True, True, False]


lists = st.lists(
    st.tuples(st.sampled_from("abxyz"), st.sampled_from([None, 60, 80, 81])), max_size=4
)


def has_a_loss(expected, old, new):
    """From the manual's table, apart from the code under test."""
    was, now = ([e for e in side if e[0] in expected] for side in (old, new))
    confident = [any(c is None or c >= 70 for _, c in side) for side in (was, now, old, new)]
    if not expected:
        return (not old and bool(new)) or (confident[3] and not confident[2])
    return bool({n for n, _ in was} - {n for n, _ in now}) or (confident[0] and not confident[1])


def precision_and_mrr(labels, side):
    rows = list(zip(labels, ([name for name, _ in listed] for listed in side), strict=True))
    right = sum(len(set(expected) & set(names)) for expected, names in rows)
    ranks = [next((i for i, n in enumerate(names, 1) if n in e), 0) for e, names in rows]
    return right / (sum(map(len, side)) or 1), sum(1 / rank for rank in ranks if rank)


def exit_code(labels, old, new):
    cases = [
        Case(f"c{n}", f"t{n}", expected_commit_hashes=[*map(sha, e)], should_match=bool(e))
        for n, e in enumerate(labels)
    ]
    sides = (
        run_of(cases, {f"c{n}": [answer(*listed)] for n, listed in enumerate(side)})
        for side in (old, new)
    )
    return against_a_run(diff_of(*sides, scoring())).verdict.exit_code


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(["", "a", "ab"]), lists, lists), max_size=3))
def test_a_run_with_any_loss_never_passes(rows):
    labels, old, new = zip(*[*rows, ("a", [("a", 90)], [("a", 90)])], strict=True)
    figures = zip(precision_and_mrr(labels, old), precision_and_mrr(labels, new), strict=True)
    if any(has_a_loss(*row) for row in rows) or any(now < 0.949 * was for was, now in figures):
        assert exit_code(labels, old, new) != 0


def test_a_fixed_scorer_is_never_blamed_for_a_growing_index():
    def ask(question, size):
        def facts(number):
            drawn = random.Random(f"{seed} {question} {number}")
            nearness = drawn.random()
            return nearness, round(45 + 25 * nearness + 10 * drawn.random() ** 3), drawn.random()

        known = {number: facts(number) for number in range(size)}
        pool = sorted(known, key=known.get, reverse=True)[:8]
        ranked = sorted(pool, key=lambda n: (-known[n][1], (known[n][2] * size) % 1))
        return [(str(n), known[n][1]) for n in ranked if known[n][1] >= floor][:5]

    codes = set()
    for seed in range(30):
        floor, size = (0, 70)[seed % 2], 12 + seed % 7
        old = [ask(question, size) for question in range(30)]
        labels = [[listed[-1][0]] if listed else [] for listed in old]
        for grown in (size + 1, size + 4, size * 2):
            codes.add(exit_code(labels, old, [ask(question, grown) for question in range(30)]))
    assert 1 not in codes
    assert 2 in codes
