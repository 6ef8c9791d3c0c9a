"""Checking a golden set against WhyLog's rules, and against the repositories of its commits."""

from collections.abc import Sequence

from matchrun.cases.case import Case
from matchrun.cases.timeline import refused_items, skipped_items
from matchrun.curation.checkouts import Checkout, commits_starting_with
from matchrun.curation.hash_checks import CheckoutFacts, Findings, check_hashes
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted, some_of


def check_cases(cases: Sequence[Case], checkouts: Sequence[Checkout] = ()) -> Findings:
    """Without a checkout the hashes go unchecked. Raises `InputError` if one is too shallow."""
    findings = Findings([], [])
    sources = [CheckoutFacts(checkout, cases) for checkout in checkouts]
    _require_depth(cases, checkouts)
    for case in cases:
        problems, advice = check_hashes(case, sources) if sources else Findings([], [])
        problems += [*refused_items(case), *skipped_items(case)]
        findings.problems.extend(f"case {case.case_id!r}: {line}" for line in problems)
        findings.advice.extend(f"case {case.case_id!r}: {line}" for line in advice)
    if copies := [c.case_id for c in cases if any(s.title_copies_a_subject(c) for s in sources)]:
        findings.advice.append(
            f"the title copies its commit's subject in {counted(len(copies), 'case')} "
            f"({some_of(copies, 5)}); a meeting would put it in other words"
        )
    if doubled := [c.case_id for c in cases if any(s.expects_a_side_twin(c) for s in sources)]:
        findings.advice.append(
            f"a side branch's copy of an expected commit is expected too in "
            f"{counted(len(doubled), 'case')} ({some_of(doubled, 5)}); WhyLog never returns it"
        )
    findings.advice.extend(_advice_on_balance([case for case in cases if not case.draft]))
    return findings


def _require_depth(cases: Sequence[Case], checkouts: Sequence[Checkout]) -> None:
    if shallow := [each.path for each in checkouts if each.catalogue.repository.is_shallow]:
        labels = {label for case in cases for label in case.labels}
        if absent := [label for label in labels if not commits_starting_with(label, checkouts)]:
            raise InputError(
                f"{shallow[0]} is a shallow clone, so {counted(len(absent), 'commit')} of the "
                "set cannot be checked; run `git fetch --unshallow` there"
            )


def _advice_on_balance(cases: Sequence[Case]) -> list[str]:
    matches = [case for case in cases if case.should_match]
    hard = [c for c in matches if c.distractor_commit_hashes or "hard_negative" in c.tags]
    present = {
        "easy case, which would show that the matcher works at all": (
            len(hard) < len(matches) or any("easy" in case.tags for case in matches)
        ),
        "hard-negative case, one with a distractor": bool(hard),
        "no-match case, so a matcher that always answers would pass": len(matches) < len(cases),
    }
    return [f"the set has no {kind}" for kind, found in present.items() if cases and not found]
