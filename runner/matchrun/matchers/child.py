"""The child process in which the command runs a Python matcher, and the command's end of it.

So whatever the matcher does, be it to hang, exit, print or change folder, the command is
unharmed. The two exchange pickles over the child's first standard input and output.
"""

import asyncio
import atexit
import io
import itertools
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from matchrun.answers import Query
from matchrun.matchers.calls import CallThreads, Found, MatchFunction, call, failure_of
from matchrun.matchers.failures import AskError, FatalError

SECONDS_FOR_THREADS = 1.0
SECONDS_TO_EXIT = 5.0

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"

_Reply = Found | AskError | None
"""None says that the matcher is loaded, or that a call has begun."""


class Child:
    """Loads `module:function`. `relay` gets each line that the child or its own children print."""

    def __init__(self, name: str, relay: Callable[[str], None]) -> None:
        pipe = subprocess.PIPE
        self._process: Any = subprocess.Popen(
            [sys.executable, "-u", "-c", _PROGRAM, name, *sys.path],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,  # Ctrl-C goes to the command alone, which then ends the child.
        )
        assert self._process.stdout
        self._replies = _messages(self._process.stdout)
        self._sender = ThreadPoolExecutor(1)  # A child that hangs may not read.
        self._numbers = itertools.count()
        self._listeners: dict[int, Callable[[_Reply], object]] = {}
        self._death: FatalError | None = None
        self._relaying = _in_the_background(_relay, self._process.stderr, relay)

    def wait_until_loaded(self) -> None:
        """Raises `AskError` if the matcher cannot be loaded."""
        for failure in self._replies:
            if failure:
                raise failure
            _in_the_background(self._listen)
            return
        self._process.stdin.close()
        raise self._why_it_ended()

    async def call(self, query: Query, began: Callable[[], None], is_alone: bool) -> Found:
        """Raises `AskError`. Cancelled once, it ends when the function does; twice, at once."""
        number, replies = next(self._numbers), asyncio.Queue[_Reply]()
        loop = asyncio.get_running_loop()
        self._listeners[number] = lambda reply: loop.call_soon_threadsafe(replies.put_nowait, reply)
        try:
            self._sender.submit(_send, self._process.stdin, (number, query, is_alone))
            while (reply := self._death or await replies.get()) is None:
                began()
        except asyncio.CancelledError:
            self._sender.submit(_send, self._process.stdin, (number, None, is_alone))
            await replies.get()
            raise
        finally:
            del self._listeners[number]
        if isinstance(reply, AskError):
            raise reply
        return reply

    def close(self) -> None:
        """The child gets time to run its exit handlers. Then all that it started is ended."""
        try:
            self._sender.submit(self._process.stdin.close)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_TO_EXIT)
        finally:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
            self._sender.shutdown(wait=False)
            self._relaying.join(SECONDS_FOR_THREADS)

    def _listen(self) -> None:
        for number, reply in self._replies:
            with suppress(KeyError, RuntimeError):  # Nobody waits for it any more.
                self._listeners[number](reply)
        self._death = self._why_it_ended()
        for listener in list(self._listeners.values()):
            with suppress(RuntimeError):
                listener(self._death)

    def _why_it_ended(self) -> FatalError:
        code = self._process.wait()
        how = f"by signal {-code}" if code < 0 else f"with exit code {code}"
        return FatalError(f"the matcher's process ended {how}")


def serve() -> None:
    """The child's program. It ends once the command has closed its pipe, or has died."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path.insert(0, str(Path.cwd()))  # As under `python -m`.
    name, sys.argv = sys.argv[1], ["matchrun"]
    function, failure = None, None
    try:
        if not callable(function := pkgutil.resolve_name(name)):
            raise AskError("it is not a function")
    except BaseException as error:
        failure = failure_of(error)
    _send(replies, failure)
    asyncio.run(_answer(function, requests, replies))


async def _answer(function: MatchFunction | Any, requests: IO[bytes], replies: IO[bytes]) -> None:
    loop, closed = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(CallThreads())
    calls: dict[int, asyncio.Task[None]] = {}

    async def answer(number: int, query: Query, is_alone: bool) -> None:
        _send(replies, (number, None))
        reply: _Reply
        try:
            reply = await call(function, query, is_alone=is_alone)
        except BaseException as error:
            reply = failure_of(error)
        del calls[number]
        _send(replies, (number, reply))

    def start_or_cancel(number: int, query: Query | None, is_alone: bool) -> None:
        if query:
            calls[number] = loop.create_task(answer(number, query, is_alone))
        elif number in calls:
            calls[number].cancel()

    def listen() -> None:
        exiting = threading.Event()
        for request in _messages(requests):
            loop.call_soon_threadsafe(start_or_cancel, *request)
        atexit.register(exiting.set)
        loop.call_soon_threadsafe(closed.set)
        if not exiting.wait(SECONDS_FOR_THREADS):  # A call or a thread is in the way.
            atexit._run_exitfuncs()
            os._exit(0)

    _in_the_background(listen)
    await closed.wait()


def _send(pipe: IO[bytes], message: object) -> None:
    with suppress(OSError):  # The other end has gone, which its reader finds out.
        pipe.write(pickle.dumps(message))
        pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _relay(pipe: IO[bytes], relay: Callable[[str], None]) -> None:
    with io.TextIOWrapper(pipe, "utf-8", "replace", newline="") as lines:
        for line in lines:
            with suppress(OSError):
                relay(line)


def _in_the_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
