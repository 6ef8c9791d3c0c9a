import pytest

from matchrun import Case
from matchrun.answers import Answer
from matchrun.scoring.outcomes import judge, near_threshold, tied_at_cutoff
from tests.support.builders import case, scoring, sha
from tests.support.team import parse

MATCH = Case(**case("a", expected_commit_hashes=[sha("a"), sha("b")]))
NO_MATCH = Case(**case("none", should_match=False))


def found_by(check, golden, listed, **options):
    """The name of the commit that `check` points out."""
    options = scoring(**options)
    found = check(judge(golden, Answer(tuple(parse(listed))), options), options)
    return found and next(name for name in "abxy" if sha(name) == found.commit_hash)


@pytest.mark.parametrize(
    ("golden", "listed", "threshold", "near"),
    [
        (MATCH, "x:90 a:73", 70, "a"),
        (MATCH, "a:74 x:71", 70, None),
        (MATCH, "a:71 b:72", 70, "b"),
        (MATCH, "a:72 b:72", 70, "a"),
        (MATCH, "a:71 b:90", 70, None),
        (MATCH, "a:71 b:", 70, None),
        (MATCH, "a:0.73", 0.7, "a"),
        (MATCH, "a:0.74", 0.7, None),
        (NO_MATCH, "x:50 y:67", 70, "y"),
        (NO_MATCH, "x:68 y:50", 70, "x"),
        (NO_MATCH, "x:66", 70, None),
        (NO_MATCH, "x:70", 70, None),
    ],
)
def test_a_pass_hangs_on_its_strongest_commit(golden, listed, threshold, near):
    assert found_by(near_threshold, golden, listed, confidence_threshold=threshold) == near


@pytest.mark.parametrize(
    ("listed", "tied"),
    [
        ("x:80 a:80", "a"),
        ("x:90 y:80 a:80", "a"),
        ("x:90 a:80 y:80", "a"),
        ("x:90 a:80", None),
        ("a:90 x:80 b:80", None),
        ("x:80 y:80", None),
        ("x: a:", None),
        ("a:80", None),
    ],
)
def test_a_tie_for_the_last_place(listed, tied):
    assert found_by(tied_at_cutoff, MATCH, listed, top_k=2) == tied


@pytest.mark.parametrize(("listed", "tied"), [("a:80", None), ("a:80 x:80", "a")])
def test_the_only_place_is_not_tied_with_itself(listed, tied):
    assert found_by(tied_at_cutoff, MATCH, listed, top_k=1) == tied
