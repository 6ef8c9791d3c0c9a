"""The table of formats, and the files that a report is written to.

A row of the table is a flag, a typed keyword of `write`, and a path that is kept off every input.
Its key names the format's module, which is imported only when its file is wanted.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, cast

from typing_extensions import TypedDict

from matchrun.options import PathName
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import is_stream, write_text
from matchrun.plumbing.options import Option, checked, declared
from matchrun.reports.content.result import Result
from matchrun.store.protection import protected_as


@dataclass(frozen=True)
class Format(Option):
    """Its module has `render(result)`, which gives None if a case lacks an answer that it needs."""

    metavar: str = "FILE"
    is_setting: bool = False
    shows_a_verdict: bool = False
    """Its module has `render_no_verdict(why)` too, whose text replaces an older verdict."""
    folder_of: tuple[str, ...] = ()
    """For a folder, its files. The module renders `qrels.txt` with `render_qrels`."""


class Pages(TypedDict, total=False):
    """Output."""

    markdown: Annotated[
        PathName | None, Format("Write a pull request comment.", shows_a_verdict=True)
    ]
    html: Annotated[
        PathName | None, Format("Write a page that works offline.", shows_a_verdict=True)
    ]


class Files(Pages, total=False):
    """Output."""

    junit: Annotated[PathName | None, Format("Write JUnit XML.", shows_a_verdict=True)]
    trec: Annotated[
        PathName | None,
        Format("Write TREC qrels and a run.", "DIR", folder_of=("qrels.txt", "run.txt")),
    ]
    fixture: Annotated[PathName | None, Format("Write the answers as one match response.")]


FORMATS = {name: cast(Format, option) for name, (option, _, _) in declared(Files).items()}


@dataclass(frozen=True)
class ReportFiles:
    paths: Mapping[str, Path]
    """By format."""

    @classmethod
    def of(cls, group: type[Pages], given: Mapping[str, object]) -> "ReportFiles":
        """Raises `InputError` for a key that `group` lacks."""
        return cls(cast(dict[str, Path], checked(group, given)))

    def refuse_to_overwrite(self, *inputs: Path | None) -> None:
        """Checked before the work, so that a slip of the hand costs neither a file nor a run."""
        taken = {path.resolve(): "an input" for path in inputs if path}
        for path, _, _ in self._files():
            if is_stream(path):
                continue
            if path.is_dir():
                raise InputError(f"{path}: is a folder; name a file to write")
            if what := taken.get(path.resolve()) or protected_as(path):
                raise InputError(f"{path}: would overwrite {what}")
            taken[path.resolve()] = "another output"

    def write(self, result: Result) -> None:
        self.refuse_to_overwrite()  # A first run has only now made its target's folder.
        for path, name, renderer in self._files():
            if (text := getattr(_module(name), renderer)(result)) is not None:
                write_text(path, text)
            else:
                left = "; the older file was left as it is" if path.exists() else ""
                log.error(f"{path} was not written: a case has no answer{left}")

    def write_no_verdict(self, why: str, *, only_over_older: bool = False) -> None:
        """In place of an earlier run's verdict, which CI would publish as this one's."""
        for name, path in self.paths.items():
            is_older = path.is_file() and not is_stream(path)
            if FORMATS[name].shows_a_verdict and (is_older or not only_over_older):
                write_text(path, _module(name).render_no_verdict(why))

    def _files(self) -> Iterator[tuple[Path, str, str]]:
        """Each path, its format, and the function that renders it. Verdicts come first."""
        for name in filter(self.paths.__contains__, FORMATS):
            path, inside = self.paths[name], FORMATS[name].folder_of
            yield from ((path / file, name, f"render_{Path(file).stem}") for file in inside)
            if not inside:
                yield path, name, "render"


def _module(name: str) -> Any:
    return import_module(f"matchrun.reports.formats.{name}")
