"""Checking a golden set against WhyLog's rules, and against the repositories of its commits."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from matchrun.cases.case import EXPECTED, LABEL_KEYS, Case
from matchrun.cases.meetings import oversized_meetings, refused_items, skipped_items
from matchrun.commits.clones import EVERY_TIP, Clone, Clones
from matchrun.commits.history import CHECKED_OUT, Commit, in_folder
from matchrun.commits.lookup import (
    changed_lines,
    find_commits,
    object_kinds,
    patch_ids,
    touched_paths,
)
from matchrun.commits.patches import NEVER_INDEXED
from matchrun.corpus import Corpus
from matchrun.curation.messages import plain_title, title_key
from matchrun.plumbing.text import counted, normalise, some_of

MOST_DIFFS_COMPARED = 50

_NOT_REACHABLE = {
    "commit": "is reachable from no branch or tag",
    "ambiguous": "is ambiguous, and fits no reachable commit",
}


class Findings(NamedTuple):
    problems: list[str]
    """What makes a case fail, or pass, whatever the matcher does."""
    advice: list[str]


def check_cases(
    cases: Sequence[Case], clones: Clones, corpus: Corpus | None, repository_ids: Sequence[int]
) -> Findings:
    """Without a clone or a corpus the hashes go unchecked. A shallow clone raises `InputError`.

    `repository_ids` are those that a case searches in the corpus, unless it has its own.
    """
    labels = {label for case in cases for label in case.labels}
    if absent := [label for label in labels if not clones.starting_with(label)]:
        clones.require_depth(f"{counted(len(absent), 'commit')} of the set")
    sources = [_Facts(clone, cases) for clone in clones]
    findings = Findings(list(oversized_meetings(cases)), [])
    for case in cases:
        problems, advice = _check_hashes(case, sources, corpus, repository_ids)
        problems += [*refused_items(case), *skipped_items(case)]
        findings.problems.extend(f"case {case.case_id!r}: {line}" for line in problems)
        findings.advice.extend(f"case {case.case_id!r}: {line}" for line in advice)
    if copies := [c.case_id for c in cases if any(s.title_copies_a_subject(c) for s in sources)]:
        findings.advice.append(
            f"the title copies its commit's subject in {counted(len(copies), 'case')} "
            f"({some_of(copies, 5)}); a meeting would put it in other words"
        )
    if doubled := [c.case_id for c in cases if any(s.expects_a_side_twin(c) for s in sources)]:
        findings.advice.append(
            f"a side branch's copy of an expected commit is expected too in "
            f"{counted(len(doubled), 'case')} ({some_of(doubled, 5)}); WhyLog never returns it"
        )
    findings.advice.extend(_advice_on_balance([case for case in cases if not case.draft]))
    return findings


def _advice_on_balance(cases: Sequence[Case]) -> list[str]:
    matches = [case for case in cases if case.should_match]
    hard = [c for c in matches if c.distractor_commit_hashes or "hard_negative" in c.tags]
    present = {
        "easy case, which would show that the matcher works at all": (
            len(hard) < len(matches) or any("easy" in case.tags for case in matches)
        ),
        "hard-negative case, one with a distractor": bool(hard),
        "no-match case, so a matcher that always answers would pass": len(matches) < len(cases),
    }
    return [f"the set has no {kind}" for kind, found in present.items() if cases and not found]


def _check_hashes(
    case: Case, sources: Sequence["_Facts"], corpus: Corpus | None, ids: Sequence[int]
) -> Findings:
    """An expected commit outside the index is a problem if the case expects no other inside it."""
    own = [source for source in sources if source.clone.serves(case.repository_ids)]
    clones = Clones(source.clone for source in own)
    problems, why_lost = [], {}
    for role, key in LABEL_KEYS.items():
        for label in getattr(case, key):
            fits = clones.starting_with(label)
            if sources and not fits:
                problems.append(f"{key}: {label} {_why_absent(label, case, sources)}")
            elif len(fits) > 1:
                problems.append(f"{key}: {label} is ambiguous: it fits {some_of(fits)}")
            elif role is EXPECTED:
                outside = corpus.why_absent(label, case.repository_ids or ids) if corpus else None
                why_lost[label] = outside or _why_never_returned(label, case, own, bool(corpus))
    lost = [f"{LABEL_KEYS[EXPECTED]}: {label} {why}" for label, why in why_lost.items() if why]
    twins = list(dict.fromkeys(line for source in own for line in source.advice_on_twins(case)))
    if all(why_lost.values()):
        return Findings(problems + lost, twins)
    return Findings(problems, lost + twins)


def _why_never_returned(
    label: str, case: Case, sources: Sequence["_Facts"], is_in_a_corpus: bool
) -> str | None:
    """None if any clone that has the commit would let WhyLog return it."""
    whys = []
    for source in sources:
        for full in source.clone.starting_with(label):
            if is_in_a_corpus or full in source.clone.indexed or source.is_a_side_twin(full, case):
                whys.append(NEVER_INDEXED if full in source.never_indexed else None)
            else:
                whys.append(source.why_not_indexed(full))
    return whys[0] if whys and all(whys) else None


def _why_absent(label: str, case: Case, sources: Sequence["_Facts"]) -> str:
    own_ids = some_of(map(str, case.repository_ids))
    for clone in (source.clone for source in sources):
        if clone.starting_with(label):
            where = f"repository {clone.repository_id} ({clone.path})"
            return f"is in {where}, but the case's repository_ids are {own_ids}"

    kinds = (source.absent[label][1] for source in sources)
    if kind := next((kind for kind in kinds if kind != "missing"), None):
        problem = _NOT_REACHABLE.get(kind, f"is a {kind}, not a commit")
    else:
        problem = f"is unknown to {'this repository' if len(sources) == 1 else 'every repository'}"
        given = {source.clone.repository_id for source in sources}
        if not given.issuperset(case.repository_ids):
            problem += f" (its repository_ids are {own_ids}: pass a --repo for each)"
    proposals = (
        source.successors.proposal(source.absent[label][0], among)
        for source in sources
        for among in (source.clone.indexed, source.clone.commits)
    )
    return problem + next(filter(None, proposals), "")


class _Facts:
    """What one clone knows about the set's hashes."""

    def __init__(self, clone: Clone, cases: Sequence[Case]) -> None:
        self.clone = clone
        labels = dict.fromkeys(label for case in cases for label in case.labels)
        self.absent = object_kinds(clone, [h for h in labels if not clone.starting_with(h)])
        lost = [full for full, kind in self.absent.values() if kind == "commit"]
        expected = [commit.hash for case in cases for commit in self._expected(case)]
        self.successors = _Successors(clone, {*expected, *lost})
        self.never_indexed = Clones([clone]).never_indexed(expected)
        self._searched = clone.indexed.union(clone.history_of(*CHECKED_OUT))

    def why_not_indexed(self, full: str) -> str:
        """Of a reachable commit that is outside the index."""
        clone = self.clone
        if clone.commits[full].is_merge:
            brought = clone.history_of(f"{full}^1..{full}")
            named = _named(clone.commits[each] for each in brought if each in clone.indexed)
            return "is a merge, which WhyLog never indexes" + (named and f"; it brought in {named}")
        if not in_folder(clone, [full]):
            return f"changes nothing in {clone.folder}, the folder that --repo names"
        why = f"is only on a side branch, and WhyLog indexes {clone.default_branch} alone"
        return why + self.successors.proposal(full, among=clone.indexed)

    def advice_on_twins(self, case: Case) -> Iterator[str]:
        for commit in self._expected(case):
            twins = (t for t in self.successors.twins(commit.hash) if t in self._searched)
            unexpected = [twin for twin in twins if case.role_of(twin) is not EXPECTED]
            if unexpected and commit.hash in self.clone.indexed:
                named = some_of(unexpected, 3)
                yield f"{commit.hash[:7]} has a cherry-picked twin, {named}; expect both"

    def expects_a_side_twin(self, case: Case) -> bool:
        return any(self.is_a_side_twin(commit.hash, case) for commit in self._expected(case))

    def is_a_side_twin(self, full: str, case: Case) -> bool:
        """Whether it is outside the index, while the case expects the same change inside it."""
        indexed = self.clone.indexed
        twins = (twin for twin in self.successors.twins(full) if twin in indexed)
        return full not in indexed and any(case.role_of(twin) is EXPECTED for twin in twins)

    def title_copies_a_subject(self, case: Case) -> bool:
        title = title_key(case.application_title)
        return any(title_key(commit.subject) == title for commit in self._expected(case))

    def _expected(self, case: Case) -> list[Commit]:
        fitting = map(self.clone.starting_with, case.expected_commit_hashes)
        return [self.clone.commits[fits[0]] for fits in fitting if len(fits) == 1]


