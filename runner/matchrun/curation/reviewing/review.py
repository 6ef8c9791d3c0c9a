"""A review from start to end: at a terminal, or as a list."""

from collections.abc import Iterator, Sequence

from matchrun.cases.case import Role
from matchrun.curation.reviewing.pool import Card
from matchrun.curation.reviewing.session import Session
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import counted


def review_in_terminal(session: Session) -> None:
    try:
        from matchrun.curation.reviewing.terminal import show
    except ModuleNotFoundError as error:
        raise InputError(
            f"a review reads single keys through {error.name}, which this system lacks; "
            "use WSL on Windows, or redirect the output to a file to list what is unlabelled"
        ) from None
    show(session)


def listing(session: Session) -> Iterator[str]:
    """Each case once, with its commits below it."""
    listed, runs = None, {placing.run for card in session.cards for placing in card.placings}
    for card in session.cards:
        case = session.case_of(card)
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


def outcome(session: Session, pooled: Sequence[Card]) -> str:
    """What was done, and what is left."""
    roles = [session.case_of(card).role_of(card.commit) for card in pooled if card.commit]
    drafts = {card.case_id for card in pooled if session.case_of(card).draft}
    left = f"{counted(roles.count(Role.UNLABELLED), 'recommendation')} unlabelled"
    left += f", {counted(len(drafts), 'draft')} undecided" if drafts else ""
    return f"{session.path}: {counted(session.saved, 'label')} saved, {left}."
