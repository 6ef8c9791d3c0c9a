"""Keeping out of a case who said what."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from matchrun.cases.case import LABEL_KEYS
from matchrun.plumbing.files import JsonObject
from matchrun.plumbing.tables import column_key, from_literal
from matchrun.plumbing.text import normalise, some_of

SOMEBODY = "[speaker]"

_TITLE = "application_title"
_NO_PROSE = {"case_id", "meeting_group", "labelled_by", _TITLE, *LABEL_KEYS.values()}
_SPEAKER_KEY = re.compile(
    r"(?:\w+_)?(?:speakers?|profile_image(?:_url)?)|members?|participants?|attendees?"
    r"|(?:\w+_)?(?:speaker|member|participant|attendee)s?_?(?:id|name|label|email)s?"
    r"|(?:화자|발화자|발언자|발표자|참석자|참여자)(?:_?(?:id|이름))?|멤버_?(?:id|이름)"
)
_NAME_KEY = re.compile(r"\w*(?:name|label|email|이름)s?")
_NUMBERED = r"(?:(?i:speaker)[ _]?|발?화자 ?)\d+(?![\d명])|(?i:(?:member|speaker)_?id)\W{1,4}\d+"
# Korean joins a particle to a name. A Latin letter, a digit or a verb's ending makes another word.
_END_OF_A_NAME = r"(?![A-Za-z0-9_하해했합할함되돼된됨됩]|한(?!테))"


@lru_cache(maxsize=1024)
def is_speaker_key(key: str) -> bool:
    """Whether a key or a column holds a speaker's id, name or picture, as `member_id` does."""
    return bool(_SPEAKER_KEY.fullmatch(column_key(key)))


class Speakers:
    def __init__(self, content: Any) -> None:
        """`content` is all that was read, as JSON values, since a transcript names speakers too."""
        names = {short for name in _names(content) for short in _ways_to_say(name)}
        anyone = "|".join(sorted(names, key=len, reverse=True)) or "(?!)"
        self._mention = re.compile(rf"{_NUMBERED}|(?<!\w)(?:{anyone})")
        self._replaced_at: list[str] = []
        self._in_a_title_at: list[str] = []

    def removed_from(self, case: JsonObject, place: str) -> JsonObject:
        """Without the speakers' keys, and with `[speaker]` for each of them in its texts."""
        title = str(case.get(_TITLE))
        cleaned: JsonObject = self._cleaned(case, title)
        cleaned |= {key: case[key] for key in _NO_PROSE if key in case}
        if cleaned != case and str(cleaned).count(SOMEBODY) > str(case).count(SOMEBODY):
            self._replaced_at.append(place)
        if self._mention.search(title):
            self._in_a_title_at.append(place)
        return cleaned

    def notices(self) -> Iterator[str]:
        if places := some_of(self._replaced_at):
            yield f"{places}: {SOMEBODY} now stands for a speaker's name"
        if places := some_of(self._in_a_title_at):
            yield f"{places}: the title may name a speaker, and is not changed"

    def _cleaned(self, value: Any, title: str) -> Any:
        if isinstance(value, dict):
            kept = (key for key in value if not is_speaker_key(key))
            return {key: self._cleaned(value[key], title) for key in kept}
        if isinstance(value, list):
            return [self._cleaned(item, title) for item in value]
        if not isinstance(value, str):
            return value
        if (inner := _held_in(value)) is None:
            return self._mention.sub(lambda found: _in_place_of(found, title), value)
        cleaned = self._cleaned(inner, title)
        return value if cleaned == inner else json.dumps(cleaned, ensure_ascii=False)


def _in_place_of(found: re.Match[str], title: str) -> str:
    """A name may be a word too, as 지원 is. It is one where it repeats a phrase of the title."""
    before, after = found.string[: found.start()].split(), found.string[found.end() :].split()
    phrases = [f"{word} {found[0]}" for word in before[-1:]]
    phrases += [f"{found[0]} {word}" for word in after[:1]]
    return found[0] if any(phrase in title for phrase in phrases) else SOMEBODY


def _names(value: Any, *, is_a_speaker: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, held in value.items():
            is_a_name = is_a_speaker and bool(_NAME_KEY.fullmatch(column_key(key)))
            yield from _names(held, is_a_speaker=is_a_name or is_speaker_key(key))
    elif isinstance(value, list):
        for held in value:
            yield from _names(held, is_a_speaker=is_a_speaker)
    elif isinstance(value, str) and (inner := _held_in(value)) is not None:
        yield from _names(inner, is_a_speaker=is_a_speaker)
    elif isinstance(value, str) and is_a_speaker:
        # A bare number or letter would also be found where it means something else.
        names = (normalise(name).strip("[]'\" ") for name in re.split(r"[,;\n]", value))
        yield from (name for name in names if len(name) > 1 and not name.isdigit())


def _ways_to_say(name: str) -> Iterator[str]:
    """As patterns. Colleagues use a given name alone, in Korean with 님, 씨 or 이."""
    if re.fullmatch("[가-힣]{3}", name):
        yield name
        yield f"{name[1:]}(?= ?[님씨]|이(?:[가는도를]|한테))"
        return
    yield re.escape(name) + _END_OF_A_NAME
    if whole := re.fullmatch(r"([A-Z][a-z]{2,}) [A-Z][a-z]+", name):
        yield whole[1] + _END_OF_A_NAME


def _held_in(text: str) -> Any:
    """What a cell holds, if that is an object or a list."""
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            return from_literal(text)
    return None
