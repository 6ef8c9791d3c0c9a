"""What a snapshot records of the matcher that it asked."""

import hashlib
import re

from pydantic import BaseModel, ConfigDict


class Target(BaseModel):
    """One of `url`, `matcher` and `function` is set."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    """The target's folder under `results/`."""
    url: str | None = None
    """A service's base URL, without credentials or query."""
    repository_ids: tuple[int, ...] = ()
    matcher: str | None = None
    """What the built-in matcher indexed, and how it searched."""
    function: str | None = None
    """A Python matcher, as `module:function`."""

    @property
    def description(self) -> str:
        return self.url or self.function or f"built-in matcher on {self.matcher}"


def derived_name(readable: str, *identity: object) -> str:
    """A folder name for a target that has none: something to read, and a hash that tells apart."""
    slug = re.sub(r"[^\w.]+", "-", readable).strip("-.")[:60] or "target"
    return f"{slug}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]}"
