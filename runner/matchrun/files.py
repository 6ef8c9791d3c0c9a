"""Reading JSON within limits, and writing files so that a crash leaves them whole."""

import json
import math
import os
import re
import secrets
import stat
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from matchrun.errors import InputError, NoVerdictError

MEGABYTE = 1024 * 1024
MAX_JSON_FILE_BYTES = 256 * MEGABYTE
MAX_JSON_DEPTH = 100
TOO_DEEP = f"the JSON is nested too deep (the limit is {MAX_JSON_DEPTH} levels)"

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)

JsonObject = dict[str, Any]
RepeatedKeyHandler = Callable[[JsonObject, str], None]


def bundled(name: str) -> Path:
    """A file under `cases/`, which a wheel holds inside the package and a checkout beside it."""
    package = Path(__file__).parent
    installed = package / "bundled"
    return (installed if installed.is_dir() else package.parents[1] / "cases") / name


def read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path}: larger than the limit of {MAX_JSON_FILE_BYTES // MEGABYTE} MB")
    try:
        if path.stat().st_size > MAX_JSON_FILE_BYTES:
            raise too_large
        with path.open("rb") as file:
            raw = file.read(MAX_JSON_FILE_BYTES + 1)  # A pipe has no size to check beforehand.
    except OSError as error:
        raise cannot_read(path, error) from None
    if len(raw) > MAX_JSON_FILE_BYTES:
        raise too_large
    return raw


def read_json(path: Path, on_repeated_key: RepeatedKeyHandler | None = None) -> Any:
    """Parse a file in UTF-8, -16 or -32. A repeated key is refused unless a handler takes it."""

    def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        built = dict(pairs)
        if len(built) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                if count > 1:
                    if on_repeated_key is None:
                        raise InputError(f"{path}: the key {key!r} is repeated in one object")
                    on_repeated_key(built, key)
        return built

    try:
        return json.loads(
            read_bytes(path),
            object_pairs_hook=build_object,
            parse_constant=finite_or_null,
            parse_float=finite_or_null,
        )
    except UnicodeDecodeError as error:
        problem = f"not UTF-8 text (see byte {error.start}); save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = _syntax_problem(error)
    except ValueError:
        problem = "holds a number too long to read"
    except RecursionError:
        problem = TOO_DEEP
    raise InputError(f"{path}: {problem}")


def _syntax_problem(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    before, after = error.doc[: error.pos].rstrip()[-20:], error.doc[error.pos : error.pos + 20]
    if re.match(r".?,\s*[]}]", before[-1:] + after):
        cause = "JSON allows no comma after the last item"
    elif after.startswith(("//", "/*", "#", "```")):
        cause = "JSON allows no comment or code fence"
    else:
        cause = f"{error.msg}, near {before + after!r}"
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {cause}"


def finite_or_null(number: str) -> float | None:
    """NaN, Infinity and 1e999 are not JSON that we could write back."""
    return float(number) if math.isfinite(float(number)) else None


def nested_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list | tuple)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return False
    return True


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate becomes the `\\uXXXX` escape that JSON reads back as itself."""
    return text.encode("utf-8", "backslashreplace")


def json_line(value: Any) -> bytes:
    """Compact, and without the line's end."""
    return encode(_COMPACT.encode(value))


def pretty_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def write_text(path: Path, text: str) -> None:
    write_atomically(path, [encode(text)])


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already, and is never overwritten; name a new file")


def write_new(path: Path, text: str) -> None:
    refuse_existing(path)
    write_text(path, text)


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace `path` in one step, keeping its mode and any link that leads to it."""
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.writelines(chunks)
        else:
            _replace(path.resolve(), chunks)
    except OSError as error:
        raise cannot_write(path, error) from None


def is_stream(path: Path) -> bool:
    """A device, a pipe, or the log that our own output goes to: added to, never replaced."""
    if not path.is_file():
        return path.exists() and not path.is_dir()
    return any(os.path.samestat(path.stat(), os.fstat(descriptor)) for descriptor in (1, 2))


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cannot_read(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read: {error.strerror}")


def cannot_write(path: Path, error: OSError) -> NoVerdictError:
    return NoVerdictError(f"{path}: cannot be written: {error.strerror}")


def require_version(path: Path, found: object, supported: int) -> None:
    """Refuse a stored file whose format this release does not know."""
    if type(found) is int and found > supported:
        raise InputError(
            f"{path}: format {found} is newer than this matchrun reads ({supported}); "
            "upgrade matchrun"
        )
