"""Making observations, from source trees or from two runs of a service."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np

from runner.errors import InputError
from runner.files import encode
from runner.scoring.diff import COMPARED, compare
from runner.scoring.outcomes import Outcome, Rules
from runner.search.bm25 import Index, ranking
from runner.search.interleave import interleave
from runner.search.tokens import split_words, words
from runner.snapshots.reader import Snapshot
from runner.study.features import Features, features
from runner.study.sources import Function
from runner.study.table import Observation
from runner.text import some_of

GROUP_TAG = "group:"


def observe_functions(functions: Sequence[Function]) -> Iterator[Observation]:
    """A doc comment is the question, and its function the answer, in one index of all groups."""
    ordered = sorted(
        functions, key=lambda f: hashlib.sha256(encode(f"{f.source}\0{f.doc}\0{f.group}")).digest()
    )
    baseline = Index(words(function.source) for function in ordered)
    helper = Index(split_words(function.source) for function in ordered)
    answers = defaultdict(list)
    for position, function in enumerate(ordered):
        answers[function.doc.lower()].append(position)

    for number, targets in enumerate(answers.values()):
        group, query, _ = ordered[targets[0]]
        scores = baseline.scores(words(query))
        ranked = ranking(scores)
        merged = interleave(ranked, ranking(helper.scores(split_words(query))))
        first, second = scores[ranked[0]], scores[ranked[1]] if len(ranked) > 1 else 0.0
        squashed, gap = first / (1 + first), (first - second) / (1 + first)
        known = features(query, squashed, gap, int(np.count_nonzero(scores)), len(ordered))
        ranks = _rank(ranked, targets), _rank(merged, targets)
        yield Observation(group, f"q{number}", len(ordered), *ranks, known)


def _rank(ranked: Iterable[int], targets: Container[int]) -> int:
    return next(rank for rank, candidate in enumerate(ranked, start=1) if candidate in targets)


def observe_runs(baseline: Snapshot, helper: Snapshot) -> Iterator[Observation]:
    """A match case is the question. A miss has rank K + 1."""
    top_k = baseline.header.options.top_k
    if helper.top_k != top_k:
        raise InputError(f"the runs asked for K = {top_k} and K = {helper.top_k}; they must agree")
    diff = compare(baseline, helper, Rules(top_k))
    changes = [c for c in diff.changes if c.case.should_match and not c.case.quarantined]
    if unpaired := [f"{c.case.case_id} ({c.kind})" for c in changes if c.kind not in COMPARED]:
        raise InputError(f"both runs must answer the same cases, but see {some_of(unpaired)}")
    groups = {c.case.case_id: [t for t in c.case.tags if t.startswith(GROUP_TAG)] for c in changes}
    if ungrouped := [case_id for case_id, tags in groups.items() if len(tags) != 1]:
        raise InputError(f"each match case needs one {GROUP_TAG}NAME tag: {some_of(ungrouped)}")
    for off, on in diff.pairs:
        if tags := groups.get(off.case.case_id):
            ranks = off.rank or top_k + 1, on.rank or top_k + 1
            group = tags[0].removeprefix(GROUP_TAG)
            yield Observation(group, off.case.case_id, top_k, *ranks, _known_of(off, top_k))


def _known_of(outcome: Outcome, top_k: int) -> Features:
    title, reasons, _ = outcome.case.question()
    scores = [1.0 if r.confidence is None else r.confidence / 100 for r in outcome.top]
    first, second, *_ = [*sorted(scores, reverse=True), 0.0, 0.0]
    hits = sum(score > 0 for score in scores)
    return features(" ".join([title, *reasons]), first, first - second, hits, top_k)
