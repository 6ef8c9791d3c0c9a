"""Settings: flags, then `MATCHRUN_*` variables, then `matchrun.toml`."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, field_validator

from matchrun.api.settings import RunSettings
from matchrun.cases.reader import DEFAULT_CASE_FILES
from matchrun.gate.bounds import Bounds, read_limits
from matchrun.matchers.whylog.connection import Address
from matchrun.matchers.whylog.requests import ServiceOptions
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes
from matchrun.plumbing.text import likely_meant
from matchrun.store.protection import SETTINGS_FILE

_PREFIX = "MATCHRUN_"
_WHAT_TO_ASK = ("url", "matcher")

Table = dict[str, Any]


class Settings(RunSettings, ServiceOptions):
    """Each field is a key of `matchrun.toml`, a `MATCHRUN_*` variable and, mostly, a flag."""

    target: str | None = None
    url: SecretStr | None = None
    matcher: str | None = None
    """A Python matcher, as `module:function`."""
    token: SecretStr | None = None
    header_env: dict[str, str] = Field(default_factory=dict)
    """Header names, each with the variable that holds its value."""
    ca_file: Path | None = None
    cases: Path | None = None
    results: Path = Path("results")
    baseline: Path | None = None

    @field_validator("header_env", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("cases", "results", "baseline", "ca_file")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib's raises on "~x")

    @property
    def target_name(self) -> str | None:
        """A target is its name, or else its URL and repository ids."""
        if self.target or not self.url:
            return self.target
        return Address.parse(self.url.get_secret_value()).target_name(self.repository_id)

    def case_file(self) -> Path:
        found = self.cases or next((path for path in DEFAULT_CASE_FILES if path.exists()), None)
        if found is None:
            raise InputError(f"no case file: pass --cases, or create {DEFAULT_CASE_FILES[-1]}")
        return found


def load_settings(**flags: object) -> Settings:
    """Each of `flags` is named like a setting, and overrides it unless it is None."""
    variables = _from_environment()
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    common, targets = read_settings_file()
    name = (common | variables | given).get("target")
    if name is not None and name not in targets:
        # A misspelt name must not fall through to the service that the file names for all.
        common = {key: value for key, value in common.items() if key not in _WHAT_TO_ASK}
    merged: Table = dict.fromkeys(flags)  # So that a flag which names no setting is refused.
    for layer in (common, targets.get(name, {}), variables, given):
        merged = _overridden(merged, layer)
    return Settings.read(merged)


def _overridden(lower: Table, higher: Mapping[str, Any]) -> Table:
    """Bounds are overridden metric by metric, and a URL and a Python matcher replace each other."""
    if any(key in higher for key in _WHAT_TO_ASK):
        lower = {key: value for key, value in lower.items() if key not in _WHAT_TO_ASK}
    merged = lower | dict(higher)
    for key in Bounds.model_fields.keys() & higher.keys():
        try:
            merged[key] = (lower.get(key) or {}) | read_limits(higher[key], key)
        except ValueError as error:
            raise InputError(f"the settings: {key}: {error}") from None
    return merged


def named_files() -> list[Path]:
    """Every file that a variable or any target names, whichever target is in use."""
    common, targets = read_settings_file()
    tables = (common, *targets.values(), _from_environment())
    named = (table.get(key) for table in tables for key in ("cases", "baseline", "ca_file"))
    return [Path(os.path.expanduser(path)) for path in named if isinstance(path, str)]  # noqa: PTH111


def _from_environment() -> Table:
    found = {}
    for variable, value in os.environ.items():
        if variable.upper().startswith(_PREFIX):
            key = variable[len(_PREFIX) :].lower()
            if key in Settings.model_fields:
                found[key] = value
            # MATCHRUN_BIN is no slip of MATCHRUN_MIN.
            elif (meant := likely_meant(key, Settings.model_fields)) and meant not in (
                "min",
                "max",
            ):
                raise InputError(
                    f"{variable} is no setting; did you mean {_PREFIX}{meant.upper()}?"
                )
    return {key: value for key, value in found.items() if value}


def read_settings_file() -> tuple[Table, dict[Any, Table]]:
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
        f"{prefix}{key}: {Settings.about_unknown(key)}"
        for prefix, table in tables.items()
        for key in table
        if key not in Settings.model_fields
    ]
    if problems:
        raise InputError.listing(SETTINGS_FILE, problems)
    return common, targets
