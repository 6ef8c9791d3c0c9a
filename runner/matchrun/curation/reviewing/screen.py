"""What a review looks like. Every text from outside passes through `printable`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from matchrun.cases.case import Case
from matchrun.commits.lookup import MOST_DIFF_LINES, CommitDetails
from matchrun.curation.reviewing.pool import Card, shows
from matchrun.curation.reviewing.session import Mode, Session
from matchrun.plumbing.text import counted, printable

SIDE_BY_SIDE_FROM = 100
MOST_PATHS_SHOWN = 8
HELP = """\
e  expected     It implements the decision. A draft becomes a match case.
a  accepted     It is not the answer, but belongs to the same work.
d  distractor   It looks like the answer, and is wrong.
w  wrong        It has nothing to do with the decision.
x               Take the commit's label away.

s  or right     Skip to the next commit.
p  or left      Go back by one. A new label there replaces the old.
u               Undo the last change.
l               Relabel: go through the commits that this case has labelled.
c               Type or paste a commit that no matcher found.
n               Nothing implements this draft: make it a no-match case.
m               The draft's expected commit is right: make it a match case.

j k  down up    Scroll by a line. Space and b scroll by a page.
r               Show or hide ranks and scores.
q               Quit. Every change is saved already."""

Lookup = Callable[[str], CommitDetails | None]
_Line = tuple[str, str]
"""A text and its style."""

_MEASURE = Console()
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_DIFF_HEADS = ("index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")


def headline(session: Session) -> Text:
    if not (card := session.card):
        return Text(f"That was the last. {counted(session.saved, 'change')} saved.", "bold")
    case = session.case_of(card)
    kind = "draft" if case.draft else "match case" if case.should_match else "no-match case"
    progress = f"{session.position + 1}/{len(session.cards)}"
    return Text(printable(f"{progress}  {kind}  {case.case_id}"), "reverse")


def prompt(session: Session, typed: str) -> str:
    match session.mode, session.card:
        case Mode.CONFIRMING, _:
            return "This is a no-match case. Make it a match case? [y]es [n]o"
        case Mode.NAMING, _:
            return f"Hash or URL, then Enter: {printable(typed)[-50:]}"
        case Mode.HELP, _:
            return "Press any key to go on."
        case _, None:
            return "[u]ndo [p]revious [q]uit"
        case _, Card(commit=None):
            return "[n]o-match [m]atch [c]ommit [s]kip [u]ndo [?]help [q]uit"
    return "[e]xpected [a]ccepted [d]istractor [w]rong [s]kip [u]ndo [?]help [q]uit"


def page(session: Session, lookup: Lookup | None, width: int) -> list[Text]:
    """The part that scrolls, in lines that fit the width: the case, then its commits."""
    if session.mode is Mode.HELP:
        return _wrapped([(line, "") for line in HELP.splitlines()], width)
    if not (card := session.card):
        return []
    case = session.case_of(card)
    answer = _nearest_expected(case, card, lookup)
    expected = lookup(answer) if lookup and answer else None
    beside = list(_expected(case, answer, expected)) if answer else []
    judged = list(_judged(session, card, lookup, expected.paths if expected else ()))
    top = _wrapped([*_decision(case), ("", "")], width)
    if beside and width >= SIDE_BY_SIDE_FROM:
        half = (width - 3) // 2
        pairs = zip_longest(
            _wrapped(judged, half), _wrapped(beside, half), fillvalue=Text(" " * half)
        )
        return top + [Text.assemble(left, (" │ ", "dim"), right) for left, right in pairs]
    # On a narrow screen the expected commit's subject comes first, and all the rest last.
    parts = [*beside[:2], ("", ""), *judged, ("", ""), *beside] if expected else judged + beside
    return top + _wrapped(parts, width)


def _nearest_expected(case: Case, card: Card, lookup: Lookup | None) -> str | None:
    """Of the case's other expected commits, the one that shares most files with the card's."""

    def paths(commit: str | None) -> set[str]:
        return set(details.paths) if lookup and commit and (details := lookup(commit)) else set()

    others = (commit for commit in case.expected_commit_hashes if not shows(card, commit))
    return max(others, key=lambda commit: len(paths(commit) & paths(card.commit)), default=None)


def _decision(case: Case) -> Iterator[_Line]:
    yield case.application_title, "bold"
    yield from ((f"  - {reason}", "") for reason in case.application_reasons)
    yield from ((f"  {item.get('step')}: {item.get('content')}", "dim") for item in case.timeline)


def _judged(
    session: Session, card: Card, lookup: Lookup | None, shared: Collection[str]
) -> Iterator[_Line]:
    if card.commit is None:
        yield "This case is still a draft.", "bold yellow"
        yield "If nothing implements it, press n. If you know its commit, press c.", ""
        if card.unanswered:
            yield "No run has answered it yet, so its commit may well exist.", "red"
        return
    role = session.case_of(card).role_of(card.commit)
    yield f"To judge: {card.commit[:7]} ({role})", "bold yellow"
    details = lookup(card.commit) if lookup else None
    yield details.subject if details else card.subject, "bold"
    if session.shows_ranks:
        yield from ((f"{placing} in {placing.run}", "magenta") for placing in card.placings)
    if details:
        yield from _commit(details, shared)
    else:
        yield "No --repo has this commit." if lookup else "--repo shows its files and diff.", "dim"


def _expected(case: Case, commit: str, details: CommitDetails | None) -> Iterator[_Line]:
    count = len(case.expected_commit_hashes)
    yield f"Expected: {commit[:7]}" + (f" (one of {count})" if count > 1 else ""), "bold green"
    if details:
        yield details.subject, "bold"
        yield from _commit(details, ())


def _commit(details: CommitDetails, shared: Collection[str]) -> Iterator[_Line]:
    yield from ((line, "") for line in details.body.splitlines())
    yield "", ""
    paths = sorted(details.paths, key=lambda path: path not in shared)
    for path in paths[:MOST_PATHS_SHOWN]:
        yield (f"= {path}", "bold cyan") if path in shared else (f"  {path}", "cyan")
    if len(paths) > MOST_PATHS_SHOWN:
        yield f"  and {len(paths) - MOST_PATHS_SHOWN:,} more", "cyan"
    yield "", ""
    for line in details.diff:
        if line.startswith("diff --git "):
            yield line.rpartition(" b/")[2], "bold"
        elif not line.startswith(_DIFF_HEADS):
            yield line, _DIFF_STYLES.get(line[:1], "")
    if len(details.diff) == MOST_DIFF_LINES:
        yield f"The diff is cut after {MOST_DIFF_LINES:,} lines.", "dim"


def _wrapped(lines: Iterable[_Line], width: int) -> list[Text]:
    """Each row fills the width exactly, so that two columns line up."""
    rows: list[Text] = []
    for text, style in lines:
        line = Text(printable(text.expandtabs(4)), style)
        rows += line.wrap(_MEASURE, width) if line.cell_len > width else [line]
    for row in rows:
        row.truncate(width, pad=True)
    return rows
