"""A golden case: what a meeting decided, and the commits that are right and wrong for it."""

import hashlib
import json
from dataclasses import fields
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    Field,
    model_validator,
)
from pydantic.dataclasses import dataclass
from pydantic.json_schema import SkipJsonSchema

from matchrun.cases import values
from matchrun.plumbing.errors import NOT_BLANK
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.hashes import CommitSet, same_commit
from matchrun.plumbing.text import normalise

QUARANTINE = "quarantine"
HOLDOUT = "holdout"
"""Such cases are kept unseen while a matcher is improved, so that they can test the result."""
MINED = "mined"
"""Such a case has a commit's own subject as its title, which flatters any matcher."""


class Role(StrEnum):
    """What a case's labels say about a commit in a list."""

    EXPECTED = "expected"
    ACCEPTED = "accepted"
    DISTRACTOR = "distractor"
    WRONG = "wrong"
    UNLABELLED = "unlabelled"
    REPEATED = "repeated"
    """An expected or accepted commit that the same list has named before."""


# Scoring uses these millions of times, and reaching a member through its enum is slow.
EXPECTED, ACCEPTED, DISTRACTOR, WRONG, UNLABELLED, REPEATED = Role
RIGHT = (EXPECTED, ACCEPTED)
LABEL_KEYS = {role: f"{role}_commit_hashes" for role in (EXPECTED, ACCEPTED, DISTRACTOR, WRONG)}


class Question(NamedTuple):
    """All of a case that can change its answer, in the form in which it is sent."""

    title: str
    reasons: tuple[str, ...]
    timeline: tuple[JsonObject, ...]
    repository_ids: tuple[int, ...]
    in_a_group: bool

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Case:
    """A meeting's decision, with the commits that implement it.

    The fields are the keys of a case file.
    """

    case_id: Annotated[values.CaseId, Field(description="Unique in the file.")]
    application_title: Annotated[
        str, Field(pattern=NOT_BLANK, description="What a meeting decided to apply.")
    ]
    application_reasons: Annotated[
        values.Sentences, Field(description="Why, as a list of sentences.")
    ] = ()
    application_id: Annotated[values.ApplicationId, Field(description="Unique in the file.")] = None
    expected_commit_hashes: Annotated[
        values.Hashes, Field(description="One of these must be recommended.")
    ] = ()
    accepted_commit_hashes: Annotated[
        values.Hashes, Field(description="Not the answer, but no false positive either.")
    ] = ()
    distractor_commit_hashes: Annotated[
        values.Hashes, Field(description="Look-alikes that are wrong.")
    ] = ()
    wrong_commit_hashes: Annotated[
        values.Hashes, Field(description="Judged, and wrong: false positives, but no distractors.")
    ] = ()
    should_match: Annotated[bool, Field(description="False when nothing implements it.")] = True
    tags: Annotated[
        values.Tags,
        Field(description="For slicing. `quarantine` keeps the case out of the exit code."),
    ] = ()
    timeline: Annotated[
        values.Timeline,
        Field(description="The steps of the discussion, passed on to the service as they are."),
    ] = ()
    meeting_group: Annotated[
        values.OptionalTag,
        Field(description="Cases that share it are stored in one meeting and matched together."),
    ] = None
    repository_ids: Annotated[
        values.RepositoryIds,
        Field(description="This case's own repositories, in place of the target's."),
    ] = ()
    draft: Annotated[
        bool, Field(description="Asked, stored and offered for review, but never scored.")
    ] = False
    labelled_by: Annotated[values.OptionalName, Field(description="Who chose the labels.")] = None
    notes: SkipJsonSchema[JsonObject | None] = None
    """The keys of the case that matchrun does not know."""

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if self.should_match and not self.expected_commit_hashes and not self.draft:
            raise ValueError("expected_commit_hashes: required unless should_match is false")
        if self.expected_commit_hashes and not self.should_match:
            raise ValueError("expected_commit_hashes: forbidden when should_match is false")
        if self.distractor_commit_hashes or self.wrong_commit_hashes:
            right = CommitSet(self.expected_commit_hashes + self.accepted_commit_hashes)
            for key in (LABEL_KEYS[DISTRACTOR], LABEL_KEYS[WRONG]):
                if both := next((h for h in getattr(self, key) if h in right), None):
                    raise ValueError(f"{key}: {both} is also {self.role_of(both)}")
        return self

    @property
    def quarantined(self) -> bool:
        return QUARANTINE in self.tags

    @property
    def is_gated(self) -> bool:
        """Whether the case can change an exit code."""
        return not self.draft and QUARANTINE not in self.tags

    @property
    def labels(self) -> tuple[str, ...]:
        """Every hash that the case names, the expected ones first."""
        return (
            self.expected_commit_hashes
            + self.accepted_commit_hashes
            + self.distractor_commit_hashes
            + self.wrong_commit_hashes
        )

    def role_of(self, commit: str) -> Role:
        for role, key in LABEL_KEYS.items():
            for label in getattr(self, key):
                if same_commit(label, commit):
                    return role
        return UNLABELLED

    def asks_the_same_as(self, other: "Case") -> bool:
        """Whether an answer to one is an answer to the other, whatever their labels."""
        return self is other or self.question() == other.question()

    def is_labelled_like(self, other: "Case") -> bool:
        return self is other or (
            self.should_match == other.should_match
            and all(set(getattr(self, k)) == set(getattr(other, k)) for k in LABEL_KEYS.values())
        )

    def question(self) -> Question:
        reasons = tuple(filter(None, map(normalise, self.application_reasons)))
        title, in_a_group = normalise(self.application_title), self.meeting_group is not None
        return Question(title, reasons, self.timeline, self.repository_ids, in_a_group)

    def to_json(self) -> dict[str, Any]:
        """The case as a case file holds it, without the keys that are empty."""
        known = {key: value for key in KEYS if (value := getattr(self, key)) not in ((), None)}
        if not self.draft:
            del known["draft"]
        return known | self.notes if self.notes else known


KEYS = tuple(field.name for field in fields(Case) if field.name != "notes")
