"""Where the commits under review come from: stored runs, and the BM25 control."""

from collections.abc import Sequence

from matchrun.answers import Query
from matchrun.cases.case import Case
from matchrun.commits.history import with_changes
from matchrun.curation.checkouts import Checkout
from matchrun.curation.reviewing.pool import Rankings
from matchrun.matchers.bm25 import BM25
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted, some_of
from matchrun.store.snapshot import Snapshot


def from_run(run: Snapshot, cases: Sequence[Case]) -> Rankings:
    """For the cases that the run asked as they now stand. Raises `InputError` if there is none."""
    asked = {case.case_id: case for case in run.cases}
    shared = [c for c in cases if c.case_id in asked and c.asks_the_same_as(asked[c.case_id])]
    if not shared:
        raise InputError(f"{run.path} asked none of these cases; name its case file with --cases")
    by_case = {
        case.case_id: [
            answer.recommendations[: run.top_k]
            for answer in run.answers[case.case_id]
            if answer.error is None
        ]
        for case in shared
    }
    # Without this, a draft that got no answer would look like one for which nothing was found.
    if unanswered := [case.case_id for case in cases if not by_case.get(case.case_id)]:
        some = f"{counted(len(unanswered), 'case')} ({some_of(unanswered, 5)})"
        log.warning(f"{run.path} holds no answer for {some}")
    return Rankings(f"{run.path.parent.name}/{run.name}", by_case)


def from_bm25(checkout: Checkout, cases: Sequence[Case], top_k: int) -> Rankings:
    """What BM25 finds among the commits of a checkout that WhyLog would index."""
    catalogue = checkout.catalogue
    indexed = [commit for commit in catalogue.commits.values() if commit.hash in catalogue.indexed]
    search = BM25(with_changes(catalogue.repository, indexed))
    questions = {c.case_id: c.question() for c in cases if checkout.serves(c.repository_ids)}
    by_case = {
        case_id: [search(Query(question.title, question.reasons, top_k=top_k))]
        for case_id, question in questions.items()
    }
    return Rankings(f"BM25 on {checkout.path}", by_case)
