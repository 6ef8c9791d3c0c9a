import re
import signal
import subprocess
from pathlib import Path

import pytest

from matchrun.api.cases import cards_for
from matchrun.cases.reader import read_cases
from matchrun.commits.clones import Clones
from matchrun.curation.reviewing.session import Session
from matchrun.curation.reviewing.terminal import headline, page, prompt
from matchrun.options import Place
from matchrun.plumbing.options import read as read_options
from tests.support.builders import HOSTILE, case, commit, read, sha, write

GOLDEN = Path("cases/golden.json")
PLACE = read_options(Place, {})
AS_TESTER = ("--labelled-by", "Tester")


def shown(screen):
    """The short hash of the commit that is up for judgement."""
    return re.search(r"To judge: (\w+)", screen)[1]


def saved(case_id):
    return next(entry for entry in read(GOLDEN)["cases"] if entry["case_id"] == case_id)


@pytest.fixture
def asked(staging):
    """Stores a run in which each case gets the commits given for its id."""

    def asked(*cases, flags=(), **commits):
        write(GOLDEN, {"owner": "팀", "cases": cases, "version": 1})
        staging.service.commits = {
            name: [commit(each) if isinstance(each, str) else each for each in found]
            for name, found in commits.items()
        }
        assert staging.run(*flags).code == 0
        return read(GOLDEN)

    return asked


class Screen:
    """A review of the newest run in this process, for what a key does whatever the terminal."""

    def __init__(self, labelled=False):
        cases = read_cases(GOLDEN)
        cards = cards_for(cases, (), PLACE, labelled=labelled)
        self._session = Session(GOLDEN, cases, cards, Clones(), "Tester")

    def press(self, *keys):
        session = self._session
        for key in keys:
            session.press(key)
        lines = [headline(session), *page(session, 120), session.message, prompt(session, "")]
        return "\n".join(map(str, lines))


def draft(name):
    return {"case_id": name, "application_title": name, "draft": True}


def test_without_a_terminal_the_unlabelled_are_listed(matchrun, asked):
    document = asked(case("a"), draft("new"), a="awx")
    out = matchrun("cases", "review").out
    assert f"{sha('w')[:7]}, rank 2 at 90: do w" in out
    assert "new (draft): new" in out
    assert "2 recommendations unlabelled, 1 draft undecided" in out
    relabelling = matchrun("cases", "review", "--relabel", "--case", "a").out
    assert f"{sha('a')[:7]}, rank 1 at 90, expected: do a" in relabelling
    assert ("new" in relabelling, read(GOLDEN)) == (False, document)


def test_a_run_of_other_cases_is_refused(matchrun, asked):
    asked(case("a"))
    write(GOLDEN, [case("other")])
    assert "asked none of these cases" in matchrun("cases", "review").err


def test_each_key_is_saved_at_once_and_the_rest_of_the_file_is_kept(review, asked):
    noted = {"메모": "그대로", **case("a", expected_commit_hashes=sha("a"), labelled_by="model")}
    document = asked(noted, case("b"), a="vwxyz")
    subprocess.run("git init -q && git config user.name Tester", shell=True, check=True)
    terminal, full = review(), {sha(name)[:7]: sha(name) for name in "vwxyz"}
    judged = []
    for key in "eㅁDw":  # Also in a Korean layout, and with Caps Lock.
        judged.append(full[shown(terminal.screen)])
        terminal.press(key)
    terminal.process.kill()

    document["cases"][0] |= {
        "expected_commit_hashes": [sha("a"), judged[0]],
        "labelled_by": "model, Tester",
        "accepted_commit_hashes": [judged[1]],
        "distractor_commit_hashes": [judged[2]],
        "wrong_commit_hashes": [judged[3]],
    }
    assert read(GOLDEN) == document
    assert (list(read(GOLDEN)), list(saved("a"))) == (list(document), list(document["cases"][0]))
    assert "그대로" in GOLDEN.read_text("utf-8")


