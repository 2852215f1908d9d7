"""Speaks the streaming chat APIs of OpenAI and Anthropic, with faults on demand."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


@dataclass
class Says:
    pieces: tuple[str, ...] = ("Hello", " there.")
    ending: str = "stop"
    """stop, length, refusal, error, garbage, dropped (no last event), torn (a short body) or stalls."""
    as_tool_call: bool = False


@dataclass
class Fails:
    status: int
    message: str = "Something went wrong"
    location: str = ""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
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
        call = {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}
        yield "", {"choices": [{"index": 0, "delta": call if reply.as_tool_call else {"content": piece}}]}
    if reason := {"stop": "stop", "length": "length", "refusal": "content_filter"}.get(reply.ending):
        yield "", {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        yield "", {"choices": [], "usage": {"total_tokens": 9}}
        yield "", "[DONE]"
    elif reply.ending in ("error", "garbage"):
        yield "", {"error": {"message": "Overloaded"}} if reply.ending == "error" else "{not json"


def _anthropic(reply):
    for piece in reply.pieces:
        delta = {"type": "text_delta", "text": piece}
        delta = {"type": "input_json_delta", "partial_json": piece} if reply.as_tool_call else delta
        yield "content_block_delta", {"type": "content_block_delta", "index": 0, "delta": delta}
    if reason := {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}.get(reply.ending):
        yield "message_delta", {"type": "message_delta", "delta": {"stop_reason": reason}}
    elif reply.ending == "error":
        yield "error", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif reply.ending == "garbage":
        yield "content_block_delta", "{not json"
