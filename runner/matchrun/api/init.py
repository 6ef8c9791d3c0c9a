"""Write the files that a repository needs to start with."""

import os
from pathlib import Path
from typing import NamedTuple

from matchrun.cases.reader import DEFAULT_CASE_FILES
from matchrun.plumbing.files import pretty_json, write_new
from matchrun.store.protection import SETTINGS_FILE

_SETTINGS = """\
# Settings for matchrun. A flag, or a variable such as MATCHRUN_URL, wins over this file.
# Keep secrets out of it: a bearer token goes in the variable MATCHRUN_TOKEN.

{}target = "local"  # The one that is used without --target.

[targets.local]
url = "http://localhost:8000"
repository_id = [1]  # The ids under which the service indexed your commits.

# To judge this folder's own code with no Gemini key, uncomment these and follow pull-requests.md in
# matchrun's manual.
# [targets.pr]
# repository_id = [1]
# corpus = "cases/corpus.json"
# repo = ["."]
# start = "uv run uvicorn app.main:app --port $PORT"
# cassette = "cases/cassette"
"""

_CASES = {
    "version": 1,
    "description": "Two examples to replace with decisions of your own meetings.",
    "cases": [
        {
            "case_id": "example-match",
            "application_title": "Retry a failed upload",
            "application_reasons": ["Uploads fail now and then, and users must start again"],
            "expected_commit_hashes": [],
            "draft": True,
        },
        {
            "case_id": "example-no-match",
            "application_title": "Move the team lunch to Friday",
            "application_reasons": ["Thursday clashes with a lecture"],
            "should_match": False,
        },
    ],
}

# It has a file of its own, so that the repository's .gitignore needs no edit.
_IGNORE = """\
# What matchrun keeps for one machine. A baseline is not listed: commit it.
/*/*T*Z.jsonl
/*/.holder
/*/.lock
/*/accepted.json
/*/scratch.json
"""


class Started(NamedTuple):
    """What `init` did, by paths inside its folder."""

    written: list[Path]
    kept: list[Path]
    """Those that were there already."""
    case_file: Path


def init(
    folder: str | Path = ".", *, cases: str | Path | None = None, results: str | Path = "results"
) -> Started:
    """Write `matchrun.toml`, a case file and `results/.gitignore` in `folder`, where missing.

    No file is overwritten or edited. A case file in one of the usual places is adopted.
    Raises `MatchrunError` where a file cannot be written.
    """
    folder = Path(folder)
    usual = next((path for path in DEFAULT_CASE_FILES if (folder / path).exists()), None)
    case_file = Path(cases or usual or DEFAULT_CASE_FILES[-1])
    files = {
        SETTINGS_FILE: _settings(case_file, Path(results)),
        case_file: pretty_json(_CASES),
        Path(results, ".gitignore"): _IGNORE,
    }
    kept = [path for path in files if os.path.lexists(folder / path)]
    written = [path for path in files if path not in kept]
    for path in written:
        write_new(folder / path, files[path])
    return Started(written, kept, case_file)


def _settings(cases: Path, results: Path) -> str:
    paths = {"cases": cases} | ({} if results == Path("results") else {"results": results})
    # A JSON string is a TOML string too.
    return _SETTINGS.format("".join(f"{k} = {pretty_json(p.as_posix())}" for k, p in paths.items()))
