"""A golden case: what a meeting decided, and the commits that are right and wrong for it."""

import json
import unicodedata
from dataclasses import fields
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.dataclasses import dataclass
from pydantic.json_schema import SkipJsonSchema

from runner.files import TOO_DEEP, JsonObject, nested_too_deep
from runner.text import normalise

MIN_HASH_DIGITS = 7
HASH_PATTERN = r"^[0-9a-fA-F]{7,64}$"
HALF_A_PAIR = "holds half of a surrogate pair, which is not text"
QUARANTINE = "quarantine"


class Role(StrEnum):
    """What a case's labels say about a commit."""

    EXPECTED = "expected"
    ACCEPTED = "accepted"
    DISTRACTOR = "distractor"
    UNLABELLED = "unlabelled"


# Scoring uses these millions of times, and reaching a member through its enum is slow.
EXPECTED, ACCEPTED, DISTRACTOR, UNLABELLED = Role


def same_commit(left: str, right: str) -> bool:
    """Two hashes of seven digits or more are equal when one is a prefix of the other."""
    return min(len(left), len(right)) >= MIN_HASH_DIGITS and (
        left.startswith(right) or right.startswith(left)
    )


def _as_list(value: object) -> object:
    if type(value) is list:
        return value
    if isinstance(value, str):
        return [value] if value.strip() else []
    return [] if value is None else value


def _as_id(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be an integer, not true or false")
    return None if value == "" else value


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
_Hash = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=HASH_PATTERN)
]
_Hashes = Annotated[tuple[_Hash, ...], _ListOrOne]
# Any constraint makes pydantic refuse a lone surrogate, which could not be sent as UTF-8.
_Sentence = Annotated[str, StringConstraints(strip_whitespace=True)]


@dataclass(frozen=True, slots=True)
class Case:
    """A meeting's decision, with the commits that implement it."""

    case_id: Annotated[
        _Name, AfterValidator(canonical_id), Field(description="Unique in the file.")
    ]
    application_title: Annotated[
        str, Field(pattern=r"\S", description="What a meeting decided to apply.")
    ]
    application_reasons: Annotated[
        tuple[_Sentence, ...], _ListOrOne, Field(description="Why, as a list of sentences.")
    ] = ()
    application_id: Annotated[
        int | None, BeforeValidator(_as_id), Field(description="Unique in the file.")
    ] = None
    expected_commit_hashes: Annotated[
        _Hashes, Field(description="One of these must be recommended.")
    ] = ()
    accepted_commit_hashes: Annotated[
        _Hashes, Field(description="Not the answer, but no false positive either.")
    ] = ()
    distractor_commit_hashes: Annotated[
        _Hashes, Field(description="Look-alikes that are wrong.")
    ] = ()
    should_match: Annotated[bool, Field(description="False when nothing implements it.")] = True
    tags: Annotated[
        tuple[Annotated[_Name, AfterValidator(canonical_tag)], ...],
        _ListOrOne,
        Field(description="For slicing. `quarantine` keeps the case out of the exit code."),
    ] = ()
    timeline: Annotated[
        tuple[Annotated[JsonObject, AfterValidator(_sendable)], ...],
        _ListOrOne,
        Field(description="Passed on to the service as it is."),
    ] = ()
    notes: SkipJsonSchema[JsonObject | None] = None
    """The keys of the case that matchrun does not know."""

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if self.should_match and not self.expected_commit_hashes:
            raise ValueError("expected_commit_hashes: required unless should_match is false")
        if self.expected_commit_hashes and not self.should_match:
            raise ValueError("expected_commit_hashes: forbidden when should_match is false")
        for wrong in self.distractor_commit_hashes:
            if (role := self.role_of(wrong)) is not DISTRACTOR:
                raise ValueError(f"distractor_commit_hashes: {wrong} is also {role}")
        return self

    @property
    def quarantined(self) -> bool:
        return QUARANTINE in self.tags

    @property
    def labels(self) -> tuple[str, ...]:
        """Every hash that the case names, the expected ones first."""
        return (
            self.expected_commit_hashes
            + self.accepted_commit_hashes
            + self.distractor_commit_hashes
        )

    def role_of(self, commit: str) -> Role:
        # `same_commit`, unrolled: this is the innermost loop of scoring.
        if len(commit) >= MIN_HASH_DIGITS:
            for label in self.expected_commit_hashes:
                if commit.startswith(label) or label.startswith(commit):
                    return EXPECTED
            for label in self.accepted_commit_hashes:
                if commit.startswith(label) or label.startswith(commit):
                    return ACCEPTED
            for label in self.distractor_commit_hashes:
                if commit.startswith(label) or label.startswith(commit):
                    return DISTRACTOR
        return UNLABELLED

    def asks_the_same_as(self, other: "Case") -> bool:
        """Whether an answer to one is an answer to the other, whatever their labels."""
        return self is other or self.question() == other.question()

    def question(self) -> tuple[str, list[str], tuple[JsonObject, ...]]:
        """The title, reasons and timeline, as they are sent."""
        reasons = [text for reason in self.application_reasons if (text := normalise(reason))]
        return normalise(self.application_title), reasons, self.timeline

    def to_json(self) -> dict[str, Any]:
        """The case as a case file holds it, without the keys that are empty."""
        known = {key: value for key in KEYS if (value := getattr(self, key)) not in ((), None)}
        return known | self.notes if self.notes else known


KEYS = tuple(field.name for field in fields(Case) if field.name != "notes")
