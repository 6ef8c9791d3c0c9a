"""What is said of a run as a whole: the verdict, its reasons, the notices and the next step."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from matchrun.gate.acceptance import finds_anything
from matchrun.gate.verdict import Finding, Verdict
from matchrun.plumbing.text import counted, printable, shorten, some_of
from matchrun.reports.content.result import BASELINE, Against, Result
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff

TONES: dict[str, str] = {
    Verdict.NO_VERDICT: "warn",
    Verdict.GATE_NOT_APPLIED: "warn",
    Verdict.UNDECIDED: "warn",
    Verdict.FAIL: "bad",
    Verdict.REGRESSED: "bad",
    Verdict.PASS: "good",
    Verdict.IMPROVED: "good",
    Verdict.NO_REGRESSION: "good",
    Verdict.SCORED: "plain",
}

_MOST_NAMED_CASES = 10


class Sentence(NamedTuple):
    text: str
    command: str = ""
    """To be pasted, so no format cuts it."""

    def __str__(self) -> str:
        return f"{self.text}: `{self.command}`" if self.command else self.text


class Overview(NamedTuple):
    """No sentence of it names a case, so that a format can name each once."""

    title: str
    tone: str
    headline: str
    causes: list[Sentence]
    """What stands in the way of a verdict, or may explain it."""
    next_steps: list[Sentence]
    notices: list[Sentence]
    """What a reader must know to take the figures rightly."""
    provenance: str


def overview(result: Result) -> Overview:
    title, tone = str(result.verdict), TONES[result.verdict]
    if tone == "good" and result.lead and result.lead.regressed_in_quarantine:
        title, tone = f"{title} outside quarantine", "warn"
    return Overview(
        title,
        tone,
        _headline(result),
        [Sentence(cause) for cause in _causes(result)],
        _next_steps(result),
        list(_notices(result)),
        _provenance(result),
    )


def _headline(result: Result) -> str:
    summary, lead = result.summary, result.lead
    parts = [f"{summary.passed_cases:,} of {counted(summary.total_cases, 'case')} pass"]
    if summary.error_cases:
        parts.append(f"{summary.error_cases:,} without an answer")
    changes = lead.diff.changes if lead and result.answered else ()
    if lead and any(c.new and c.kind not in (Kind.ADDED, Kind.UNANSWERED) for c in changes):
        parts.append(_tally(lead.diff))
    return "; ".join(parts)


def _turned(diff: Diff) -> list[Sequence[str]]:
    return [diff.gated_ids(kind) for kind in (Kind.REGRESSED, Kind.FIXED)]


def _tally(diff: Diff) -> str:
    regressed, fixed = map(len, _turned(diff))
    return f"{regressed:,} regressed and {fixed:,} fixed since {diff.old.name}"


def _causes(result: Result) -> Iterator[str]:
    yield from _obstacles(result)
    if doubt := result.shared_doubt:
        yield f"This need not be the matcher's doing, since {doubt}"
    yield from empty_lists(result)
    told = set()
    for diff in (against.diff for against in result.against):
        changes = diff.meta_changes.items()
        text = some_of(f"{key} {_meta(old)} → {_meta(new)}" for key, (old, new) in changes)
        if text and text not in told:
            told.add(text)
            yield f"Since {diff.old.name}: {text}"
    for run, case_ids in _by_first_failure(result):
        if run != result.run.path.stem:
            yield f"{counted(len(case_ids), 'case')} failing since {run}"


def _obstacles(result: Result) -> Iterator[str]:
    if result.stopped:
        yield f"the run stopped: {result.stopped}"
    if result.is_on_another_scale:
        threshold = result.options["confidence_threshold"]
        yield (
            f"every confidence is between 0 and 1, but the threshold of {threshold:g} is on a "
            f"scale of 0 to 100; give the threshold as a fraction, such as {threshold / 100:g}"
        )


def empty_lists(result: Result) -> list[str]:
    if any(o.top for o in result.answered) or not any(o.case.should_match for o in result.answered):
        return []
    ids = ", ".join(map(str, result.run.repository_ids))
    return [
        f"Every list is empty. Check the repository id{f' ({ids})' if ids else ''}, "
        "and that the service's index holds that repository's commits."
    ]


def _by_first_failure(result: Result) -> list[tuple[str, list[str]]]:
    """Each run in which guarded cases broke, the newest first."""
    broke_in = defaultdict(list)
    for case_id, run in result.failing_since.items():
        broke_in[run].append(case_id)
    return sorted(broke_in.items(), reverse=True)


def _meta(value: str | None) -> str:
    return "(none)" if value is None else shorten(value, 60)


def reasons(result: Result) -> list[str]:
    """Why the verdict is no plain pass, with the cases' ids, for a format that lists no cases."""
    lines = list(_obstacles(result))
    if result.unanswered:
        lines.append(f"no answer for {counted(len(result.unanswered), 'case')}")
    lines += told(result.findings_to_tell)
    if result.findings_to_tell and (diff := result.check.diff):
        lines += _gains(diff)
    for run, ids in _by_first_failure(result):
        lines.append(
            f"{some_of(ids)} {'has' if len(ids) == 1 else 'have'} been failing since {run}"
        )
    return [printable(line) for line in lines]


