"""The files that a report is written to."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import is_stream, write_text
from matchrun.store.protection import protected_as

if TYPE_CHECKING:
    from matchrun.reports.report import Report

VERDICT_FORMATS = ("junit", "markdown", "html")
"""Each is a module here, with `render` and `render_no_verdict`, imported only when wanted."""


@dataclass(frozen=True)
class ReportFiles:
    fixture: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    trec: Path | None = None

    def refuse_to_overwrite(self, *inputs: Path | None) -> None:
        """Checked before the work, so that a slip of the hand costs neither a file nor a run."""
        taken = {path.resolve(): "an input" for path in inputs if path}
        trec = [self.trec / "qrels.txt", self.trec / "run.txt"] if self.trec else []
        for path in (self.fixture, self.junit, self.markdown, self.html, *trec):
            if path is None or is_stream(path):
                continue
            if path.is_dir():
                raise InputError(f"{path}: is a folder; name a file to write")
            if what := taken.get(path.resolve()) or protected_as(path):
                raise InputError(f"{path}: would overwrite {what}")
            taken[path.resolve()] = "another output"

    def write(self, report: "Report") -> None:
        self.refuse_to_overwrite()  # A first run has only now made its target's folder.
        for path, render in self._verdict_files("render"):
            write_text(path, render(report))
        if self.trec:
            from matchrun.reports import trec

            write_text(self.trec / "qrels.txt", trec.render_qrels(report))
            write_text(self.trec / "run.txt", trec.render_run(report))
        if self.fixture:
            from matchrun.reports import fixture

            if (text := fixture.render(report)) is not None:
                write_text(self.fixture, text)
            else:
                left = "; the older file was left as it is" if self.fixture.exists() else ""
                log.error(f"{self.fixture} was not written: a case has no answer{left}")

    def write_no_verdict(self, why: str, *, only_over_older: bool = False) -> None:
        """In place of an earlier run's verdict, which CI would publish as this one's."""
        for path, render in self._verdict_files("render_no_verdict"):
            if not only_over_older or (path.is_file() and not is_stream(path)):
                write_text(path, render(why))

    def _verdict_files(self, function: str) -> list[tuple[Path, Callable[[object], str]]]:
        return [
            (path, getattr(import_module(f"matchrun.reports.{name}"), function))
            for name in VERDICT_FORMATS
            if (path := getattr(self, name))
        ]
