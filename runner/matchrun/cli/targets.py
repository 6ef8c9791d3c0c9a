"""Turning flags and settings into the one matcher that a run asks."""

import os
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path

from matchrun.cli.settings import Settings, read_settings_file
from matchrun.matchers.base import Matcher
from matchrun.matchers.function import FunctionMatcher
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.runs import Target, derived_name
from matchrun.store.folder import check_target_name
from matchrun.store.protection import SETTINGS_FILE


def check_flags(choices: Mapping[str, object], until: str | None, helper: bool) -> None:
    """`choices` maps the flags that each name a matcher to their values."""
    if len(given := [flag for flag, value in choices.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} name different matchers; pass one")
    if until and given != ["--repo"]:
        raise InputError("--until goes with --repo")
    if helper and given not in (["--repo"], ["--sample"]):
        raise InputError("--helper goes with --repo or --sample")


def built_in_matcher(repo: Path | None, until: str | None, helper: bool) -> Matcher:
    from matchrun.matchers.bm25 import built_in

    return FunctionMatcher(*built_in(repo, until, helper))


def configured_matcher(settings: Settings) -> Matcher:
    if settings["target"] is not None:
        check_target_name(settings["target"])  # Before a message can quote it.
    if settings["matcher"] and settings["url"]:
        raise InputError("url and matcher name different matchers; give one")
    if settings["matcher"]:
        return _python_matcher(settings["matcher"], settings["repository_id"])
    if settings["url"] is None:
        raise InputError(_why_there_is_none(settings["target"]))
    if not settings["url"].get_secret_value().strip():
        raise InputError("MATCHRUN_URL or url is empty; set it to the service's URL, or unset it")

    from matchrun.matchers.whylog.service import WhyLog

    return WhyLog(
        settings["url"].get_secret_value(),
        settings["repository_id"],
        token=settings["token"].get_secret_value() if settings["token"] else None,
        headers=_headers(settings),
        ca_file=settings["ca_file"],
        protocol=settings["protocol"],
        meeting_id=settings["meeting_id"],
    )


def _why_there_is_none(target: str | None) -> str:
    missing = f"{SETTINGS_FILE} is missing from {Path.cwd()}"
    if target is None:
        ways = "--url with --repository-id, --target NAME, --matcher, --repo DIR or --sample"
        return f"no target: pass {ways}" + ("" if SETTINGS_FILE.exists() else f" ({missing})")
    if not SETTINGS_FILE.exists():
        return f"the target {target!r} has no url, since {missing}; `matchrun init` writes one"
    known = some_of(read_settings_file()[1]) or "none"
    return f"the target {target!r} has no url (the targets in {SETTINGS_FILE}: {known})"


def _python_matcher(name: str, repository_ids: tuple[int, ...]) -> Matcher:
    """The module is looked for in the working folder first, as under `python -m`."""
    if ":" not in name:
        raise InputError("write the matcher as module:function")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"the matcher {name} cannot be loaded: {error!r}") from None
    if isinstance(found, Matcher):
        return found
    if not callable(found):
        raise InputError(f"the matcher {name} is not a function")
    target = Target(name=derived_name(name, name), function=name, repository_ids=repository_ids)
    return FunctionMatcher(found, target)


def _headers(settings: Settings) -> dict[str, str]:
    headers = {}
    for flag in settings["headers"]:
        name, colon, value = flag.partition(":")
        if not colon:
            raise InputError("write --header as 'Name: value'")
        headers[name.strip().lower()] = value
    for name, variable in settings["header_env"].items():
        if name.lower() not in headers:
            # The variable is not named: a secret pasted in its place would be printed.
            if not os.environ.get(variable):
                raise InputError(f"the variable that header_env names for {name} is not set")
            headers[name.lower()] = os.environ[variable]
    return headers
