"""An explanation for a terminal: the causes first, then the cases."""

from collections.abc import Iterator

from matchrun.answers import Recommendation
from matchrun.diagnosis.causes import Cause, Diagnosis, is_a_miss
from matchrun.diagnosis.probes import DEPTH
from matchrun.diagnosis.sightings import Source
from matchrun.plumbing.console import Page, styled
from matchrun.plumbing.text import counted, shorten, some_of
from matchrun.reports.explain import Explanation
from matchrun.reports.explain_reasons import MEANINGS, seen, why, words_alone
from matchrun.reports.explanations import place
from matchrun.reports.notices import empty_lists
from matchrun.store.schema import Header

MOST_CASES_PER_CAUSE = 8


def announcement(run: Header | None, cases: int, commits: int) -> str:
    """What a probe is about to cost."""
    calls = counted(cases + commits, "paid call" if run and run.target.url else "call")
    start = f"probing {run.target.description if run else 'the matcher'} with"
    again = f"{counted(cases, 'missed case')} at {DEPTH} results"
    if not commits:
        return f"{start} {calls}: {again}"
    return f"{start} at most {calls}: {again}, and up to {counted(commits, 'commit')} by message"


def render(explanation: Explanation, *, colour: bool = True) -> str:
    page, failing = Page(colour=colour), sum(explanation.causes.values())
    title, tone = ("NO VERDICT", "warn") if explanation.exit_code else ("EXPLAINED", "plain")
    answered = len(explanation.diagnoses) - len(explanation.unanswered)
    headline = f"{failing:,} of {counted(answered, 'answered case')} fail"
    name = explanation.report.recording.name
    page.line(styled(title, tone, bold=True), f"  {headline} in {name}")
    for notice in _notices(explanation):
        page.line(styled(f"  {notice}", "warn"))
    if len(explanation.diagnoses) > len(explanation.named):
        _summary(page, explanation)
    for diagnosis in explanation.cases:
        if diagnosis.outcome.case.case_id in explanation.named:
            _one_case(page, diagnosis, explanation)
    return str(page)


def _notices(explanation: Explanation) -> Iterator[str]:
    probes = explanation.probes
    if unanswered := explanation.unanswered:
        count = counted(len(unanswered), "case")
        yield f"No answer, and so no cause, for {count}: {some_of(unanswered, 5)}"
    if errors := probes.errors:
        yield f"{counted(len(errors), 'probe')} failed, which is no evidence: {errors[0]}"
    if changed := probes.changed:
        yield (
            f"The probe's lists differ from the run's for {counted(len(changed), 'case')} "
            f"({some_of(changed, 3)}). It shows the service as it is now."
        )
    if explanation.drafts:
        yield f"Drafts are not scored: {some_of(explanation.drafts, 5)}"
    yield from empty_lists(explanation.report)


def _summary(page: Page, explanation: Explanation) -> None:
    counts = [(cause, n) for cause, n in explanation.causes.items() if n]
    page.line()
    for cause, count in counts:
        meaning = styled(MEANINGS[Cause(cause)], "faint")
        page.line(f"{count:>5,}  ", styled(f"{cause:<16}", bold=True), meaning)
    if lines := list(_shortfall(explanation)):
        for line in ["", *lines] if counts else lines:
            page.line(line)
    for cause, count in counts:
        page.line()
        page.line(styled(cause, bold=True))
        for diagnosis in [d for d in explanation.cases if d.cause == cause][:MOST_CASES_PER_CAUSE]:
            case_id = diagnosis.outcome.case.case_id
            page.line("  ", styled(case_id, bold=True), "  ", why(diagnosis, explanation))
        if count > MOST_CASES_PER_CAUSE:
            page.line(styled(f"  and {count - MOST_CASES_PER_CAUSE:,} more, in --json", "faint"))
    if counts:
        page.line()
        page.line("Add --case ID to see one case in full.")


