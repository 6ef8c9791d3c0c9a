"""The process of a started service: its environment, its log, and its start and end."""

import asyncio
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import aiohttp

from matchrun.plumbing.redaction import Redactor, without_url_secrets
from matchrun.plumbing.text import printable, shorten

HOST = "127.0.0.1"
_LINES_SHOWN = 30
_LOG_BYTES_READ = 1 << 18
_POLL_SECONDS = 0.02
_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Process:
    ended: asyncio.Task[int]
    """The command's exit code."""

    def __init__(self, command: str, withheld: Collection[str]) -> None:
        self._command, self._withheld = command, withheld
        # Held until the start, or the cassette's server could be given the same port.
        self._reserved = socket.create_server((HOST, 0))
        self._port = self._reserved.getsockname()[1]
        self.url = f"http://{HOST}:{self._port}"

    @asynccontextmanager
    async def running(self, variables: Mapping[str, str]) -> AsyncIterator[None]:
        """Runs the command in a shell, with `variables`, a `PORT` and an empty index."""
        self._reserved.close()
        with tempfile.TemporaryFile() as self._log:
            keeper = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", Path(__file__).with_name("keeper.py"), self._command),
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                env={**self._inherited(), **variables, "PORT": str(self._port)},
                start_new_session=True,  # Ctrl-C is for matchrun, which ends things in order.
            )
            assert keeper.stdin
            self.ended = asyncio.create_task(keeper.wait())
            try:
                yield
            finally:
                keeper.stdin.close()
                await self.ended

    async def until_healthy(self) -> None:
        async with aiohttp.ClientSession() as client:
            while True:
                with suppress(aiohttp.ClientError):
                    async with client.get(f"{self.url}/health", allow_redirects=False) as response:
                        if response.status == HTTPStatus.OK:
                            return
                await asyncio.sleep(_POLL_SECONDS)

    def end_of_log(self, secrets: Iterable[str]) -> str:
        """Safe to show."""
        start = max(0, os.fstat(self._log.fileno()).st_size - _LOG_BYTES_READ)
        text = os.pread(self._log.fileno(), _LOG_BYTES_READ, start).decode("utf-8", "replace")
        text = Redactor([*secrets, *secret_variables()])(_COLOUR.sub("", text))
        whole = text.strip("\n").splitlines()[bool(start) :]  # The cut may have split a secret.
        lines = (without_url_secrets(line, even_mistyped=False) for line in whole[-_LINES_SHOWN:])
        tail = "".join(f"\n  {printable(shorten(line, 300))}" for line in lines)
        return f"The end of its log:{tail}" if tail else "Its log is empty."

    def _inherited(self) -> dict[str, str]:
        """Our environment without our settings, and with no proxy for loopback."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (name.upper().startswith("MATCHRUN_") or name in self._withheld)
        }
        exempt = inherited.get("no_proxy") or inherited.get("NO_PROXY")
        exempt = exempt if exempt == "*" else ",".join(filter(None, [exempt, HOST]))
        return inherited | {"no_proxy": exempt, "NO_PROXY": exempt, "PYTHONUNBUFFERED": "1"}


def secret_variables() -> list[str]:
    """The values of those that are named as secrets. A short one is a switch or a number."""
    return [v for name, v in os.environ.items() if _NAMES_A_SECRET.search(name) and len(v) >= 8]
