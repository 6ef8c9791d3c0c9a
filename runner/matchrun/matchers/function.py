"""A Python function as the matcher."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial

from msgspec import structs

from matchrun.answers import Answer, Query, Recommendation
from matchrun.matchers.base import Matcher, MatchFunction, Session, Setup
from matchrun.matchers.failures import AskError, TransientError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.matchers.whylog.building import application_json, commit_json
from matchrun.matchers.whylog.responses import MatchResponse
from matchrun.runs import Target, derived_name


class FunctionMatcher(Matcher):
    """A coroutine function runs on the event loop, and a plain one in a thread per call."""

    def __init__(self, function: MatchFunction, target: Target | None = None) -> None:
        named = function.func if isinstance(function, partial) else function
        name = f"{named.__module__}:{getattr(named, '__qualname__', type(named).__qualname__)}"
        self.target = target or Target(name=derived_name(name, name), function=name)
        self._function = function

    def session(self, setup: Setup) -> Session:
        return _Calls(self._function, setup.retrier)


class _Calls(Session):
    def __init__(self, function: MatchFunction, retrier: Retrier) -> None:
        self._function, self._pacer, self._timeout = (
            function,
            retrier.pacer,
            retrier.limits["timeout"],
        )

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        return [await attempts(partial(self._attempt, query)) for query in queries]

    async def _attempt(self, query: Query) -> Answer:
        # Or a matcher that never awaits would hold off signals and deadlines.
        await asyncio.sleep(0)
        started = await self._pacer.turn()
        try:
            commits = [commit_json(found) for found in await self._call(query)]
        except TransientError as error:
            if error.overload:
                self._pacer.slow_down(started, error.retry_after)
            raise
        except AskError:
            raise
        except ConnectionError as error:
            raise TransientError(_raised(error)) from None
        # A matcher that calls sys.exit(0) must not end the run as a pass.
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise AskError(_raised(error)) from None
        self._pacer.speed_up()
        # Read back as a service's answer would be, so that a snapshot gives the same result.
        response = {"applications": [application_json(query, commits)]}
        latency_ms = round((time.monotonic() - started) * 1000, 1)
        answer = MatchResponse(response).answer(0)
        return structs.replace(answer, response=response, latency_ms=latency_ms)

    async def _call(self, query: Query) -> list[Recommendation]:
        try:
            async with asyncio.timeout(self._timeout) as limit:
                if inspect.iscoroutinefunction(self._function):
                    found = await self._function(query)
                else:
                    found = await _in_a_thread(self._function, query)
                    found = await found if inspect.isawaitable(found) else found
        except TimeoutError as error:
            timed_out = f"the matcher timed out after {self._timeout:g} s"
            raise TransientError(timed_out if limit.expired() else _raised(error)) from None
        return _as_recommendations(found)


def _in_a_thread(function: MatchFunction, query: Query) -> "asyncio.Future[object]":
    """A daemon thread, not a pool's: a call that hangs must not keep the process alive."""
    result = Future[object]()

    def call() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function(query))
            except StopIteration as error:  # A future cannot carry this one.
                result.set_exception(AskError(_raised(error)))
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[call], daemon=True).start()
    return asyncio.wrap_future(result)


def _as_recommendations(found: object) -> list[Recommendation]:
    due = "it must return a list of matchrun.Recommendation"
    if not isinstance(found, Iterable) or isinstance(found, str | Mapping | set | frozenset):
        raise AskError(f"the matcher returned {type(found).__name__}; {due}")
    listed = list(found)
    for item in listed:
        if not isinstance(item, Recommendation):
            raise AskError(f"the matcher's list holds a {type(item).__name__}; {due}")
    return listed


def _raised(error: BaseException) -> str:
    return f"the matcher raised {type(error).__name__}: {error}".removesuffix(": ")
