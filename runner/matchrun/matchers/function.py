"""A Python function as the matcher: in this process for the library, in a child for the command."""

import asyncio
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import FrameType

from msgspec import structs

from matchrun.answers import Answer, Query
from matchrun.matchers import calls
from matchrun.matchers.base import Matcher, Session, Setup
from matchrun.matchers.calls import Found, MatchFunction
from matchrun.matchers.child import Child
from matchrun.matchers.failures import AskError, FatalError, TransientError
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.matchers.whylog.building import application_json
from matchrun.matchers.whylog.responses import MatchResponse, without_secrets
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.redaction import Redactor, environment_secrets
from matchrun.runs import Target, derived_name

_SECONDS_TO_UNWIND = 0.5
_A_YEAR = 365 * 24 * 3600

_Call = Callable[[Query, Callable[[], None], bool], Awaitable[Found]]
"""As `Child.call`."""


class FunctionMatcher(Matcher):
    """A function of this process."""

    def __init__(self, function: MatchFunction, target: Target | None = None) -> None:
        named = function.func if isinstance(function, partial) else function
        name = f"{named.__module__}:{getattr(named, '__qualname__', type(named).__qualname__)}"
        self.target = target or Target(name=derived_name(name, name), function=name)
        self.redact = Redactor(environment_secrets())
        self._function = function

    def session(self, setup: Setup) -> Session:
        return _CallsHere(self._function, setup.retrier)


class ChildMatcher(Matcher):
    """The function `module:function`, in a process of its own."""

    _child: Child

    def __init__(self, name: str, repository_ids: tuple[int, ...], secrets: Iterable[str]) -> None:
        if ":" not in name:
            raise InputError("write the matcher as module:function")
        folder, self._name = derived_name(name, name), name
        self.target = Target(name=folder, function=name, repository_ids=repository_ids)
        self.redact = Redactor([*secrets, *environment_secrets()])

    @contextmanager
    def loaded(self) -> Iterator[None]:
        self._child = Child(
            self._name, lambda line: print(self.redact(line), end="", file=sys.stderr)
        )
        with closing(self._child):
            try:
                self._child.wait_until_loaded()
            except AskError as error:
                _log_traceback(error, self.redact)
                why = self.redact.message(str(error))
                raise InputError(f"the matcher {self._name} cannot be loaded: {why}") from None
            yield

    def session(self, setup: Setup) -> Session:
        return _Calls(self._child.call, setup.retrier)


class _Calls(Session):
    """At most `concurrency` calls are under way. One that has timed out counts until it ends."""

    def __init__(self, call: _Call, retrier: Retrier) -> None:
        limits = retrier.limits
        self._call, self._retrier, self._timeout = call, retrier, limits["timeout"]
        self._patience = limits["timeout"] * (limits["retries"] + 1)
        self._places = asyncio.Semaphore(limits["concurrency"])
        self._is_alone = limits["concurrency"] == 1
        self._under_way: set[asyncio.Task[Found]] = set()
        self._ended = 0

    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        return [await attempts(partial(self._attempt, query)) for query in queries]

    async def close(self) -> None:
        for call in self._under_way:
            call.cancel()
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=_SECONDS_TO_UNWIND)

    async def _attempt(self, query: Query) -> Answer:
        started = await self._retrier.pacer.turn()
        try:
            commits, seconds = await self._within_the_timeout(query)
        except AskError as error:
            _log_traceback(error, self._retrier.redact)
            self._retrier.heed(error, started)
            raise
        self._retrier.pacer.speed_up()
        # Read back as a service's answer would be, so that a snapshot gives the same result.
        response = {"applications": [application_json(query, commits)]}
        response = without_secrets(response, self._retrier.redact)
        answer = MatchResponse(response).answer(0)
        return structs.replace(answer, response=response, latency_ms=round(seconds * 1000, 1))

    async def _within_the_timeout(self, query: Query) -> Found:
        """The time counts from when the call begins, which a call that blocks may put off."""
        began = asyncio.get_running_loop().create_future()

        async def in_a_place() -> Found:
            async with self._places:
                return await self._call(query, partial(began.set_result, None), self._is_alone)

        call = asyncio.create_task(in_a_place())
        self._under_way.add(call)
        call.add_done_callback(self._forget)
        try:
            ended = None
            while not (began.done() or call.done()):
                if ended == self._ended:
                    raise self._stuck()
                ended, either = self._ended, asyncio.FIRST_COMPLETED
                await asyncio.wait([began, call], timeout=self._patience, return_when=either)
            await asyncio.wait([call], timeout=self._timeout)
            if call.done() and call.result().seconds <= self._timeout:
                return call.result()
            raise TransientError(f"the matcher timed out after {self._timeout:g} s")
        finally:
            call.cancel()

    def _forget(self, call: asyncio.Task[Found]) -> None:
        self._under_way.remove(call)
        self._ended += 1
        if not call.cancelled():
            call.exception()  # After a timeout nobody else reads it, and asyncio would log it.

    def _stuck(self) -> FatalError:
        return FatalError(
            f"the matcher timed out after {self._timeout:g} s and has not returned, "
            "so no other case can be asked"
        )


class _CallsHere(_Calls):
    """A call may block the very loop that times it, and then only an alarm can end it."""

    def __init__(self, function: MatchFunction, retrier: Retrier) -> None:
        super().__init__(self._call_here, retrier)
        self._function, self._restore = function, ExitStack()
        self._last_moment = time.monotonic() + (retrier.limits["deadline"] or _A_YEAR)
        self._was_interrupted = False
        self._has_the_alarm = (
            sys.platform != "win32"
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
        )

    async def open(self) -> None:
        self._restore.callback(os.chdir, Path.cwd())  # The run's paths are relative to it.
        if self._has_the_alarm:
            signal.signal(signal.SIGALRM, self._interrupt)
            self._restore.callback(signal.signal, signal.SIGALRM, signal.SIG_DFL)
            self._restore.callback(signal.setitimer, signal.ITIMER_REAL, 0)

    async def close(self) -> None:
        with self._restore:
            await super().close()

    async def _call_here(self, query: Query, began: Callable[[], None], is_alone: bool) -> Found:
        if self._was_interrupted:
            raise self._stuck()
        began()
        if self._has_the_alarm:
            seconds = min(self._patience, max(self._last_moment - time.monotonic(), 0))
            signal.setitimer(signal.ITIMER_REAL, seconds + _SECONDS_TO_UNWIND, _SECONDS_TO_UNWIND)
        try:
            return await calls.call(self._function, query, is_alone=is_alone)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise calls.failure_of(error) from None

    def _interrupt(self, _number: int, frame: FrameType | None) -> None:
        if any(f.f_globals is vars(calls) for f, _ in traceback.walk_stack(frame)):
            self._was_interrupted = True
            raise self._stuck()


def _log_traceback(error: AskError, redact: Redactor) -> None:
    if error.traceback:
        log.debug("raised", traceback=redact.message(error.traceback))
