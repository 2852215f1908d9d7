"""Anthropic's Messages API."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from socialsig.errors import SetupError
from socialsig.llm import remote
from socialsig.llm.protocol import CutOff, Round, ToolCall

_ANTHROPIC = "https://api.anthropic.com"
_STREAMED_FIELDS = {"input_json_delta": "partial_json", "thinking_delta": "thinking", "signature_delta": "signature"}


class AnthropicServer(remote.RemoteModel):
    def __init__(self, model: str, *, url: str | None = None, context_tokens: int | None = None) -> None:
        try:
            import anthropic
        except ImportError as error:
            raise SetupError("Anthropic's client is not installed. Run: pip install 'socialsig[anthropic]'") from error
        url = remote.chosen_url(url, _ANTHROPIC, "ANTHROPIC_BASE_URL")
        official = remote.is_official(url, "api.anthropic.com")
        variable = "ANTHROPIC_API_KEY" if official else "SOCIALSIG_LLM_KEY"
        if official and not os.environ.get(variable):
            raise SetupError(f"anthropic:{model} needs a key in {variable}.")
        super().__init__(
            f"anthropic:{model}",
            url,
            key_variable=variable,
            context_tokens=context_tokens,
            usual_context=150_000,
            is_maker=official,
        )
        self._client = anthropic.Anthropic(
            base_url=url.rstrip("/").removesuffix("/v1"),  # The client adds it.
            api_key=os.environ.get(variable) or "none",
            timeout=remote.timeout(),
            max_retries=remote.RETRIES,
            http_client=anthropic.DefaultHttpxClient(**self._http_options("x-api-key", is_official=official)),
        )

    def _request(self, request: remote.Request, max_tokens: int) -> Iterator[str | ToolCall]:
        reason = None
        blocks: dict[int, dict[str, Any]] = {}
        try:
            with self._client.messages.create(**self._body(request), max_tokens=max_tokens, stream=True) as events:
                for event in events:
                    if event.type == "content_block_start":
                        blocks[event.index] = event.content_block.to_dict()
                    elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                        yield event.delta.text
                    elif event.type == "content_block_delta" and (field := _STREAMED_FIELDS.get(event.delta.type)):
                        block = blocks.setdefault(event.index, {})
                        block[field] = (block.get(field) or "") + getattr(event.delta, field)
                        self._thinks = self._thinks or field == "thinking"
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason or reason
        except Exception as error:  # Once a stream has begun, the client lets its transport's own errors through.
            raise self._failure(error) from error
        if reason is None:
            raise self._unfinished()
        if reason == "refusal":
            raise self._refusal()
        yield from _calls(blocks.values())
        if reason in ("max_tokens", "model_context_window_exceeded"):
            raise CutOff

    def _body(self, request: remote.Request) -> dict[str, Any]:
        turns = [message for message in request.messages if message["role"] != "system"]
        later = [message for each in request.rounds for message in _messages(each)]
        body: dict[str, Any] = {"model": self._model, "messages": [*turns, *later]}
        if system := [message["content"] for message in request.messages if message["role"] == "system"]:
            body["system"] = "\n\n".join(system)
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        if request.forced:
            body["tool_choice"] = {"type": "tool", "name": request.tools[0].name}
        return body


def _calls(blocks: Iterable[dict[str, Any]]) -> Iterator[ToolCall]:
    """The calls among a reply's blocks, each with the blocks of thought that came just before it."""
    thought: list[dict[str, Any]] = []
    for block in blocks:
        if block.get("type") in ("thinking", "redacted_thinking"):
            thought.append(block)
        elif block.get("type") == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
            yield ToolCall(block["name"], arguments, block["id"], thought)
            thought = []


def _messages(past: Round) -> list[dict[str, Any]]:
    said: list[dict[str, Any]] = [block for call in past.calls for block in call.thought or ()]
    said += [{"type": "text", "text": past.text}] if past.text.strip() else []
    said += [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.fields or {}} for call in past.calls]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(past.calls, past.results, strict=True)
    ]
    return [{"role": "assistant", "content": said}, {"role": "user", "content": results}]
