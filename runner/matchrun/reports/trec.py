"""TREC qrels and a run, on which other tools give our Recall (their Success@K) and MRR (RR@K)."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from matchrun.gate.assessment import Assessment
from matchrun.hashes import same_commit
from matchrun.scoring.outcomes import Outcome

QRELS_FILE = "qrels.txt"
RUN_FILE = "run.txt"


def render_qrels(assessment: Assessment) -> str:
    """Only an expected commit is relevant. No-match cases have no place in the format."""
    lines = []
    for case in (o.case for o in assessment.outcomes if o.case.should_match):
        judged = dict.fromkeys((*case.accepted_commit_hashes, *case.distractor_commit_hashes), 0)
        judged |= dict.fromkeys(case.expected_commit_hashes, 1)
        lines += [f"{_field(case.case_id)} 0 {label} {grade}\n" for label, grade in judged.items()]
    return "".join(lines)


def render_run(assessment: Assessment) -> str:
    """The score is the rank reversed: tools sort by score, and would reorder tied confidences."""
    return "".join(
        f"{_field(o.case.case_id)} Q0 {document} {rank} {len(o.top) - rank + 1} matchrun\n"
        for o in assessment.outcomes
        if o.case.should_match
        for rank, document in enumerate(_documents(o), start=1)
    )


def _documents(outcome: Outcome) -> Iterator[str]:
    """Spelt as in the qrels. A repeated or missing hash gets an id of its own, to keep its rank."""
    labels, seen = outcome.case.labels, {""}
    for rank, commit in enumerate(outcome.top, start=1):
        found = commit.commit_hash
        document = next((label for label in labels if same_commit(label, found)), _field(found))
        yield f"{document}@rank{rank}" if document in seen else document
        seen.add(document)


def _field(text: str) -> str:
    return re.sub(r"[\s%#\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), text)
