import os
import pty
import termios
from pathlib import Path

import pytest

from tests.support.builders import case, commit, read, sha, write
from tests.support.commands import finish, wait_until

GOLDEN = Path("cases/golden.json")


@pytest.fixture
def document(staging):
    cases = [
        {"메모": "그대로", **case("a", expected_commit_hashes=sha("a"))},
        case("none", should_match=False, tags=["No_Match", "KO"]),
    ]
    write(GOLDEN, {"owner": "팀", "cases": cases, "version": 1})
    staging.service.commits = {"a": [commit(n) for n in "awxy"], "none": [commit("z"), commit("v")]}
    staging.run()
    return read(GOLDEN)


def test_without_a_terminal_the_unlabelled_are_listed(matchrun, document):
    out = matchrun.process("cases", "review").out
    assert f"{sha('w')[:7]}, rank 2 at 90: do w" in out
    assert "5 recommendations unlabelled" in out
    assert read(GOLDEN) == document


def test_each_key_is_saved_at_once_and_the_rest_of_the_file_is_kept(matchrun, document):
    leader, follower = pty.openpty()
    process = matchrun.start(
        "cases", "review", stdin=follower, stdout=follower, start_new_session=True
    )
    screen = b""
    for prompts, key in enumerate(["a", "ㅇ", "s", "e", None], start=1):
        while screen.count(b"[q]uit") < prompts:
            screen += os.read(leader, 4096)
        wait_until(lambda: not termios.tcgetattr(follower)[3] & termios.ICANON)
        if key:
            os.write(leader, key.encode())
    process.kill()
    finish(process)
    os.close(leader)
    os.close(follower)

    first, second = document["cases"]
    first |= {"accepted_commit_hashes": [sha("w")], "distractor_commit_hashes": [sha("x")]}
    second |= {"should_match": True, "tags": ["KO"], "expected_commit_hashes": [sha("z")]}
    saved = read(GOLDEN)
    assert saved == document
    assert (list(saved), list(saved["cases"][0])) == (list(document), list(first))
    assert "그대로" in GOLDEN.read_text("utf-8")
    assert "2 recommendations unlabelled" in matchrun.process("cases", "review").out


def test_a_run_of_other_cases_is_refused(matchrun, document):
    write(GOLDEN, [case("other")])
    assert "asked none of these cases" in matchrun("cases", "review").err
