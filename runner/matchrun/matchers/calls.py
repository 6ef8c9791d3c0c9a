"""One call of a Python matcher: where it runs, what it may return, and what its errors mean."""

import asyncio
import inspect
import re
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any, NamedTuple

from matchrun.answers import Query, Recommendation
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.whylog.building import commit_json
from matchrun.plumbing.files import JsonObject

MatchFunction = Callable[[Query], Awaitable[Iterable[Recommendation]] | Iterable[Recommendation]]

_threads_of_this_call = ContextVar[list[Future[Any]]]("threads")


class Found(NamedTuple):
    commits: list[JsonObject]
    seconds: float


async def call(function: MatchFunction, query: Query, *, is_alone: bool) -> Found:
    """Raises what the function does. Once cancelled, it still waits for the function's threads.

    A plain function runs in a thread. If it `is_alone`, it runs on this one, since it may hold
    something that is bound to the thread that imported it, such as a SQLite connection.
    """
    started, threads = time.monotonic(), list[Future[Any]]()
    _threads_of_this_call.set(threads)
    try:
        if inspect.iscoroutinefunction(function):
            found = function(query)
        else:
            threads.append(_start(function, query, is_alone))
            await _until_done(threads[0])
            found = threads[0].result()
        commits = _commits(await found) if inspect.isawaitable(found) else found
    except asyncio.CancelledError:
        for thread in threads:
            await _until_done(thread)
        raise
    return Found(commits, time.monotonic() - started)


def _start(function: MatchFunction, query: Query, on_this_thread: bool) -> Future[Any]:
    result, loop = Future[Any](), asyncio.get_running_loop()

    def work() -> None:
        try:
            found = function(query)
            # A generator does its work only now.
            result.set_result(found if inspect.isawaitable(found) else _commits(found))
        except BaseException as error:
            result.set_exception(error)

    def work_as_if_there_were_no_loop() -> None:
        asyncio._set_running_loop(None)  # The function may call `asyncio.run`.
        work()
        asyncio._set_running_loop(loop)

    if on_this_thread:
        loop.call_soon(work_as_if_there_were_no_loop)
    else:  # Not a pool's thread, which would keep the process alive if the call hangs.
        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return result


async def _until_done(thread: Future[Any]) -> None:
    done, loop = asyncio.Event(), asyncio.get_running_loop()

    def wake(_thread: object) -> None:
        with suppress(RuntimeError):  # The run has ended without it.
            loop.call_soon_threadsafe(done.set)

    thread.add_done_callback(wake)
    await done.wait()


class CallThreads(ThreadPoolExecutor):
    """A loop's default executor. It counts `asyncio.to_thread` as part of the call that used it."""

    def submit(self, *arguments: Any, **keywords: Any) -> Future[Any]:
        thread = super().submit(*arguments, **keywords)
        _threads_of_this_call.get([]).append(thread)
        return thread

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)  # One may have hung.


def _commits(found: object) -> list[JsonObject]:
    due = "it must return a list of matchrun.Recommendation"
    if not isinstance(found, Iterable) or isinstance(found, str | Mapping | set | frozenset):
        raise AskError(f"the matcher returned {type(found).__name__}; {due}")
    commits = []
    for item in found:
        if not isinstance(item, Recommendation):
            raise AskError(f"the matcher's list holds a {type(item).__name__}; {due}")
        commits.append(commit_json(item))
        # A git library's object reads as its hash. Bytes and a database's row do not.
        named: object = item.commit_hash
        if not (isinstance(named, str) or re.fullmatch("[0-9a-fA-F]*", str(named or ""))):
            kind = type(named).__name__
            raise AskError(f"the matcher gave a commit_hash as {kind}; it must be a str")
    return commits


def failure_of(error: BaseException) -> AskError:
    """What anything that a matcher raises means for its case, `SystemExit` included.

    It is of one of our own classes, so that another process can load it.
    """
    summary = traceback.TracebackException.from_exception(error)
    text = f"the matcher raised {type(error).__name__}: {summary}".removesuffix(": ")
    failure: AskError
    match error:
        case TransientError(overload=overload, retry_after=wait):
            wait = float(wait) if wait else None
            failure = TransientError(str(summary), overload=bool(overload), retry_after=wait)
        case FatalError():
            return FatalError(str(summary))
        case AskError():
            return AskError(str(summary))
        case ConnectionError() | TimeoutError():
            failure = TransientError(_place_of(error) + text)
        case _:
            failure = AskError(_place_of(error) + text)
    failure.traceback = "".join(summary.format()).rstrip()
    return failure


def _place_of(error: BaseException) -> str:
    """The last line of the matcher's own code, or else of a package that it uses."""
    places = [
        (Path(frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0]
        not in {"matchrun", *sys.stdlib_module_names}
    ]
    own = [(path, line) for path, line in places if "site-packages" not in path.parts]
    return "".join(f"{path.name}:{line}: " for path, line in (own or places)[-1:])
