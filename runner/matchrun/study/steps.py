"""The steps of a study, from files to files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import read_bytes, write_new
from matchrun.plumbing.text import counted
from matchrun.study.advice import advise
from matchrun.study.csv_file import from_csv, to_csv
from matchrun.study.experiment import run_experiment
from matchrun.study.folder import refuse_unless_empty, write_study
from matchrun.study.folds import FEWEST_GROUPS
from matchrun.study.observations import Observation, Question, group_key
from matchrun.study.observe_sources import Function, read_tree
from matchrun.study.outputs import study_files
from matchrun.study.plan import Plan
from matchrun.study.report import render_report


def read_sources(sources: Sequence[str], on_unparsed: Callable[[Path], None]) -> list[Function]:
    """The functions of each `NAME=DIR`. Raises `InputError` unless they make enough groups."""
    trees = [(name.strip(), folder) for name, _, folder in (s.partition("=") for s in sources)]
    groups = {group_key(name) for name, folder in trees if name and folder}
    if len(groups) < max(len(trees), FEWEST_GROUPS):
        raise InputError(
            f"pass --source NAME=DIR {FEWEST_GROUPS} times or more, each with its own name"
        )
    return [
        function
        for name, folder in trees
        for function in read_tree(name, Path(folder).expanduser(), on_unparsed)
    ]


def write_observations(path: Path, observations: Sequence[Observation]) -> str:
    """Write a new CSV file, and return what it holds, as in `40 questions in 3 groups`."""
    write_new(path, to_csv(observations))
    questions = [row for row in observations if isinstance(row, Question)]
    groups = {group_key(row.group) for row in questions}
    held = f"{counted(len(questions), 'question')} in {counted(len(groups), 'group')}"
    no_match = len(observations) - len(questions)
    return f"{held}, and {counted(no_match, 'no-match case')}" if no_match else held


def train_study(
    observations: Path,
    plan: Plan,
    folder: Path,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> str:
    """Run the experiment, write it into a new or empty folder, and return its report.

    Raises `InputError`, and writes nothing, if the folder or the observations will not do.
    """
    refuse_unless_empty(folder)
    raw = read_bytes(observations)
    experiment = run_experiment(from_csv(raw, observations, encoding=encoding, sheet=sheet), plan)
    advice = advise(experiment)
    write_study(folder, study_files(experiment, advice, raw))
    return render_report(experiment, advice)
