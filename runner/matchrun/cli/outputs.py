"""Handing a report over: stdout, the files, and the exit code."""

from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import typer

from matchrun.cli.command_line import CommandLine
from matchrun.cli.settings import named_files
from matchrun.cli.streams import emit_json, emit_lines, say
from matchrun.gate.verdict import Verdict
from matchrun.plumbing.errors import MatchrunError
from matchrun.plumbing.options import only
from matchrun.reports.files import FORMATS, Files, Pages, ReportFiles
from matchrun.reports.formats import terminal
from matchrun.reports.formats.json import document
from matchrun.reports.report import Report


def claim(flags: Pages, *inputs: str | Path | None) -> ReportFiles:
    """Refuse a protected path before the work, and withdraw the verdict that a kill would leave."""
    files = ReportFiles.of(Files, only(Files, flags))
    files.refuse_to_overwrite(*map(Path, filter(None, inputs)), *named_files())
    files.write_no_verdict("the command has not finished", only_over_older=True)
    return files


def deliver(report: Report, files: ReportFiles, *, json: bool, quiet: bool = False) -> NoReturn:
    if json:
        emit_json(document(report))
        if report.stopped:
            say(f"the run stopped: {report.stopped}")
    elif not quiet or report.exit_code or report.verdict in (Verdict.REGRESSED, Verdict.UNDECIDED):
        emit_lines(terminal.lines(report, is_mail=quiet))
    files.write(report)
    # A cycle is left to the collector, which `main` has turned off. Freeing a large run is slow.
    unfreed: list[object] = [report]
    unfreed.append(unfreed)
    raise typer.Exit(report.exit_code)


def withdraw_verdicts(line: CommandLine, why: str) -> None:
    """After a command that ended without a report. Nothing here may change its exit code."""
    known = []
    with suppress(MatchrunError):
        known = named_files()
    for name, about in FORMATS.items():
        own = about.flag_for(name)
        if not (path := line.values.get(own, [""])[-1]):
            continue
        others = [value for flag, values in line.values.items() if flag != own for value in values]
        files = ReportFiles({name: Path(path)})
        with suppress(MatchrunError, OSError, ValueError):
            files.refuse_to_overwrite(*known, *map(Path, [*others, *line.words]))
            files.write_no_verdict(why)
