"""The one JSON parser, for live answers and for files alike."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 100
MAX_CONTAINERS = 4_000_000
MAX_VALUES = 12_000_000
TOO_DEEP = f"the JSON is nested too deep (the limit is {MAX_DEPTH} levels)"

RepeatedKeyHandler = Callable[[dict[str, Any], str], None]


class JsonError(ValueError):
    """The text cannot be read without a guess, or within the limits."""


class NotJsonError(JsonError):
    """The text is something else, or was cut short."""


def parse_json(raw: bytes, on_repeated_key: RepeatedKeyHandler | None = None) -> Any:
    """NaN and Infinity become None. A repeated key is refused unless a handler takes it."""

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(pairs)
        if len(built) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                if count > 1:
                    if on_repeated_key is None:
                        raise JsonError(f"the key {key!r} is repeated in one object")
                    on_repeated_key(built, key)
        return built

    _refuse_too_many_values(raw)
    try:
        return json.loads(raw, object_pairs_hook=build_object, parse_constant=lambda _: None)
    except JsonError:
        raise
    except UnicodeDecodeError as error:
        raise NotJsonError(f"not UTF-8 text (see byte {error.start}); save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise NotJsonError(_syntax_problem(error)) from None
    except ValueError:
        raise JsonError("holds a number too long to read") from None
    except RecursionError:
        raise JsonError(TOO_DEEP) from None
    except MemoryError:
        raise JsonError("the JSON does not fit in memory") from None


def nested_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list | tuple)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return True


def _refuse_too_many_values(raw: bytes) -> None:
    """Counted before parsing, since three bytes of text can become a hundred in memory."""
    if len(raw) > MAX_CONTAINERS and (
        raw.count(b"{") + raw.count(b"[") > MAX_CONTAINERS or raw.count(b",") > MAX_VALUES
    ):
        raise JsonError(
            f"the JSON is over the limit of {MAX_CONTAINERS:,} objects and lists, "
            f"or of {MAX_VALUES:,} values"
        )


def _syntax_problem(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    before, after = error.doc[: error.pos].rstrip()[-20:], error.doc[error.pos : error.pos + 20]
    if re.match(r".?,\s*[]}]", before[-1:] + after):
        cause = "JSON allows no comma after the last item"
    elif after.startswith(("//", "/*", "#", "```")):
        cause = "JSON allows no comment or code fence"
    else:
        cause = f"{error.msg}, near {before + after!r}"
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {cause}"
