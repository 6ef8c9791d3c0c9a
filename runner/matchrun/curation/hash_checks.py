"""Checking that WhyLog can find the commits that a case names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from matchrun.cases.case import LABEL_KEYS, Case, Role
from matchrun.commits.catalogue import CHECKED_OUT
from matchrun.commits.history import Commit
from matchrun.commits.lookup import object_kinds
from matchrun.curation.checkouts import Checkout, commits_starting_with
from matchrun.curation.messages import title_key
from matchrun.curation.successors import Succession, Successors
from matchrun.plumbing.text import some_of

_NOT_REACHABLE = {
    "commit": "is reachable from no branch or tag",
    "ambiguous": "is ambiguous, and fits no reachable commit",
}


class Findings(NamedTuple):
    problems: list[str]
    """What makes a case fail, or pass, whatever the matcher does."""
    advice: list[str]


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
        self._searched = self.catalogue.indexed.union(self.catalogue.history_of(*CHECKED_OUT))

    def why_not_indexed(self, full: str) -> str:
        """Of a reachable commit that is outside the index."""
        commit, indexed = self.catalogue.commits[full], self.catalogue.indexed
        if commit.is_merge:
            brought = self.catalogue.history_of(f"{full}^1..{full}")
            named = _named(self.catalogue.commits[h] for h in brought if h in indexed)
            return "is a merge, which WhyLog never indexes" + (named and f"; it brought in {named}")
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


def check_hashes(case: Case, sources: Sequence[CheckoutFacts]) -> Findings:
    """An expected commit outside the index is a problem if the case expects no other inside it."""
    own = [source for source in sources if source.checkout.serves(case.repository_ids)]
    problems, unindexed, can_pass = [], [], False
    for role, key in LABEL_KEYS.items():
        for label in getattr(case, key):
            fits = commits_starting_with(label, (source.checkout for source in own))
            if not fits:
                problems.append(f"{key}: {label} {_why_absent(label, case, sources)}")
            elif len(fits) > 1:
                problems.append(f"{key}: {label} is ambiguous: it fits {some_of(fits)}")
            elif role is Role.EXPECTED:
                holders = [source for source in own if fits[0] in source.catalogue.commits]
                if any(fits[0] in source.catalogue.indexed for source in holders):
                    can_pass = True
                elif not holders[0].is_a_side_twin(fits[0], case):
                    unindexed.append(f"{key}: {label} {holders[0].why_not_indexed(fits[0])}")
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
