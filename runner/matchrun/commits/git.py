"""Running git, in a way that no setting, variable, attribute, replace ref or locale changes."""

import os
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from matchrun.plumbing.errors import InputError

_CONFIG = (
    "core.quotePath=false",
    "core.disambiguate=none",
    "grep.patternType=basic",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
)
# These say which folders git trusts and how it reaches a remote. The others change its answers.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS")
_SET_VARIABLES = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_GRAFT_FILE": "", "LC_ALL": "C"}
_BARE_CONFIG = "[core]\nbare = true\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {}\n"


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        answers = self.text(
            *("rev-parse", "--git-path", "objects", "--git-path", "shallow"),
            *("--show-object-format", "--is-bare-repository", "--show-prefix"),
        ).split("\n")
        self._objects, self._shallow = (path.resolve() / name for name in answers[:2])
        self._hash_function, self.is_bare = answers[2], answers[3] == "true"
        self.folder = answers[4]
        """Such as `ai/`, where `path` is one folder of a monorepo. Otherwise it is empty."""
        # Git looks upward, so any stray folder would pass for the checkout round it.
        if self.folder and not self.text("ls-files", "--", "."):
            raise InputError(f"{path}: not a git repository, nor a tracked folder of one")
        self.is_shallow = self._shallow.exists()

    def cut_off(self) -> set[str]:
        """The commits of a shallow clone whose parents it has not fetched."""
        return set(self._shallow.read_text("ascii").split()) if self.is_shallow else set()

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
        """For what needs the repository's refs. What compares files goes through `diffs`."""
        return self._run(arguments, stdin, _environment())

    def diffs(self, *arguments: str, hashes: Iterable[str]) -> Generator[bytes, None, None]:
        """The lines of a command that reads whole hashes from `--stdin`, and compares files.

        Dozens of settings and attributes change a diff, and no flag turns all of them off. So the
        command runs in an empty repository, which borrows this one's objects and nothing else.
        """
        asked = [f"{commit}\n".encode() for commit in hashes]
        if not asked:
            return
        if any(self._objects.glob("pack/*.promisor")):
            # A partial clone fetches files as they are read, and only it knows from where.
            deque(self.lines(*arguments, stdin=asked), maxlen=0)
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "refs").mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/none\n", "ascii")
            Path(empty, "config").write_text(_BARE_CONFIG.format(self._hash_function), "ascii")
            if self.is_shallow:
                shutil.copy(self._shallow, empty)
            sealed = {k: v for k, v in _environment().items() if not k.startswith("GIT_CONFIG_")}
            sealed |= dict.fromkeys(("GIT_DIR", "HOME", "XDG_CONFIG_HOME"), empty)
            sealed |= dict.fromkeys(("GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"), "1")
            sealed["GIT_OBJECT_DIRECTORY"] = str(self._objects)
            yield from self._run(arguments, asked, sealed)

    def _run(
        self, arguments: Sequence[str], stdin: Iterable[bytes], environment: Mapping[str, str]
    ) -> Iterator[bytes]:
        """Streamed, since the patches of a long history do not fit in memory."""
        settings = (word for setting in _CONFIG for word in ("-c", setting))
        command = ["git", "-C", str(self.path), *settings, *arguments]
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.writelines(stdin)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    command, stdin=given, stdout=subprocess.PIPE, stderr=errors, env=environment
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
    kept = (k for k in os.environ if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES))
    return {name: os.environ[name] for name in kept} | _SET_VARIABLES
