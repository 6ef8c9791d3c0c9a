"""A progress bar, where stderr is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from matchrun.batch.filling import OnProgress


@contextmanager
def progress_bar(*, wanted: bool) -> Iterator[OnProgress | None]:
    if not (wanted and sys.stderr.isatty()):
        yield None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Asking", total=None)
        yield lambda done, due: progress.update(task, completed=done, total=due)
