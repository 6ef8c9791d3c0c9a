"""Settings: flags, then `MATCHRUN_*` variables, then `matchrun.toml`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from matchrun.errors import InputError, validation_problems
from matchrun.files import read_bytes
from matchrun.matchers.whylog.requests import MeetingId
from matchrun.text import likely_meant, some_of

SETTINGS_FILE = Path("matchrun.toml")
DEFAULT_CASE_FILES = (
    Path("tests/fixtures/commit_matching_golden_cases.json"),
    Path("cases/golden.json"),
)


def _as_ids(value: object) -> object:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [value] if type(value) is int else value


class Settings(BaseSettings):
    """Each field is a key of `matchrun.toml`, a `MATCHRUN_*` variable and, mostly, a flag."""

    model_config = SettingsConfigDict(
        env_prefix="MATCHRUN_", env_ignore_empty=True, allow_inf_nan=False, frozen=True
    )

    target: str | None = None
    url: SecretStr | None = None
    repository_id: Annotated[list[NonNegativeInt], NoDecode, BeforeValidator(_as_ids)] = []
    token: SecretStr | None = None
    header_env: dict[str, str] = {}
    """Header names, each with the variable that holds its value."""
    ca_file: Path | None = None
    protocol: Literal["auto", "meeting", "inline"] = "auto"
    meeting_id: MeetingId | None = None

    cases: Path | None = None
    results: Path = Path("results")
    baseline: Path | None = None

    top_k: PositiveInt = 5
    confidence_threshold: NonNegativeInt = 70
    fail_on_false_positive: bool = False
    repeat: int = Field(default=1, ge=1, le=100)

    concurrency: int = Field(default=8, ge=1, le=1000)
    timeout: PositiveFloat = 60
    retries: NonNegativeInt = 8
    backoff: PositiveFloat = 0.5
    rate: PositiveFloat | None = None
    deadline: PositiveFloat | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _no_boolean_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and info.field_name != "fail_on_false_positive":
            raise ValueError("must not be true or false")
        return value

    @field_validator("cases", "results", "baseline", "ca_file")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib's raises on "~x")

    def case_file(self) -> Path:
        found = self.cases or next((path for path in DEFAULT_CASE_FILES if path.exists()), None)
        if found is None:
            raise InputError(f"no case file: pass --cases, or create {DEFAULT_CASE_FILES[-1]}")
        return found

    def possible_case_files(self) -> list[Path | None]:
        return [self.cases, *DEFAULT_CASE_FILES]


def load_settings(flags: Mapping[str, Any]) -> Settings:
    """`flags` are a command's parameters. Those named like a setting override it, if given."""
    given = _from_environment()
    given |= {name: flags[name] for name in Settings.model_fields if flags.get(name) is not None}
    common, targets = _from_file()
    name = given.get("target", common.get("target"))
    if name not in targets and "url" not in given:
        # A misspelt name must not fall through to the service that the file names for all.
        common = {key: value for key, value in common.items() if name is None or key != "url"}
    try:
        return Settings(**(common | targets.get(name, {}) | given))
    except ValidationError as error:
        raise InputError.listing("the settings", validation_problems(error)) from None


def named_targets() -> list[str]:
    return list(_from_file()[1])


def _from_environment() -> dict[str, Any]:
    for variable in os.environ:
        key = variable.removeprefix("MATCHRUN_").lower()
        unknown = variable.startswith("MATCHRUN_") and key not in Settings.model_fields
        if unknown and (meant := likely_meant(key, Settings.model_fields)):
            raise InputError(f"{variable} is no setting; did you mean MATCHRUN_{meant.upper()}?")
    try:
        return EnvSettingsSource(Settings)()
    except ValueError as error:
        raise InputError(f"a MATCHRUN_* variable cannot be read: {error}") from None


def _from_file() -> tuple[dict[str, Any], dict[Any, dict[str, Any]]]:
    """The keys for every target, and those of each `[targets.NAME]`."""
    if not SETTINGS_FILE.exists():
        return {}, {}
    try:
        common = tomllib.loads(read_bytes(SETTINGS_FILE).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{SETTINGS_FILE}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{SETTINGS_FILE}: not valid TOML: {error}") from None
    targets = common.pop("targets", {})
    if not isinstance(targets, dict) or not all(isinstance(t, dict) for t in targets.values()):
        raise InputError(f"{SETTINGS_FILE}: write each target as a table, [targets.NAME]")
    if not isinstance(common.get("target", ""), str):
        raise InputError(f"{SETTINGS_FILE}: target is a name; the tables are [targets.NAME]")
    tables = {"": common} | {f"targets.{name}.": table for name, table in targets.items()}
    problems = [
        f"{prefix}{key}: {_unknown_key(key)}"
        for prefix, table in tables.items()
        for key in table
        if key not in Settings.model_fields
    ]
    if problems:
        raise InputError.listing(SETTINGS_FILE, problems)
    return common, targets


def _unknown_key(key: str) -> str:
    if meant := likely_meant(key, Settings.model_fields):
        return f"unknown key; did you mean {meant}?"
    return f"unknown key; the keys are {some_of(Settings.model_fields, 50)}"
