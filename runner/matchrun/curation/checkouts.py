"""The git checkouts that hold a golden set's commits."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from matchrun.commits.catalogue import Catalogue
from matchrun.commits.git import Repository
from matchrun.commits.patches import Clones


class Checkout(NamedTuple):
    catalogue: Catalogue
    repository_id: int | None = None
    """WhyLog's id of this repository, if the user gave it."""

    @property
    def path(self) -> Path:
        return self.catalogue.repository.path

    def serves(self, repository_ids: tuple[int, ...]) -> bool:
        """Whether a case with these ids of its own may find its commits here."""
        return not repository_ids or self.repository_id in (None, *repository_ids)


def open_checkouts(places: Iterable[str], branch: str | None = None) -> list[Checkout]:
    """Each place is `DIR` or `ID=DIR`. `branch` is their default branch, if git does not know."""
    opened = map(open_repository, dict.fromkeys(places))
    return [Checkout(Catalogue(repository, branch), number) for repository, number in opened]


def open_clones(places: Iterable[str]) -> Clones:
    return Clones([open_repository(place)[0] for place in dict.fromkeys(places)])


def open_repository(place: str) -> tuple[Repository, int | None]:
    """The repository at `DIR` or `ID=DIR`, and that id."""
    numbered = re.fullmatch(r"([0-9]{1,18})=(.+)", place)
    repository_id, folder = (int(numbered[1]), numbered[2]) if numbered else (None, place)
    # No shell expands the tilde in `2=~/shop`.
    path = Path(folder).expanduser() if folder.startswith("~/") else Path(folder)
    return Repository(path), repository_id


def commits_starting_with(prefix: str, checkouts: Iterable[Checkout]) -> list[str]:
    """Full hashes. A commit that a fork shares with its origin counts once."""
    found = (full for each in checkouts for full in each.catalogue.starting_with(prefix))
    return list(dict.fromkeys(found))