def _shortfall(explanation: Explanation) -> Iterator[str]:
    shortfall, options = explanation.shortfall, explanation.report.options
    if not shortfall:
        return
    run = explanation.report.recording
    top_k, threshold = options.top_k, f"{options.confidence_threshold:g}"
    deepest = shortfall.deepest_rank
    ranks = f"ranks {top_k + 1} to {deepest}" if deepest > top_k + 1 else f"rank {deepest}"
    standings = {
        f"in the top {top_k} but under {threshold}": shortfall.under_threshold,
        f"at {ranks}": shortfall.past_k,
        f"in the top {top_k} when probed": shortfall.back_in_probe,
        "absent": shortfall.absent,
    }
    text = ", ".join(f"{len(ids):,} {where}" for where, ids in standings.items() if ids)
    if zero := shortfall.most_often_zero:
        text += f"; {zero.name} is 0 in {zero.zeros:,} of {zero.commits:,}"
    yield f"Expected commits that fall short: {text}."
    if weakest := shortfall.weakest:
        yield (
            f"The score part that falls short most is {weakest.name}: a mean of {weakest.mean:.1f} "
            f"over {weakest.commits:,}, against {weakest.mean_in_hits:.1f} in the confident hits."
        )
    passing = {d.outcome.case.case_id for d in explanation.diagnoses if d.outcome.passed}
    if weak := len(passing.intersection(shortfall.under_threshold)):
        yield f"A floor of {threshold} would lose {counted(weak, 'hit')} that recall counts now."
    is_under = explanation.probes.evidence.lowest_confidence < options.confidence_threshold
    is_unplaced = len(shortfall.absent) > explanation.causes[Cause.NOT_INDEXED]
    if is_unplaced and not (is_under or shortfall.under_threshold):
        yield (
            f"The run holds nothing under {threshold}. If the service has a floor, lower it, "
            "and --probe shows the absent commits' ranks and scores."
        )
    elif is_unplaced and not explanation.was_probed and (run.top_k or DEPTH) < DEPTH:
        yield f"--probe looks for the absent ones among {DEPTH} results."
    missed = [d.outcome.case.case_id for d in explanation.diagnoses if is_a_miss(d.outcome)]
    if explanation.controls and missed:
        found = sum(0 < (explanation.controls[id_].rank or 0) <= top_k for id_ in missed)
        yield f"BM25, by words alone, has {found:,} of {len(missed):,} misses in its top {top_k}."


def _one_case(page: Page, diagnosis: Diagnosis, explanation: Explanation) -> None:
    case = diagnosis.outcome.case
    page.line()
    page.line(styled(case.case_id, bold=True), "  ", case.application_title)
    for reason in case.application_reasons:
        page.line(styled(f"  {reason}", "faint"))
    page.line()
    for heading, text in _facts(diagnosis, explanation):
        page.line(styled(f"  {heading:<16}", "faint"), text)


def _facts(diagnosis: Diagnosis, explanation: Explanation) -> Iterator[tuple[str, str]]:
    case, standing = diagnosis.outcome.case, diagnosis.standing
    cause = f"{diagnosis.cause}: " if diagnosis.cause else ""
    yield "Cause" if cause else "Result", cause + why(diagnosis, explanation)
    for commit in case.expected_commit_hashes:
        yield (
            "Expected",
            f"{commit[:7]}  {explanation.subject_of(commit) or '(--repo may know its subject)'}",
        )
    if standing:
        source = " in the probe" if standing.listing.source is Source.PROBE else ""
        yield "Its place", place(standing.rank, standing.commit) + source + _parts(standing.commit)
    for rank, above in enumerate(explanation.outranked_by(diagnosis), start=1):
        label = f"{case.role_of(above.commit_hash)} {above.short_hash}"
        heading = "Outranked by" if standing else "Returned"
        yield heading if rank == 1 else "", f"{label}  {shorten(above.subject, 72)}"
        yield "", f"  {place(rank, above)}{_parts(above)}"
    if last := explanation.last_came_back(diagnosis):
        yield "Last came back", seen(last, case) + _parts(last.commit)
    elif is_a_miss(diagnosis.outcome):
        yield "Last came back", "in none of the earlier runs of this service that were read"
    if control := explanation.controls.get(case.case_id):
        yield "BM25", words_alone(control, explanation.report.options.top_k)


def _parts(commit: Recommendation) -> str:
    parts = ", ".join(f"{name} {value:g}" for name, value in commit.breakdown if name != "total")
    return f" ({parts})" if parts else ""