def test_rank_and_score_are_hidden_until_asked_and_the_order_does_not_tell_them(asked):
    asked(case("a"), a=[commit(name, 99 - rank) for rank, name in enumerate("vwxyz")])
    screen = Screen()
    assert not re.search(r"rank|\b9\d\b", screen.press())
    screens = [screen.press(key) for key in "rssss"]
    ranks = [int(re.search(r"rank (\d) at 9\d in staging", screen)[1]) for screen in screens]
    assert ranks != sorted(ranks) == [1, 2, 3, 4, 5]


def test_e_on_a_no_match_case_needs_a_confirmation(asked):
    document = asked(case("none", should_match=False, tags=["No_Match", "KO"]), none="z")
    screen = Screen()
    assert "Make it a match case?" in screen.press("e")
    assert "stays a no-match case" in screen.press("e")
    assert read(GOLDEN) == document
    screen.press("e", "y")
    changed = {"tags": ["KO"], "labelled_by": "Tester"}
    assert saved("none") == case(
        "none", should_match=True, expected_commit_hashes=[sha("z")], **changed
    )


def test_undo_restores_the_file_even_after_the_last_commit(review, asked):
    document = asked(case("a"), draft("new"), a="w", new="x")
    terminal = review()
    assert "That was the last" in terminal.press("w", "e")
    assert shown(terminal.press("u", "u")) == sha("w")[:7]
    assert "nothing to undo" in terminal.press("u")
    assert "0 labels saved, 2 recommendations unlabelled, 1 draft" in terminal.quit()
    assert (read(GOLDEN), terminal.code, terminal.is_restored) == (document, 0, True)


def test_a_label_is_replaced_by_going_back_or_by_relabelling(asked):
    asked(case("a", accepted_commit_hashes=[sha("old")[:8]]), a="w")
    screen = Screen()
    assert "(accepted)" in screen.press("a", "p")
    screen.press("w", "p", "l", "s")
    assert shown(screen.press()) == sha("old")[:7]
    screen.press("d")
    assert "accepted_commit_hashes" not in saved("a")
    assert saved("a")["distractor_commit_hashes"] == [sha("old")[:8]]
    assert saved("a")["wrong_commit_hashes"] == [sha("w")]


def test_a_case_that_loses_its_only_expected_commit_becomes_a_draft(asked):
    asked(case("a"), case("b"), a="a", b="b")
    assert "3/3  draft  b" in Screen(labelled=True).press("s", "x")
    assert (saved("b")["draft"], "expected_commit_hashes" in saved("b")) == (True, False)


def test_a_draft_becomes_a_match_case_or_a_no_match_case(review, asked):
    labelled = draft("labelled") | {"expected_commit_hashes": [sha("k")]}
    asked(*map(draft, ["found", "none", "missed", "open"]), labelled, found="f", none="w")
    terminal = review(*AS_TESTER)
    assert "still a draft" in terminal.press("e", "w")
    assert "needs an expected commit" in terminal.press("n", "m")
    terminal.press("c", f"\x1b[200~https://example.invalid/o/r/commit/{sha('m')}\x1b[201~", "\r")
    assert "has an expected commit" in terminal.press("e", "s", "n")
    terminal.press("m")
    by = {"labelled_by": "Tester"}
    assert read(GOLDEN)["cases"] == [
        case("found", expected_commit_hashes=[sha("f")], **by),
        case("none", should_match=False, wrong_commit_hashes=[sha("w")], **by),
        case("missed", expected_commit_hashes=[sha("m")], **by),
        draft("open"),
        case("labelled", expected_commit_hashes=[sha("k")], **by),
    ]


def test_a_draft_that_no_run_answered_says_so(asked, matchrun):
    document = asked(case("a"), a="a")
    write(GOLDEN, document | {"cases": [*document["cases"], draft("new")]})
    assert "holds no answer for 1 case (new)" in matchrun("cases", "review").err
    assert "No run has answered it yet" in Screen().press()


