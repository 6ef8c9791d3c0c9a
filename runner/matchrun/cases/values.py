"""The types of a case's values, each read as people type it."""

import json
import unicodedata
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    StringConstraints,
)

from matchrun.plumbing.errors import HALF_A_PAIR
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.hashes import HASH_PATTERN
from matchrun.plumbing.strict_json import TOO_DEEP, nested_too_deep


def _as_list(value: object) -> object:
    if type(value) is list:
        return value
    if isinstance(value, str):
        return [value] if value.strip() else []
    return [] if value is None else value


def _as_ids(value: object) -> object:
    return [value] if isinstance(value, int | float) else _as_list(value)


def _as_id(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be an integer, not true or false")
    return None if value == "" else value


def _blank_as_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else value


def _sendable(item: JsonObject) -> JsonObject:
    if nested_too_deep(item):
        raise ValueError(TOO_DEEP)
    try:
        json.dumps(item, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError(HALF_A_PAIR) from None
    return item


def canonical_id(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def canonical_tag(text: str) -> str:
    """One spelling, or `--tag easy` would pass over a case tagged `Easy` unseen."""
    return unicodedata.normalize("NFKC", text.strip()).lower()


_ListOrOne = BeforeValidator(_as_list)
_Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    Field(coerce_numbers_to_str=True),
]
_Tag = Annotated[_Name, AfterValidator(canonical_tag)]
_Hash = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=HASH_PATTERN)
]
# Any constraint makes pydantic refuse a lone surrogate, which could not be sent as UTF-8.
_Sentence = Annotated[str, StringConstraints(strip_whitespace=True)]
_Id = BeforeValidator(_as_id)
_BlankAsNone = BeforeValidator(_blank_as_none)

CaseId = Annotated[_Name, AfterValidator(canonical_id)]
ApplicationId = Annotated[int | None, _Id]
Sentences = Annotated[tuple[_Sentence, ...], _ListOrOne]
Hashes = Annotated[tuple[_Hash, ...], _ListOrOne]
Tags = Annotated[tuple[_Tag, ...], _ListOrOne]
Timeline = Annotated[tuple[Annotated[JsonObject, AfterValidator(_sendable)], ...], _ListOrOne]
OptionalTag = Annotated[_Tag | None, _BlankAsNone]
OptionalName = Annotated[_Name | None, _BlankAsNone]
RepositoryIds = Annotated[
    tuple[Annotated[NonNegativeInt, _Id], ...],
    BeforeValidator(_as_ids),
    AfterValidator(lambda ids: tuple(sorted(set(ids)))),
]
