"""What the clients of language-model servers share."""

import ipaddress
import json
import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from socialsig.errors import ModelError, UsageError
from socialsig.llm.protocol import THOUGHT_OPENING, CutOff, Message, NoToolCalls, Reply, Round, Schema, Tool, ToolCall

log = logging.getLogger(__name__)

RETRIES = 4
"""The makers' clients retry time-outs, rate limits and server errors, with back-off and Retry-After."""
_FILLED_TOOL = "submit"
_OLLAMA_DEFAULT_TOKENS = 4096
_TIMEOUT_SECONDS = 180.0
_MOST_THOUGHT_TOKENS = 8192
_VISIBLE_SHARE = 0.6
_OLLAMA_CLOUD = re.compile(r"[-:]cloud$", re.IGNORECASE)
_PROTOCOL_HEADERS = (
    *("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"),
    "anthropic-version",
)


class _Rejected(ModelError):
    """The server found fault with the request. Some say so with status 500."""


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    rounds: Sequence[Round] = ()
    """What followed the last message."""
    forced: bool = False
    """Whether the reply must be the arguments of the first tool."""

    @property
    def texts(self) -> Iterator[str]:
        yield from (message["content"] for message in self.messages)
        yield from (tool.description + json.dumps(tool.parameters) for tool in self.tools if not self.forced)
        for each in self.rounds:
            yield from (each.text, *(call.arguments for call in each.calls), *each.results)


def timeout() -> float:
    """How many seconds a server may stay silent."""
    text = os.environ.get("SOCIALSIG_LLM_TIMEOUT", "").strip() or str(_TIMEOUT_SECONDS)
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise UsageError(f"SOCIALSIG_LLM_TIMEOUT must be a number of seconds above 0, not {text!r}.")
    return float(text)


def chosen_url(url: str | None, makers: str, variable: str) -> str:
    """The URL that the user gave, or else the maker's. The environment never chooses where text goes."""
    if (
        not url
        and (other := os.environ.get(variable, "").strip())
        and urlsplit(other).hostname != urlsplit(makers).hostname
    ):
        raise UsageError(
            f"{variable} is set, but socialsig sends text only to a server that you name. Give that server with "
            f"--llm-url, or give --llm-url {makers}."
        )
    return url or makers


