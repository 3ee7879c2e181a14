"""Reads one streamed reply of the OpenAI chat or completions API."""

import re
from dataclasses import dataclass, field
from itertools import chain, repeat
from math import inf
from typing import Any, NamedTuple

from pydantic_core import from_json  # twice as fast as the json module

from preflight.core.facts.probes import Fault, FaultKind

_LONGEST_EVENT = 4 * 2**20
_BYTES_A_TOKEN = 16 * 2**10  # generous: an event with 20 alternative log-probabilities takes 2 KiB
_CLAMPED_LOGPROB = -9999.0  # vLLM's spelling of minus infinity
_PLAIN = re.compile(rb"[ !#-.0-\[\]-~]+")  # ASCII that JSON never escapes
_GOOD_ENDINGS = ("stop", "length", "tool_calls")
# Where a reply counts its draft tokens: the path to the object, and its keys for proposed and accepted ones.
_DRAFTS = (
    (("timings",), "draft_n", "draft_n_accepted"),  # llama.cpp
    (("sglext", "spec_tokens_details"), "spec_num_proposed_drafts", "spec_num_correct_drafts"),  # SGLang
    (("metrics", "speculative_decoding"), "num_draft_tokens", "num_accepted_draft_tokens"),  # vLLM
    (("speculative_decoding",), "total_draft_tokens", "total_accepted_draft_tokens"),  # TensorRT-LLM, in the choice
)
_CACHE_TIERS = ("device", "host", "storage")  # SGLang's
_EXTENSIONS = frozenset(path[0] for path, _, _ in _DRAFTS)
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:model|allowed) length|max_(?:num_tokens|seq_len|model_len)",
    re.IGNORECASE,
)
_UNPARSED = re.compile(
    r"[^:]+: (?:Failed to parse input at pos \d+: (?P<text>.*\ufffd.*)"
    r"|The model produced output that does not match the expected .+ format)",
    re.DOTALL,
)


@dataclass
class ToolCall:
    name: str = ""
    arguments: str = ""
    id: str = ""


class Token(NamedTuple):
    text: str
    logprob: float | None  # None where the server wrote null, as most do for NaN, or gave none
    utf8: bytes | None = None  # where the server gives them; tells apart tokens that are part of a character
    top: tuple["Token", ...] = ()  # the likeliest candidates for its place, in the server's order


@dataclass
class Reply:
    started: float
    arrivals: list[float] = field(default_factory=list)  # of each chunk with output
    finished: float = 0.0  # when the finish reason came
    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    tool_calls: dict[int, ToolCall] = field(default_factory=dict)
    finish_reason: str | None = None
    on_stop_token: bool = False  # whether the server names a stop token as what ended it
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0  # of the output tokens, where `usage` says
    unbacked_tokens: int = 0  # output tokens that `usage` counts but the stream shows no sign of
    silent_tokens: int = 0  # output tokens whose only sign in the stream is a pause
    cached_tokens: int = 0
    reports_cache: bool = False  # whether the server stated `cached_tokens`, even as 0
    draft_tokens: int | None = None  # that speculation proposed, where the reply says
    accepted_draft_tokens: int | None = None
    tokens: list[Token] | None = None  # kept only if this starts as a list
    logprobs: int = 0
    bad_logprobs: int = 0
    clamped_logprobs: int = 0  # of the bad ones
    dropped: bool = False  # the client hung up, as the request asked
    undecodable: bool = False  # the fault is the server's error for bytes that are not UTF-8
    lost_text: str | None = None  # if it was sent again for that error: what came of the first attempt
    fault: Fault | None = None

    @property
    def backed_tokens(self) -> int:
        """The output tokens that count in a measurement."""
        return self.output_tokens - self.unbacked_tokens

    @property
    def streamed_text(self) -> str:
        return "".join((*self.reasoning, *self.content))

    @property
    def unparsed_text(self) -> str | None:
        """What llama.cpp quotes in its error for bytes that are not UTF-8. Later builds give no text and no reason."""
        found = self.fault and _UNPARSED.fullmatch(self.fault.detail)
        return (found["text"] or "") if found else None

    @property
    def hidden_tokens(self) -> int:
        """Thinking that the server counts and does not send."""
        return 0 if self.reasoning else max(0, min(self.reasoning_tokens, self.output_tokens - len(self.arrivals)))


