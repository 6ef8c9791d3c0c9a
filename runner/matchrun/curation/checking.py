"""Checking a golden set against WhyLog's rules, and against the repositories of its commits."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from matchrun.cases.case import LABEL_KEYS, Case, Role
from matchrun.cases.meetings import oversized_meetings, refused_items, skipped_items
from matchrun.commits.catalogue import EVERY_TIP, Catalogue
from matchrun.commits.history import CHECKED_OUT, Commit, in_folder, read_log
from matchrun.commits.lookup import changed_lines, object_kinds, patch_ids, touched_paths
from matchrun.commits.patches import NEVER_INDEXED, Clones
from matchrun.corpus import Corpus
from matchrun.curation.checkouts import Checkout, commits_starting_with
from matchrun.curation.messages import plain_title, title_key
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted, normalise, some_of


class Findings(NamedTuple):
    problems: list[str]
    """What makes a case fail, or pass, whatever the matcher does."""
    advice: list[str]


class Succession(NamedTuple):
    evidence: str
    commits: list[Commit]


def check_cases(
    cases: Sequence[Case],
    checkouts: Sequence[Checkout] = (),
    corpus: Corpus | None = None,
    repository_ids: Sequence[int] = (),
) -> Findings:
    """Without a checkout or a corpus the hashes go unchecked. A shallow clone raises `InputError`.

    `repository_ids` are those that a case searches in the corpus, unless it has its own.
    """
    findings = Findings(list(oversized_meetings(cases)), [])
    sources = [CheckoutFacts(checkout, cases) for checkout in checkouts]
    _require_depth(cases, checkouts)
    for case in cases:
        problems, advice = check_hashes(case, sources, corpus, repository_ids)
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


def _require_depth(cases: Sequence[Case], checkouts: Sequence[Checkout]) -> None:
    if shallow := [each.path for each in checkouts if each.catalogue.repository.is_shallow]:
        labels = {label for case in cases for label in case.labels}
        if absent := [label for label in labels if not commits_starting_with(label, checkouts)]:
            raise InputError(
                f"{shallow[0]} is a shallow clone, so {counted(len(absent), 'commit')} of the "
                "set cannot be checked; run `git fetch --unshallow` there"
            )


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


_NOT_REACHABLE = {
    "commit": "is reachable from no branch or tag",
    "ambiguous": "is ambiguous, and fits no reachable commit",
}


class CheckoutFacts:
    """What one checkout knows about the set's hashes."""

    def __init__(self, checkout: Checkout, cases: Sequence[Case]) -> None:
        self.checkout, self.catalogue = checkout, checkout.catalogue
        labels = dict.fromkeys(label for case in cases for label in case.labels)
        absent = [label for label in labels if not self.catalogue.starting_with(label)]
        self.objects = object_kinds(self.catalogue.repository, absent)
        lost = [full for full, kind in self.objects.values() if kind == "commit"]
        expected = [commit.hash for case in cases for commit in self._expected(case)]
        self.successors = Successors(self.catalogue, {*expected, *lost})
        self.never_indexed = Clones([self.catalogue.repository]).never_indexed(expected)
        self._searched = self.catalogue.indexed.union(self.catalogue.history_of(*CHECKED_OUT))

    def why_not_indexed(self, full: str) -> str:
        """Of a reachable commit that is outside the index."""
        commit, indexed = self.catalogue.commits[full], self.catalogue.indexed
        if commit.is_merge:
            brought = self.catalogue.history_of(f"{full}^1..{full}")
            named = _named(self.catalogue.commits[h] for h in brought if h in indexed)
            return "is a merge, which WhyLog never indexes" + (named and f"; it brought in {named}")
        repository = self.catalogue.repository
        if not in_folder(repository, [full]):
            return f"changes nothing in {repository.folder}, the folder that --repo names"
        return (
            f"is only on a side branch, and WhyLog indexes {self.catalogue.default_branch} alone"
            + _proposal(self.successors.of(full, among=indexed))
        )

    def successor_of_absent(self, label: str) -> Succession | None:
        full, _ = self.objects[label]
        in_the_index = self.successors.of(full, among=self.catalogue.indexed)
        return in_the_index or self.successors.of(full, among=self.catalogue.commits)

    def advice_on_twins(self, case: Case) -> Iterator[str]:
        for commit in self._expected(case):
            twins = (t for t in self.successors.twins(commit.hash) if t in self._searched)
            unexpected = [twin for twin in twins if case.role_of(twin) is not Role.EXPECTED]
            if unexpected and commit.hash in self.catalogue.indexed:
                named = some_of(unexpected, 3)
                yield f"{commit.hash[:7]} has a cherry-picked twin, {named}; expect both"

    def expects_a_side_twin(self, case: Case) -> bool:
        return any(self.is_a_side_twin(commit.hash, case) for commit in self._expected(case))

    def is_a_side_twin(self, full: str, case: Case) -> bool:
        """Whether it is outside the index, while the case expects the same change inside it."""
        indexed = self.catalogue.indexed
        twins = (twin for twin in self.successors.twins(full) if twin in indexed)
        return full not in indexed and any(case.role_of(twin) is Role.EXPECTED for twin in twins)

    def title_copies_a_subject(self, case: Case) -> bool:
        title = title_key(case.application_title)
        return any(title_key(commit.subject) == title for commit in self._expected(case))

    def _expected(self, case: Case) -> list[Commit]:
        fitting = map(self.catalogue.starting_with, case.expected_commit_hashes)
        return [self.catalogue.commits[fits[0]] for fits in fitting if len(fits) == 1]


