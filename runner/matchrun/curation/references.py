"""Reading commits as people write them: hashes and commit URLs, perhaps changed by Excel."""

import re

from matchrun.commits.clones import Clones
from matchrun.plumbing.hashes import HASH_PATTERN, MIN_HASH_DIGITS
from matchrun.plumbing.text import shorten, some_of

AS_TEXT = "format the column as text and enter it again, or paste the commit's URL"

_COMMIT_URL = re.compile(r"(?i)/(?:commits?|changes)/([0-9a-f]{7,64})(?:$|[/?#]|\.patch|\.diff)")
_WITH_AN_EXPONENT = re.compile(r"(?i)(?<![\w/])\d+(?:[.,]\d+)?E[+-]\d+\b")
_MOST_LOST_ZEROS = 3


def split_references(cell: str) -> list[str]:
    """The hashes and URLs between commas, semicolons or spaces. A lone dash stands for none."""
    if number := _WITH_AN_EXPONENT.search(cell):
        raise ValueError(f"{number[0]} is a hash that a spreadsheet read as a number; {AS_TEXT}")
    words = (word.strip("`'\"<>[]") for word in re.split(r"[\s,;]+", cell))
    return [word for word in words if word.strip("-\u2013\u2014")]


def read_reference(written: str, clones: Clones) -> str:
    """
    The hash that a hash or URL stands for: the full one, if there are clones to look in.

    Raises `ValueError` with the cause when it names no commit, or several.
    """
    in_url = _COMMIT_URL.search(written)
    digits = (in_url[1] if in_url else written).lower()
    spellings = [digits]
    if may_have_lost_zeros(written):
        spellings += ["0" * count + digits for count in range(1, _MOST_LOST_ZEROS + 1)]
    spellings = [each for each in spellings if re.fullmatch(HASH_PATTERN, each)]

    if not spellings:
        raise ValueError(f"{shorten(written, 100)!r} is no commit URL, nor 7 to 64 hex digits")
    if not clones:
        if len(digits) < MIN_HASH_DIGITS:
            raise ValueError(f"{digits} is too short, and may have lost a leading zero; {AS_TEXT}")
        return digits
    fits = [full for each in spellings for full in clones.starting_with(each)]
    if len(fits) > 1:
        raise ValueError(f"{digits} is ambiguous: it fits {some_of(fits)}")
    if not fits:
        folders = " or ".join(str(clone.path) for clone in clones)
        raise ValueError(f"{digits} is on no branch or tag of {folders}")
    return fits[0]


def may_have_lost_zeros(written: str) -> bool:
    """A spreadsheet reads a hash without letters as a number, and drops its leading zeros."""
    return bool(re.fullmatch(r"[1-9][0-9]{0,14}", written))
