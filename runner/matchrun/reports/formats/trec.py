"""TREC qrels and a run, on which other tools give our recall, MRR and nDCG."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from matchrun.cases.case import EXPECTED
from matchrun.plumbing.hashes import CommitSet
from matchrun.reports.content.result import Result
from matchrun.scoring.outcomes import Outcome

NOTHING = "nothing-recommended"


def render_qrels(result: Result) -> str:
    """Only an expected commit is relevant. No-match cases have no place in the format."""
    return "".join(
        f"{_field(case.case_id)} 0 {commit} {int(case.role_of(commit) is EXPECTED)}\n"
        for case in (outcome.case for outcome in result.outcomes if outcome.case.should_match)
        for commit in CommitSet(case.labels)
    )


def render_run(result: Result) -> str:
    """The score is the rank reversed: tools sort by score, and would reorder tied confidences."""
    lines = []
    for outcome in (outcome for outcome in result.outcomes if outcome.case.should_match):
        # trec_eval leaves a query without rows out of its means, so a miss needs one.
        documents = list(_documents(outcome)) or [NOTHING]
        query = _field(outcome.case.case_id)
        for rank, document in enumerate(documents, start=1):
            lines.append(f"{query} Q0 {document} {rank} {len(documents) - rank + 1} matchrun\n")
    return "".join(lines)


def _documents(outcome: Outcome) -> Iterator[str]:
    """Spelt as in the qrels. A repeated or missing hash gets an id of its own, to keep its rank."""
    labels, seen = CommitSet(outcome.case.labels), {""}
    for rank, commit in enumerate(outcome.top, start=1):
        document = labels.spelling_of(commit.commit_hash) or _field(commit.commit_hash)
        yield f"{document}@rank{rank}" if document in seen else document
        seen.add(document)


def _field(text: str) -> str:
    return re.sub(r"[\s%#\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), text)
