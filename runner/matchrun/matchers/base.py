"""What a run needs of the thing under test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from matchrun.answers import Answer, Query
from matchrun.cases.case import Case
from matchrun.matchers.retrying import Attempts, Retrier
from matchrun.plumbing.redaction import Redactor
from matchrun.runs import Run, Target

OnProgress = Callable[[int, int], None]
"""Gets how many answers have arrived, of how many. Commits that are to be indexed go first."""


class Setup(NamedTuple):
    """What a session knows of its run."""

    retrier: Retrier
    cases: Sequence[Case]
    """All of them, whichever are asked."""
    scratch_file: Path | None
    """Where to record what a killed run would leave behind in the service."""
    accepted: Run | None = None
    """The baseline's answers."""
    earlier: Run | None = None
    """The run that this one's diff will start from."""


class Session(ABC):
    """One run's use of a matcher: `open`, many calls of `ask`, `clean_up`, and always `close`."""

    has_meetings = False
    """Whether queries can be asked together. Otherwise `ask` gets one at a time."""

    async def open(self) -> None:  # noqa: B027
        """Raises `FatalError` if nothing can be asked."""

    @abstractmethod
    async def ask(self, queries: Sequence[Query], repeat: int, attempts: Attempts) -> list[Answer]:
        """An answer with its whole response for each query. Raises `AskError`."""

    def is_sound(self, case: Case, answer: Answer) -> bool:
        """Whether an answer may stand without `vouch`, as in a run that stops or is resumed."""
        return True

    async def vouch(self, run: Run) -> None:  # noqa: B027
        """Raises `FatalError` unless the answers came from the corpus that was meant."""

    async def clean_up(self) -> None:  # noqa: B027
        """After the last answer, with time to retry."""

    async def close(self) -> None:  # noqa: B027
        """In a hurry, however the run ended."""


class Matcher(ABC):
    """The thing under test. `WhyLog` is one, and `run` makes one of any function."""

    target: Target
    redact = Redactor()
    protocol = "function"
    meeting_id: str | None = None
    corpus: str | None = None
    """The digest of the corpus that it searches, in place of a live index."""

    def routing_digest(self) -> str | None:
        """Differs between two matchers of one target that may reach different deployments."""
        return None

    def check(self, cases: Sequence[Case], top_k: int) -> None:  # noqa: B027
        """Raises `InputError` for what could not be asked, before any call is paid for."""

    def loaded(self) -> AbstractContextManager[None]:
        """Holds what its sessions need. Raises `InputError` before anything is stored."""
        return nullcontext()

    @abstractmethod
    def session(self, setup: Setup) -> Session: ...


def query_of(case: Case, repository_ids: tuple[int, ...], top_k: int) -> Query:
    """`repository_ids` are the target's, for a case that has none of its own."""
    title, reasons, timeline, own_ids, _ = case.question()
    return Query(title, reasons, timeline, own_ids or repository_ids, top_k, case.application_id)
