"""The settings that the API takes as keywords, with the limits on each."""

from collections.abc import Mapping
from typing import Self

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from matchrun.gate.bounds import Bounds
from matchrun.matchers.limits import Limits
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.text import likely_meant, some_of
from matchrun.scoring.options import Options
from matchrun.store.recording import Recording

MAX_K = 1000


class ScoreSettings(Options, Bounds):
    """What `evaluate` and `diff` take."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, given: Mapping[str, object]) -> Self:
        """A value of None is not given. Raises `InputError`."""
        if unknown := [
            f"{key}: {cls.about_unknown(key)}" for key in given if key not in cls.model_fields
        ]:
            raise InputError.listing("the settings", unknown)
        try:
            return cls.model_validate({k: value for k, value in given.items() if value is not None})
        except ValidationError as error:
            raise InputError.listing("the settings", validation_problems(error)) from None

    @classmethod
    def about_unknown(cls, key: str) -> str:
        if meant := likely_meant(key, cls.model_fields):
            return f"unknown key; did you mean {meant}?"
        return f"unknown key; the keys are {some_of(cls.model_fields, 50)}"

    @field_validator("*", mode="before")
    @classmethod
    def _no_boolean_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and info.field_name != "fail_on_false_positive":
            raise ValueError("must not be true or false")
        return value

    @field_validator("top_k")
    @classmethod
    def _within_the_limit(cls, top_k: int) -> int:
        if top_k > MAX_K:
            raise ValueError(f"is over the limit of {MAX_K:,}")
        return top_k

    @field_validator("confidence_threshold")
    @classmethod
    def _on_the_scale(cls, threshold: float) -> float:
        if not 0 <= threshold <= 100:
            raise ValueError("must be from 0 to 100, or nothing could be confident")
        return int(threshold) if threshold == int(threshold) else threshold

    def options_for(self, recording: Recording) -> Options:
        """A snapshot is scored as its run was, but for the options that were given."""
        given = {
            key: getattr(self, key) for key in self.model_fields_set & Options.model_fields.keys()
        }
        options = Options.of(recording.header.options if recording.header else self, **given)
        if recording.top_k and options.top_k > recording.top_k:
            raise InputError(
                f"top_k is {options.top_k}, but {recording.path} asked only for {recording.top_k}"
            )
        return options


class RunSettings(ScoreSettings, Limits):
    """What `run` takes."""

    repeat: int = Field(default=1, ge=1, le=100)
