"""Labelling the commits that a run recommended and that nobody had judged."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from matchrun.answers import Recommendation
from matchrun.cases.case import Case, Role, canonical_tag
from matchrun.cases.reader import case_entries, read_cases
from matchrun.errors import InputError
from matchrun.files import pretty_json, read_json, write_text
from matchrun.hashes import HASH_PATTERN
from matchrun.store.snapshot import Snapshot


class Candidate(NamedTuple):
    case: Case
    rank: int
    commit: Recommendation


def unlabelled(run: Snapshot, cases: Sequence[Case]) -> Iterator[Candidate]:
    """By the case file's present labels, for the cases that the run asked as they now stand."""
    asked = {case.case_id: case for case in run.cases}
    shared = [c for c in cases if c.case_id in asked and c.asks_the_same_as(asked[c.case_id])]
    if not shared:
        raise InputError(f"{run.path} asked none of these cases; name its case file with --cases")
    for case in shared:
        found: dict[str, Candidate] = {}
        for answer in run.answers[case.case_id]:
            for rank, commit in enumerate(answer.recommendations[: run.top_k], start=1):
                is_hash = re.fullmatch(HASH_PATTERN, commit.commit_hash)
                if is_hash and case.role_of(commit.commit_hash) is Role.UNLABELLED:
                    found.setdefault(commit.commit_hash, Candidate(case, rank, commit))
        yield from found.values()


def save_label(path: Path, candidate: Candidate, role: Role) -> None:
    """The file is read again for each label, so that an edit made meanwhile is kept."""
    cases = read_cases(path)
    ids = [case.case_id for case in cases]
    if candidate.case.case_id not in ids:
        raise InputError(f"{path}: the case {candidate.case.case_id!r} is no longer there")
    position = ids.index(candidate.case.case_id)
    if cases[position].role_of(candidate.commit.commit_hash) is not Role.UNLABELLED:
        return
    document = read_json(path)
    entry = case_entries(document, path)[position]
    key = f"{role}_commit_hashes"
    entry[key] = [*getattr(cases[position], key), candidate.commit.commit_hash]
    if role is Role.EXPECTED and not cases[position].should_match:
        entry["should_match"] = True
        if "no_match" in cases[position].tags:
            tags = entry["tags"] if isinstance(entry["tags"], list) else [entry["tags"]]
            entry["tags"] = [tag for tag in tags if canonical_tag(str(tag)) != "no_match"]
    write_text(path, pretty_json(document))
