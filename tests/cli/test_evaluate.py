import json
import subprocess
import unicodedata

import pytest

from tests.support.builders import case, commit, read, response, sha, write


@pytest.fixture
def evaluate(matchrun):
    def evaluate(cases, saved, *flags):
        files = ("--cases", write("cases.json", cases), "--response", write("saved.json", saved))
        return matchrun("evaluate", *files, "--json", *flags)

    return evaluate


def assert_agrees(ours, theirs):
    """Every key of WhyLog's script, with the same value."""
    ours = ours | {"cases": [{k: v for k, v in c.items() if k != "error"} for c in ours["cases"]]}
    assert {key: ours[key] for key in theirs} == theirs
    assert ours["error_cases"] == 0


def test_agrees_with_whylogs_script_on_every_parity_row(evaluate, shared):
    rows = (shared / "whylog/parity.jsonl").read_text("utf-8").splitlines()
    assert len(rows) == 120
    for row in map(json.loads, rows):
        top_k, threshold, strict = row["options"].values()
        flags = ["--top-k", top_k, "--confidence-threshold", threshold]
        flags += ["--fail-on-false-positive"] * strict
        assert_agrees(evaluate(row["cases"], row["response"], *flags).json, row["expected"])


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_agrees_with_whylogs_script_on_real_responses(evaluate, shared, version):
    saved = read(shared / f"whylog/responses/{version}.json")
    ours = evaluate(read(shared / "whylog/cases-20.json"), saved).json
    assert_agrees(ours, read(shared / f"whylog/responses/{version}.expected.json"))


def test_all_seven_metrics_on_a_worked_example(evaluate):
    cases = [
        case("first"),
        case("third", accepted_commit_hashes=[sha("ok")], distractor_commit_hashes=[sha("bad")]),
        case("only-accepted", accepted_commit_hashes=[sha("ok")]),
        case("quiet", should_match=False),
        case("loud", should_match=False),
    ]
    saved = response(
        first=[commit("first")],
        third=[commit("bad", 69), commit("ok"), commit("third"), commit("past-k")],
        **{"only-accepted": [commit("ok")]},
        quiet=[commit("x", "69.9")],
        loud=[commit("x", "70")],
    )
    scores = evaluate(cases, {"isSuccess": True, "result": saved}, "--top-k", 3).json
    assert [c["passed"] for c in scores["cases"]] == [True, True, False, True, False]
    assert list(scores.values())[:11] == [5, 3, 3, 2, 2 / 3, 4 / 7, (1 + 1 / 3) / 3, 0.5, 3, 1, 1]


@pytest.mark.parametrize("confidence", [None, "high", True, "nan", [], 10**400, float("nan")])
def test_an_unreadable_confidence_is_confident(evaluate, confidence):
    scores = evaluate([case("a", should_match=False)], response(a=[commit("x", confidence)])).json
    assert scores["high_confidence_false_positive_count"] == 1
    assert scores["passed_cases"] == 0


def test_a_recommendation_without_a_hash_keeps_its_rank_and_is_a_false_positive(evaluate):
    saved = response(a=[commit("x", commit_hash=None), None, commit("a")])
    (scored,) = evaluate([case("a")], saved).json["cases"]
    assert (scored["first_expected_rank"], scored["false_positive_hashes"]) == (3, ["", ""])


@pytest.mark.parametrize(("digits", "found"), [(6, False), (7, True), (40, True)])
def test_a_prefix_of_seven_digits_is_the_same_commit(evaluate, digits, found):
    saved = response(a=[{"commit_hash": f" {sha('a')[:digits].upper()} "}])
    assert evaluate([case("a")], saved).json["cases"][0]["expected_found"] is found


@pytest.mark.parametrize(
    "title", ["로그  가림", " 로그\t가림", unicodedata.normalize("NFD", "로그 가림")]
)
def test_titles_are_compared_in_nfc_with_whitespace_collapsed(evaluate, title):
    saved = response(**{"로그 가림": [commit("a")]})
    assert evaluate([case("a", application_title=title)], saved).json["passed_cases"] == 1


def test_the_application_id_wins_over_the_title(evaluate):
    saved = response(a=[commit("wrong")], renamed=[commit("a")])
    saved["applications"][1]["application_id"] = "7"
    assert evaluate([case("a", application_id=7)], saved).json["passed_cases"] == 1


