"""A commit as WhyLog's back end sends it to be indexed, and whether the service would take it."""

import codecs
import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from matchrun.commits.git import Repository
from matchrun.commits.history import log_changes
from matchrun.plumbing.files import MEGABYTE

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


def read_patches(homes: Mapping[Repository, Sequence[str]]) -> Generator[Patch, None, None]:
    """In the order given, and one at a time, from one git process for each repository."""
    for repository, hashes in homes.items():
        for commit, lines in log_changes(repository, hashes, "--unified=3", largest_file="1m"):
            yield Patch(commit.hash, commit.message, _files(lines)[:MOST_FILES])


def _files(lines: Iterator[bytes]) -> list[ChangedFile]:
    patches: dict[str, bytearray] = {}
    # Files that the service skips are counted apart, or a vendored folder would crowd out the rest.
    sizes: Counter[bool] = Counter()
    path, patch, is_skipped = "", None, False
    for line in lines:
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
    return [
        ChangedFile(path, text.removesuffix(b"\n").decode("utf-8", "replace"))
        for path, text in patches.items()
        if text
    ]


def _path(field: bytes) -> str:
    """Git ends a name that holds a space with a tab, and quotes an odd one as C does."""
    name = field.rstrip(b"\n").removesuffix(b"\t")
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name[len("a/") :].decode("utf-8", "replace")
