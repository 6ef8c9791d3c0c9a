"""Turning what a terminal sends into keys, in the Latin and the Korean layout."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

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
