"""A review at a terminal: its screen and its keys. Text from outside passes `printable`."""

import codecs
import os
import re
import select
import sys
import termios
import tty
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import NamedTuple

from rich.console import Console
from rich.control import Control
from rich.text import Text

from matchrun.cases.case import Case
from matchrun.commits.lookup import MOST_DIFF_LINES, CommitDetails
from matchrun.curation.labels import kind_of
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

_Line = tuple[str, str]
"""A text and its style."""

_MEASURE = Console()
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_DIFF_HEADS = ("index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")


def headline(session: Session) -> Text:
    if not (card := session.card):
        return Text(f"That was the last. {counted(session.saved, 'change')} saved.", "bold")
    case = session.case_of(card)
    progress = f"{session.position + 1}/{len(session.cards)}"
    return Text(printable(f"{progress}  {kind_of(case)}  {case.case_id}"), "reverse")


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


def page(session: Session, width: int) -> list[Text]:
    """The part that scrolls, in lines that fit the width: the case, then its commits."""
    if session.mode is Mode.HELP:
        return _wrapped([(line, "") for line in HELP.splitlines()], width)
    if not (card := session.card):
        return []
    case = session.case_of(card)
    answer = _nearest_expected(session, card)
    expected = session.details(answer) if answer else None
    beside = list(_expected(case, answer, expected)) if answer else []
    judged = list(_judged(session, card, expected.paths if expected else ()))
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


def _nearest_expected(session: Session, card: Card) -> str | None:
    """Of the case's other expected commits, the one that shares most files with the card's."""

    def paths(commit: str | None) -> set[str]:
        return set(details.paths) if commit and (details := session.details(commit)) else set()

    others = (h for h in session.case_of(card).expected_commit_hashes if not shows(card, h))
    return max(others, key=lambda commit: len(paths(commit) & paths(card.commit)), default=None)


def _decision(case: Case) -> Iterator[_Line]:
    yield case.application_title, "bold"
    yield from ((f"  - {reason}", "") for reason in case.application_reasons)
    yield from ((f"  {item.get('step')}: {item.get('content')}", "dim") for item in case.timeline)


def _judged(session: Session, card: Card, shared: Collection[str]) -> Iterator[_Line]:
    if card.commit is None:
        yield "This case is still a draft.", "bold yellow"
        yield "If nothing implements it, press n. If you know its commit, press c.", ""
        if card.unanswered:
            yield "No run has answered it yet, so its commit may well exist.", "red"
        return
    role = session.case_of(card).role_of(card.commit)
    yield f"To judge: {card.commit[:7]} ({role})", "bold yellow"
    details = session.details(card.commit)
    yield details.subject if details else card.subject, "bold"
    if session.shows_ranks:
        yield from ((f"{placing} in {placing.run}", "magenta") for placing in card.placings)
    if details:
        yield from _commit(details, shared)
    elif session.clones:
        yield "No --repo has this commit.", "dim"
    else:
        yield "--repo shows its files and diff.", "dim"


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


_TOKEN = re.compile(
    r"""\x1b\[200~(?P<pasted>.*?)\x1b\[201~
      | (?P<unfinished>\x1b\[200~.* | \x1b(?:\[[0-?]*|O)\Z)
      | \x1b\[[0-?]*[ -/]*[@-~] | \x1bO. | \x1b?[^\x1b] | \x1b""",
    re.VERBOSE | re.DOTALL,
)
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_NAMED = {
    **{f"\x1b{lead}{letter}": name for lead in "[O" for letter, name in _ARROWS.items()},
    "\x1b[5~": "page up",
    "\x1b[6~": "page down",
    "\r": "enter",
    "\n": "enter",
    "\x7f": "backspace",
    "\b": "backspace",
    "\x1b": "escape",
    "\x04": "end of input",
}


def _letter_name(jamo: str) -> str:
    """The same for a Korean letter alone, at a syllable's start and at its end."""
    return unicodedata.name(jamo, "?").split()[-1]


_KOREAN_KEYBOARD = "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ"
_LATIN = dict(zip(map(_letter_name, _KOREAN_KEYBOARD), "qwertyuiopasdfghjklzxcvbnm", strict=True))


class Key(NamedTuple):
    name: str
    """A lower-case character, a name such as `enter`, or empty for what is no command."""
    text: str = ""
    """What it adds to a line that is being typed."""


