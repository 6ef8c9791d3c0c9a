"""The folder of Gemini's answers. docs/formats.md describes its files."""

import hashlib
import json
import math
import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import (
    JsonObject,
    cannot_read,
    json_line,
    read_json,
    require_version,
    write_atomically,
)

FORMAT = 1

# The second digest is of the file. Two branches that record one request may get two answers, and
# under one name git could not merge those.
_FILE_NAME = re.compile(r"([0-9a-f]{32})-[0-9a-f]{8}\.json")


def digest(value: object, digits: int) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


class Subject(NamedTuple):
    """A commit or a case that the service is working on."""

    name: str
    digest: str
    phrases: Sequence[str] = ()
    """What a request about it is likely to hold."""


@dataclass(frozen=True)
class Request:
    """One prompt, or one text to embed, with the parameters that came with it."""

    model: str
    body: JsonObject
    subject: Subject | None = None

    @property
    def is_prompt(self) -> bool:
        return "contents" in self.body

    @cached_property
    def key(self) -> str:
        return digest([self.model, self.body], 32)

    @cached_property
    def words(self) -> str:
        return "\n".join(_texts(self.body))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(text := value.get("text"), str):
            yield text
        value = [value[key] for key in sorted(value)]
    for child in value if isinstance(value, list) else ():
        yield from _texts(child)


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file. `model`, `words` and `subject` only serve to say why a later request is missing."""

    matchrun_cassette: int
    model: str
    words: str
    subject: str | None
    candidates: list[JsonObject] = []
    vector: bytes = b""

    def __post_init__(self) -> None:
        if bool(self.candidates) == bool(self.vector) or len(self.vector) % 4:
            raise ValueError("it holds no answer")

    @classmethod
    def of(cls, request: Request, answer: Any) -> "Entry":
        """Raises `ValueError` unless `answer` is a text that Gemini wrote, or a vector."""
        subject = request.subject.digest if request.subject else None
        about = FORMAT, request.model, digest(request.words, 8), subject
        try:
            if request.is_prompt:
                has_text = "".join(_texts(answer["candidates"])).strip()
                return cls(*about, candidates=answer["candidates"] if has_text else [])
            values = answer["values"] if all(map(math.isfinite, answer["values"])) else []
            return cls(*about, vector=struct.pack(f"<{len(values)}f", *values))
        except (LookupError, TypeError, OverflowError):
            raise ValueError("it holds no answer") from None

    def answer(self) -> JsonObject:
        """In Gemini's shape. A vector has single precision, which is all that Chroma keeps."""
        if self.candidates:
            return {"candidates": self.candidates}
        return {"values": struct.unpack(f"<{len(self.vector) // 4}f", self.vector)}


class Cassette:
    """One run's use of the folder. Only names are held in memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, list[Path]] = defaultdict(list)
        """By request. Of two answers, the first by name is served, on every machine."""
        self._used: set[Path] = set()
        self._written: dict[str, str] = {}
        """By prompt, a digest of the text that was played last."""
        self._recorded: set[Path] = set()
        self._set_aside: dict[Path, str] = {}
        try:
            paths = sorted(folder.iterdir()) if folder.exists() else []
        except OSError as error:
            raise cannot_read(folder, error) from None
        for path in paths:
            if name := _FILE_NAME.fullmatch(path.name):
                self._files[name[1]].append(path)
        next(self._entries(), None)  # A newer format is refused before anything is started.

    def __contains__(self, request: Request) -> bool:
        return bool(self._files.get(request.key))

    @property
    def answered_twice(self) -> int:
        return sum(len(paths) > 1 for paths in self._files.values())

    @property
    def recorded(self) -> int:
        return len(self._recorded)

    def play(self, request: Request) -> JsonObject:
        path = self._files[request.key][0]
        self._used.add(path)
        entry = _read(path)
        if request.is_prompt:
            self._written[request.key] = digest([*_texts(entry.candidates)], 16)
        return entry.answer()

    def summaries(self) -> tuple[str, str]:
        """Digests of the prompts so far, and of their answers, which Gemini never words alike."""
        return digest(sorted(self._written), 8), digest(self._written, 8)

    def keep(self, request: Request, entry: Entry) -> None:
        line = json_line(entry)
        path = self.folder / f"{request.key}-{hashlib.sha256(line).hexdigest()[:8]}.json"
        write_atomically(path, [line, b"\n"])
        self._files[request.key].append(path)
        if self._set_aside.pop(path, None) is None:
            self._recorded.add(path)

    def set_aside(self, request: Request) -> None:
        """The service refused this answer. An older one stays until a better one is there."""
        path = self._files[request.key].pop(0)
        if path in self._recorded:
            self._recorded.remove(path)
            path.unlink(missing_ok=True)
        else:
            self._set_aside[path] = request.key

    def remove_replaced(self) -> None:
        for path, key in self._set_aside.items():
            if self._files[key]:
                path.unlink(missing_ok=True)

    def used_and_unused(self) -> tuple[list[Path], list[Path]]:
        return sorted(self._used), [path for path in self._paths() if path not in self._used]

    def why_it_lacks(self, request: Request) -> str:
        """What has changed since the recording, as far as the digests can tell."""
        kind = "prompt" if request.is_prompt else "embedded text"
        words, subjects = digest(request.words, 8), set()
        alike: list[tuple[str, str, str | None]] = []
        for entry in self._entries():
            subjects.add(entry.subject)
            if bool(entry.candidates) == request.is_prompt:
                alike.append((entry.model, entry.words, entry.subject))
        if not subjects:
            return "nothing is recorded there yet"
        for_these_words = {model for model, its_words, _ in alike if its_words == words}
        models = for_these_words or {model for model, _, _ in alike}
        if models and request.model not in models:
            return f"the model is now {request.model}, and was {' or '.join(sorted(models))}"
        if for_these_words:
            return f"the {kind} is the same, but the request's parameters have changed"
        if request.subject is None:
            return f"the {kind} is new"
        if any(subject == request.subject.digest for _, _, subject in alike):
            return f"the service has changed its {kind}"
        if request.subject.digest in subjects:
            return f"no {kind} was recorded for it"
        return "it is new, or was edited after the recording"

    def _paths(self) -> Iterator[Path]:
        return (path for paths in self._files.values() for path in paths)

    def _entries(self) -> Iterator[Entry]:
        return map(_read, self._paths())


def _read(path: Path) -> Entry:
    try:
        stored = read_json(path)
        entry = stored if isinstance(stored, dict) else {}
        require_version(path, entry.get("matchrun_cassette"), FORMAT)
        return msgspec.convert(stored, Entry)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: damaged ({error}); restore it, or delete it") from None
