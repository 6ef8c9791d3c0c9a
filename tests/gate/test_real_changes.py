"""The gate, with default settings, on what the real service answered after each change."""

import pytest

from matchrun import Case, Recommendation, accept, run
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


def as_commits(lists):
    return {
        title: [commit("", confidence, commit_hash=found) for found, confidence in listed]
        for title, listed in lists.items()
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
    before, after = (as_commits(recorded[name]) for name in ("unchanged", change))
    assert gate_after(staging, shared / "whylog" / cases, before, after) == CHANGES[change]


@pytest.mark.parametrize(
    ("old", "new", "code"), [("v1", "v2", 0), ("v2", "v1", 1), ("v2", "v3", 1)]
)
def test_a_released_version(staging, shared, old, new, code):
    versions = (recorded_commits(shared, version) for version in (old, new))
    assert gate_after(staging, shared / "whylog/cases-20.json", *versions) == code


async def exits_against(first, path, results):
    recorded, codes = read(path), {}
    cases = [Case(**keys) for keys in recorded["cases"]]
    for name in dict.fromkeys([first, *recorded["runs"]]):

        async def matcher(query, lists=recorded["runs"][name]):
            return [Recommendation(*listed) for listed in lists[query.title]]

        report = await run(cases, matcher, target="t", results=results, fail_on_regression=True)
        if name == first:
            accept(results=results)
        else:
            codes[name] = report.exit_code
    return codes


async def test_no_day_of_a_growing_index_is_red(shared, tmp_path):
    codes = await exits_against("2026-04-27", shared / "whylog/growth.json", tmp_path)
    assert (len(codes), max(codes.values()), 1 in codes.values()) == (12, 2, False)


async def test_passes_cannot_be_bought_with_a_lower_floor(shared, tmp_path):
    codes = await exits_against("base", shared / "whylog/variants.json", tmp_path)
    assert (codes["rerank-floor-45"], codes["floor-60"]) == (1, 1)