def told(findings: Sequence[Finding]) -> Iterator[str]:
    """A line for each, and then one for the doubt that they share."""
    for doubt, alike in groupby(findings, key=lambda finding: finding.doubt):
        for finding in alike:
            yield ": ".join(filter(None, (finding.sentence, some_of(finding.case_ids, 8))))
        if doubt:
            yield f"that need not be the matcher's doing, since {doubt}"


def _gains(diff: Diff) -> Iterator[str]:
    top_k = diff.options["top_k"]
    parts = [f"{gain.metric.name(top_k)} went {gain.from_to}" for gain in diff.drift.gains]
    if fixed := diff.gated_ids(Kind.FIXED):
        parts.append(f"{some_of(fixed, 5)} now {'passes' if len(fixed) == 1 else 'pass'}")
    if parts:
        yield f"in trade, {'; '.join(parts)}"


def _next_steps(result: Result) -> list[Sentence]:
    """Those of the findings that give the verdict. A doubt is settled one step at a time."""
    if result.verdict is Verdict.NO_VERDICT:
        can_resume = result.command == "run" and result.unanswered and result.answered
        advice = "To ask for just the missing answers, add this flag within the hour"
        return [Sentence(advice, "--resume")] if can_resume else []
    if result.header is None:
        return []
    steps = [next_step(finding, result) for finding in result.check.deciding]
    once = list({step.command or step.text: step for step in steps}.values())
    return once[:1] if result.verdict is Verdict.UNDECIDED else once


def next_step(finding: Finding, result: Result) -> Sentence:
    advice, command, case_ids = finding.next_step
    if command is None:
        return Sentence(f"{advice}.")
    if result.header is None:  # Every such command takes a stored run.
        return Sentence("Look at those cases.")
    if command == "cases review" and (diff := result.check.diff):
        return Sentence(advice, _review(result, _flag("--against", str(diff.old.path))))
    if command == "accept" and result.is_held_to_the_baseline and finds_anything(result.outcomes):
        baseline = [_flag("--baseline", str(result.baseline_file))] if result.baseline_file else []
        named = [_flag("--case", id_) for id_ in case_ids if len(case_ids) <= _MOST_NAMED_CASES]
        return Sentence(advice, _command(result, "accept", *baseline, *named))
    return Sentence("To see why", _command(result, "explain"))


def _review(result: Result, *flags: str) -> str:
    case_file = result.header and result.header.case_file
    cases = [_flag("--cases", case_file)] if case_file else []
    return _command(result, "cases review", *cases, *flags)


def _command(result: Result, name: str, *flags: str) -> str:
    """It names the run, since a newer one may exist by the time that someone pastes it."""
    path, header = result.run.path, result.header
    if header is None or path.parent.name != header.target.name:
        words = [*flags, shlex.quote(str(path))]
    else:
        results = path.parent.parent
        elsewhere = [] if results == Path("results") else [_flag("--results", str(results))]
        words = [_flag("--target", header.target.name), *elsewhere, *flags, path.stem]
    return f"matchrun {name} {' '.join(words)}"


