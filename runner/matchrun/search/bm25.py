"""Okapi BM25 over an inverted index, and merging two of its rankings."""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

K1 = 1.2
B = 0.75

Scores = NDArray[np.float64]


class Index:
    """
    score = sum over distinct query terms of idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * L))
    idf   = ln(1 + (N - df + 0.5) / (df + 0.5)), and L is the length over the mean length
    """

    def __init__(self, documents: Iterable[Sequence[str]]) -> None:
        ids: dict[str, int] = defaultdict(count().__next__)
        terms, frequencies, distinct, lengths = array("q"), array("q"), [], []
        for tokens in documents:
            counted = Counter(tokens)
            terms.extend([ids[term] for term in counted])
            frequencies.extend(counted.values())
            distinct.append(len(counted))
            lengths.append(len(tokens))
        self.size = len(lengths)
        self._ids = dict(ids)

        by_term = np.argsort(terms, kind="stable")
        df = np.bincount(terms, minlength=len(ids))
        self._starts = [0, *np.cumsum(df).tolist()]
        self._documents = np.repeat(np.arange(self.size), distinct)[by_term]
        self._idf = self._idf_at(df)
        tf = np.array(frequencies)[by_term]
        relative_length = np.array(lengths)[self._documents] * self.size / max(sum(lengths), 1)
        saturation = tf * (K1 + 1) / (tf + K1 * (1 - B + B * relative_length))
        self._weights = np.repeat(self._idf, df) * saturation

    def scores(self, query: Iterable[str]) -> Scores:
        scores = np.zeros(self.size)
        for term in dict.fromkeys(query):
            if (term_id := self._ids.get(term)) is not None:
                postings = slice(self._starts[term_id], self._starts[term_id + 1])
                scores[self._documents[postings]] += self._weights[postings]
        return scores

    def full_score(self, query: Iterable[str]) -> float:
        """The score of a document of mean length that holds each query term once."""
        unseen = self._idf_at(np.array(0))
        ids = (self._ids.get(term) for term in dict.fromkeys(query))
        return float(sum(unseen if term_id is None else self._idf[term_id] for term_id in ids))

    def document_frequency(self, term: str) -> int:
        """How many documents hold the term."""
        term_id = self._ids.get(term)
        return 0 if term_id is None else int(self._starts[term_id + 1] - self._starts[term_id])

    def idf(self, term: str) -> float:
        return float(self._idf_at(np.array(self.document_frequency(term))))

    def _idf_at(self, df: NDArray[np.intp]) -> Scores:
        return np.log1p((self.size - df + 0.5) / (df + 0.5))


def ranking(scores: Scores) -> list[int]:
    """Every document, best first. A tie goes to the earlier one."""
    order: list[int] = np.argsort(-scores, kind="stable").tolist()
    return order


def interleave(baseline: Iterable[int], helper: Iterable[int]) -> Iterator[int]:
    """Each list in turn, the baseline first, gives its best unseen candidate.

    So the first place never changes, and the baseline's rank r is at worst 2r - 1.
    """
    seen: set[int] = set()
    turns = deque([iter(baseline), iter(helper)])
    while turns:
        ranked = turns.popleft()
        for candidate in ranked:
            if candidate not in seen:
                seen.add(candidate)
                yield candidate
                turns.append(ranked)
                break