def test_arrows_help_and_a_paste_label_nothing(review, asked):
    document = asked(case("a"), a="wx")
    terminal = review()
    first = shown(terminal.screen)
    assert shown(terminal.press("\x1b[A", "\x1b[200~added\x1b[201~", "\x1b[C")) != first
    assert "Undo the last change" in terminal.press("\x1b[D", "?")
    assert shown(terminal.press("e")) == first
    assert read(GOLDEN) == document


def test_an_edit_made_meanwhile_is_kept(asked):
    document = asked(case("a"), case("b"), a="w", b="x")
    screen = Screen()
    document["cases"][0]["note"] = "added meanwhile"
    document["cases"][1]["application_title"] = "another question"
    write(GOLDEN, document)
    assert "nothing is saved" in screen.press("w", "w")
    document["cases"][0] |= {"wrong_commit_hashes": [sha("w")], "labelled_by": "Tester"}
    assert read(GOLDEN) == document

    document["cases"][0]["note"] = "changed again"
    write(GOLDEN, document)
    assert "was edited since" in screen.press("u")
    assert read(GOLDEN) == document


def test_a_signal_leaves_the_terminal_as_it_was(review, asked):
    asked(case("a"), a="w")
    terminal = review()
    assert not terminal.is_restored
    terminal.process.send_signal(signal.SIGINT)
    assert "interrupted" in terminal.quit(key="")
    assert (terminal.code, terminal.is_restored) == (130, True)


def test_the_commit_stands_beside_the_expected_one_with_its_body_files_and_diff(
    review, asked, repo
):
    right = repo.commit("Add the cache\n\nLookups were slow.", {"cache.py": "size = 1\n"})
    lines = "".join(f"line_{number} = 0\n" for number in range(90))
    other = repo.commit("Grow it\n\nIt was small.", {"cache.py": "size = 2\n", "z.py": lines})
    asked(case("a", expected_commit_hashes=[right]), a=[commit("", commit_hash=other[:9])])
    terminal = review("--repo", repo.path)
    for left, beside in [("It was small.", "Lookups were slow."), ("= cache.py", "cache.py")]:
        assert re.search(rf"{left} +│ +{beside}", terminal.screen)
    assert "+size = 2" in terminal.screen
    assert "line_89" not in terminal.screen
    assert "line_89" in terminal.press(" ", " ")
    terminal.press("b", "b")
    terminal.resize(60)
    assert re.search(r"Expected: \w+\nAdd the cache\n\nTo judge", terminal.next_screen())


def test_a_commits_text_cannot_steer_the_terminal(review, asked, repo):
    hostile = HOSTILE.replace("\x00", "\x1b]0;title\x07\u202e")
    found = repo.commit(f"{hostile}\n\n{hostile}", {"[bold]a.py": hostile.encode() + b"\xff\r\n"})
    asked(case("a", application_reasons=[hostile]), a=[commit("", commit_hash=found)])
    terminal = review("--repo", repo.path, columns=300)
    assert terminal.screen.count("[feat/#63] [/x] :bug:") == 4
    assert "[bold]a.py" in terminal.screen
    assert not re.search("\x1b\\[2J|\x1b]|\x07|\u202e", terminal.raw.decode())


def test_runs_and_bm25_are_pooled_with_each_commit_once(matchrun, asked, repo):
    lexical = repo.commit("Cache the session lookups")
    repo.git("checkout", "-b", "side")
    repo.commit("Cache the session lookups twice")
    cases = [case("a", application_reasons=["cache the session lookups"])]
    asked(*cases, flags=("--label", "old"), a="vw")
    asked(*cases, flags=("--label", "new"), a=[commit("x"), commit("", commit_hash=sha("v")[:7])])
    out = matchrun("cases", "review", "old", "new", "--bm25", "--repo", repo.path).out
    assert re.search(r"rank 1 at 90 in \S+ \(old\), rank 2 at 90 in \S+ \(new\): do v", out)
    assert set(re.findall(r"(?m)^  (\w{7}),", out)) == {h[:7] for h in [*map(sha, "vwx"), lexical]}
    assert "4 recommendations unlabelled" in out