class RemoteModel(ABC):
    small = False
    _client: Any

    def __init__(
        self, name: str, url: str, *, key_variable: str, context_tokens: int | None, usual_context: int, is_maker: bool
    ) -> None:
        """`is_maker` is for a maker's own service, which keeps thought out of the text."""
        self.name, self._model, self._is_maker = name, name.partition(":")[2], is_maker
        self._stated_context, self._usual_context = context_tokens, usual_context
        self.identity = f"{name} {url}"
        self._host, self._key_variable = urlsplit(url).hostname or "", key_variable
        # Ollama on this machine hands its cloud models' requests on to its maker.
        self._relayed = is_loopback(self._host) and bool(_OLLAMA_CLOUD.search(name))
        self._announced = is_loopback(self._host) and not self._relayed
        # A proxy from the environment must not carry text that is meant for this machine off it.
        self._may_use_proxy = not is_loopback(self._host)
        self._thinks, self._has_tools = False, True
        # A thought without an opening tag looks like an answer, so text is held back until that is ruled out.
        self._begins_in_thought: bool | None = False if is_maker else None

    @cached_property
    def context_tokens(self) -> int:
        """What the user stated, but no more than Ollama reads: it cuts a longer prompt without saying so."""
        served, stated = self._ollama_context, self._stated_context
        if served and stated and stated > served:
            log.warning(
                "Ollama gives %s a context of %d tokens, not %d, so prompts are kept to that. For more, start a "
                "current Ollama with OLLAMA_CONTEXT_LENGTH=%d.",
                *(self._model, served, stated, stated),
            )
        return min(filter(None, (served, stated)), default=self._usual_context)

    @cached_property
    def _ollama_context(self) -> int | None:
        """The context with which Ollama runs the model on its own hardware. None for any other server."""
        if self._is_maker or is_within(self._host, "ollama.com") or _OLLAMA_CLOUD.search(self._model):
            return None
        root = str(self._client.base_url).rstrip("/").removesuffix("/v1")
        try:
            listed = self._client.get(f"{root}/api/ps", cast_to=object)
        except Exception as error:
            if getattr(error, "status_code", None):
                return None
            raise self._failure(error) from error
        if not isinstance(listed, dict) or "models" not in listed:
            return None
        try:
            # Without a prompt this only loads the model, with the context that our requests will get.
            self._client.post(f"{root}/api/generate", body={"model": self._model, "stream": False}, cast_to=object)
            running = self._client.get(f"{root}/api/ps", cast_to=object)["models"] or ()
        except Exception as error:
            raise self._failure(error) from error
        names = (self._model.casefold(), f"{self._model.casefold()}:latest")
        served = [each.get("context_length") for each in running if each.get("name", "").casefold() in names]
        return next(filter(None, served), _OLLAMA_DEFAULT_TOKENS)

    def _http_options(self, key_header: str, *, is_official: bool) -> dict[str, Any]:
        """For the maker's HTTP client, which adds the account's headers from the environment whatever the host."""

        def keep_to_the_protocol(request: Any) -> None:
            for name in {*request.headers} - {*_PROTOCOL_HEADERS, key_header}:
                del request.headers[name]
            key = os.environ.get(self._key_variable) or "none"
            request.headers[key_header] = f"Bearer {key}" if key_header == "authorization" else key

        hooks = {"request": [] if is_official else [keep_to_the_protocol]}
        return {"trust_env": self._may_use_proxy, "follow_redirects": False, "event_hooks": hooks}

    @abstractmethod
    def _request(self, request: Request, max_tokens: int) -> Iterator[str | ToolCall]:
        """A streamed reply: its text in pieces, and then each of its tool calls."""

    def count(self, text: str) -> int:
        # The tokenizer is unknown. Digits and punctuation often take a token each, other text one for three bytes.
        marks = len(re.findall(r"[\d:.,()\[\]]", text))
        return marks + (len(text.encode()) - marks) // 3 + 1

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        return self._text(Request(messages), max_tokens, live=True)

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        """The probabilities that the model states: few servers give token probabilities."""
        keys = json.dumps(list(choices), ensure_ascii=False)
        wish = f"\n\nReply only with a JSON object that gives your probability for each of these keys: {keys}"
        asked: list[Message] = [*messages[:-1], {"role": "user", "content": messages[-1]["content"] + wish}]
        for _ in range(2):
            pieces: list[str] = []
            with suppress(CutOff):
                pieces.extend(self._text(Request(asked), 200 + 2 * self.count(keys), live=False))
            reply = "".join(pieces).strip()
            weights = _stated_weights(reply, choices)
            if sum(weights) > 0:
                return [weight / sum(weights) for weight in weights]
            asked += [{"role": "assistant", "content": reply}, {"role": "user", "content": wish.strip()}]
        raise ModelError(f"{self.name} did not pick one of {keys} when asked twice. Choose another model with --llm.")

    def fill(self, messages: Sequence[Message], schema: Schema, *, max_tokens: int) -> str:
        """The arguments of a forced tool call. From a server that refuses or ignores that, the reply's text."""
        if self._has_tools:
            with suppress(_Rejected):
                request = Request(messages, [Tool(_FILLED_TOOL, "Submit your reply.", schema)], forced=True)
                pieces = list(self._answer(request, max_tokens, live=False))
                calls = [piece.arguments for piece in pieces if isinstance(piece, ToolCall)]
                return _merged(calls) if calls else "".join(map(str, pieces))
        # A server that rejects this request too has some other fault, and is offered the tool again next time.
        reply = "".join(self._text(Request(messages), max_tokens, live=False))
        if self._has_tools:
            log.info("%s takes no tool call, so it writes its queries as text.", self.name)
        self._has_tools = False
        return reply

    def use_tools(
        self, messages: Sequence[Message], tools: Sequence[Tool], rounds: Sequence[Round], *, max_tokens: int
    ) -> Iterator[str | ToolCall]:
        """The reply that follows `messages` and `rounds`: its text in pieces, and then any calls of `tools`."""
        if not self._has_tools:
            raise NoToolCalls
        try:
            yield from self._answer(Request(messages, tools, rounds), max_tokens, live=True)
        except _Rejected as error:
            raise NoToolCalls from error

    def _text(self, request: Request, max_tokens: int, *, live: bool) -> Iterator[str]:
        return (piece for piece in self._answer(request, max_tokens, live=live) if isinstance(piece, str))

    def _answer(self, request: Request, max_tokens: int, *, live: bool) -> Iterator[str | ToolCall]:
        prompt_tokens = sum(map(self.count, request.texts))
        if self._ollama_context and prompt_tokens > self._ollama_context:
            raise ModelError(
                f"This needs about {prompt_tokens} tokens, and Ollama would cut it to the {self._ollama_context} that "
                f"it gives {self._model}. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
            )
        if not self._announced:
            host = "ollama.com" if self._relayed else self._host
            log.warning(
                "Text is about to leave this machine for %s (%s). No sound or picture is sent.", host, self.name
            )
            self._announced = True
        # The caller's limit does not count thought, so a reply that it cuts off may be asked for again with more room.
        for has_room in (True,) if self._thinks else (False, True):
            reply = Reply(bool(self._begins_in_thought))
            limit = self._room(prompt_tokens, max_tokens) if has_room else max_tokens
            try:
                for piece in self._request(request, limit):
                    reply.add(piece)
                    if live and self._begins_in_thought is False:
                        yield from reply.release()
            except CutOff:
                reply.cut_off = True
            self._learn(reply, limit)
            cramped = reply.cut_off and not has_room
            doubtful = cramped and (self._thinks or self._begins_in_thought is None)
            if (reply.answer or reply.calls) and (reply.shown or not doubtful):
                yield from self._rest(reply)
                return
            if not cramped:
                break
        if reply.cut_off:
            raise ModelError(
                f"{self.name} spent {limit} tokens on thought and gave no answer. "
                "Give its real limit with --llm-context, or choose another model with --llm."
            )
        raise ModelError(f"{self.name} sent an empty reply. Try again, or choose another model with --llm.")

    def _room(self, prompt_tokens: int, max_tokens: int) -> int:
        """The limit for a reply with its thought. Servers refuse one that does not fit beside the prompt."""
        spare = self.context_tokens - prompt_tokens
        if not (self._stated_context or self._ollama_context):  # The context is a cautious guess.
            spare = max(spare, self._usual_context // 2)
        return max(max_tokens, min(_MOST_THOUGHT_TOKENS, spare))

    def _learn(self, reply: Reply, limit: int) -> None:
        hidden = reply.cut_off and self.count(reply.text) < _VISIBLE_SHARE * limit
        self._thinks = self._thinks or reply.has_thought or hidden
        if reply.has_thought:
            self._begins_in_thought = not reply.text.startswith(THOUGHT_OPENING)
        elif reply.text and not reply.cut_off:
            self._begins_in_thought = bool(self._begins_in_thought)

    def _rest(self, reply: Reply) -> Iterator[str | ToolCall]:
        if reply.has_thought and reply.shown:
            raise ModelError(f"What {self.name} began to say was its thought, not its answer. Ask again.")
        yield from [reply.answer] if reply.has_thought else reply.release()
        yield from reply.calls
        if reply.cut_off:
            raise CutOff

    def _failure(self, error: Exception) -> ModelError:
        status = getattr(error, "status_code", None)
        if status in (401, 403):  # The server's own message can quote the key.
            return ModelError(f"{self._host} refused access to {self.name} ({status}). Check {self._key_variable}.")
        if status and 300 <= status < 400:
            target = urlsplit(vars(error)["response"].headers.get("location", "")).hostname or self._host
            return ModelError(
                f"{self._host} redirects to another address, at {target}, and no text was sent there. "
                "If you trust it, give that address with --llm-url."
            )
        advice = {
            400: "If the prompt is too long, give the model's real limit with --llm-context.",
            404: "Check the model's name, and the URL, which usually ends in /v1.",
            429: "The rate limit or the quota is used up: wait, or check the account.",
        }.get(status or 0, "Check that the server is running, and try again.")
        if "Timeout" in type(error).__name__:
            advice = "If the server is only slow, allow it more seconds with SOCIALSIG_LLM_TIMEOUT."
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        failure = _Rejected if status in (400, 422, 500) else ModelError
        return failure(f"{self.name} at {self._host} failed ({cause}). {advice}")

    def _unfinished(self) -> ModelError:
        return ModelError(
            f"The reply of {self.name} at {self._host} ended before it was complete. Check the URL and try again."
        )

    def _refusal(self) -> ModelError:
        return ModelError(f"{self.name} declined to answer. Reword the question, or choose another model with --llm.")


def is_official(url: str, domain: str) -> bool:
    """Whether the maker's key may go to `url`. Regional hosts are eu.api.openai.com and the like."""
    parts = urlsplit(url)
    return parts.scheme == "https" and is_within(parts.hostname or "", domain)


def is_within(host: str, *domains: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in domains)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _merged(calls: Sequence[str]) -> str:
    """The first call's arguments. Where a model spreads a list over several calls, the list holds all their items."""
    try:
        first, *others = map(json.loads, calls)
        lists = {name: items for name, items in first.items() if isinstance(items, list)}
        for other in others:
            for name, items in lists.items():
                items += other.get(name, [])
    except (ValueError, AttributeError, TypeError):
        return calls[0]
    return json.dumps(first, ensure_ascii=False)


def _stated_weights(reply: str, choices: Sequence[str]) -> list[float]:
    """Weights from a JSON object, or all of the weight on a choice that the reply merely names."""
    stated: dict[str, Any] = {re.sub(r"^answer:|^\W+|\W+$", "", reply.casefold()).strip(): 1}
    if found := re.search(r"\{[^{}]*\}", reply):
        try:
            stated = {key.casefold(): value for key, value in json.loads(found[0]).items()}
        except json.JSONDecodeError:
            stated = {}
    values = [str(stated.get(choice.casefold())).strip(" %") for choice in choices]
    return [float(value) if re.fullmatch(r"\d{0,3}\.?\d+(e-\d+)?", value) else 0.0 for value in values]
