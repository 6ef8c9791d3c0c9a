"""What is known of a question before the helper runs. Never a rank, a label or a group."""

import re
from typing import NamedTuple

from matchrun.files import encode
from matchrun.search.tokens import words

_CAMEL_BREAK = re.compile(r"[a-z0-9](?=[A-Z])")


class Features(NamedTuple):
    query_words: float
    query_bytes: float
    capitals: float
    digits: float
    underscores: float
    camel_breaks: float
    distinct_words: float
    top_score: float
    top_gap: float
    top_ten_hits: float
    catalogue_hits: float


def features(query: str, top_score: float, top_gap: float, hits: int, candidates: int) -> Features:
    """`hits` is how many candidates the baseline scored above 0."""
    tokens = words(query)
    word_count, characters, top_ten = max(len(tokens), 1), max(len(query), 1), min(candidates, 10)
    return Features(
        query_words=min(len(tokens) / 64, 1),
        query_bytes=min(len(encode(query)) / 8192, 1),
        capitals=sum(map(str.isupper, query)) / characters,
        digits=sum(map(str.isdigit, query)) / characters,
        underscores=query.count("_") / characters,
        camel_breaks=min(len(_CAMEL_BREAK.findall(query)) / word_count, 1),
        distinct_words=len(set(tokens)) / word_count,
        top_score=top_score,
        top_gap=top_gap,
        top_ten_hits=min(hits, top_ten) / top_ten,
        catalogue_hits=hits / candidates,
    )
