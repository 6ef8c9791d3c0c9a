"""Making observations from source trees."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np

from matchrun.files import encode
from matchrun.search.bm25 import Index, ranking
from matchrun.search.interleave import interleave
from matchrun.search.tokens import split_words, words
from matchrun.study.features import features
from matchrun.study.sources import Function
from matchrun.study.table import Observation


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
