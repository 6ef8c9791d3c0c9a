"""Settings: flags, then `MATCHRUN_*` variables, then `matchrun.toml`."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typing_extensions import TypedDict

from matchrun.cases.reader import DEFAULT_CASE_FILES
from matchrun.gate.bounds import Gating
from matchrun.matchers.whylog.connection import Address
from matchrun.options import (
    Asking,
    Connecting,
    Filter,
    OnCorpus,
    Place,
    Reading,
    Scoring,
    Searching,
    Starting,
    ThisRun,
)
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes
from matchrun.plumbing.options import Option, about_unknown, checked, declared, only, read
from matchrun.plumbing.text import likely_meant
from matchrun.runs import Target
from matchrun.store.protection import SETTINGS_FILE
from matchrun.store.reader import is_snapshot

_PREFIX = "MATCHRUN_"
_WHAT_TO_ASK = ("url", "start", "matcher")
_BY_METRIC = ("min", "max", "max_drop")

Table = dict[str, Any]


class CaseFile(TypedDict, total=False):
    """Which cases."""

    cases: Annotated[Path | None, Option("The golden cases.", "FILE")]


class Settings(
    Connecting,
    Starting,
    Searching,
    OnCorpus,
    Place,
    CaseFile,
    Filter,
    ThisRun,
    Scoring,
    Gating,
    Asking,
):
    """The flags of `run`. Most are also keys of `matchrun.toml` and `MATCHRUN_*` variables."""


SETTING_KEYS = [key for key, (option, _, _) in declared(Settings).items() if option.is_setting]


def load_settings(flags: Mapping[str, object]) -> Settings:
    """Every option: from `flags`, a variable, the target's table, the file's top or its default."""
    variables = _from_environment()
    given = {key: value for key, value in only(Settings, flags).items() if value is not None}
    common, targets = read_settings_file()
    name = (common | variables | given).get("target")
    if name is not None and name not in targets:
        _refuse_a_near_miss(str(name), targets)
        # An unknown name must not fall through to the service that the file names for all.
        common = {key: value for key, value in common.items() if key not in _WHAT_TO_ASK}
    merged: Table = {}
    for layer in (common, targets.get(name, {}), variables, given):
        merged = _overridden(merged, layer)
    return only(Settings, {key: _from_home(v) for key, v in read(Settings, merged).items()})


def _refuse_a_near_miss(name: str, targets: Iterable[str]) -> None:
    """It would run without that target's limits. A name with another number is no slip."""
    for known in targets:
        same_numbers = re.findall(r"\d", name) == re.findall(r"\d", known)
        if same_numbers and likely_meant(name, [re.sub(r"\W", "", known.casefold())]):
            raise InputError(
                f"{SETTINGS_FILE} has no target {name!r}; did you mean {known!r}? "
                "If it is another target, give it a table of its own there"
            )


def _overridden(lower: Table, higher: Mapping[str, Any]) -> Table:
    """Limits are overridden metric by metric, and the ways to name a matcher as one."""
    if any(key in higher for key in _WHAT_TO_ASK):
        lower = {key: value for key, value in lower.items() if key not in _WHAT_TO_ASK}
    limits: Table = dict(checked(Gating, {key: higher.get(key) for key in _BY_METRIC}))
    return lower | dict(higher) | {key: lower.get(key, {}) | limits[key] for key in limits}


def _from_home(value: object) -> object:
    # pathlib's own raises on "~x".
    return Path(os.path.expanduser(value)) if isinstance(value, Path) else value  # noqa: PTH111


def place_of(settings: Settings) -> Place:
    """A target is its name, or else its URL or command, and its repository ids."""
    place = only(Place, settings)
    if not place["target"] and (url := settings["url"]):
        address = Address.parse(url.get_secret_value())
        place["target"] = address.target_name(settings["repository_id"])
    elif not place["target"] and (command := settings["start"]):
        place["target"] = Target.started_by(command, settings["repository_id"]).name
    return place


def case_file(settings: CaseFile) -> Path:
    found = settings["cases"] or next((path for path in DEFAULT_CASE_FILES if path.exists()), None)
    if found is None:
        raise InputError(f"no case file: pass --cases, or create {DEFAULT_CASE_FILES[-1]}")
    return found


def corpus_file(settings: OnCorpus) -> Path:
    if not settings["corpus"]:
        raise InputError("no corpus: pass --corpus FILE, or set corpus")
    return Path(settings["corpus"])


class ReadingFlags(Reading, CaseFile):
    """Of a command that scores stored answers."""


def reading(paths: Sequence[Path], settings: Settings, flags: ReadingFlags) -> ReadingFlags:
    """The library's keywords for scoring the last of `paths`.

    A snapshot has its own cases and options, which only flags replace. A saved response takes the
    settings'.
    """
    keywords: Table = {key: settings.get(key) for key in flags} | dict(place_of(settings))
    if paths and not is_snapshot(paths[-1]):
        keywords |= only(Scoring, settings)
        if not any(map(is_snapshot, paths)):
            keywords["cases"] = case_file(settings)
    return only(ReadingFlags, keywords)


def every_table() -> list[Table]:
    """All that the file and the variables hold, whichever target is in use."""
    common, targets = read_settings_file()
    return [common, *targets.values(), _from_environment()]


def named_files() -> list[Path]:
    keys = "cases", "corpus", "cassette", "baseline", "ca_file"
    named = (table.get(key) for table in every_table() for key in keys)
    return [Path(os.path.expanduser(path)) for path in named if isinstance(path, str)]  # noqa: PTH111


def _from_environment() -> Table:
    found = {}
    for variable, value in os.environ.items():
        if variable.upper().startswith(_PREFIX):
            key = variable[len(_PREFIX) :].lower()
            if key in SETTING_KEYS:
                found[key] = value
            # MATCHRUN_BIN is no slip of MATCHRUN_MIN.
            elif meant := likely_meant(key, (k for k in SETTING_KEYS if k not in ("min", "max"))):
                raise InputError(
                    f"{variable} is no setting; did you mean {_PREFIX}{meant.upper()}?"
                )
    # An empty URL stays, to be refused where one is needed: the file's would be another service.
    return {key: value for key, value in found.items() if value or key == "url"}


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
        f"{prefix}{key}: {about_unknown(key, SETTING_KEYS)}"
        for prefix, table in tables.items()
        for key in table
        if key not in SETTING_KEYS
    ]
    if problems:
        raise InputError.listing(SETTINGS_FILE, problems)
    return common, targets
