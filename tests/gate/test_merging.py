"""Two branches accept different cases of one committed baseline."""

import shutil
import subprocess
from pathlib import Path

import pytest

from matchrun import MatchrunError, accept

CHANGES = {
    "first": lambda team: team.lists.update(c0=""),
    "middle": lambda team: team.lists.update(c1="new:95 c1"),
    "reworded": lambda team: team.has("c2", "x", application_title="other words"),
    "last": lambda team: team.lists.update(none="new"),
    "added before": lambda team: team.has("a", "a"),
    "added after": lambda team: team.has("z", "z"),
    "deleted": lambda team: team.cases.pop("c1"),
}
NAMED = dict(zip(CHANGES, ["c0", "c1", "c2", "none", "a", "z", "c1"], strict=True))
FILE = Path("baseline.json")


async def merge(team, changes, reason=None, whole=False):
    """Git's exit code. The team is left with both changes, and the file with the merge."""
    team.has_many(4)
    team.has("none", "", should_match=False)
    await team.run()
    accept(baseline="base.json", reason=reason)
    start = dict(team.cases), dict(team.lists)
    for side, (name, change) in enumerate(changes):
        team.cases, team.lists = map(dict, start)
        change(team)
        await team.run()
        path = shutil.copy("base.json", f"{side}.json")
        why = reason and f"{reason} {side}"
        accept(baseline=path, case_ids=[] if whole else [name], reason=why, yes=True)
    changes[0][1](team)
    return merged_by_git()


def merged_by_git():
    command = ["git", "merge-file", "--stdout", "0.json", "base.json", "1.json"]
    merged = subprocess.run(command, capture_output=True, check=False)
    FILE.write_bytes(merged.stdout)
    return merged.returncode


@pytest.mark.parametrize(("reason", "whole"), [(None, False), ("why", False), ("why", True)])
@pytest.mark.parametrize(
    "pair",
    [
        ("first", "middle"),
        ("reworded", "last"),
        ("added before", "first"),
        ("last", "added after"),
        ("added before", "added after"),
        ("deleted", "reworded"),
    ],
    ids=" and ".join,
)
async def test_they_merge_cleanly_and_gate_rightly(team, pair, reason, whole):
    assert await merge(team, [(NAMED[n], CHANGES[n]) for n in pair], reason, whole) == 0
    assert all(f'"why {side}"' in FILE.read_text() for side in (0, 1) if reason)
    assert (await team.gate(baseline=FILE)).exit_code == 0
    team.lists["c3"] = ""
    assert (await team.gate(baseline=FILE)).exit_code == 1


async def test_conflict_markers_are_named_as_such(team):
    assert await merge(team, [("c1", CHANGES["middle"]), ("c1", lambda t: t.lists.update(c1=""))])
    with pytest.raises(MatchrunError, match=r"baseline\.json holds git's conflict markers"):
        await team.gate(baseline=FILE)
