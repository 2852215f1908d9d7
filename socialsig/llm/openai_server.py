"""OpenAI, or any server with its chat API: Ollama, vLLM, llama.cpp, transformers serve."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any
from urllib.parse import urlsplit

import openai

from socialsig.errors import SetupError
from socialsig.llm import remote
from socialsig.llm.protocol import CutOff, Round, ToolCall

_OPENAI = "https://api.openai.com/v1"
_AZURE = ("openai.azure.com", "openai.azure.us", "cognitiveservices.azure.com")
_OLDER_OPTION_REFUSED = re.compile(r"unsupported (?:parameter|value).*(?:max_tokens|temperature)", re.IGNORECASE)


class OpenAIServer(remote.RemoteModel):
    def __init__(self, model: str, *, url: str | None = None, context_tokens: int | None = None) -> None:
        url = remote.chosen_url(url, _OPENAI, "OPENAI_BASE_URL")
        host = urlsplit(url).hostname or ""
        official = remote.is_official(url, "api.openai.com")
        variable = "OPENAI_API_KEY" if official else "SOCIALSIG_LLM_KEY"
        if official and not os.environ.get(variable):
            raise SetupError(f"openai:{model} needs a key in {variable}, or --llm-url for a server of your own.")
        is_maker = official or remote.is_within(host, *_AZURE)
        super().__init__(
            f"openai:{model}",
            url,
            key_variable=variable,
            context_tokens=context_tokens,
            # Some servers cut a longer prompt without saying so.
            usual_context=100_000 if is_maker else 4096,
            is_maker=is_maker,
        )
        # OpenAI's reasoning models reject the older options, and many other servers ignore the newer one.
        self._older_options = not is_maker
        self._client = openai.OpenAI(
            base_url=url,
            api_key=os.environ.get(variable) or "none",
            timeout=remote.timeout(),
            max_retries=remote.RETRIES,
            http_client=openai.DefaultHttpxClient(**self._http_options("authorization", is_official=official)),
        )

    def _request(self, request: remote.Request, max_tokens: int) -> Iterator[str | ToolCall]:
        reason, fragments = None, list[Any]()
        try:
            with self._open(self._body(request), max_tokens) as chunks:
                for choice in (choice for chunk in chunks for choice in chunk.choices or ()):
                    reason = choice.finish_reason or reason
                    if reason == "content_filter" or getattr(choice.delta, "refusal", None):
                        raise self._refusal()
                    if any(getattr(choice.delta, name, None) for name in ("reasoning", "reasoning_content")):
                        self._thinks = True
                    yield getattr(choice.delta, "content", None) or ""
                    fragments += getattr(choice.delta, "tool_calls", None) or ()
        except (openai.APIError, json.JSONDecodeError) as error:
            raise self._failure(error) from error
        if reason is None:
            raise self._unfinished()
        yield from _calls(fragments)
        if reason == "length":
            raise CutOff

    def _body(self, request: remote.Request) -> dict[str, Any]:
        later = [message for each in request.rounds for message in _messages(each)]
        body: dict[str, Any] = {"model": self._model, "messages": [*request.messages, *later], "stream": True}
        if request.forced and self._ollama_context:  # Ollama ignores `tool_choice`, but holds a reply to a format.
            shape = {"name": request.tools[0].name, "schema": request.tools[0].parameters}
            return body | {"response_format": {"type": "json_schema", "json_schema": shape}}
        if request.tools:
            body["tools"] = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
        if request.forced:
            body["tool_choice"] = {"type": "function", "function": {"name": request.tools[0].name}}
        return body

    def _open(self, body: dict[str, Any], max_tokens: int) -> Any:
        if self._older_options:
            try:
                return self._client.chat.completions.create(**body, max_tokens=max_tokens, temperature=0)
            except openai.BadRequestError as error:
                if not _OLDER_OPTION_REFUSED.search(str(error)):
                    raise
                self._older_options = False  # A gateway to OpenAI's models, under a name of its own.
        return self._client.chat.completions.create(**body, max_completion_tokens=max_tokens)


def _calls(fragments: list[Any]) -> list[ToolCall]:
    """The calls that streamed fragments make up. Some servers give every call the same index, or none, or no id."""
    calls: list[ToolCall] = []
    places: dict[int | None, int] = {}
    for fragment in fragments:
        name, arguments = (getattr(fragment.function, field, None) or "" for field in ("name", "arguments"))
        known = calls[places[fragment.index]] if fragment.index in places else None
        if known is None or (fragment.id != known.id if fragment.id else name and known.arguments.endswith("}")):
            places[fragment.index] = len(calls)
            thought = getattr(fragment, "extra_content", None)
            calls.append(ToolCall(name, arguments, fragment.id or f"call{len(calls):05}", thought))
        else:
            calls[places[fragment.index]] = replace(
                known, name=known.name or name, arguments=known.arguments + arguments
            )
    return calls


def _messages(past: Round) -> Iterator[dict[str, Any]]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.fields or {})}}
        | ({"extra_content": call.thought} if call.thought else {})
        for call in past.calls
    ]
    yield {"role": "assistant", "content": past.text, "tool_calls": calls}
    for call, result in zip(past.calls, past.results, strict=True):
        yield {"role": "tool", "tool_call_id": call.id, "content": result}
