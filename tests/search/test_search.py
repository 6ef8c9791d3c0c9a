import math
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchrun.search.bm25 import Index, interleave, ranking
from matchrun.search.tokens import split_words, terms, words


def test_tokens():
    assert words("do NOT parseHTTP a_b, 2x") == ["do", "not", "parsehttp", "a", "b", "2x"]
    assert split_words("parseHTTPServer2Go") == ["parse", "http", "server2", "go"]
    korean = unicodedata.normalize("NFD", "로그에서 API를 뺌")
    assert terms(korean) == ["로그", "그에", "에서", "api", "를", "뺌"]


tokens = st.lists(st.sampled_from("abcde"), max_size=8)


@given(st.lists(tokens, max_size=6), tokens)
def test_bm25_follows_its_formula(documents, query):
    def score(document):
        total = 0
        for term in set(query) & set(document):
            df, tf = sum(term in d for d in documents), document.count(term)
            idf = math.log(1 + (len(documents) - df + 0.5) / (df + 0.5))
            length = len(document) * len(documents) / sum(map(len, documents))
            total += idf * tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * length))
        return total

    assert list(Index(documents).scores(query)) == pytest.approx([score(d) for d in documents])


def test_ties_go_to_the_earlier_document():
    assert ranking(Index([["x"], ["a"]] * 20).scores(["a"])) == [*range(1, 40, 2), *range(0, 40, 2)]


def test_the_interleave_takes_turns():
    assert list(interleave([0, 1, 2, 3, 4], [0, 4, 3, 1, 2])) == [0, 4, 1, 3, 2]


@given(st.integers(1, 30).flatmap(lambda n: st.tuples(*[st.permutations(range(n))] * 2)))
def test_the_interleave_is_a_permutation_that_at_worst_doubles_a_rank(rankings):
    baseline, helper = rankings
    merged = list(interleave(baseline, helper))
    assert sorted(merged) == sorted(baseline)
    assert merged[0] == baseline[0]
    assert all(merged.index(c) + 1 <= 2 * rank - 1 for rank, c in enumerate(baseline, start=1))
