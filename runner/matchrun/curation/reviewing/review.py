"""A review from start to end: at a terminal, or as a list."""

import getpass
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from matchrun.cases.case import Role
from matchrun.commits.clones import Clones
from matchrun.commits.git import user_name
from matchrun.commits.lookup import read_details
from matchrun.curation.case_files import CaseFile
from matchrun.curation.references import read_reference
from matchrun.curation.reviewing.pool import Card
from matchrun.curation.reviewing.session import Session
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted


def open_case_file(path: Path, labeller: str | None) -> CaseFile:
    """The labeller defaults to git's user, and then to the login name."""
    return CaseFile(path, (labeller or "").strip() or user_name(path.parent) or getpass.getuser())


def review_in_terminal(file: CaseFile, cards: Sequence[Card], clones: Clones) -> int:
    """Returns how many changes were saved."""
    try:
        from matchrun.curation.reviewing.terminal import show
    except ModuleNotFoundError as error:
        raise InputError(
            f"a review reads single keys through {error.name}, which this system lacks; "
            "use WSL on Windows, or redirect the output to a file to list what is unlabelled"
        ) from None

    lookup = lru_cache(maxsize=64)(partial(read_details, clones)) if clones else None
    session = Session(file, cards, find=partial(read_reference, clones=clones))
    show(session, lookup)
    return session.saved


def listing(file: CaseFile, cards: Sequence[Card]) -> Iterator[str]:
    """Each case once, with its commits below it."""
    listed, runs = None, {placing.run for card in cards for placing in card.placings}
    for card in cards:
        case = file.cases[card.case_id]
        if case is not listed:
            kind = " (draft)" if case.draft else "" if case.should_match else " (no-match case)"
            yield f"{case.case_id}{kind}: {case.application_title}"
            yield from (f"    {reason}" for reason in case.application_reasons)
            listed = case
        if card.commit:
            role = case.role_of(card.commit)
            placings = (f"{p} in {p.run}" if len(runs) > 1 else str(p) for p in card.placings)
            facts = [card.commit[:7], *placings]
            facts += [] if role is Role.UNLABELLED else [role]
            yield f"  {', '.join(facts)}: {card.subject}"


def outcome(file: CaseFile, cards: Sequence[Card], saved: int) -> str:
    """What was done, and what is left."""
    unlabelled = sum(
        file.cases[card.case_id].role_of(card.commit) is Role.UNLABELLED
        for card in cards
        if card.commit
    )
    drafts = sum(file.cases[case_id].draft for case_id in {card.case_id for card in cards})
    left = f"{counted(unlabelled, 'recommendation')} unlabelled"
    left += f", {counted(drafts, 'draft')} undecided" if drafts else ""
    return f"{file.path}: {counted(saved, 'label')} saved, {left}."
