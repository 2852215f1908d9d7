"""Anthropic's Messages API."""

import os
from collections.abc import Iterator, Sequence

from socialsig.errors import SetupError
from socialsig.llm import remote
from socialsig.llm.protocol import CutOff, Message, Schema

_ANTHROPIC = "https://api.anthropic.com"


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
        self._model = model
        self._client = anthropic.Anthropic(
            base_url=url.rstrip("/").removesuffix("/v1"),  # The client adds it.
            api_key=os.environ.get(variable) or "none",
            timeout=remote.timeout(),
            max_retries=remote.RETRIES,
            http_client=anthropic.DefaultHttpxClient(**self._http_options("x-api-key", is_official=official)),
        )

    def _request(self, messages: Sequence[Message], max_tokens: int, schema: Schema | None) -> Iterator[str]:
        system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
        turns = [message for message in messages if message["role"] != "system"]
        tool = {
            "tools": [{"name": remote.TOOL, "input_schema": schema}],
            "tool_choice": {"type": "tool", "name": remote.TOOL},
        }
        reason = None
        try:
            with self._client.messages.create(
                model=self._model,
                messages=turns,
                max_tokens=max_tokens,
                stream=True,
                **({"system": system} if system else {}),
                **(tool if schema else {}),
            ) as events:
                for event in events:
                    if event.type == "content_block_delta" and event.delta.type == "text_delta":
                        yield event.delta.text
                    elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                        yield event.delta.partial_json
                    elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
                        self._thinks = True
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason or reason
        except Exception as error:  # Once a stream has begun, the client lets its transport's own errors through.
            raise self._failure(error) from error
        if reason is None:
            raise self._unfinished()
        if reason == "refusal":
            raise self._refusal()
        if reason in ("max_tokens", "model_context_window_exceeded"):
            raise CutOff
