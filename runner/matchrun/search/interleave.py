"""Merging two rankings."""

from collections import deque
from collections.abc import Iterable, Iterator


def interleave(baseline: Iterable[int], helper: Iterable[int]) -> Iterator[int]:
    """Each list in turn, the baseline first, gives its best unseen candidate.

    So the first place never changes, and the baseline's rank r is at worst 2r - 1.
    """
    seen: set[int] = set()
    turns = deque([iter(baseline), iter(helper)])
    while turns:
        ranked = turns.popleft()
        for candidate in ranked:
            if candidate not in seen:
                seen.add(candidate)
                yield candidate
                turns.append(ranked)
                break
