"""The matcher that a probe may ask: the one that the run asked, and no other."""

import re
from pathlib import Path
from typing import Literal

from matchrun.matchers.base import Matcher, MatchFunction
from matchrun.matchers.bm25 import built_in
from matchrun.matchers.function import FunctionMatcher
from matchrun.options import Searching
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import read
from matchrun.runs import Header, Target


def probe_matcher(
    given: Matcher | MatchFunction | Literal[True], run: Header | None, repo: Path | None
) -> Matcher:
    """With True, it is built from the snapshot, which holds no credentials. Raises `InputError`."""
    if run is None:
        raise InputError(
            "a saved response does not say which service gave it, so none can be probed"
        )
    if run.options["meeting_id"]:
        raise InputError("the run matched a stored meeting and wrote nothing, but a probe writes")
    if given is True:
        matcher = _as_recorded(run, repo)
    elif isinstance(given, Matcher):
        matcher = given
    elif callable(given):
        matcher = FunctionMatcher(given)
    else:
        raise InputError("probe: give True, a matchrun.WhyLog, or the function that the run asked")
    if matcher.target.description != run.target.description:
        raise InputError(
            f"the run asked {run.target.description}, so a probe of "
            f"{matcher.target.description} would prove nothing"
        )
    if matcher.meeting_id:
        raise InputError("a probe stores its own questions, so it takes no meeting_id")
    if matcher.routing_digest() != run.options["headers_digest"]:
        log.warning("the probe's headers are not the run's, so it may reach another deployment")
    return matcher


def _as_recorded(run: Header, repo: Path | None) -> Matcher:
    if run.target.url:
        from matchrun.matchers.whylog.service import WhyLog

        protocol = read(Searching, {"protocol": run.options["protocol"]})["protocol"]
        return WhyLog(run.target.url, run.target.repository_ids, protocol=protocol)
    if run.target.function:
        # Never imported by that name: reading a snapshot must not run code.
        raise InputError(f"the run asked {run.target.function}; name that matcher to probe it")
    return _built_in(run.target, repo)


def _built_in(target: Target, repo: Path | None) -> Matcher:
    description = target.matcher or ""
    tip = re.search(r" at ([0-9a-f]{12})\b", description)
    if tip and repo is None:
        raise InputError(
            f"the run asked the {target.description}; give that repository to probe it"
        )
    helper = description.endswith("with the helper")
    return FunctionMatcher(*built_in(repo if tip else None, tip and tip[1], helper))
