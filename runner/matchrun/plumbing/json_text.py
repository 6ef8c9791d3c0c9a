"""Indented JSON, written in pieces so that a long list is never all in memory."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from matchrun.plumbing.files import JsonObject, json_line

_ITEMS_AT_A_TIME = 200


def chunks(value: Any, margin: str = "") -> Iterator[str]:
    """An iterator, as the value of a key, is written as a list."""
    if isinstance(value, dict) and any(isinstance(v, Iterator | dict) for v in value.values()):
        for number, (key, child) in enumerate(value.items()):
            yield f"{',' if number else '{'}\n{margin}  {json_line(key).decode()}: "
            yield from chunks(child, margin + "  ")
        yield f"\n{margin}}}"
    elif isinstance(value, Iterator):
        opening = "["
        while items := list(islice(value, _ITEMS_AT_A_TIME)):
            yield opening + _indented(items, margin)[1:-1].rstrip()
            opening = ","
        yield "[]" if opening == "[" else f"\n{margin}]"
    else:
        yield _indented(value, margin)


def _indented(value: Any, margin: str) -> str:
    return msgspec.json.format(json_line(value)).decode().replace("\n", f"\n{margin}")


def plain(value: JsonObject) -> JsonObject:
    """What a reader of the text would get."""
    return msgspec.json.decode("".join(chunks(value)), type=JsonObject)
