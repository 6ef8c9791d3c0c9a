"""Keeping out of a case who said what."""

import re
from collections.abc import Iterator
from typing import Any

from matchrun.plumbing.tables import column_key

SOMEBODY = "[speaker]"

_SPEAKER_KEY = re.compile(
    r"(?:\w+_)?(?:speakers?(?:_(?:ids?|names?|label))?|member_?(?:ids?|names?))"
    r"|(?:화자|발화자|발언자)(?:_?(?:id|이름))?|멤버_?id"
)
_NUMBERED = r"(?:Speaker[ _]?|화자 ?)\d+(?![\d명])|(?i:(?:member|speaker)_?id)\W{1,4}\d+"


def is_speaker_key(key: str) -> bool:
    """Whether a key or a column holds a speaker's id or name, as `member_id` does."""
    return bool(_SPEAKER_KEY.fullmatch(column_key(key)))


class Speakers:
    """The people who speak in one file."""

    def __init__(self, content: Any) -> None:
        """`content` is all of the file as JSON values, since a transcript names speakers too."""
        names = sorted(set(_names(content, under_a_speaker_key=False)), key=len, reverse=True)
        # Korean joins a particle to a name, so only a Latin letter or a digit continues one.
        whole = (rf"(?<!\w){re.escape(name)}(?![A-Za-z0-9_])" for name in names)
        self._mention = re.compile("|".join([_NUMBERED, *whole]))

    def removed_from(self, value: Any) -> Any:
        """A copy without the speakers' keys, in whose texts `[speaker]` stands for each of them."""
        if isinstance(value, dict):
            return {k: self.removed_from(v) for k, v in value.items() if not is_speaker_key(k)}
        if isinstance(value, list):
            return [self.removed_from(item) for item in value]
        return self._mention.sub(SOMEBODY, value) if isinstance(value, str) else value


def _names(value: Any, *, under_a_speaker_key: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, held in value.items():
            yield from _names(held, under_a_speaker_key=is_speaker_key(key))
    elif isinstance(value, list):
        for held in value:
            yield from _names(held, under_a_speaker_key=under_a_speaker_key)
    elif under_a_speaker_key and isinstance(value, str):
        # A bare number or letter would also be found where it means something else.
        names = map(str.strip, re.split(r"[,;\n]", value))
        yield from (name for name in names if len(name) > 1 and not name.isdigit())