def test_a_case_does_not_borrow_the_application_of_its_namesake(evaluate):
    cases = [case(n, application_title="t", application_id=n, should_match=False) for n in "12"]
    result = evaluate(cases, {"applications": [{"application_id": 1, "application_title": "t"}]})
    assert result.code == 3
    assert [c["passed"] for c in result.json["cases"]] == [True, False]


def test_a_missing_application_is_an_error_that_stays_in_the_divisor(evaluate):
    result = evaluate([case("a"), case("b", should_match=False)], response(), "--fail-on-failure")
    assert result.code == 3
    assert (result.json["error_cases"], result.json["no_match_accuracy"]) == (2, 0.0)
    assert "missing" in result.json["cases"][1]["error"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"isSuccess": False, "code": "COMMON_502", "message": "quota"}, "COMMON_502 quota"),
        ({"detail": "Not Found"}, 'no "applications"'),
        ([], "not a JSON object"),
        ({"applications": response(a=[])["applications"] * 2}, "2 applications have the title"),
        ({"applications": [{"application_title": "a", "recommendedCommits": []}]}, "did you mean"),
        ({"applications": [{"application_title": "a", "commits": [commit("a")]}]}, "did you mean"),
        (response(a=[sha("a")]), "applications[0].recommended_commits[0]"),
        (response(a="text"), "applications[0].recommended_commits"),
    ],
)
def test_an_unusable_response_is_refused_by_name(evaluate, saved, message):
    result = evaluate([case("a", should_match=False)], saved)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ([], 0),
        (["--fail-on-failure"], 0),
        (["--fail-on-failure", "--fail-on-false-positive"], 1),
        (["--min", "precision_at_k=0.5", "--max", "false_positive_count=1"], 0),
        (["--min", "precision_at_k=0.51"], 1),
        (["--max", "false_positive_count=0"], 1),
        (["--min", "no_match_accuracy=0"], 2),
        (["--min", "recall=0.5"], 2),
        (["--min", "recall_at_k=80"], 2),
        (["--min", "recall_at_k=nan"], 2),
        (["--top-k", "0"], 2),
        (["--tag", "typo"], 2),
        (["--case", "a", "--case", "typo"], 2),
    ],
)
def test_exit_codes(evaluate, flags, code):
    assert evaluate([case("a")], response(a=[commit("a"), commit("x")]), *flags).code == code


def test_whylogs_default_case_file_comes_before_ours(matchrun):
    write("cases/golden.json", [case("ours")])
    write("tests/fixtures/commit_matching_golden_cases.json", [case("a")])
    saved = write("saved.json", response(a=[commit("a")]))
    assert matchrun("evaluate", "--response", saved, "--fail-on-failure").code == 0


def test_a_response_can_come_through_a_pipe_and_korean_survives_an_ascii_locale(matchrun):
    write("cases/golden.json", [case("한글")])
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = matchrun.start("evaluate", "--response", "/dev/stdin", stdin=subprocess.PIPE, env=env)
    out, _ = process.communicate(json.dumps(response(한글=[commit("x")])))
    assert process.returncode == 0
    assert "한글" in out


def test_a_snapshot_is_scored_by_its_own_cases_and_options(staging, matchrun):
    staging.service.commits["a"] = [commit("x"), commit("a")]
    ran = staging.run("--json", "--fail-on-false-positive", "--top-k", 3).json
    staging.use_cases(
        case("a", expected_commit_hashes=sha("x")), case("b", application_title="new")
    )
    evaluate = ("evaluate", "--response", ran["snapshot"], "--json")

    assert matchrun(*evaluate).json["cases"] == ran["cases"]
    assert "asked only for 3" in matchrun(*evaluate, "--top-k", 5).err
    relabelled = matchrun(*evaluate, "--cases", "cases/golden.json", "--top-k", 1)
    assert relabelled.code == 3
    assert [c["passed"] for c in relabelled.json["cases"]] == [True, False]


@pytest.mark.parametrize("victim", ["cases.json", "saved.json"])
def test_an_output_never_overwrites_an_input(evaluate, victim):
    result = evaluate([case("a")], response(a=[]), "--fixture", victim)
    assert result.code == 2
    assert read(victim) in ([case("a")], response(a=[]))
