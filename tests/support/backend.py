"""A stand-in for WhyLog's back end, written from its DTOs, controllers and security filters."""

import asyncio
import itertools
import re
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.service import FakeService

TOKEN = "eyJhbGciOiJIUzI1NiJ9.made-up-claims.made-up-signature"
TEAM = 7
MEMBER = {
    "member_id": 4711,
    "member_name": "김시험",
    "profile_image": "https://cdn.invalid/4711.png",
}


@dataclass
class Application:
    id: int
    meeting: int
    title: str
    reasons: list = field(default_factory=list)
    timeline: list = field(default_factory=list)
    """Each step is its time, its kind, its content and what was said."""
    links: list = field(default_factory=list)
    recommended: list = field(default_factory=list)


def failure(status, code):
    """A failure has no `result`."""
    return web.json_response({"isSuccess": False, "code": code, "message": "no"}, status=status)


class FakeBackend(FakeService):
    """`fault(path)` may answer instead. The token expires after `calls_left` calls."""

    def __init__(self):
        self.applications, self.repository_ids = {}, [2, 1]
        self.listeners = {}
        """By meeting, the names of those who attended beside `MEMBER`."""
        self.calls_left, self._ids = float("inf"), itertools.count(1)
        super().__init__()

    def decide(self, meeting, title, **rest):
        application = Application(next(self._ids), meeting, title, **rest)
        self.applications[application.id] = application
        return application

    def forget(self, meeting):
        """As a new analysis starts, which drops the meeting's applications and their links."""
        self.applications = {n: a for n, a in self.applications.items() if a.meeting != meeting}

    async def _handle(self, request):
        self.calls.append(f"{request.method} {request.path}")
        self.calls_left -= 1
        if "Authorization" not in request.headers:
            return failure(401, "COMMON401")
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return web.Response(status=400)
        if self.calls_left < 0:
            return web.Response(status=401)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            answer = self.fault and self.fault(request.path)
            answer = await answer if asyncio.iscoroutine(answer) else answer
            return answer if isinstance(answer, web.Response) else self._route(request.path)
        finally:
            self.in_flight -= 1

    def _route(self, path):
        if not (
            found := re.fullmatch(r"/api/(teams|meetings|applications)/(\d+)/?([a-z-]*)", path)
        ):
            return web.json_response(
                {"status": 404, "error": "Not Found", "path": path}, status=404
            )
        kind, number, call = found[1], int(found[2]), found[3]
        if call == "decisions":
            result = self._decisions() if number == TEAM else []
        elif call == "meetings":
            result = [{"meeting_id": n, "name": "A meeting"} for n in self._meetings()]
        elif kind == "meetings":
            if number not in self._meetings():
                return failure(404, "MEETING_404")
            result = _history([MEMBER["member_name"], *self.listeners.get(number, ())])
        elif kind == "teams":
            if number != TEAM:
                return failure(404, "TEAM_404")
            result = [{"repository_id": n, "name": f"repo{n}"} for n in self.repository_ids]
        elif number in self.applications:
            result = _ABOUT_AN_APPLICATION[call](self.applications[number])
        else:
            return failure(404, "APPLICATION_404")
        return web.json_response({"isSuccess": True, "code": "COMMON200", "result": result})

    def _meetings(self):
        return dict.fromkeys([*self.listeners, *(a.meeting for a in self.applications.values())])

    def _decisions(self):
        listed = {meeting: [] for meeting in self._meetings()}
        for each in self.applications.values():
            listed[each.meeting].append({"application_id": each.id, "name": each.title})
        return [
            {"decision_id": 500 + meeting, "name": "A meeting", "applications": listed[meeting]}
            for meeting in reversed(listed)
        ]


def _history(names):
    return {
        "participants": [{"member_id": 4711, "name": n, "profile_image": None} for n in names],
        "dialogues": [{"member_id": 4711, "content": "off the record", "timestamp": "00:01"}],
    }


def _details(application):
    steps = application.timeline
    return {
        "application_id": application.id,
        "meeting_id": application.meeting,
        "name": application.title,
        "decision_timelines": [{"time": t, "step": s, "content": c} for t, s, c, _ in steps],
        "decision_contexts": [
            {"time": t, **(MEMBER if d else dict.fromkeys(MEMBER)), "dialogue_content": d}
            for t, *_, d in steps
        ],
        "decision_reason_count": len(application.reasons),
        "decision_reasons": [{"reason_id": "1", "title": text} for text in application.reasons],
    }


def _commits(hashes, **more):
    return [{"repository_name": "repo1", "commit_hash": h, "message": "m"} | more for h in hashes]


_ABOUT_AN_APPLICATION = {
    "": _details,
    "connected-commits": lambda application: {
        "commit_count": len(application.links),
        "commits": _commits(application.links, commit_id=1, committed_date="2026-03-24T10:30:00"),
    },
    "recommended-commits": lambda application: _commits(
        application.recommended, commit_id="1", reason="r", confidence=90
    ),
}