def server_error(kind: FaultKind, lead: str, body: str) -> Fault:
    """An error in the server's own words."""
    try:
        document = from_json(body)
        error = document.get("error") or document
        words = str(error.get("message") or error.get("detail") or body) if isinstance(error, dict) else str(error)
    except (ValueError, AttributeError, RecursionError):
        words = body
    return Fault(
        FaultKind.CONTEXT if _TOO_LONG.search(words) else kind, f"{lead}: {words.strip() or 'no reason given'}"
    )


class StreamParser:
    """Fills a Reply from server-sent events, however they are split into reads."""

    def __init__(self, reply: Reply, max_tokens: int) -> None:
        self.over = False
        self._reply = reply
        self._bytes_left = _LONGEST_EVENT + max_tokens * _BYTES_A_TOKEN
        self._held = b""
        self._data: list[bytes] = []
        self._is_error = False
        self._stray = b""  # the first line that is no part of an event
        self._counted = False
        self._frame: tuple[bytes, bytes, list[str]] | None = None  # the bytes around the last text, and its list

    def feed(self, block: bytes, now: float) -> None:
        self._bytes_left -= len(block)
        if self._bytes_left < 0 or len(self._held) > _LONGEST_EVENT:
            self._fail(Fault(FaultKind.MALFORMED, "the stream is far longer than the tokens that were asked for"))
            return
        if self._frame:
            before, after, texts = self._frame
            if block.startswith(before) and block.endswith(after):
                text = block[len(before) : -len(after)]
                if _PLAIN.fullmatch(text):
                    texts.append(text.decode())
                    self._reply.arrivals.append(now)
                    return
        self._parse_and_learn(block, now)

    def _parse_and_learn(self, block: bytes, now: float) -> None:
        """Most reads are one event that differs from the last in its text alone. Knowing that saves the parsing."""
        reply, self._frame = self._reply, None
        between_events = not (self._held or self._data)
        arrivals, content, reasoning = len(reply.arrivals), len(reply.content), len(reply.reasoning)
        self._parse(block, now)
        new = reply.content[content:] + reply.reasoning[reasoning:]
        one_token = len(new) == len(reply.arrivals) - arrivals == 1 and not reply.tool_calls
        one_token &= not reply.logprobs and reply.tokens is None
        if one_token and between_events and not (self._held or self._data) and _PLAIN.fullmatch(new[0].encode()):
            before, *after = block.split(b'"%s"' % new[0].encode())
            if len(after) == 1:
                self._frame = (
                    before + b'"',
                    b'"' + after[0],
                    reply.content if reply.content[content:] else reply.reasoning,
                )

    def _parse(self, block: bytes, now: float) -> None:
        *lines, self._held = (self._held + block).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif line and line != b"\r":
                self._other(line.strip())
            elif self._data:
                self._dispatch(now)
                if self.over:
                    return

    def close(self, now: float) -> None:
        """Checks the stream as a whole. `[DONE]` proves nothing: engines send it after an error too."""
        if not self.over:
            self.feed(b"\n\n", now)
        reply = self._reply
        if reply.fault:
            return
        if reply.finish_reason is None and self._stray:
            reply.fault = server_error(FaultKind.MALFORMED, "not an event stream", self._stray.decode(errors="replace"))
        elif reply.finish_reason is None:
            detail = f"the stream ended without a finish reason, after {len(reply.arrivals)} chunks"
            reply.fault = Fault(FaultKind.CUT_OFF, detail)
        elif reply.finish_reason not in _GOOD_ENDINGS:
            reply.fault = Fault(FaultKind.CUT_OFF, f"the stream ended with the finish reason '{reply.finish_reason}'")
        elif not self._counted:
            reply.fault = Fault(FaultKind.COUNT, "the stream has no `usage`, though it was asked for")

    def _other(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        if name == b"error":  # older llama.cpp builds
            self._is_error = True
            self._data.append(value)
        elif name == b"event":
            self._is_error = value.strip() == b"error"
        elif name not in (b"", b"id", b"retry"):
            self._stray = self._stray or line

    def _dispatch(self, now: float) -> None:
        text = b"\n".join(self._data).decode(errors="replace").strip()
        self._data.clear()
        if text == "[DONE]":
            self.over = True
        elif text:
            try:
                if self._is_error or (event := from_json(text)).get("error") or event.get("object") == "error":
                    self._fail(server_error(FaultKind.ERROR_EVENT, "an error event in the stream", text))
                    return
                for choice in event.get("choices") or ():
                    self._choice(choice, now)
                if usage := event.get("usage"):
                    self._usage(usage)
                if not _EXTENSIONS.isdisjoint(event):
                    self._extensions(event)
            except (ValueError, TypeError, AttributeError, KeyError, OverflowError, RecursionError):
                self._fail(Fault(FaultKind.MALFORMED, f"an event is cut off or not of this API: {text}"))

    def _choice(self, choice: dict[str, Any], now: float) -> None:
        reply = self._reply
        delta = choice.get("delta") or {}
        content = delta.get("content", choice.get("text"))
        reasoning = delta.get("reasoning") or delta.get("reasoning_content")
        calls = delta.get("tool_calls")
        ending = choice.get("finish_reason")
        if content:
            reply.content.append(_text(content))
        if reasoning:
            reply.reasoning.append(_text(reasoning))
        for part in calls or ():
            call, function = reply.tool_calls.setdefault(part.get("index", 0), ToolCall()), part.get("function") or {}
            call.name = _text(function.get("name") or call.name)
            call.id = _text(part.get("id") or call.id)
            call.arguments += function.get("arguments") or ""
        # A special token comes as empty text, and so does the opening chunk, which is no token.
        if content or reasoning or calls or (content == "" and reply.arrivals and not ending):
            reply.arrivals.append(now)
        if logprobs := choice.get("logprobs"):
            values = logprobs.get("token_logprobs") or [token["logprob"] for token in logprobs.get("content") or ()]
            # JSON has no NaN, so most servers write null.
            reply.bad_logprobs += sum(value is None or not _CLAMPED_LOGPROB < float(value) < inf for value in values)
            reply.clamped_logprobs += values.count(_CLAMPED_LOGPROB)
            reply.logprobs += len(values)
        if reply.tokens is not None:  # llama.cpp sends a speculative step's text with no tokens
            reply.tokens += _tokens(logprobs or {}) or ([Token(content, None)] if content and not ending else [])
        if ending and reply.finish_reason in (None, *_GOOD_ENDINGS):
            reply.finish_reason, reply.finished = _text(ending), now
            reply.on_stop_token = isinstance(choice.get("stop_reason"), int)
            self._extensions(choice)

    def _usage(self, usage: dict[str, Any]) -> None:
        """The last one counts: some servers send a running total with every chunk."""
        reply = self._reply
        reply.input_tokens = int(usage.get("prompt_tokens") or 0)
        reply.output_tokens = int(usage.get("completion_tokens") or 0)
        reply.reasoning_tokens = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
        self._cached((usage.get("prompt_tokens_details") or {}).get("cached_tokens"))
        self._counted = reply.input_tokens > 0

    def _cached(self, tokens: int | None) -> None:
        if tokens is not None:
            self._reply.cached_tokens, self._reply.reports_cache = int(tokens), True

    def _extensions(self, event: dict[str, Any]) -> None:
        """Fields outside the API, so one of another shape is no fault."""
        reply = self._reply
        if not reply.reports_cache:
            self._cached(_count(event, "timings", "cache_n"))
        if tiers := [n for tier in _CACHE_TIERS if (n := _count(event, "sglext", "cached_tokens_details", tier))]:
            self._cached(sum(tiers))
        for path, proposed, accepted in _DRAFTS:
            if (drafts := _count(event, *path, proposed)) is not None:
                reply.draft_tokens, reply.accepted_draft_tokens = drafts, _count(event, *path, accepted) or 0

    def _fail(self, fault: Fault) -> None:
        self._reply.fault, self.over = fault, True


def _count(value: Any, *path: str) -> int | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int) else None


def _tokens(logprobs: dict[str, Any]) -> list[Token]:
    """llama.cpp uses the chat API's form for completions too."""
    if not logprobs.get("token_logprobs"):
        return [_chat_token(entry) for entry in logprobs.get("content") or ()]
    tops = chain(logprobs.get("top_logprobs") or (), repeat(None))
    return [
        Token(_text(text), _number(value), top=tuple(Token(k, _number(v)) for k, v in (top or {}).items()))
        for text, value, top in zip(logprobs.get("tokens") or (), logprobs["token_logprobs"], tops, strict=False)
    ]


def _chat_token(entry: dict[str, Any]) -> Token:
    utf8 = bytes(entry["bytes"]) if isinstance(entry.get("bytes"), list) else None
    top = tuple(map(_chat_token, entry.get("top_logprobs") or ()))
    return Token(_text(entry.get("token") or ""), _number(entry["logprob"]), utf8, top)


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value
