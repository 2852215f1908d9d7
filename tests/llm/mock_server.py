"""Speaks the streaming chat APIs of OpenAI and Anthropic, with faults on demand."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


@dataclass
class Says:
    pieces: tuple[str, ...] = ("Hello", " there.")
    ending: str = "stop"
    """stop, length, refusal, error, garbage, dropped (no last event), torn (a short body) or stalls."""
    calls: tuple[tuple[str, str], ...] = ()
    """The name and the arguments of each tool call."""
    dialect: str = "interleaved"
    """How OpenAI's calls are streamed: interleaved in halves, or whole under one_index, or whole and unnumbered."""


@dataclass
class Fails:
    status: int
    message: str = "Something went wrong"
    location: str = ""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.server.ollama is not None and self.path == "/api/ps"
        self._begin(200 if is_known else 404, "application/json", {})
        self.wfile.write(json.dumps({"models": self.server.loaded} if is_known else {}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/generate":
            name = body["model"] if ":" in body["model"] else f"{body['model']}:latest"
            self.server.loaded = [{"name": "other:1b", "context_length": 131072}, {"name": name} | self.server.ollama]
            self._begin(200, "application/json", {})
            self.wfile.write(b'{"done": true}')
            return
        self.server.requests.append((self.headers, body))
        reply = self.server.script.pop(0) if len(self.server.script) > 1 else self.server.script[0]
        if reply == "hangs":
            self.server.closing.wait()
        elif isinstance(reply, Fails):
            self._begin(reply.status, "application/json", {"retry-after-ms": "1", "Location": reply.location})
            self.wfile.write(json.dumps({"error": {"type": "error", "message": reply.message}}).encode())
        elif isinstance(reply, str):
            self._begin(200, "text/html", {})
            self.wfile.write(reply.encode())
        else:
            self._begin(200, "text/event-stream", {"Content-Length": "99999"} if reply.ending == "torn" else {})
            for name, data in (_anthropic if self.path.endswith("/messages") else _openai)(reply):
                text = data if isinstance(data, str) else json.dumps(data)
                self.wfile.write((f"event: {name}\n" * bool(name) + f"data: {text}\n\n").encode())
            if reply.ending == "stalls":
                self.server.closing.wait()

    def _begin(self, status, kind, headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _openai(reply):
    for piece in reply.pieces:
        yield "", {"choices": [{"index": 0, "delta": {"content": piece}}]}
    for fragment in _fragments(reply):
        yield "", {"choices": [{"index": 0, "delta": {"tool_calls": [fragment]}}]}
    if reason := {"stop": "stop", "length": "length", "refusal": "content_filter"}.get(reply.ending):
        yield "", {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        yield "", {"choices": [], "usage": {"total_tokens": 9}}
        yield "", "[DONE]"
    elif reply.ending in ("error", "garbage"):
        yield "", {"error": {"message": "Overloaded"}} if reply.ending == "error" else "{not json"


def _fragments(reply):
    for number, (name, arguments) in enumerate(reply.calls):
        marks = {"interleaved": {"index": number, "id": f"id{number}"}, "one_index": {"index": 0, "id": f"id{number}"}}
        first = arguments[:5] if reply.dialect == "interleaved" else arguments
        yield marks.get(reply.dialect, {}) | {"function": {"name": name, "arguments": first}}
    for number, (_, arguments) in enumerate(reply.calls if reply.dialect == "interleaved" else ()):
        yield {"index": number, "function": {"arguments": arguments[5:]}}


def _anthropic(reply):
    def block(index, start, *deltas):
        yield "content_block_start", {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield "content_block_delta", {"type": "content_block_delta", "index": index, "delta": delta}

    if reply.calls:
        thought = {"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "signed"}
        yield from block(0, {"type": "thinking", "thinking": "", "signature": ""}, *thought)
    yield from block(1, {"type": "text", "text": ""}, *({"type": "text_delta", "text": text} for text in reply.pieces))
    for number, (name, arguments) in enumerate(reply.calls):
        halves = ({"type": "input_json_delta", "partial_json": half} for half in (arguments[:5], arguments[5:]))
        yield from block(2 + number, {"type": "tool_use", "id": f"id{number}", "name": name, "input": {}}, *halves)
    if reason := {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}.get(reply.ending):
        yield "message_delta", {"type": "message_delta", "delta": {"stop_reason": reason}}
    elif reply.ending == "error":
        yield "error", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif reply.ending == "garbage":
        yield "content_block_delta", "{not json"
