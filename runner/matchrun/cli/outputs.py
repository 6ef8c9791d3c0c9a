"""Handing an assessment over: the report on stdout, the files, and the exit code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from matchrun.cli.exits import Exit
from matchrun.cli.streams import emit, say
from matchrun.errors import InputError
from matchrun.files import JsonObject, is_stream, write_text
from matchrun.gate.assessment import Assessment, Verdict
from matchrun.gate.history import trend
from matchrun.reports import fixture, json_report, junit, markdown, trec
from matchrun.store.reader import Snapshot

_EXITS = {
    Verdict.NO_VERDICT: Exit.NO_VERDICT,
    Verdict.GATE_NOT_APPLIED: Exit.BAD_INPUT,
    Verdict.FAIL: Exit.FAILED,
}


@dataclass(frozen=True)
class Outputs:
    json: bool = False
    quiet: bool = False
    fixture: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    trec: Path | None = None

    def refuse_to_overwrite(self, *inputs: Path | None) -> None:
        """Checked before the work, so that a slip of the hand costs neither a file nor a run."""
        taken = {path.resolve() for path in inputs if path}
        for path in (self.fixture, *(path for path, _ in self._files())):
            if path is None or is_stream(path):
                continue
            if path.is_dir():
                raise InputError(f"{path}: is a folder; name a file to write")
            if path.resolve() in taken or _is_stored_by_us(path):
                raise InputError(f"{path}: would overwrite an input, a run, a baseline or a report")
            taken.add(path.resolve())

    def deliver(self, assessment: Assessment, as_json: Callable[[Assessment], JsonObject]) -> Exit:
        code = _EXITS.get(assessment.verdict, Exit.OK)
        if self.json:
            emit(json_report.render(as_json(assessment)))
            if assessment.stopped:
                say(f"the run stopped: {assessment.stopped}")
        elif code or assessment.has_regressions or not self.quiet:
            from matchrun.reports import terminal

            emit(terminal.render(assessment))
        for path, render in self._files():
            write_text(path, render(assessment))
        if self.fixture and assessment.summary.error_cases:
            left = "; the older file was left as it is" if self.fixture.exists() else ""
            say(f"{self.fixture} was not written: a case has no answer{left}")
        elif self.fixture:
            write_text(self.fixture, fixture.render(assessment))
        return code

    def _files(self) -> list[tuple[Path, Callable[[Assessment], str]]]:
        wanted = [
            (self.junit, junit.render),
            (self.markdown, markdown.render),
            (self.html, _render_html),
            (self.trec and self.trec / trec.QRELS_FILE, trec.render_qrels),
            (self.trec and self.trec / trec.RUN_FILE, trec.render_run),
        ]
        return [(path, render) for path, render in wanted if path]


def _render_html(assessment: Assessment) -> str:
    from matchrun.reports import html

    run = assessment.recording
    return html.render(assessment, trend(run, say) if isinstance(run, Snapshot) else [])


def _is_stored_by_us(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(rb'"matchrun_(snapshot|baseline)"', file.read(64)))