def check_hashes(
    case: Case, sources: Sequence[CheckoutFacts], corpus: Corpus | None, ids: Sequence[int]
) -> Findings:
    """An expected commit outside the index is a problem if the case expects no other inside it."""
    own = [source for source in sources if source.checkout.serves(case.repository_ids)]
    problems, unindexed, can_pass = [], [], False
    for role, key in LABEL_KEYS.items():
        for label in getattr(case, key):
            fits = commits_starting_with(label, (source.checkout for source in own))
            holders = [source for source in own if fits and fits[0] in source.catalogue.commits]
            if sources and not fits:
                problems.append(f"{key}: {label} {_why_absent(label, case, sources)}")
            elif len(fits) > 1:
                problems.append(f"{key}: {label} is ambiguous: it fits {some_of(fits)}")
            elif role is Role.EXPECTED:
                if corpus:
                    why = corpus.why_absent(label, case.repository_ids or ids)
                elif not holders or any(fits[0] in h.catalogue.indexed for h in holders):
                    why = None
                elif holders[0].is_a_side_twin(fits[0], case):
                    continue
                else:
                    why = holders[0].why_not_indexed(fits[0])
                if not why and holders and fits[0] in holders[0].never_indexed:
                    why = NEVER_INDEXED
                can_pass |= not why
                unindexed += [f"{key}: {label} {why}"] if why else []
    twins = list(dict.fromkeys(line for source in own for line in source.advice_on_twins(case)))
    if can_pass:
        return Findings(problems, unindexed + twins)
    return Findings(problems + unindexed, twins)


def _why_absent(label: str, case: Case, sources: Sequence[CheckoutFacts]) -> str:
    own_ids = some_of(map(str, case.repository_ids))
    for checkout in (source.checkout for source in sources):
        if checkout.catalogue.starting_with(label):
            where = f"repository {checkout.repository_id} ({checkout.path})"
            return f"is in {where}, but the case's repository_ids are {own_ids}"

    kinds = (source.objects[label][1] for source in sources)
    if kind := next((kind for kind in kinds if kind != "missing"), None):
        problem = _NOT_REACHABLE.get(kind, f"is a {kind}, not a commit")
    else:
        problem = f"is unknown to {'this repository' if len(sources) == 1 else 'every repository'}"
        given = {source.checkout.repository_id for source in sources}
        if not given.issuperset(case.repository_ids):
            problem += f" (its repository_ids are {own_ids}: pass a --repo for each)"
    successions = (source.successor_of_absent(label) for source in sources)
    return problem + _proposal(next(filter(None, successions), None))


def _proposal(succession: Succession | None) -> str:
    if succession is None:
        return ""
    return f"; by {succession.evidence}, its successor is {_named(succession.commits)}"


def _named(commits: Iterable[Commit]) -> str:
    return some_of((f"{commit.hash} ({commit.subject})" for commit in commits), 3)


MOST_DIFFS_COMPARED = 50


class Successors:
    def __init__(self, catalogue: Catalogue, hashes: Collection[str]) -> None:
        """`hashes` are the commits that will be asked about, reachable or not."""
        self._catalogue, repository = catalogue, catalogue.repository
        self._commits = catalogue.commits
        if lost := [commit for commit in hashes if commit not in catalogue.commits]:
            unreachable = read_log(repository, "--no-walk", only=lost)
            self._commits = self._commits | {commit.hash: commit for commit in unreachable}
        self._paths = touched_paths(repository, self._commits) if hashes else {}

        # Only commits that touch the same files can be twins, which spares diffing the rest.
        wanted = {self._paths[commit] for commit in hashes}
        self._patch_ids = patch_ids(repository, [c for c, p in self._paths.items() if p in wanted])
        self._by_patch_id = defaultdict(list)
        for commit, patch_id in self._patch_ids.items():
            if commit in catalogue.commits:
                self._by_patch_id[patch_id].append(commit)

    def twins(self, commit: str) -> list[str]:
        """The reachable others that make the same change."""
        same = self._by_patch_id.get(self._patch_ids.get(commit, ""), [])
        return [twin for twin in same if twin != commit]

    def of(self, commit: str, among: Collection[str]) -> Succession | None:
        """The commits of `among` that the strongest evidence points to."""
        for evidence, hashes in self._evidence(commit, among):
            if found := [self._commits[each] for each in hashes if each in among]:
                return Succession(evidence, found)
        return None

    def _evidence(self, old: str, among: Collection[str]) -> Iterator[tuple[str, list[str]]]:
        yield "patch id", self.twins(old)
        # `cherry-pick -x` and `merge --squash` name their source; so does a revert, but otherwise.
        source = re.compile(rf"(?m)(?:cherry picked from |^)commit {old}")
        yield "its message", [h for h, c in self._commits.items() if source.search(c.message)]
        if old not in self._paths:
            return
        later = self._catalogue.history_of(*EVERY_TIP, f"^{old}")
        near = [self._commits[h] for h in later if h in among and self._paths[old] & self._paths[h]]
        subject = self._commits[old].subject
        yield "subject", [c.hash for c in near if plain_title(c.subject) == plain_title(subject)]
        yield "a squashed subject", [c.hash for c in near if _lists(c, subject)]
        yield "its changed lines", self._repeating(old, near[:MOST_DIFFS_COMPARED])

    def _repeating(self, old: str, near: Sequence[Commit]) -> list[str]:
        """The commit that repeats most of the old one's changes, if that is half or more."""
        lines = changed_lines(self._catalogue.repository, [old, *(c.hash for c in near)])
        own = lines.pop(old)
        best = max(lines, key=lambda commit: len(own & lines[commit]), default=None)
        return [best] if best and own and 2 * len(own & lines[best]) >= len(own) else []


def _lists(commit: Commit, subject: str) -> bool:
    lines = commit.message.splitlines()[1:]
    return normalise(subject) in (normalise(line).lstrip("*- ") for line in lines)
