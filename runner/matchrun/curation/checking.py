"""Checking a golden set's hashes against a repository."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from matchrun.cases.case import Case, Role
from matchrun.commits.git import Repository
from matchrun.commits.history import Commit, read_log
from matchrun.commits.lookup import object_kinds, patch_ids, touched_paths
from matchrun.curation.messages import plain_title, title_key
from matchrun.errors import InputError
from matchrun.text import counted, normalise, some_of

HASH_KEYS = ("expected_commit_hashes", "accepted_commit_hashes", "distractor_commit_hashes")


class Findings(NamedTuple):
    problems: list[str]
    advice: list[str]


def advise_on_balance(cases: Sequence[Case]) -> list[str]:
    matches = [case for case in cases if case.should_match]
    hard = [c for c in matches if c.distractor_commit_hashes or "hard_negative" in c.tags]
    present = {
        "easy case, which would show that the matcher works at all": (
            len(hard) < len(matches) or any("easy" in case.tags for case in matches)
        ),
        "hard-negative case, one with a distractor": bool(hard),
        "no-match case, so a matcher that always answers would pass": len(matches) < len(cases),
    }
    return [f"the set has no {kind}" for kind, found in present.items() if not found]


def check_against(repository: Repository, cases: Sequence[Case]) -> Findings:
    return _Checker(repository, cases).findings()


class _Checker:
    def __init__(self, repository: Repository, cases: Sequence[Case]) -> None:
        self._repository, self._cases = repository, cases
        log = read_log(repository, "--branches", "--tags", "--remotes")
        self._reachable = {commit.hash: commit for commit in log}
        ordered = sorted(self._reachable)
        labels = dict.fromkeys(label for case in cases for label in case.labels)
        self._fits = {label: _starting_with(label, ordered) for label in labels}

        absent = [label for label, fits in self._fits.items() if not fits]
        if absent and repository.is_shallow:
            raise InputError(
                f"{repository.path} is a shallow clone, so {counted(len(absent), 'commit')} of the "
                "set cannot be checked; run `git fetch --unshallow` there"
            )
        self._kinds = object_kinds(repository, absent)
        lost = [full for full, kind in self._kinds.values() if kind == "commit"]
        self._lost = (
            {c.hash: c for c in read_log(repository, "--no-walk", only=lost)} if lost else {}
        )
        self._paths = touched_paths(repository, [*self._reachable, *self._lost])
        expected = [commit.hash for case in cases for commit in self._expected(case)]
        self._twins = self._same_patches([*expected, *self._lost])

    def findings(self) -> Findings:
        problems = [
            f"case {case.case_id!r}: {key}: {label} {problem}"
            for case in self._cases
            for key in HASH_KEYS
            for label in getattr(case, key)
            if (problem := self._problem(label))
        ]
        advice = [line for case in self._cases for line in self._advice(case)]
        if copies := [case.case_id for case in self._cases if self._copies_a_subject(case)]:
            advice.append(
                f"the title copies its commit's subject in {counted(len(copies), 'case')} "
                f"({some_of(copies, 5)}); a meeting would put it in other words"
            )
        return Findings(problems, advice)

    def _same_patches(self, hashes: Sequence[str]) -> dict[str, list[str]]:
        """For each commit, the reachable others with its patch id."""
        # Only commits that touch the same files can have it, which spares diffing the rest.
        wanted = {self._paths[commit] for commit in hashes}
        ids = patch_ids(
            self._repository, [c for c, paths in self._paths.items() if paths in wanted]
        )
        by_id = defaultdict(list)
        for commit, patch_id in ids.items():
            if commit in self._reachable:
                by_id[patch_id].append(commit)
        return {c: [twin for twin in by_id[ids.get(c, "")] if twin != c] for c in hashes}

    def _problem(self, label: str) -> str | None:
        if fits := self._fits[label]:
            return f"is ambiguous: it fits {some_of(fits)}" if len(fits) > 1 else None
        full, kind = self._kinds[label]
        problem = {
            "commit": "is reachable from no branch or tag",
            "missing": "is unknown to this repository",
            "ambiguous": "is ambiguous, and fits no reachable commit",
        }.get(kind, f"is a {kind}, not a commit")
        for evidence, successors in self._successors(full):
            if successors:
                named = (f"{h} ({self._reachable[h].subject})" for h in successors)
                return f"{problem}; by {evidence}, its successor is {some_of(named, 3)}"
        return problem

    def _successors(self, lost_hash: str) -> Iterator[tuple[str, list[str]]]:
        """Each kind of evidence, strongest first, with the commits that it points to."""
        yield "patch id", self._twins.get(lost_hash, [])
        # `cherry-pick -x` and `merge --squash` name their source; so does a revert, but otherwise.
        source = re.compile(rf"(?m)(?:cherry picked from |^)commit {lost_hash}")
        yield "its message", [h for h, c in self._reachable.items() if source.search(c.message)]
        if lost := self._lost.get(lost_hash):
            paths = self._paths[lost_hash]
            near = [c for h, c in self._reachable.items() if not paths.isdisjoint(self._paths[h])]
            title = plain_title(lost.subject)
            yield "subject", [c.hash for c in near if plain_title(c.subject) == title]
            yield "a squashed subject", [c.hash for c in near if _lists(c, lost.subject)]

    def _expected(self, case: Case) -> list[Commit]:
        fitting = (self._fits[label] for label in case.expected_commit_hashes)
        return [self._reachable[fits[0]] for fits in fitting if len(fits) == 1]

    def _advice(self, case: Case) -> Iterator[str]:
        for commit in self._expected(case):
            where = f"case {case.case_id!r}: {commit.hash[:7]}"
            if commit.is_merge:
                yield f"{where} is a merge, which a matcher seldom indexes"
            if twins := [
                t for t in self._twins[commit.hash] if case.role_of(t) is not Role.EXPECTED
            ]:
                yield f"{where} has a cherry-picked twin, {some_of(twins, 3)}; expect both"

    def _copies_a_subject(self, case: Case) -> bool:
        title = title_key(case.application_title)
        return any(title_key(c.subject) == title for c in self._expected(case))


def _starting_with(prefix: str, ordered: Sequence[str]) -> list[str]:
    following = (ordered[i] for i in range(bisect_left(ordered, prefix), len(ordered)))
    return list(takewhile(lambda full: full.startswith(prefix), following))


def _lists(commit: Commit, subject: str) -> bool:
    lines = commit.message.splitlines()[1:]
    return normalise(subject) in (normalise(line).lstrip("*- ") for line in lines)
