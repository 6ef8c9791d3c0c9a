"""Outsized input is refused by name, by a process that may use one gigabyte."""

import resource
from pathlib import Path

import pytest

from tests.support.builders import case, commit, response, write


@pytest.fixture
def capped(matchrun):
    def capped(*arguments, megabytes=1024):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

        return matchrun.process(*arguments, preexec_fn=cap)

    return capped


def test_a_tiny_file_reserves_little(capped):
    write("cases/golden.json", [case("a")])
    saved = write("saved.json", response(a=[commit("a")]))
    assert capped("evaluate", "--response", saved, megabytes=250).code == 0


@pytest.mark.parametrize("whole_lines", [0, 1, 2])
def test_a_snapshot_line_of_two_gigabytes(staging, capped, whole_lines):
    staging.run()
    lines = staging.snapshots[0].read_bytes().splitlines(keepends=True)
    with Path("big.jsonl").open("wb") as file:
        file.writelines(lines[:whole_lines])
        file.seek(2 << 30)
        file.write(b"\n" + lines[-1] * (whole_lines == 2))
    result = capped("evaluate", "--response", "big.jsonl")
    assert (result.code, "limit of 64 MB" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("make", "flags", "limit"),
    [
        (lambda path: path.write_text("[" + "{}," * 20_000_000 + "{}]"), (), "4,000,000 objects"),
        (lambda path: write(path, [case("a", application_title="t" * 20_000_000)]), (), "100,000"),
        (
            lambda path: write(path, [case(str(n)) for n in range(20_001)]),
            ("--repeat", 100),
            "2,000,000",
        ),
    ],
)
def test_an_outsized_case_file(capped, make, flags, limit):
    make(Path("cases.json"))
    result = capped("run", "--sample", "--cases", "cases.json", *flags)
    assert (result.code, f"limit of {limit}" in result.err) == (2, True)


def test_many_labels_that_share_a_prefix_are_told_apart(matchrun):
    hashes = [f"{number:040x}" for number in range(16_000)]
    labels = {"accepted_commit_hashes": hashes[::2], "distractor_commit_hashes": hashes[1::2]}
    write("cases/golden.json", [case("a", **labels)])
    saved = response(a=[commit("", commit_hash=found) for found in hashes[-3:]])
    scores = matchrun("evaluate", "--response", write("saved.json", saved), "--json").json
    assert (scores["distractor_hit_count"], scores["precision_at_k"]) == (2, 1 / 3)
