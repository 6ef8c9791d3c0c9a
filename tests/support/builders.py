"""Cases, answers and files, made up on the spot."""

import hashlib
import json
from pathlib import Path

from hypothesis import strategies as st

from matchrun import runs
from matchrun.answers import Answer, Recommendation
from matchrun.cases.case import Case
from matchrun.options import Scoring
from matchrun.plumbing.options import read as read_options

HOSTILE = "[feat/#63] [/x] :bug: <script>alert(1)</script> | ]]> @name `x` \x1b[2J\x00 한글"


def run_of(cases, answers, top_k=None, repeat=1):
    """A run with no file behind it."""
    return runs.Run(
        name="a run", path=Path(), cases=cases, answers=answers, top_k=top_k, repeat=repeat
    )


def scoring(**given):
    return read_options(Scoring, given)


def sha(name):
    return hashlib.sha1(str(name).encode()).hexdigest()


def case(name, **keys):
    """A case whose title is its id, and whose answer is `sha(name)`."""
    expected = {"expected_commit_hashes": [sha(name)]} if keys.get("should_match", True) else {}
    return {"case_id": name, "application_title": name} | expected | keys


def commit(name, confidence=90, **keys):
    return {
        "commit_hash": sha(name),
        "confidence": confidence,
        "commit_message": f"do {name}",
    } | keys


def response(**commits_by_title):
    applications = [
        {"application_title": title, "recommended_commits": commits}
        for title, commits in commits_by_title.items()
    ]
    return {"applications": applications}


def answer(*ranked):
    """Each entry is a commit's name, or its name and confidence."""
    pairs = [(entry, 90) if isinstance(entry, str) else entry for entry in ranked]
    return Answer(tuple(Recommendation(sha(name), confidence) for name, confidence in pairs))


def write(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return Path(path)


def read(path):
    return json.loads(Path(path).read_text("utf-8"))


@st.composite
def cases(draw):
    drawn = []
    for number in range(draw(st.integers(1, 8))):
        expected, accepted, distractor = (sha(name) for name in draw(st.permutations("abcdef"))[:3])
        should_match = draw(st.booleans())
        drawn.append(
            Case(
                case_id=f"c{number}",
                application_title=f"t{number}",
                expected_commit_hashes=[expected[: draw(st.integers(7, 40))]] * should_match,
                accepted_commit_hashes=[accepted],
                distractor_commit_hashes=[distractor],
                should_match=should_match,
            )
        )
    return drawn


_entries = st.tuples(st.sampled_from("abcdef"), st.none() | st.integers(60, 80))
_lists = st.lists(_entries, max_size=7).map(lambda ranked: answer(*ranked))
_repeats = st.tuples(_lists | st.just(Answer(error="down")))


@st.composite
def runs_of(draw, drawn_cases):
    return run_of(drawn_cases, {case.case_id: draw(_repeats) for case in drawn_cases})
