"""The gate, with default settings, on what the real service answered after each change."""

import pytest

from tests.support.builders import commit, read
from tests.support.whylog import recorded_commits

CHANGES = {
    "order-reversed": 1,
    "no-floor": 1,
    "each-commit-twice": 1,
    "any-keyword-scores-full": 1,
    "unchanged": 0,
    "direction-ignored": 0,
}


def gate_after(staging, case_file, before, after):
    staging.use_cases(*read(case_file)["cases"])
    staging.service.commits = before
    staging.start_baseline()
    staging.service.commits = after
    return staging.gate().code


@pytest.mark.parametrize("cases", ["cases-20.json", "golden-5.json"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_deliberate_change(staging, shared, cases, change):
    recorded = read(shared / "whylog/changes.json")
    before, after = (
        {
            title: [commit("", confidence, commit_hash=found) for found, confidence in listed]
            for title, listed in recorded[name].items()
        }
        for name in ("unchanged", change)
    )
    assert gate_after(staging, shared / "whylog" / cases, before, after) == CHANGES[change]


@pytest.mark.parametrize(
    ("old", "new", "code"), [("v1", "v2", 0), ("v2", "v1", 1), ("v2", "v3", 1)]
)
def test_a_released_version(staging, shared, old, new, code):
    versions = (recorded_commits(shared, version) for version in (old, new))
    assert gate_after(staging, shared / "whylog/cases-20.json", *versions) == code
