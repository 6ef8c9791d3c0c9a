"""A small WhyLog to start as a process. It asks Gemini as the real one does, and starts at once.

`code.json` in its folder stands for a pull request's changes. It notes what it saw in `seen.json`.
"""

import json
import math
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

CODE = {
    "prompt": "Summarise",
    "temperature": 0.3,
    "summary_starts": "summary:",
    "embedding_call": "embedder-1:batchEmbedContents",
    "title_starts": "",
    "floor": 70,
    "refuses": None,
    "reranks": False,
    "swallows_errors": False,
    "dies_at": None,
    "hangs_at": None,
} | json.loads(Path("code.json").read_text() if Path("code.json").exists() else "{}")
commits, meetings, runs = {}, {}, []


def gemini(call, body):
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/{call}"
    key = os.environ.get("GEMINI_API_KEY") or Path(".env").read_text()
    print("calling Gemini with", key)
    with urlopen(Request(url, json.dumps(body).encode(), {"x-goog-api-key": key})) as response:
        return json.load(response)


def embed(texts):
    requests = [{"content": {"parts": [{"text": text}]}} for text in texts]
    try:
        answer = gemini(CODE["embedding_call"], {"requests": requests})
    except OSError:
        if CODE["swallows_errors"]:
            return [[1.0]] * len(texts)
        raise
    return [each["values"] for each in answer["embeddings"]]


def write(prompt):
    body = {"contents": [{"parts": [{"text": prompt}]}]}
    body["generationConfig"] = {"temperature": CODE["temperature"]}
    text = gemini("writer-1:generateContent", body)["candidates"][0]["content"]["parts"][0]["text"]
    if not text.startswith(CODE["summary_starts"]):
        raise ValueError("the answer cannot be parsed")
    return text.partition(":")[2]


def index(sent):
    if sent["message"] == CODE["refuses"]:
        return {"status": "failed", "error": "400: no file to analyse"}
    try:
        summary = write(f"{CODE['prompt']}\n{sent['changed_file_list']}\n{sent['message']}")
        commits[sent["commit_hash"]] = sent, embed([summary])[0]
    except (OSError, ValueError):
        return {"status": "failed", "error": "502: the analysis failed"}
    return {"status": "completed"}


def analyze(sent):
    runs.append(index(sent))
    return {"run_id": str(len(runs) - 1)}


def store(sent):
    held = sent["analysis_result"]["applications"]
    texts = [CODE["title_starts"] + each["application_title"] for each in held]
    meetings[sent["meeting_id"]] = list(zip(held, embed(texts) if held else [], strict=True))
    return {}


def recommend(application, vector, repository_ids):
    if CODE["reranks"]:
        write(f"Rerank\n{application['application_title']}")
    found = []
    for commit, (sent, other) in commits.items():
        product = sum(a * b for a, b in zip(vector, other, strict=False))
        confidence = 100 * product / math.hypot(*vector) / math.hypot(*other)
        if confidence >= CODE["floor"] and sent["repository_id"] in repository_ids:
            about = {"commit_message": sent["message"], "repository_id": sent["repository_id"]}
            found.append({"commit_hash": commit, "confidence": confidence} | about)
    return sorted(found, key=lambda each: -each["confidence"])


def match(sent):
    applications = [
        each | {"recommended_commits": recommend(each, v, sent["repository_ids"])[: sent["top_k"]]}
        for each, v in meetings.get(sent["meeting_id"], [])
    ]
    return {"applications": applications}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {} if self.path == "/health" else runs[int(self.path.split("/")[-1])])

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = {"runs": analyze, "embeddings": store, "match": match}[self.path.split("/")[-1]]
        with Path("requests.log").open("a") as log:
            print(self.headers, sent, file=log)
        if call.__name__ == CODE["dies_at"]:
            print("\x1b[31mout of memory\x1b[0m\x07", file=sys.stderr)
            os._exit(7)
        if call.__name__ == CODE["hangs_at"]:
            Path("hanging").touch()
            self.rfile.read()
        try:
            self.reply(200, call(sent))
        except (OSError, ValueError) as error:
            self.reply(502, str(error))

    def reply(self, status, result):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"isSuccess": status == 200, "result": result}).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    Path(os.environ["CHROMA_PERSIST_DIR"], "index").touch(exist_ok=False)
    Path("seen.json").write_text(json.dumps({"pid": os.getpid(), "variables": dict(os.environ)}))
    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
