"""Holding the terminal for a review: drawing the screen, and reading keys one by one."""

import codecs
import os
import re
import select
import sys
import termios
import tty
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rich.console import Console
from rich.control import Control
from rich.text import Text

from matchrun.curation.reviewing import screen
from matchrun.curation.reviewing.session import Mode, Session
from matchrun.plumbing.text import printable

_TOKEN = re.compile(
    r"""\x1b\[200~(?P<pasted>.*?)\x1b\[201~
      | (?P<unfinished>\x1b\[200~.* | \x1b(?:\[[0-?]*|O)\Z)
      | \x1b\[[0-?]*[ -/]*[@-~] | \x1bO. | \x1b?[^\x1b] | \x1b""",
    re.VERBOSE | re.DOTALL,
)
_NAMED = {
    **{f"\x1b{lead}A": "up" for lead in "[O"},
    **{f"\x1b{lead}B": "down" for lead in "[O"},
    **{f"\x1b{lead}C": "right" for lead in "[O"},
    **{f"\x1b{lead}D": "left" for lead in "[O"},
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


def show(session: Session, lookup: screen.Lookup | None) -> None:
    """Until the reviewer quits. However it ends, the terminal is left as it was found."""
    console = Console()
    view = _View(session, lookup, console)
    with _single_keys(console), console.screen():
        view.draw()
        for key in _keys(console):
            view.press(key)
            if session.mode is Mode.QUIT:
                return
            view.draw()


class _View:
    """The state that belongs to the screen alone: how far it is scrolled, and what is typed."""

    def __init__(self, session: Session, lookup: screen.Lookup | None, console: Console) -> None:
        self._session, self._lookup, self._console = session, lookup, console
        self._top, self._typed = 0, ""

    @property
    def _height(self) -> int:
        return max(self._console.height - _FIXED_LINES, 1)

    def press(self, key: Key) -> None:
        page = max(self._height - 1, 1)
        scrolls = {"j": 1, "down": 1, "k": -1, "up": -1}
        scrolls |= {" ": page, "page down": page, "b": -page, "page up": -page}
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
        lines = screen.page(session, self._lookup, width)
        self._top = min(self._top, max(len(lines) - height, 0))
        shown = lines[self._top : self._top + height]
        below = len(lines) - self._top - len(shown)
        rows = [
            screen.headline(session).append(f"  (space: {below:,} more lines)" if below else ""),
            *shown,
            *[Text()] * (height - len(shown)),
            Text(printable(session.message), "yellow"),
            Text(screen.prompt(session, self._typed), "bold"),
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
