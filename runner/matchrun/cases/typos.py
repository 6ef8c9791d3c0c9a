"""Telling a mistyped key of a case from a note."""

import re
from collections.abc import Iterator
from functools import lru_cache

from matchrun.cases.case import KEYS
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.text import likely_meant

_FILLER_WORDS = {"application", "case", "commit", "hash", "id", "sha", "should"}
# Stored files hold notes such as "craft", "labeled_by", "wrong" and "repository", and must open.
_MISSPELLABLE = [key for key in KEYS if key not in ("draft", "labelled_by")]
_SHORTENABLE = [k for k in _MISSPELLABLE if k not in ("wrong_commit_hashes", "repository_ids")]


def typos(entry: JsonObject) -> Iterator[str]:
    for key in entry:
        if key not in KEYS:
            misspelt, shortened = _lookalikes(key)
            # Beside the real key, a short form such as "title" is a note.
            meant = misspelt or (shortened not in entry and shortened)
            if meant and (meant != "repository_ids" or _holds_only_numbers(entry[key])):
                yield f"{key}: unknown key; did you mean {meant}?"


def _holds_only_numbers(value: object) -> bool:
    """`"repositories": ["team/app"]` is a note."""
    return all(str(item).isdigit() for item in (value if isinstance(value, list) else [value]))


@lru_cache(maxsize=1024)
def _lookalikes(key: str) -> tuple[str | None, str | None]:
    """The known key that `key` misspells, and the one it shortens, as `expected_commits` does."""
    words = _telling_words(key)
    shortened = next(
        (known for known in _SHORTENABLE if words and _telling_words(known) == words), None
    )
    return likely_meant(key, _MISSPELLABLE), shortened


def _telling_words(key: str) -> set[str]:
    words = (word.lower() for word in re.findall(r"[A-Z]?[^\WA-Z_]+", key))
    return {re.sub(r"(?<=h)es$|s$", "", word) for word in words} - _FILLER_WORDS
