"""Running git, in a way that no user's configuration changes."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from matchrun.plumbing.errors import InputError

_CONFIG = ("core.quotePath=false", "log.showSignature=false", "i18n.logOutputEncoding=UTF-8")
# Git sets these for its hooks, and they would win over the folder that the user named.
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_shallow = self.text("rev-parse", "--is-shallow-repository").strip() == "true"
        # Git looks upward, so any stray folder would pass for the checkout round it.
        self.folder = self.text("rev-parse", "--show-prefix").rstrip("\n")
        """Such as `ai/`, where `path` is one folder of a monorepo. Otherwise it is empty."""
        if self.folder and not self.text("ls-files", "--", "."):
            raise InputError(f"{path}: not a git repository, nor a tracked folder of one")

    def resolve(self, revision: str) -> str:
        try:
            wanted = f"{revision}^{{commit}}"
            return self.text("rev-parse", "--verify", "--end-of-options", wanted).strip()
        except InputError:
            raise InputError(f"{self.path}: {revision} names no commit") from None

    def text(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        lines = self.lines(*arguments, stdin=(f"{line}\n".encode() for line in stdin))
        return b"".join(lines).decode("utf-8", "replace")

    def lines(self, *arguments: str, stdin: Iterable[bytes] = ()) -> Iterator[bytes]:
        """Streamed, since the patches of a long history do not fit in memory."""
        command = [
            "git",
            "-C",
            str(self.path),
            *(f for c in _CONFIG for f in ("-c", c)),
            *arguments,
        ]
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.writelines(stdin)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    command, stdin=given, stdout=subprocess.PIPE, stderr=errors, env=_environment()
                )
            except FileNotFoundError:
                raise InputError("git is not installed, or not on PATH") from None
            with process:
                yield from process.stdout or ()
            if process.returncode:
                errors.seek(0)
                cause = errors.read().decode("utf-8", "replace").strip().removeprefix("fatal: ")
                raise InputError(f"{self.path}: git says: {cause}")


def user_name(folder: Path) -> str:
    """The `user.name` that git would use in a folder, inside a repository or not; else empty."""
    command = ["git", "-C", str(folder), "config", "user.name"]
    try:
        answer = subprocess.run(command, capture_output=True, env=_environment())
    except FileNotFoundError:
        return ""
    return answer.stdout.decode("utf-8", "replace").strip()


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
