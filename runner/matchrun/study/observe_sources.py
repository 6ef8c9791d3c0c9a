"""Making observations from source trees."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np

from matchrun.plumbing.files import encode
from matchrun.search.bm25 import Index, ranking
from matchrun.search.interleave import interleave
from matchrun.search.tokens import split_words, words
from matchrun.study.features import SourceFeatures, little_hidden, name_safe, published_features
from matchrun.study.observations import Question
from matchrun.study.plan import PAGE_SIZE
from matchrun.study.sources import Function


def observe_functions(functions: Sequence[Function]) -> Iterator[Question]:
    """A doc comment is the question, and its function the answer, in one index of all groups."""
    ordered = sorted(
        functions, key=lambda f: hashlib.sha256(encode(f"{f.source}\0{f.doc}\0{f.group}")).digest()
    )
    plain = Index(words(function.source) for function in ordered)
    split = Index(split_words(function.source) for function in ordered)
    by_doc, by_name = defaultdict(list), defaultdict(list)
    for position, function in enumerate(ordered):
        by_doc[function.doc.lower()].append(position)
        by_name[function.name.lower()].append(position)

    for number, targets in enumerate(by_doc.values()):
        group, _, query, _ = ordered[targets[0]]
        scores = plain.scores(words(query))
        ranked = ranking(scores)
        first, second = scores[ranked[0]], scores[ranked[1]] if len(ranked) > 1 else 0.0
        squashed, gap = first / (1 + first), (first - second) / (1 + first)
        hits = int(np.count_nonzero(scores))
        features = published_features(query, squashed, gap, hits, len(ordered))._asdict()
        features |= SourceFeatures(
            name_safe(query, by_name, ranked[:PAGE_SIZE]), little_hidden(query, plain, split)
        )._asdict()

        merged = interleave(ranked, ranking(split.scores(split_words(query))))
        ranks = _rank(ranked, targets), _rank(merged, targets)
        yield Question(group, f"q{number}", len(ordered), *ranks, features)


def _rank(ranked: Iterable[int], targets: Container[int]) -> int:
    return next(rank for rank, candidate in enumerate(ranked, start=1) if candidate in targets)
