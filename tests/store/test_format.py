import math
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from matchrun.answers import Answer
from matchrun.cases.reader import parse_case
from matchrun.matchers.whylog.responses import MatchResponse
from matchrun.store.folder import TargetFolder
from matchrun.store.reader import read_run, read_snapshot
from matchrun.store.writer import SnapshotWriter
from tests.support.builders import case, commit, write
from tests.support.shared import ROOT

FORMAT_1 = ROOT / "tests/fixtures/format-1"


def test_a_snapshot_and_a_baseline_of_format_1_open(staging, matchrun):
    result = matchrun("evaluate", "--response", FORMAT_1 / "snapshot.jsonl", "--json").json
    assert [
        (c["case_id"], c["first_expected_rank"], bool(c["error"])) for c in result["cases"]
    ] == [
        ("a", 2, False),
        ("한글", None, False),
        ("none", None, False),
        ("flaky", None, True),
    ]
    shutil.copy(FORMAT_1 / "baseline.json", "baseline.json")
    staging.use_cases(case("a"), case("none", should_match=False))
    assert staging.gate("--baseline", "baseline.json").code == 0
    staging.spoil("a")
    assert staging.gate("--baseline", "baseline.json").code == 1


any_text = st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(
    ["\ud83d", "\u2028\r\n"]
)
commits = st.builds(
    commit, st.integers(), st.none() | st.integers() | any_text, commit_message=any_text
)


@given(
    st.lists(st.tuples(any_text, st.lists(commits, max_size=3) | any_text), min_size=1, max_size=4),
    st.randoms(),
)
def test_what_is_written_in_any_order_is_read_back(drawn, random):
    example = read_snapshot(FORMAT_1 / "snapshot.jsonl")
    header = example.header.model_copy(update={"case_count": len(drawn), "matchrun_snapshot": 2})
    cases = [parse_case(case(f"c{n}", note=note)) for n, (note, _) in enumerate(drawn)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.jsonl")
        with SnapshotWriter(path, header, cases) as writer:
            for position in random.sample(range(len(cases)), len(cases)):
                given = drawn[position][1]
                if isinstance(given, str):
                    answer = Answer(error=given)
                else:
                    body = {"recommended_commits": given}
                    answer = structs.replace(
                        MatchResponse(body).answer(0), response=body, latency_ms=1.5
                    )
                writer.add(cases[position], 1, answer)
            writer.finish(example.closing)
        assert read_run(path) == writer.run()


def without_line(lines, index):
    return lines[:index] + lines[index + 1 :]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: [], "damaged snapshot at line 1"),
        (lambda lines: lines[1:], "damaged snapshot at line 1"),
        (lambda lines: [*lines[:2], b"{garbage\n", *lines[3:]], "damaged snapshot at line 3"),
        (lambda lines: without_line(lines, 2), "holds 2 of 3 answers"),
        (lambda lines: [*lines[:2], *lines[1:]], "answered twice"),
        (lambda lines: [*lines[:-1], b"{}\n"], "damaged snapshot at the last line"),
        (lambda lines: [b'{"matchrun_snapshot":3}\n', *lines[1:]], "format 3 is newer"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_named_wherever_it_is_met(staging, matchrun, spoil, message):
    staging.run()
    staging.run()
    good, bad = staging.snapshots
    bad.write_bytes(b"".join(spoil(bad.read_bytes().splitlines(keepends=True))))
    for command in (["diff"], ["accept"], ["sweep"], ["evaluate", "--response", bad]):
        result = matchrun(*command)
        assert result.code == 2
        assert message in result.err
        assert bad.name in result.err
    result = staging.run("--json", "--quiet")
    assert (result.code, result.json["diff"]["old"]) == (0, good.stem)
    assert result.err.count(bad.name) == 1


def test_no_cut_short_of_the_closing_line_is_taken_for_finished(tmp_path):
    whole = (FORMAT_1 / "snapshot.jsonl").read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole) - 1, 7):
        (tmp_path / "cut.jsonl").write_bytes(whole[:size])
        assert read_snapshot(tmp_path / "cut.jsonl").closing is None


def test_a_snapshot_that_windows_saved_again_reads_alike(tmp_path):
    resaved = b"\xef\xbb\xbf" + (FORMAT_1 / "snapshot.jsonl").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "resaved.jsonl").write_bytes(resaved + b"\r\n")
    assert read_run(tmp_path / "resaved.jsonl").cases == read_run(FORMAT_1 / "snapshot.jsonl").cases


def test_a_new_name_sorts_last_even_after_the_clock_went_back(tmp_path):
    folder = TargetFolder(tmp_path, "staging")
    write(folder.run_file("29990101T000000.999999Z"), "")
    assert folder.next_run_file().name == "29990101T000001.000000Z.jsonl"


def test_a_record_that_names_a_real_meeting_clears_nothing(staging):
    write(staging.folder / "scratch.json", {staging.service.url: ["meeting-42"]})
    result = staging.run()
    assert (result.code, staging.service.calls) == (2, [])
    assert "scratch.json: damaged" in result.err


def stored_by_format_1(old, new):
    """The released snapshot, in a results folder, with one piece of its text replaced."""
    text = (FORMAT_1 / "snapshot.jsonl").read_text("utf-8")
    assert old in text
    path = Path("results/staging/20261231T102006.455071Z.jsonl")
    path.parent.mkdir(parents=True)
    path.write_text(text.replace(old, new), "utf-8")
    return path


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"note":"kept"', '"draft":"of the RFC","meeting_group":[1],"repository_ids":"x"'),
        ('"confidence": 91', '"confidence": 1, "confidence": NaN'),
        ('"confidence_threshold":70', '"confidence_threshold":700'),
    ],
)
def test_all_that_format_1_could_hold_still_opens(matchrun, old, new):
    scores = matchrun("evaluate", "--response", stored_by_format_1(old, new), "--json").json
    assert (scores["total_cases"], scores["passed_cases"]) == (4, 2)
    assert scores["ndcg_at_k"] == pytest.approx(1 / math.log2(3) / 3)


def test_history_shows_a_metric_that_is_newer_than_a_run_as_not_available(staging, matchrun):
    stored_by_format_1("first", "first")
    assert staging.run("--html", "r.html", "--json").json["diff"]["edited"] == ["a"]
    old, new = matchrun("history", "--json").json["runs"]
    assert (old["summary"]["ndcg_at_k"], new["summary"]["ndcg_at_k"]) == (None, 1)
    first = matchrun("history").out.splitlines()[-2].split()
    assert first[4:] == ["2/4", "n/a", "0.333", "0.500", "0.167", "1.000", "n/a", "1"]
