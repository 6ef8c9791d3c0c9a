"""What is known of a question before the helper runs. Never a rank, a label or a group."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from matchrun.plumbing.files import encode
from matchrun.search.bm25 import Index
from matchrun.search.tokens import split_words, words

_CAMEL_BREAK = re.compile(r"[a-z0-9](?=[A-Z])")
_IDENTIFIER = re.compile(r"\w+")


class PublishedFeatures(NamedTuple):
    """Those of the published experiment, which any search can give."""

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


class SourceFeatures(NamedTuple):
    """Those that need source trees. A head uses them only if its plan names them."""

    name_safe: float
    little_hidden: float


BUILT_IN_FEATURES = (*PublishedFeatures._fields, *SourceFeatures._fields)


def published_features(
    query: str, top_score: float, top_gap: float, hits: int, candidates: int
) -> PublishedFeatures:
    """`hits` is how many candidates the first search scored above 0."""
    tokens = words(query)
    word_count, characters, top_ten = max(len(tokens), 1), max(len(query), 1), min(candidates, 10)
    return PublishedFeatures(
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


def name_safe(
    query: str, functions_by_name: Mapping[str, Collection[int]], first_page: Iterable[int]
) -> bool:
    """Whether the query opens with a compound name whose functions are all on the first page.

    `functions_by_name` has its names in lower case. A Go comment opens with its function's name,
    so the baseline has then all but surely found the answer.
    """
    first_word = _IDENTIFIER.search(query)
    if first_word is None or len(split_words(first_word[0])) < 2:
        return False
    named = functions_by_name.get(first_word[0].lower(), ())
    return bool(named) and set(first_page).issuperset(named)


def little_hidden(query: str, plain: Index, split: Index) -> float:
    """Near 1 when splitting identifiers would match the query to few more functions.

    It is 1 / (1 + 10 h), where h sums idf * max(df_split - df_plain, 0) / df_split over the
    distinct split terms. It looks up counts, and scores no candidate.
    """
    plain_terms, hidden = set(words(query)), 0.0
    for term in dict.fromkeys(split_words(query)):
        holders = split.document_frequency(term)
        reached = plain.document_frequency(term) if term in plain_terms else 0
        if holders > reached:
            hidden += split.idf(term) * (holders - reached) / holders
    return 1 / (1 + 10 * hidden)
