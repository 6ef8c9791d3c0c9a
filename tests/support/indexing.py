"""A small WhyLog with an index: it takes commits, and matches them by the words of the subject."""

import re
import uuid

from aiohttp import web

from tests.support.service import FakeService, error

ANALYZE = "/api/commit/analyze/runs"


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class IndexingService(FakeService):
    """As the real one, it stores a commit by its hash alone, and deletes none.

    A run ends when it is polled, or with `finish_runs`. `failure(sent)` may give its error, and
    `rescore(commit, confidence)` is the matcher's policy.
    """

    def __init__(self, socket=None):
        self.index, self.runs, self.paid = {}, {}, []
        self.failure = lambda sent: None
        self.rescore = lambda commit, confidence: confidence
        self.wording = "as at first"
        self.ignores_repository_ids = False
        self.margin = 100
        self.pool = None
        """How many commits are scored. The oldest are the nearest, unless a subject is asked."""
        super().__init__(socket=socket)

    @property
    def sent(self):
        return [call.body for call in self.calls if call.path == ANALYZE]

    def put(self, commit_hash, repository_id, message):
        self.index[commit_hash] = {
            "commit_hash": commit_hash,
            "repository_id": repository_id,
            "commit_message": message.partition("\n")[0],
            "reason": f"commit_{commit_hash} ({commit_hash[:8]}) of repository-{repository_id}",
        }

    def lose(self, *subjects):
        """It comes back from a restart without those commits, or without any."""
        kept = {h: c for h, c in self.index.items() if c["commit_message"] not in subjects}
        self.index, self.runs = kept if subjects else {}, {}

    def finish_runs(self):
        for run in self.runs.values():
            self._finish(run)

    def answer(self, call):
        if call.path == ANALYZE:
            run_id = uuid.uuid4().hex
            self.runs[run_id] = {"status": "queued", "sent": call.body}
            return web.json_response({"result": {"run_id": run_id}}, status=202)
        if call.path.startswith(ANALYZE):
            if not (run := self.runs.get(call.path.rpartition("/")[2])):
                return error(404)
            self._finish(run)
            return web.json_response({"result": run | {"result": {"summary": self.wording}}})
        if not call.is_match:
            return super().answer(call)
        ids, top_k = call.body["repository_ids"], call.body["top_k"]
        applications = [
            {
                "application_id": application["application_id"],
                "application_title": application["application_title"],
                "recommended_commits": self._search(application["application_title"], ids)[:top_k],
            }
            for application in self.meetings.get(call.body["meeting_id"], [])
        ]
        return web.json_response({"result": {"repository_ids": ids, "applications": applications}})

    def _finish(self, run):
        if run["status"] != "queued":
            return
        sent = run.pop("sent")
        only_locks = all(file["file_name"].endswith(".lock") for file in sent["changed_file_list"])
        run["error"] = "400: nothing to analyse" if only_locks else self.failure(sent)
        run["status"] = "failed" if run["error"] else "completed"
        if not run["error"]:
            self.paid.append(sent["message"])
            self.put(sent["commit_hash"], sent["repository_id"], sent["message"])

    def _search(self, title, ids):
        found, held = [], self.index.values()
        near = [c for c in held if self.ignores_repository_ids or c["repository_id"] in ids]
        for commit in sorted(near, key=lambda c: c["commit_message"] != title)[: self.pool]:
            own = words(commit["commit_message"])
            confidence = self.rescore(commit, 50 + 45 * len(own & words(title)) // len(own))
            found += [commit | {"confidence": confidence}] if confidence >= 70 else []
        found.sort(key=lambda commit: -commit["confidence"])
        return [c for c in found if c["confidence"] >= found[0]["confidence"] - self.margin]
