"""Which files no output may replace."""

import re
from pathlib import Path

from matchrun.cases.reader import DEFAULT_CASE_FILES
from matchrun.plumbing.files import bundled
from matchrun.store.folder import is_kept_in_a_target_folder

SETTINGS_FILE = Path("matchrun.toml")

_LEAD = rb"[\s\xef\xbb\xbf\xfe\xff]*"  # White space, or a byte order mark.
_STORED = re.compile(_LEAD + rb'\{\s*"matchrun_([a-z]+)"')
_CASES = re.compile(_LEAD + rb'[\[{].*"(case_id|cases)"\s*:', re.DOTALL)


def protected_as(path: Path) -> str | None:
    """What `path` is, if it is a setting, a case file or something that matchrun stores."""
    path = path.resolve()
    if SETTINGS_FILE.name in (path.name, path.name.lower()) or path == SETTINGS_FILE.resolve():
        return "the settings"
    if is_kept_in_a_target_folder(path):
        return "a file that matchrun keeps for a target"
    if not path.is_file():
        return (
            "a case file" if path in (default.resolve() for default in DEFAULT_CASE_FILES) else None
        )
    if _belongs_to_a_study(path):
        return "a file of a study"
    with path.open("rb") as file:
        start = file.read(1 << 16).replace(b"\0", b"")  # So that UTF-16 reads like UTF-8.
    if stored := _STORED.match(start):
        return f"a {stored[1].decode()}"
    known = (*DEFAULT_CASE_FILES, *bundled(".").rglob("*.json"))
    is_a_report = b'"total_cases"' in start[:100]
    if (_CASES.match(start) and not is_a_report) or path in (file.resolve() for file in known):
        return "a case file"
    return None


def _belongs_to_a_study(path: Path) -> bool:
    for folder in path.parents[:2]:
        if (manifest := folder / "manifest.sha256").is_file():
            listed = manifest.read_text("utf-8", "replace").split()
            return path == manifest or path.relative_to(folder).as_posix() in listed
    return False
