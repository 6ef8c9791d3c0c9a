"""A recorded run that answers as the service did."""

from collections import defaultdict
from collections.abc import Sequence

from matchrun.answers import Answer
from matchrun.files import JsonObject
from matchrun.matchers.server import UnanswerableError
from matchrun.matchers.whylog.requests import Application, MatchRequest
from matchrun.store.reader import Snapshot
from matchrun.text import normalise


class Replay:
    """What was not recorded is an error: an empty list would read as a true no-match."""

    def __init__(self, run: Snapshot, answers: Sequence[Answer]) -> None:
        """`answers` has the one to give for each of the run's cases."""
        self._run = run
        self._by_title = defaultdict(list)
        for case, answer in zip(run.cases, answers, strict=True):
            title, reasons, *_ = case.question()
            self._by_title[title].append((case.application_id, list(reasons), answer))

    def __call__(self, application: Application, request: MatchRequest) -> list[JsonObject]:
        answer = self._recorded(application)
        if answer.error is not None:
            raise UnanswerableError(f"the recorded run got an error for it: {answer.error}")
        asked = self._run.header.options.top_k
        if request.top_k > asked and len(answer.recommendations) >= asked:
            raise UnanswerableError(f"only its first {asked} commits were recorded; lower top_k")
        recorded = next(self._run.applications([answer]))
        return list(recorded.get("recommended_commits") or [])[: request.top_k]

    def _recorded(self, application: Application) -> Answer:
        fitting = self._by_title.get(normalise(application.application_title))
        if not fitting:
            raise UnanswerableError("it was not recorded")
        if reasons := [text for r in application.application_reasons if (text := normalise(r))]:
            fitting = [found for found in fitting if found[1] == reasons]
        if len(fitting) > 1:
            fitting = [found for found in fitting if found[0] == application.application_id]
        if not fitting:
            raise UnanswerableError("it was not recorded with these reasons and application_id")
        return fitting[0][2]
