"""A stand-in for WhyLog on a real socket, written apart from matchrun's own server."""

import asyncio
import threading
from collections import namedtuple
from socket import create_server

from aiohttp import web

MATCH = "/api/commit/match"
EMBEDDINGS = "/api/meeting-analysis/embeddings"


class Call(namedtuple("Call", "path body headers query")):
    @property
    def applications(self):
        return self.body.get("analysis_result", {}).get("applications", [])

    @property
    def is_write(self):
        return bool(self.applications)

    @property
    def is_clear(self):
        return self.path == EMBEDDINGS and not self.applications

    @property
    def is_match(self):
        return self.path == MATCH


def error(status, message="trouble", headers=None, result=None):
    body = {"isSuccess": False, "code": f"COMMON_{status}", "message": message, "result": result}
    return web.json_response(body, status=status, headers=headers)


class FakeService:
    """`commits` maps a title to its list. `fault(call, request)` may answer instead.

    Services that are given one listening `socket`, in turn, have one URL.
    """

    def __init__(self, tls=None, socket=None):
        self.commits, self.meetings, self.calls = {}, {}, []
        self.fault, self.delay, self.inline = None, 0, False
        self.in_flight = self.most_in_flight = self.port = 0
        self._tls, self._socket = tls, socket
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        self.listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_listening()
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _serve(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def filled(self):
        return {meeting: held for meeting, held in self.meetings.items() if held}

    @property
    def asked_titles(self):
        return [a["application_title"] for call in self.calls for a in call.applications]

    def listen(self):
        async def start():
            app = web.Application()
            app.router.add_route("*", "/{path:.*}", self._handle)
            self._runner = web.AppRunner(app, shutdown_timeout=0.05, access_log=None)
            await self._runner.setup()
            sock = self._socket.dup() if self._socket else create_server(("127.0.0.1", self.port))
            await web.SockSite(self._runner, sock, ssl_context=self._tls).start()
            self.port = self._runner.addresses[0][1]

        asyncio.run_coroutine_threadsafe(start(), self._loop).result()

    def stop_listening(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()

    async def _handle(self, request):
        body = await request.json() if request.can_read_body else {}
        call = Call(request.path, body, request.headers, request.query)
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay)
            answer = self.fault and self.fault(call, request)
            if asyncio.iscoroutine(answer):
                answer = await answer
            return answer if isinstance(answer, web.StreamResponse) else self.answer(call)
        finally:
            self.in_flight -= 1

    def answer(self, call):
        if call.path == EMBEDDINGS and not self.inline:
            self.meetings[call.body["meeting_id"]] = call.applications
            return web.json_response({"isSuccess": True, "result": {}})
        if not call.is_match:
            return error(404, "Not Found")
        if not self.inline and "meeting_id" not in call.body:
            return error(422, result=[{"loc": ["body", "meeting_id"], "msg": "Field required"}])
        held = [call.body] if self.inline else self.meetings.get(call.body["meeting_id"], [])
        applications = [
            {
                "application_id": application.get("application_id"),
                "application_document_id": f"{call.body.get('meeting_id')}_application0",
                "application_title": (title := " ".join(application["application_title"].split())),
                "recommended_commits": self.commits.get(title, [])[: call.body["top_k"]],
            }
            for application in held
        ]
        return web.json_response({"isSuccess": True, "result": {"applications": applications}})
