"""What an import reads from its file, before it is checked as cases."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from matchrun.plumbing.files import JsonObject, encode
from matchrun.plumbing.strict_json import TOO_DEEP, JsonError, nested_too_deep, parse_json
from matchrun.plumbing.text import normalise


class Entries(NamedTuple):
    by_place: dict[str, JsonObject]
    """Each entry of the case file under its place in the source, such as `line 4`."""
    notices: list[str]
    """What the user should know about how the source was read."""
    problems: list[str]


def read_json_value(raw: bytes) -> Any:
    """JSON that is shallow enough to search for speakers. Raises `JsonError`."""
    if nested_too_deep(value := parse_json(raw)):
        raise JsonError(TOO_DEEP)
    return value


def derived_id(prefix: str, texts: Iterable[str]) -> str:
    """An id that the same texts give again, wherever they stand in the next export."""
    digest = hashlib.sha256(encode("\n".join(map(normalise, texts)))).hexdigest()
    return f"{prefix}-{digest[:8]}"
