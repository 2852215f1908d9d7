"""OpenAI, or any server with its chat API: Ollama, vLLM, llama.cpp, transformers serve."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import openai

from socialsig.errors import SetupError
from socialsig.llm import remote
from socialsig.llm.protocol import CutOff, Message, Schema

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
            # Ollama cuts longer prompts without a word, unless it was set up for more.
            usual_context=100_000 if is_maker else 4096,
            is_maker=is_maker,
        )
        # OpenAI's reasoning models reject the older options, and many other servers ignore the newer one.
        self._older_options = not is_maker
        self._model = model
        self._client = openai.OpenAI(
            base_url=url,
            api_key=os.environ.get(variable) or "none",
            timeout=remote.timeout(),
            max_retries=remote.RETRIES,
            http_client=openai.DefaultHttpxClient(**self._http_options("authorization", is_official=official)),
        )

    def _request(self, messages: Sequence[Message], max_tokens: int, schema: Schema | None) -> Iterator[str]:
        reason = None
        try:
            with self._open(messages, max_tokens, schema) as chunks:
                for choice in (choice for chunk in chunks for choice in chunk.choices or ()):
                    reason = choice.finish_reason or reason
                    if reason == "content_filter" or getattr(choice.delta, "refusal", None):
                        raise self._refusal()
                    if any(getattr(choice.delta, name, None) for name in ("reasoning", "reasoning_content")):
                        self._thinks = True
                    yield getattr(choice.delta, "content", None) or ""
                    for call in getattr(choice.delta, "tool_calls", None) or ():
                        yield getattr(call.function, "arguments", None) or ""
        except (openai.APIError, json.JSONDecodeError) as error:
            raise self._failure(error) from error
        if reason is None:
            raise self._unfinished()
        if reason == "length":
            raise CutOff

    def _open(self, messages: Sequence[Message], max_tokens: int, schema: Schema | None) -> Any:
        request: dict[str, Any] = {"model": self._model, "messages": messages, "stream": True}
        if schema:
            request["tools"] = [{"type": "function", "function": {"name": remote.TOOL, "parameters": schema}}]
            request["tool_choice"] = {"type": "function", "function": {"name": remote.TOOL}}
        if self._older_options:
            try:
                return self._client.chat.completions.create(**request, max_tokens=max_tokens, temperature=0)
            except openai.BadRequestError as error:
                if not _OLDER_OPTION_REFUSED.search(str(error)):
                    raise
                self._older_options = False  # A gateway to OpenAI's models, under a name of its own.
        return self._client.chat.completions.create(**request, max_completion_tokens=max_tokens)
