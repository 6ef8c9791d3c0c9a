"""Say why each failing case of a run fails."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, Unpack

from matchrun.analysis.explain.causes import diagnose, is_a_miss, own_standing
from matchrun.analysis.explain.control import controls_of
from matchrun.analysis.explain.evidence import Evidence
from matchrun.analysis.explain.explanation import Explanation
from matchrun.analysis.explain.probes import OnProbe, Probes, ask_probes
from matchrun.analysis.explain.shortfall import shortfall_of
from matchrun.api.evaluate import evaluate
from matchrun.api.inputs import Cases
from matchrun.cases.case import HOLDOUT, Case
from matchrun.cases.selection import Selection
from matchrun.commits.clones import Clones, open_clones
from matchrun.commits.patches import NEVER_INDEXED
from matchrun.corpus import Corpus, read_corpus
from matchrun.matchers.base import Matcher
from matchrun.matchers.bm25 import built_in, sample_commits
from matchrun.matchers.calls import MatchFunction
from matchrun.matchers.function import FunctionMatcher
from matchrun.options import Asking, OnCorpus, Place, Reading, Scoring, Searching
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.hashes import same_commit
from matchrun.plumbing.options import only, read
from matchrun.plumbing.text import printable, shorten, some_of
from matchrun.runs import Header, Run
from matchrun.store.folder import RunName, TargetFolder, log_damage
from matchrun.store.reader import read_run

MOST_RUNS_EACH_WAY = 30


class ExplainKeywords(Reading, OnCorpus, Asking):
    pass


async def explain(
    run: RunName | None = None,
    cases: Cases | None = None,
    *,
    probe: Matcher | MatchFunction | bool = False,
    on_probe: OnProbe | None = None,
    **keywords: Unpack[ExplainKeywords],
) -> Explanation:
    """Find the cause of each failing case of `run`, by default the newest finished one.

    The evidence is the target's stored runs, and `repo` adds commit subjects and BM25's ranks.
    A run on a corpus is explained by it: `corpus` names the file, if that has moved.
    `probe` also asks the run's matcher, and stores no run: give that matcher, or True for one that
    needs no credentials. `on_probe` is told the number of calls first.

    A probe that fails is in the result. Raises `MatchrunError` for bad input, an unfinished run, a
    locked target, and a `probe` that is not the matcher that the run asked.
    """
    chosen = read(ExplainKeywords, keywords)
    selection, results = Selection.of(chosen), Path(chosen["results"])
    report = evaluate(run, cases, **only(Place, chosen), **only(Scoring, keywords))
    recording, options = report.run, report.options
    if report.is_on_another_scale:
        raise NoVerdictError(
            f"{recording.path} has confidences on a scale of 0 to 1; give a threshold on it"
        )
    split = selection.split(recording.filtered(selection).cases, [HOLDOUT]).required()
    ids, named = {case.case_id for case in split.used}, set(selection.case_ids)
    outcomes = [outcome for outcome in report.outcomes if outcome.case.case_id in ids]
    wanted = [o.case for o in outcomes if is_a_miss(o) or o.case.case_id in named]
    clones, corpus = open_clones(chosen["repo"]), _corpus_of(recording.header, chosen["corpus"])
    repo = next((repository.path for repository in clones), None)
    matcher = _probe_matcher(probe, recording.header, repo) if probe else None
    if matcher and recording.header and recording.header.options["corpus"]:
        matcher = _on_the_corpus(matcher, corpus, chosen)

    evidence = _evidence(recording, options, wanted, results)
    evidence.subjects |= _subjects(wanted, recording.header, clones)
    controls = controls_of([case for case in wanted if case.should_match], clones, corpus)
    missed = [o for o in outcomes if is_a_miss(o) and not own_standing(o, recording)]
    unindexed = _unindexed(wanted, recording, corpus, clones) if corpus else None
    probes = Probes(evidence, missed, unindexed)
    if matcher and recording.header:
        folder = _folder_of(recording) or TargetFolder(results, recording.header.target.name)
        probes = await ask_probes(probes, matcher, chosen, folder, on_probe)
    diagnoses = [diagnose(outcome, probes) for outcome in outcomes]
    return Explanation(
        report=report,
        diagnoses=diagnoses,
        named=named,
        split=split,
        shortfall=shortfall_of(diagnoses, report.outcomes, options),
        probes=probes,
        was_probed=matcher is not None,
        controls=controls,
    )


def _evidence(run: Run, options: Scoring, cases: Sequence[Case], results: Path) -> Evidence:
    folder, name = _folder_of(run), run.path.stem
    names = folder.run_names() if folder and cases else []
    earlier, later = [n for n in names if n < name], [n for n in reversed(names) if n > name]
    nearest = (
        _read(map(folder.run_file, side), run) if folder else () for side in (earlier, later)
    )
    evidence = Evidence(run, options, cases, *nearest)
    if not all(h in evidence.subjects for case in cases for h in case.expected_commit_hashes):
        with suppress(InputError):  # A saved response needs no results folder.
            others = [f for f in TargetFolder.with_runs(results, None) if f.path != run.path.parent]
            for other in _read((f.run_file(f.run_names()[0]) for f in others), run):
                evidence.learn_subjects(other)
    return evidence


def _subjects(cases: Sequence[Case], run: Header | None, clones: Clones) -> dict[str, str]:
    """The bundled sample is no git repository, so no user could name it."""
    hashes = [commit for case in cases for commit in case.expected_commit_hashes]
    sample = sample_commits() if run and run.target.matcher else ()
    found = {h: commit.subject for commit in sample for h in hashes if same_commit(h, commit.hash)}
    found |= clones.subjects(hashes)
    return {commit: printable(shorten(subject, 200)) for commit, subject in found.items()}


def _folder_of(run: Run) -> TargetFolder | None:
    """None for a snapshot that was copied elsewhere."""
    if run.header and run.path.resolve().parent.name == run.header.target.name:
        return TargetFolder(run.path.resolve().parents[1], run.header.target.name)
    return None


def _read(paths: Iterable[Path], beside: Run) -> Iterator[Run]:
    """The finished runs. A damaged one is logged and passed over."""
    for path in islice(paths, MOST_RUNS_EACH_WAY):
        try:
            yield read_run(path, beside.cases)
        except InputError as error:
            log_damage(error)
        except NoVerdictError:
            continue


def _corpus_of(run: Header | None, given: str | Path | None) -> Corpus | None:
    """The one that the run asked, if the given file or the run's own still holds it."""
    if run is None or (digest := run.options["corpus"]) is None:
        return None
    files = (Path(file) for file in (given, run.corpus_file) if file and Path(file).exists())
    if not (corpus := next(filter(None, (read_corpus(f).as_it_was(digest) for f in files)), None)):
        log.warning("the corpus that the run asked is not at hand; name its file with --corpus")
    return corpus


