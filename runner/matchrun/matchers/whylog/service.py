"""A running WhyLog service as the matcher."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from matchrun.cases.case import Case
from matchrun.cases.timeline import refused_items, skipped_items
from matchrun.matchers.base import Matcher, Session, Setup
from matchrun.matchers.target import Target
from matchrun.matchers.whylog.address import Address
from matchrun.matchers.whylog.connection import Connection
from matchrun.matchers.whylog.requests import MAX_TOP_K, ProtocolName, ServiceOptions
from matchrun.matchers.whylog.session import WhyLogSession
from matchrun.plumbing import log
from matchrun.plumbing.errors import InputError, validation_problems
from matchrun.plumbing.text import some_of


class WhyLog(Matcher):
    """The WhyLog service at `url`, which is its base URL or its full match URL.

    It searches `repository_ids`, unless a case has its own. `token` is sent as a bearer token.
    It, the `headers`, and the URL's credentials and query are stored and shown nowhere.
    With `meeting_id`, a meeting that the service already holds is matched and nothing is written.
    Raises `InputError` for an argument that cannot be used; nothing is sent before a run.
    """

    def __init__(
        self,
        url: str,
        repository_ids: Sequence[int] = (),
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_file: str | Path | None = None,
        protocol: ProtocolName = "auto",
        meeting_id: str | None = None,
    ) -> None:
        try:
            given = {
                "repository_id": repository_ids,
                "protocol": protocol,
                "meeting_id": meeting_id,
            }
            ids = ServiceOptions.model_validate(given).repository_id
        except ValidationError as error:
            raise InputError.listing("WhyLog", validation_problems(error)) from None
        if protocol == "inline" and meeting_id:
            raise InputError(
                "meeting_id matches a stored meeting, so the protocol cannot be inline"
            )
        address = Address.parse(url)
        self._connection = Connection(address, token, headers, Path(ca_file) if ca_file else None)
        self.target = Target(name=address.target_name(ids), url=address.base, repository_ids=ids)
        self.redact = self._connection.redact
        self.protocol, self.meeting_id = protocol, meeting_id

    def routing_digest(self) -> str | None:
        return self._connection.routing_digest()

    def check(self, cases: Sequence[Case], top_k: int) -> None:
        if not self.target.repository_ids and not all(case.repository_ids for case in cases):
            raise InputError("no repository id: set repository_id, or repository_ids in each case")
        if self.protocol == "inline":
            return
        if top_k > MAX_TOP_K:
            raise InputError(f"top_k: the service returns at most {MAX_TOP_K}")
        stored = [] if self.meeting_id else [case for case in cases if case.timeline]
        if refused := [f"case {c.case_id!r}: {p}" for c in stored for p in refused_items(c)]:
            raise InputError.listing("what WhyLog would be sent", refused)
        if skipping := [case.case_id for case in stored if any(skipped_items(case))]:
            log.warning("the service skips unknown timeline steps", cases=some_of(skipping))

    def session(self, setup: Setup) -> Session:
        return WhyLogSession(self._connection, self.protocol, self.meeting_id, setup)
