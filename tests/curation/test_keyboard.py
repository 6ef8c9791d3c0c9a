import sys

import pytest

from matchrun import MatchrunError
from matchrun.curation.reviewing.review import review_in_terminal
from matchrun.curation.reviewing.terminal import read_keys


@pytest.mark.parametrize(
    ("received", "names"),
    [
        ("ㄷㅁㅇㄴㅂ", list("eadsq")),
        ("져닭", list("wuekfr")),
        ("\x1b[A\x1bOD\x1b[1;5D\x1bd\r", ["up", "left", "", "", "enter"]),
    ],
)
def test_keys_are_named_by_their_place_on_the_keyboard(received, names):
    keys, unfinished = read_keys(received)
    assert ([key.name for key in keys], unfinished) == (names, "")


def test_a_paste_that_arrives_in_parts_is_still_no_command():
    keys, unfinished = read_keys("w\x1b[200~add")
    rest, _ = read_keys(unfinished + "ed\x1b[201~")
    assert keys + rest == [("w", "w"), ("", "added")]


def test_a_system_without_termios_gets_a_message(monkeypatch):
    monkeypatch.setitem(sys.modules, "termios", None)
    monkeypatch.delitem(sys.modules, "matchrun.curation.reviewing.terminal")
    with pytest.raises(MatchrunError, match="termios, which this system lacks"):
        review_in_terminal(None)