def _unindexed(cases: Sequence[Case], run: Run, corpus: Corpus, clones: Clones) -> dict[str, str]:
    """A started service leaves no record of what it refused, so the clones are asked too."""
    labels = {label for case in cases for label in case.expected_commit_hashes}
    held = {label: entry.commit for label in labels if (entry := corpus.find(label, ()))}
    never, unindexed = clones.never_indexed(held.values()), {}
    for case in cases:
        whys = {
            label: corpus.why_absent(label, run.repositories_of(case))
            or (held[label] in never and NEVER_INDEXED)
            for label in case.expected_commit_hashes
        }
        if whys and all(whys.values()):
            unindexed[case.case_id] = some_of((f"{h[:7]} {why}" for h, why in whys.items()), 3)
    return unindexed


def _on_the_corpus(matcher: Matcher, corpus: Corpus | None, chosen: ExplainKeywords) -> Matcher:
    from matchrun.api.loading import on_corpus

    if corpus is None:
        raise InputError("a probe without the run's corpus would search the live index")
    return on_corpus(matcher, corpus, chosen["repo"], chosen)


def _probe_matcher(
    given: Matcher | MatchFunction | Literal[True], run: Header | None, repo: Path | None
) -> Matcher:
    """The one that the run asked, and no other. True builds it from the snapshot."""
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
    if run.target.started:
        raise InputError("the run started its service; give the same start command to probe it")
    if (how := run.target.built_in) is None:
        # Never imported by that name: reading a snapshot must not run code.
        raise InputError(f"the run asked {run.target.function}; name that matcher to probe it")
    if how.tip and repo is None:
        raise InputError(
            f"the run asked the {run.target.description}; give that repository to probe it"
        )
    return FunctionMatcher(*built_in(repo if how.tip else None, how.tip, how.helper))