def _flag(name: str, value: str) -> str:
    return f"{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def _notices(result: Result) -> Iterator[Sentence]:
    if result.run.filters:
        yield Sentence("The run was filtered, so it says nothing of the other cases.")
    if result.answered and result.lead:
        yield from _about_the_comparison(result.lead, result)
        yield from map(Sentence, _about_the_sides(result.lead.diff))
    if drafts := len(result.run.cases) - len(result.outcomes):
        yield Sentence(f"{counted(drafts, 'draft')} not scored. To label them", _review(result))
    if ages := result.carried_ages:
        minutes = counted(round(max(ages) / 60), "minute") if max(ages) >= 60 else "a minute"
        carried = counted(len(ages), "answer")
        yield Sentence(f"{carried} carried from an earlier run, up to {minutes} old.")
    yield from map(Sentence, _under_the_threshold(result))
    for lead, other in pairwise(against.diff for against in result.against):
        if any(_turned(other)) and _turned(other) != _turned(lead):
            yield Sentence(f"{_tally(other)}.")


def _about_the_comparison(lead: Against, result: Result) -> Iterator[Sentence]:
    old = lead.diff.old
    if result.verdict is Verdict.PASS and lead.check.findings:
        yield Sentence(f"It is worse than {old.name}, in ways that this gate does not cover.")
    if not (lead.gate and lead.side == BASELINE):
        return
    if bare := sum(not answers for answers in old.answers.values()):
        yield Sentence(
            f"The baseline holds no answers for {counted(bare, 'case')}, so only their passes "
            "are guarded. To guard their rankings too",
            "matchrun accept",
        )
    elif any(answer.shape is None for answer in old.every_answer()):
        yield Sentence(
            "The baseline has answers from an older matchrun, whose fields are not guarded. "
            "To guard them too",
            "matchrun accept",
        )


def _about_the_sides(diff: Diff) -> Iterator[str]:
    if diff.filtered_out_before:
        unseen = counted(len(diff.filtered_out_before), "case")
        yield f"The old side was filtered, so {unseen} could not be compared."
    asked, repeats = (diff.old.top_k, diff.new.top_k), (diff.old.repeat, diff.new.repeat)
    if len({k for k in (*asked, diff.options["top_k"]) if k}) > 1:
        old, new = (f"K = {k}" if k else "an unknown K" for k in asked)
        yield (
            f"The old side asked for {old} and the new for {new}, "
            f"so the diff uses K = {diff.options['top_k']}."
        )
    if repeats[0] != repeats[1]:
        yield (
            "The old side has --repeat {} and the new --repeat {}, ".format(*repeats)
            + f"so the diff uses the first {counted(min(repeats), 'answer')} of each case."
        )


def _under_the_threshold(result: Result) -> Iterator[str]:
    grades = Counter(outcome.grade for outcome in result.answered).items()
    junk = sum(n for g, n in grades if g.passed and not g.should_match and g.roles)
    weak = sum(n for g, n in grades if g.rank and not g.confident[g.rank - 1])
    if (junk or weak) and not result.is_on_another_scale:
        yield (
            f"Answers under the threshold of {result.options['confidence_threshold']:g} count for "
            f"recall but not against no-match cases: recall has {counted(weak, 'such hit')}, "
            f"and {counted(junk, 'no-match case')} passed with such answers."
        )


def _provenance(result: Result) -> str:
    """Where the answers came from, and what it took to get them."""
    if (header := result.header) is None:
        return result.run.name
    effort = result.effort
    parts = [header.target.description, *(f"{k}={_meta(v)}" for k, v in header.meta.items())]
    if effort.latency_p50_ms is not None:
        p50, p95 = effort.latency_p50_ms, effort.latency_p95_ms
        parts.append(f"latency p50 {p50:,.0f} ms, p95 {p95:,.0f} ms")
    parts.append(f"{effort.retries:,} {'retry' if effort.retries == 1 else 'retries'}")
    return "; ".join(parts)
