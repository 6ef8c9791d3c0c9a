"""The library's handle on a result: its text, its JSON and its files."""

from typing import Unpack

from matchrun.plumbing import json_text
from matchrun.plumbing.console import page
from matchrun.plumbing.files import JsonObject
from matchrun.reports.content.result import Result
from matchrun.reports.files import Files, ReportFiles
from matchrun.reports.formats import json, terminal


class Report(Result):
    """What `run`, `evaluate` and `diff` return. `str(report)` is the text for a terminal."""

    def to_json(self) -> JsonObject:
        """What the command prints under `--json`, as plain dicts and lists."""
        return json_text.plain(json.document(self))

    def write(self, **files: Unpack[Files]) -> None:
        """Write the files of the flags with these names. A protected path is refused."""
        wanted = ReportFiles.of(Files, files)
        earlier = self.diff.old.path if self.diff else None
        wanted.refuse_to_overwrite(self.run.path, earlier, self.baseline_file)
        wanted.write(self)

    def __str__(self) -> str:
        return page(terminal.lines(self))

    def __repr__(self) -> str:
        return f"<Report of {self.run.name}: {self.verdict}>"
