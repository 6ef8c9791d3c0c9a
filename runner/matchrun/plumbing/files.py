"""Reading files within limits, and writing files so that a crash leaves them whole."""

import json
import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from matchrun.plumbing.errors import InputError, NoVerdictError
from matchrun.plumbing.strict_json import JsonError, RepeatedKeyHandler, parse_json

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 256 * MEGABYTE

JsonObject = dict[str, Any]


def bundled(name: str) -> Path:
    """A file under `cases/`, which a wheel holds inside the package and a checkout beside it."""
    package = Path(__file__).parents[1]
    installed = package / "bundled"
    return (installed if installed.is_dir() else package.parents[1] / "cases") / name


def read_bytes(path: Path) -> bytes:
    chunks: list[bytes] = []
    try:
        require_size(path, size := path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand, and a read reserves all that it asks for.
            while chunk := file.read(MEGABYTE if chunks else size + MEGABYTE):
                chunks.append(chunk)
                require_size(path, sum(map(len, chunks)))
    except OSError as error:
        raise cannot_read(path, error) from None
    return b"".join(chunks)


def require_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB")


def read_json(path: Path, on_repeated_key: RepeatedKeyHandler | None = None) -> Any:
    """Parse a file in UTF-8, -16 or -32. A repeated key is refused unless a handler takes it."""
    try:
        return parse_json(read_bytes(path), on_repeated_key)
    except JsonError as error:
        raise InputError(f"{path}: {error}") from None


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate becomes the `\\uXXXX` escape that JSON reads back as itself."""
    return text.encode("utf-8", "backslashreplace")


def json_line(value: Any) -> bytes:
    """Compact, without the line's end, and strict: a number that is not finite becomes null."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        finite = parse_json(json.dumps(value, default=_as_builtin).encode())
        return encode(json.dumps(finite, ensure_ascii=False, separators=(",", ":")))


def _as_builtin(value: Any) -> Any:
    is_struct = isinstance(value, msgspec.Struct)
    return msgspec.structs.asdict(value) if is_struct else msgspec.to_builtins(value)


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
    for descriptor in (1, 2):
        with suppress(OSError):  # It may be closed.
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False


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
