"""Sends generation requests, and records in each reply whether it failed."""

import errno
import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from preflight.core.config.slo import Tests
from preflight.core.errors import Unavailable
from preflight.core.facts.probes import Api, Fault, FaultKind, Workaround
from preflight.knowledge.server.streams import Quirk
from preflight.probes.client.endpoint import Endpoint
from preflight.probes.client.leaks import MarkupCount
from preflight.probes.client.stream import Reply, StreamParser, server_error
from preflight.probes.client.usage import miscount, unbacked_tokens
from preflight.probes.client.wire import Unreachable, Wire

PATHS = {"chat": "/v1/chat/completions", "completions": "/v1/completions"}
_LONGEST_ERROR = 2**16
_PAST_END_OF_TURN = re.compile(r"Unexpected token \d+ while expecting start token")  # from gpt-oss's harmony parser
_NO_TEMPLATE = re.compile(r"(?:no|default) chat template|chat template is not set")
_DECLINES = re.compile(r"^HTTP (?:400|404|415|422|501)|not support|unsupported|requires --", re.IGNORECASE)
_CRASH = re.compile(r"cuda|cublas|nccl|device|memory|dead|died|\b(?:nan|inf)\b|out of range float", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    prompt: str  # the user's only turn; with `messages`, only what reports show
    max_tokens: int
    forced: bool = False  # to exactly max_tokens, past the model's end of text
    watched: bool = False  # for garbage, as a forced reply is, where the test itself does not read the text
    sampled: bool = False
    logprobs: bool = False  # to check them for NaN
    top_logprobs: int = 0  # with `logprobs`: fills `Reply.tokens`, with this many candidates for each
    messages: Sequence[Mapping[str, Any]] = ()  # a whole conversation, as the chat API takes it
    tools: Sequence[Mapping[str, Any]] = ()
    response_format: Mapping[str, Any] | None = None
    drop_after: int = 0  # hang up after this many chunks
    extra: Mapping[str, Any] = field(default_factory=dict)  # more fields of the body, which replace ours
    more_time_s: float = 0  # on top of the time-out, for a long prefill
    verbatim: bool = False  # the prompt goes to the completions API as it is, with no template


class Client:
    def __init__(self, endpoint: Endpoint, tests: Tests, quirks: frozenset[Quirk] = frozenset()) -> None:
        self.api: Api = "completions" if tests.api == "completions" else "chat"
        self.ignores_eos = True  # until that breaks the server's parser
        self.cuts_replies = False  # set once a reply without ignore_eos has stopped in the middle
        self.workarounds: list[Workaround] = []  # those that are still to be reported
        self.markup = MarkupCount()
        self._quirks = quirks
        self._saw_logprobs = False
        self._logprobs = True  # until the server refuses them, or they break its streams
        self.wire = Wire(endpoint, tests.request_timeout_s)
        self._endpoint = endpoint
        self._timeout_s = tests.request_timeout_s
        self._api_settled = tests.api != "auto"
        self._logprobs_settled = False

    @property
    def checks_logprobs(self) -> bool:
        return self._saw_logprobs and self._logprobs

    @property
    def refuses_logprobs(self) -> bool:
        return not self._logprobs

    async def context_length(self) -> int | None:
        """From /v1/models. The engines that state it, vLLM and SGLang, refuse a max_tokens that would not fit."""
        response = await self._endpoint.request("/v1/models", min(10, self._timeout_s))
        try:
            models = json.loads(response.text)["data"]
            return next((int(m["max_model_len"]) for m in models if m["id"] == self._endpoint.model), None)
        except (ValueError, TypeError, KeyError):
            return None

    async def send(self, request: Request) -> Reply:
        if request.verbatim:  # shows nothing about the API and the template that the other requests use
            return await self._send(request)
        with_logprobs, ignoring_eos = request.logprobs and self._logprobs, request.forced and self.ignores_eos
        reply = await self._send(request)
        while reply.fault and self._adapt(request, reply):
            with_logprobs &= self._logprobs
            reply = await self._send(request)
        if reply.fault and ignoring_eos and _PAST_END_OF_TURN.search(reply.fault.detail):
            reply = await self._without_ignore_eos(request, reply.fault)
        elif reply.fault and with_logprobs and reply.unparsed_text is None and _may_be_logprobs(reply):
            reply = await self._without_logprobs(request, reply, reply.fault)
        if not reply.fault:
            self._api_settled = True
            self._saw_logprobs |= reply.logprobs > 0
            self._logprobs_settled |= request.logprobs
            if not request.forced:  # past its end of text a model may print any token
                self.markup.add(reply, request.messages or request.prompt, with_tools=bool(request.tools))
        return reply

    def as_sent(self, request: Request) -> tuple[str, str]:
        """Its path and its JSON."""
        body = self._body(request)
        return _path_of(body), json.dumps(body, ensure_ascii=False)

    def _adapt(self, request: Request, reply: Reply) -> bool:
        """Drops the chat API or logprobs if the server lacks them. Once either has worked, a refusal is a fault."""
        if reply.fault is None or not reply.fault.is_refusal or reply.arrivals:
            return False
        words = reply.fault.detail.lower().replace("_", " ")
        # A template that is there may still refuse a conversation, or a switch.
        lacks_template = _NO_TEMPLATE.search(words) if request.messages else "chat template" in words
        if not self._api_settled and lacks_template:
            self.api, self._api_settled = "completions", True
            return True
        if not self._logprobs_settled and request.logprobs and ("logprob" in words or "log prob" in words):
            self._logprobs, self._logprobs_settled = False, True
            return True
        return False

    async def _without_ignore_eos(self, request: Request, fault: Fault) -> Reply:
        if self.ignores_eos:
            self.ignores_eos = False
            self.workarounds.append(Workaround("ignore_eos", fault.detail, "ends_turn_early" in self._quirks))
        return await self._send(request)

    async def _without_logprobs(self, request: Request, broken: Reply, fault: Fault) -> Reply:
        """The first failure stands, unless the request works without them and breaks with them once more."""
        reply = await self._send(replace(request, logprobs=False))
        if reply.fault:
            return broken
        if self._logprobs:
            control = await self._send(request)
            if self._logprobs:  # unless a concurrent request has turned them off meanwhile
                if not (control.fault and control.fault.kind is fault.kind and _may_be_logprobs(control)):
                    return broken
                self._logprobs = False
                self.workarounds.append(Workaround("logprobs", fault.detail, "logprobs_break_streams" in self._quirks))
        reply.bad_logprobs = broken.bad_logprobs
        return reply

    async def _send(self, request: Request) -> Reply:
        body = self._body(request)
        reply = Reply(started=time.perf_counter(), tokens=[] if request.top_logprobs else None)
        try:
            await self._exchange(body, reply, request)
        except TimeoutError:
            reply.fault = self._timed_out(reply, request.more_time_s)
        except Unreachable as error:
            if error.errno in (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL):
                message = f"Preflight cannot open enough connections: {error.strerror}"
                raise Unavailable("client-saturated", message, "raise `ulimit -n`, or lower the concurrency") from None
            reply.fault = Fault(FaultKind.GONE, f"the server no longer takes connections ({error.strerror})")
        except ConnectionError as error:
            detail = f"the connection broke after {len(reply.arrivals)} chunks ({error})"
            reply.fault = Fault(FaultKind.RESET, detail)
        if "placeholder_logprobs" in self._quirks and reply.clamped_logprobs <= max(1, reply.logprobs / 2):
            reply.bad_logprobs -= reply.clamped_logprobs  # tied tokens explain a few
        if not (reply.fault or reply.dropped):
            unforced = reply.on_stop_token or "ignore_eos" not in body or "ends_turn_early" in self._quirks
            may_end_turn = unforced and not self.cuts_replies
            reply.fault = miscount(reply, request.max_tokens, forced=request.forced, may_end_turn=may_end_turn)
            reply.unbacked_tokens = unbacked_tokens(reply)
            reply.silent_tokens = unbacked_tokens(reply, count_pauses=False) - reply.unbacked_tokens
        return reply

    async def _exchange(self, body: dict[str, Any], reply: Reply, request: Request) -> None:
        parser, refusal = StreamParser(reply, body["max_tokens"]), bytearray()

        def receive(status: int, block: bytes) -> bool:
            if status == 200:
                parser.feed(block, time.perf_counter())
                reply.dropped = 0 < request.drop_after <= len(reply.arrivals) and not (parser.over or reply.finished)
                return parser.over or reply.dropped
            refusal.extend(block)
            return len(refusal) > _LONGEST_ERROR

        status = await self.wire.post(_path_of(body), json.dumps(body).encode(), receive, request.more_time_s)
        if reply.dropped:
            return
        if status == 200:
            parser.close(time.perf_counter())
        else:
            reply.fault = server_error(FaultKind.HTTP, f"HTTP {status}", refusal.decode(errors="replace"))

    def _body(self, request: Request) -> dict[str, Any]:
        """Only fields that all engines know, since TensorRT-LLM refuses any other."""
        body: dict[str, Any] = {
            "model": self._endpoint.model,
            "max_tokens": request.max_tokens,
            "temperature": 0.7 if request.sampled else 0.0,
            "top_p": 0.9 if request.sampled else 1.0,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.verbatim:
            body["prompt"] = request.prompt
        elif self.api == "chat":
            body["messages"] = request.messages or [{"role": "user", "content": request.prompt}]
        elif request.forced:
            body["prompt"] = f"{_transcript(request)}\n\nOnce upon a time"
        else:  # a base model would go on to ask the next question itself
            body |= {"prompt": f"Question: {_transcript(request)}\nAnswer:", "stop": ["\nQuestion:", "\nAnswer:"]}
        if request.forced and self.ignores_eos:
            body["ignore_eos"] = True
        if request.logprobs and self._logprobs:
            body["logprobs"] = True if self.api == "chat" else max(1, request.top_logprobs)
            if self.api == "chat" and request.top_logprobs:
                body["top_logprobs"] = request.top_logprobs
        if request.tools:
            body |= {"tools": request.tools, "tool_choice": "auto"}
        if request.response_format:
            body["response_format"] = request.response_format
        return {**body, **request.extra}

    def _timed_out(self, reply: Reply, more_time_s: float) -> Fault:
        limit, chunks = f"{self._timeout_s + round(more_time_s):g} s", len(reply.arrivals)
        if not chunks:
            return Fault(FaultKind.STALL, f"no token came within {limit}")
        silence = time.perf_counter() - reply.arrivals[-1]
        if silence > self._timeout_s / 4:
            return Fault(FaultKind.STALL, f"the stream stalled after {chunks} chunks; nothing came for {silence:.1f} s")
        return Fault(FaultKind.SLOW, f"the reply was still coming after {limit} and {chunks} chunks")


def is_refusal(reply: Reply) -> bool:
    """Whether the server declined the request, and did not fail at it. llama.cpp declines with HTTP 500."""
    fault = reply.fault
    if fault is None or not fault.is_refusal or reply.arrivals:
        return False
    return bool(_DECLINES.search(fault.detail)) and not _CRASH.search(fault.detail)


def _path_of(body: Mapping[str, Any]) -> str:
    return PATHS["chat" if "messages" in body else "completions"]


def _transcript(request: Request) -> str:
    """The text of the conversation, for a model without a chat template."""
    text = ""
    for message in request.messages:
        content = message.get("content") or ""
        words = content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
        text += f"\nAnswer: {words}\nQuestion: " if message["role"] == "assistant" else f"{words}\n"
    return text.replace("\n\nAnswer: ", "\nAnswer: ").removesuffix("\n") or request.prompt


def _may_be_logprobs(reply: Reply) -> bool:
    """Whether it failed as an assertion in the server's formatting of log-probabilities would make it fail."""
    if reply.fault is None or reply.finish_reason not in (None, "stop") or _CRASH.search(reply.fault.detail):
        return False
    if reply.fault.kind is FaultKind.HTTP:
        return "logprob" in reply.fault.detail.lower()
    return reply.fault.kind in (FaultKind.ERROR_EVENT, FaultKind.CUT_OFF, FaultKind.RESET)
