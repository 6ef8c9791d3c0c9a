"""What a reader must know to take the verdict and the figures rightly."""

from collections import Counter
from collections.abc import Iterator

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import counted, some_of
from matchrun.reports.next_steps import review_command
from matchrun.reports.report import Report
from matchrun.scoring.changes import Kind
from matchrun.scoring.diff import Diff


def notices(report: Report) -> list[str]:
    lines = [*empty_lists(report), *_about_the_run(report), *_under_the_threshold(report)]
    if report.answered and (diff := report.leading_diff):
        lines += [*_not_held_against_it(diff, report), *_about_the_sides(diff)]
    return lines


def empty_lists(report: Report) -> list[str]:
    if any(o.top for o in report.answered) or not any(o.case.should_match for o in report.answered):
        return []
    ids = ", ".join(map(str, report.run.repository_ids))
    return [
        f"Every list is empty. Check the repository id{f' ({ids})' if ids else ''}, "
        "and that the service's index holds that repository's commits."
    ]


def _about_the_run(report: Report) -> Iterator[str]:
    if report.run.filters:
        yield "The run was filtered, so it says nothing of the other cases."
    if drafts := len(report.run.cases) - len(report.outcomes):
        yield f"{counted(drafts, 'draft')} not scored; {review_command(report)} labels them."
    if ages := report.carried_ages:
        minutes = counted(round(max(ages) / 60), "minute") if max(ages) >= 60 else "a minute"
        yield f"{counted(len(ages), 'answer')} carried from an earlier run, up to {minutes} old."


def _under_the_threshold(report: Report) -> Iterator[str]:
    grades = Counter(outcome.grade for outcome in report.answered).items()
    junk = sum(n for g, n in grades if g.passed and not g.should_match and g.roles)
    weak = sum(n for g, n in grades if g.rank and not g.confident[g.rank - 1])
    if (junk or weak) and not report.is_on_another_scale:
        yield (
            f"Answers under the threshold of {report.options['confidence_threshold']:g} count for "
            f"recall but not against no-match cases: recall has {counted(weak, 'such hit')}, "
            f"and {counted(junk, 'no-match case')} passed with such answers."
        )


def _not_held_against_it(diff: Diff, report: Report) -> Iterator[str]:
    yield from changed_labels(diff)
    if renamed := renamed_cases(diff):
        yield f"Renamed and followed: {some_of(f'{old} → {new}' for new, old in renamed.items())}."
    if not (report.gate and diff is report.gate.diff):
        if report.verdict is Verdict.PASS and report.comparison.findings:
            yield f"It is worse than {diff.old.name}, in ways that this gate does not cover."
        return
    if spared := quarantined_failures(report):
        yield f"Failing in quarantine, and not held against the run: {some_of(spared)}."
    if diff is report.baseline_diff:
        if unguarded := unguarded_passes(diff):
            yield f"Passing but not guarded yet, until the next accept: {some_of(unguarded)}."
        if bare := sum(not answers for answers in diff.old.answers.values()):
            yield (
                f"The baseline holds no answers for {counted(bare, 'case')}, so only their passes "
                "are guarded; `matchrun accept` would guard their rankings too."
            )
        elif any(answer.shape is None for answer in diff.old.every_answer()):
            yield (
                "The baseline has answers from an older matchrun, whose fields are not guarded; "
                "`matchrun accept` would guard them too."
            )


def changed_labels(diff: Diff | None) -> list[str]:
    if not (diff and (relabelled := [c.case.case_id for c in diff.changes if c.relabelled])):
        return []
    return [
        f"Labels changed since {diff.old.name}, and both sides are scored by today's: "
        f"{some_of(relabelled)}."
    ]


def unguarded_passes(diff: Diff) -> list[str]:
    passes = (c for c in diff.changes if c.new and c.new.passed and c.case.is_gated)
    return [change.case.case_id for change in passes if change.kind in (Kind.ADDED, Kind.FIXED)]


def quarantined_failures(report: Report) -> list[str]:
    return [o.case.case_id for o in report.outcomes if o.case.quarantined and not o.passed]


def renamed_cases(diff: Diff) -> dict[str, str]:
    """Each new id, with the old one."""
    ids = ((c.case.case_id, c.old_case.case_id) for c in diff.changes if c.old_case)
    return {new: old for new, old in ids if new != old}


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
