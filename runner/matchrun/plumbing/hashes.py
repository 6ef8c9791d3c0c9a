"""When two commit hashes name one commit."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

MIN_HASH_DIGITS = 7
HASH_PATTERN = r"^[0-9a-fA-F]{7,64}$"


def same_commit(left: str, right: str) -> bool:
    """Two hashes of seven digits or more are equal when one is a prefix of the other."""
    if len(left) < len(right):
        return right.startswith(left) and len(left) >= MIN_HASH_DIGITS
    return left.startswith(right) and (len(right) >= MIN_HASH_DIGITS or left == right)


class CommitSet:
    """A set under `same_commit`. It holds each commit once, by its shortest hash."""

    def __init__(self, hashes: Iterable[str]) -> None:
        # Sorting puts a prefix just before the hashes that extend it.
        self._sorted: list[str] = []
        for commit in sorted(hashes):
            if not self._sorted or not same_commit(self._sorted[-1], commit):
                self._sorted.append(commit)

    def __contains__(self, commit: str) -> bool:
        return self.spelling_of(commit) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def __len__(self) -> int:
        return len(self._sorted)

    def spelling_of(self, commit: str) -> str | None:
        """The hash by which the set holds `commit`, if it does."""
        place = bisect_right(self._sorted, commit)
        neighbours = self._sorted[max(place - 1, 0) : place + 1]
        return next((known for known in neighbours if same_commit(known, commit)), None)