def read_keys(received: str) -> tuple[list[Key], str]:
    """The keys, and the unfinished end that belongs before the next text received."""
    keys: list[Key] = []
    for token in _TOKEN.finditer(received):
        if token["unfinished"]:
            return keys, token[0]
        if token["pasted"] is not None:  # Pasted by accident, "added" must not label five commits.
            keys.append(Key("", token["pasted"]))
        elif token[0].isprintable():
            keys += [Key(letter.lower(), letter) for letter in _on_a_latin_keyboard(token[0])]
        else:
            keys.append(Key(_NAMED.get(token[0], "")))
    return keys, ""


def _on_a_latin_keyboard(character: str) -> Iterator[str]:
    """An input method joins keys pressed in a row into a syllable: `져` is `w`, then `u`."""
    if not unicodedata.name(character, "").startswith("HANGUL"):
        yield character
        return
    for jamo in unicodedata.normalize("NFD", character):
        yield from (_LATIN.get(name, "\ufffd") for name in _letter_name(jamo).split("-"))


_MARK_PASTES, _STOP_MARKING_PASTES = "\x1b[?2004h", "\x1b[?2004l"
_SECONDS_BETWEEN_SIZE_CHECKS = 0.25
_FIXED_LINES = 3


def show(session: Session) -> None:
    """Until the reviewer quits. However it ends, the terminal is left as it was found."""
    console = Console()
    view = _View(session, console)
    with _single_keys(console), console.screen():
        view.draw()
        for key in _keys(console):
            view.press(key)
            if session.mode is Mode.QUIT:
                return
            view.draw()


class _View:
    """The state that belongs to the screen alone: how far it is scrolled, and what is typed."""

    def __init__(self, session: Session, console: Console) -> None:
        self._session, self._console = session, console
        self._top, self._typed = 0, ""

    @property
    def _height(self) -> int:
        return max(self._console.height - _FIXED_LINES, 1)

    def press(self, key: Key) -> None:
        a_page = max(self._height - 1, 1)
        scrolls = {"j": 1, "down": 1, "k": -1, "up": -1}
        scrolls |= {" ": a_page, "page down": a_page, "b": -a_page, "page up": -a_page}
        if key.name == "end of input":
            self._session.press("q")
        elif self._session.mode is Mode.NAMING:
            self._type(key)
        elif key.name in scrolls:
            self._top = max(self._top + scrolls[key.name], 0)
        elif key.name:
            self._top = 0
            self._session.press(key.name)

    def _type(self, key: Key) -> None:
        if key.name in ("enter", "escape"):
            self._session.name_commit(self._typed if key.name == "enter" else "")
            self._typed = ""
        else:
            self._typed = self._typed[:-1] if key.name == "backspace" else self._typed + key.text

    def draw(self) -> None:
        session, width, height = self._session, max(self._console.width, 10), self._height
        lines = page(session, width)
        self._top = min(self._top, max(len(lines) - height, 0))
        shown = lines[self._top : self._top + height]
        below = len(lines) - self._top - len(shown)
        rows = [
            headline(session).append(f"  (space: {below:,} more lines)" if below else ""),
            *shown,
            *[Text()] * (height - len(shown)),
            Text(printable(session.message), "yellow"),
            Text(prompt(session, self._typed), "bold"),
        ]
        for row in rows:
            row.truncate(width, overflow="ellipsis", pad=True)
        with self._console:  # One write, so that the screen does not flicker.
            self._console.control(Control.home())
            self._console.print(Text("\n").join(rows), end="", soft_wrap=True)


@contextmanager
def _single_keys(console: Console) -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        console.file.write(_MARK_PASTES)
        yield
    finally:
        console.file.write(_STOP_MARKING_PASTES)
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _keys(console: Console) -> Iterator[Key]:
    """Until the input ends. A change of the window's size gives a key without a name."""
    decoder, unfinished = codecs.getincrementaldecoder("utf-8")("replace"), ""
    size = console.size
    while True:
        if select.select([sys.stdin], [], [], _SECONDS_BETWEEN_SIZE_CHECKS)[0]:
            if not (received := os.read(sys.stdin.fileno(), 4096)):
                return
            keys, unfinished = read_keys(unfinished + decoder.decode(received))
            yield from keys
        elif console.size != size:
            size = console.size
            yield Key("")
