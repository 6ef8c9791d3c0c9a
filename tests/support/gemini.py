"""A mock of Gemini's two calls. Like the real one, it never words a summary twice in one way."""

import zlib

from aiohttp import web

from tests.support.service import FakeService


def vector_of(text, size):
    """Texts that share words lie close. Its numbers need double precision."""
    vector = [0.001 / 3] * size
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % size] += 1 / 3
    return vector


def written(text):
    return web.json_response({"candidates": [{"content": {"parts": [{"text": text}]}}]})


def refusal(code, status, message):
    error = {"code": code, "message": message, "status": status}
    return web.json_response({"error": error}, status=code)


class FakeGemini(FakeService):
    size = 512

    @property
    def prompts(self):
        asked = (call.body["contents"] for call in self.calls if "contents" in call.body)
        return [contents[0]["parts"][0]["text"] for contents in asked]

    @property
    def embedded(self):
        return [text for call in self.calls for text in self._texts(call)]

    def answer(self, call):
        if "contents" in call.body:
            message = call.body["contents"][0]["parts"][0]["text"].splitlines()[-1]
            return written(f"summary: {message} take-{len(self.calls)}")
        vectors = [{"values": vector_of(text, self.size)} for text in self._texts(call)]
        return web.json_response({"embeddings": vectors})

    def _texts(self, call):
        return [each["content"]["parts"][0]["text"] for each in call.body.get("requests", [])]