class _Successors:
    def __init__(self, clone: Clone, hashes: Collection[str]) -> None:
        """`hashes` are the commits that will be asked about, reachable or not."""
        lost = [commit for commit in hashes if commit not in clone.commits]
        self._clone, self._commits = clone, clone.commits | find_commits(clone, lost)
        self._paths = touched_paths(clone, self._commits) if hashes else {}

        # Only commits that touch the same files can be twins, which spares diffing the rest.
        wanted = {self._paths[commit] for commit in hashes}
        self._patch_ids = patch_ids(clone, [c for c, p in self._paths.items() if p in wanted])
        self._by_patch_id = defaultdict(list)
        for commit, patch_id in self._patch_ids.items():
            if commit in clone.commits:
                self._by_patch_id[patch_id].append(commit)

    def twins(self, commit: str) -> list[str]:
        """The reachable others that make the same change."""
        same = self._by_patch_id.get(self._patch_ids.get(commit, ""), [])
        return [twin for twin in same if twin != commit]

    def proposal(self, commit: str, among: Collection[str]) -> str:
        """A clause that names those of `among` that the strongest evidence points to, or none."""
        for evidence, hashes in self._evidence(commit, among):
            if named := _named(self._commits[each] for each in hashes if each in among):
                return f"; by {evidence}, its successor is {named}"
        return ""

    def _evidence(self, old: str, among: Collection[str]) -> Iterator[tuple[str, list[str]]]:
        yield "patch id", self.twins(old)
        # `cherry-pick -x` and `merge --squash` name their source; so does a revert, but otherwise.
        source = re.compile(rf"(?m)(?:cherry picked from |^)commit {old}")
        yield "its message", [h for h, c in self._commits.items() if source.search(c.message)]
        if old not in self._paths:
            return
        later = self._clone.history_of(*EVERY_TIP, f"^{old}")
        near = [self._commits[h] for h in later if h in among and self._paths[old] & self._paths[h]]
        subject = self._commits[old].subject
        yield "subject", [c.hash for c in near if plain_title(c.subject) == plain_title(subject)]
        yield "a squashed subject", [c.hash for c in near if _lists(c, subject)]
        yield "its changed lines", self._repeating(old, near[:MOST_DIFFS_COMPARED])

    def _repeating(self, old: str, near: Sequence[Commit]) -> list[str]:
        """The commit that repeats most of the old one's changes, if that is half or more."""
        lines = changed_lines(self._clone, [old, *(commit.hash for commit in near)])
        own = lines.pop(old)
        best = max(lines, key=lambda commit: len(own & lines[commit]), default=None)
        return [best] if best and own and 2 * len(own & lines[best]) >= len(own) else []


def _lists(commit: Commit, subject: str) -> bool:
    lines = commit.message.splitlines()[1:]
    return normalise(subject) in (normalise(line).lstrip("*- ") for line in lines)


def _named(commits: Iterable[Commit]) -> str:
    return some_of((f"{commit.hash} ({commit.subject})" for commit in commits), 3)
