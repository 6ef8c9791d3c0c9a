"""A commit as WhyLog's back end sends it to be indexed, and whether the service would take it."""

import codecs
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import PurePosixPath
from typing import NamedTuple

from matchrun.commits.git import Repository
from matchrun.commits.history import PATCH_OPTIONS, read_log
from matchrun.commits.lookup import object_kinds
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import MEGABYTE
from matchrun.plumbing.text import counted, some_of

MOST_FILES = 3000
"""GitHub lists no more of one commit."""
MOST_PATCH_BYTES = 4 * MEGABYTE
"""Of one commit. It is about all that Gemini reads at once."""

NEVER_INDEXED = "changes only lock, binary or generated files, so WhyLog never indexes it"

# What the service leaves out of a commit, as of its commit c09d895.
_SKIPPED_NAME = re.compile(
    r"(uv|poetry|Pipfile|yarn|Cargo|Gemfile|composer|mix|flake|Podfile)\.lock|package-lock\.json"
    r"|pnpm-lock\.yaml|go\.sum|\.DS_Store|Thumbs\.db|mvnw(\.cmd)?|gradlew(\.bat)?|HELP\.md"
    r"|\.eslintcache|(?is:.*\.(min\.js|min\.css|map|py[co]|class|o|so|dll|exe|dylib|[jwt]ar|png"
    r"|jpe?g|gif|webp|ico|svg|pdf|zip|gz|woff2?|ttf|eot|mp[34]|wav|log|tsbuildinfo|hprof|keystore"
    r"|jks))"
)
_SKIPPED_FOLDER = re.compile(
    r"__pycache__|node_modules|dist|build|venv|target|vendor|coverage|Pods|\.(next|nuxt|cache|venv"
    r"|gradle|idea|vscode|nyc_output|turbo|parcel-cache|expo|expo-shared)"
)
_SKIPPED_TEXT = re.compile(r"Binary files? .* differ", re.IGNORECASE)


class ChangedFile(NamedTuple):
    path: str
    patch: str
    """As GitHub gives it: from the first `@@`, and without the last line's end."""


class Patch(NamedTuple):
    hash: str
    message: str
    files: Sequence[ChangedFile]
    """Without those that have no text to show: binary, over 1 MB, or only renamed."""

    @property
    def can_be_indexed(self) -> bool:
        """Whether it changes more than lock, binary and generated files."""
        return any(not (_is_skipped(path) or _SKIPPED_TEXT.search(p)) for path, p in self.files)


def _is_skipped(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return bool(_SKIPPED_NAME.fullmatch(parts[-1])) or any(map(_SKIPPED_FOLDER.fullmatch, parts))


class Clones:
    """Checkouts that hold some commits between them."""

    def __init__(self, repositories: Sequence[Repository]) -> None:
        self.repositories = repositories

    def homes_of(self, hashes: Iterable[str]) -> dict[Repository, list[str]]:
        """Each commit under the first clone that can show what it changed, if one can."""
        homes, homeless = {}, list(hashes)
        for repository in self.repositories:
            kinds, cut_off = object_kinds(repository, homeless), repository.cut_off()
            held = {h for h in homeless if kinds[h] == (h, "commit") and h not in cut_off}
            homes[repository] = [commit for commit in homeless if commit in held]
            homeless = [commit for commit in homeless if commit not in held]
        return homes

    def subjects(self, hashes: Iterable[str]) -> dict[str, str]:
        homes = (item for item in self.homes_of(hashes).items() if item[1])
        logs = (read_log(repository, "--no-walk", only=held) for repository, held in homes)
        return {commit.hash: commit.subject for log in logs for commit in log}

    def never_indexed(self, hashes: Iterable[str]) -> set[str]:
        """Those that the service would refuse, as far as the clones show."""
        patches = read_patches(self.homes_of(dict.fromkeys(hashes)))
        return {patch.hash for patch in patches if not patch.can_be_indexed}

    def require(self, hashes: Sequence[str]) -> Mapping[Repository, Sequence[str]]:
        """`homes_of`, where every commit must have one."""
        if hashes and not self.repositories:
            raise InputError("no clone to read the corpus from: pass --repo DIR, or set repo")
        homes = self.homes_of(hashes)
        if absent := sorted(set(hashes).difference(*homes.values())):
            lacking = f"{counted(len(absent), 'commit')} of the corpus ({some_of(absent, 2)})"
            if shallow := next((r for r in self.repositories if r.is_shallow), None):
                raise too_shallow(shallow, lacking)
            clones = some_of(str(repository.path) for repository in self.repositories)
            raise InputError(
                f"{clones}: cannot find {lacking}; run `git fetch` there, "
                "or name each repository's clone with --repo"
            )
        return homes


def too_shallow(repository: Repository, lacking: str) -> InputError:
    return InputError(
        f"{repository.path} is a shallow clone, which lacks {lacking}; run `git fetch --unshallow` "
        "there, or set `fetch-depth: 0` on actions/checkout"
    )


def read_patches(homes: Mapping[Repository, Sequence[str]]) -> Generator[Patch, None, None]:
    """In the order given, and one at a time, from one git process for each repository."""
    for repository, hashes in homes.items():
        lines = repository.diffs(
            *("-c", "core.bigFileThreshold=1m"),  # Git skips a larger file as it does a binary.
            *("log", *PATCH_OPTIONS, "--unified=3", "--format=%x01%H%n%B%x00"),
            hashes=hashes,
        )
        with closing(lines):
            header = next(lines, b"")
            while header:
                commit, message = header[1:].decode().strip(), _message(lines)
                files, header = _files(lines)
                yield Patch(commit, message, files)


def _message(lines: Iterator[bytes]) -> str:
    message = bytearray()
    while not message.endswith(b"\0\n"):
        message += next(lines)
    return message[:-2].decode("utf-8", "replace").rstrip()


def _files(lines: Iterator[bytes]) -> tuple[list[ChangedFile], bytes]:
    """One commit's files, and the first line of the next commit."""
    patches: dict[str, bytearray] = {}
    # Files that the service skips are counted apart, or a vendored folder would crowd out the rest.
    sizes: Counter[bool] = Counter()
    path, patch, is_skipped, following = "", None, False, b""
    for line in lines:
        if line.startswith(b"\x01"):
            following = line
            break
        if line.startswith(b"diff "):
            patch = None
        elif patch is None and line.startswith(b"@@"):
            # A file that became a link has two sections.
            patch, is_skipped = patches.setdefault(path, bytearray()), _is_skipped(path)
        elif patch is None and line.startswith((b"--- ", b"+++ ")) and line[4:] != b"/dev/null\n":
            path = _path(line[4:])
        if patch is not None and sizes[is_skipped] < MOST_PATCH_BYTES:
            sizes[is_skipped] += len(line)
            patch += line
    files = [
        ChangedFile(path, text.removesuffix(b"\n").decode("utf-8", "replace"))
        for path, text in patches.items()
        if text
    ]
    return files[:MOST_FILES], following


def _path(field: bytes) -> str:
    """Git ends a name that holds a space with a tab, and quotes an odd one as C does."""
    name = field.rstrip(b"\n").removesuffix(b"\t")
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name[len("a/") :].decode("utf-8", "replace")
