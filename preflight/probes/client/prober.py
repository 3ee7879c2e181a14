"""Every request of the tests passes through here, so that no fault goes unrecorded."""

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Protocol

from preflight.checks.serving import garbage
from preflight.core.facts.probes import Fault, FaultKind, Incident, Workaround
from preflight.core.facts.remedy import FailedRequest
from preflight.core.findings import Evidence
from preflight.core.util.text import excerpt, printable
from preflight.probes.client.gate import Gate
from preflight.probes.client.requests import Client, Request
from preflight.probes.client.stream import Reply
from preflight.probes.client.undecodable import Allowance, is_garbage, only_utf8

_FATAL = (FaultKind.GONE, FaultKind.STALL, FaultKind.SLOW)
_EXITS = {FaultKind.GONE, FaultKind.RESET, FaultKind.CUT_OFF}
_BYTES_A_TOKEN, _TEMPLATE_TOKENS = 3, 64
_LOG_LINES = 12
_QUOTED_ENDS = 2000  # characters of a failed request
_LOG_DELAY_S = 0.25  # an engine often drops the request first and says why afterwards


class EngineLog(Protocol):
    def log_position(self) -> int: ...
    def log_lines(self, count: int, *, after: int = 0) -> list[Evidence]: ...


class Stopped(Exception):
    """The engine is dead or hung, so each further request would only cost another time-out."""


@dataclass
class _Tally:
    """The faults of one test."""

    test: str = ""
    during: str = ""
    position: int = 0  # in the log, when the latest request began
    failures: int = 0
    faults: int = 0
    repeated: Workaround | None = None  # the requests whose reply was not UTF-8, until they are reported
    allowance: Allowance = field(default_factory=Allowance)
    incidents: dict[FaultKind, Incident] = field(default_factory=dict)
    log_readers: list[asyncio.Task[None]] = field(default_factory=list)


# Tests run side by side. Each has a task of its own, and the tasks that it starts inherit these.
_tally: ContextVar[_Tally] = ContextVar("tally")
_gate: ContextVar[Gate | None] = ContextVar("gate", default=None)


class Prober:
    def __init__(
        self, client: Client, log: EngineLog, redact: Callable[[str], str], progress: Callable[[str], None]
    ) -> None:
        self.client, self.progress = client, progress
        self._log, self.redact = log, redact
        self._tallies: list[_Tally] = []
        self._exit_reported = False
        self.failed_request: FailedRequest | None = None
        self._failed_size = math.inf
        self.enter("", None)

    def enter(self, test: str, gate: Gate | None) -> None:
        """From now on the current task's requests belong to `test`, and wait at `gate`."""
        self._tallies.append(_Tally(test, f"the test {test}", self._log.log_position()))
        _tally.set(self._tallies[-1])
        _gate.set(gate)

    @property
    def _own(self) -> _Tally:
        return _tally.get(self._tallies[0])

    @property
    def test(self) -> str:
        return self._own.test

    @property
    def failures(self) -> int:
        """The current test's failed requests."""
        return self._own.failures

    @property
    def faults(self) -> int:
        """The current test's failed requests and broken replies."""
        return self._own.faults

    @property
    def repeats(self) -> int:
        """The current test's requests that were sent again since the reply was not UTF-8."""
        return self._own.repeated.requests if self._own.repeated else 0

    def begin(self, during: str) -> None:
        """Names what is being done, as in 'a request failed during ...'."""
        self._own.during, self._own.position = during, self._log.log_position()
        self.progress(during)

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Within the block, no other test has a request in flight."""
        if (gate := _gate.get()) is None:
            yield
            return
        async with gate.closed():
            outer = _gate.set(Gate(gate.slots, gate.kv_tokens))
            try:
                yield
            finally:
                _gate.reset(outer)

    def shown(self, text: str, limit: int = 300) -> str:
        """An engine's text, fit for the report. It is masked first, since a cut could leave half a secret."""
        return excerpt(self.redact(text), limit)

    async def send(self, request: Request, *, excused: Callable[[Reply], bool] | None = None) -> Reply:
        """A fault for which `excused` is true was caused by the caller, and is not recorded."""
        reply = await self._send_in_turn(request)
        if not reply.fault:
            self._own.allowance.earn()
        elif reply.unparsed_text is not None:
            reply = await self._repeat_in_utf8(request, reply, excused)
        if not reply.fault and (request.forced or request.watched):
            text = self.redact(reply.streamed_text)
            if problem := garbage.in_forced(text, reply.output_tokens if request.forced else 0):
                reply.fault = Fault(FaultKind.BROKEN, problem)
        if reply.fault and not (excused and excused(reply)):
            self.report(reply.fault)
            self._keep_if_shortest(request)
            if reply.fault.kind in _FATAL:
                raise Stopped
        return reply

    async def _repeat_in_utf8(self, request: Request, reply: Reply, excused: Callable[[Reply], bool] | None) -> Reply:
        """Gives a sound reply where another engine's U+FFFD would have been no fault, and otherwise a broken one."""
        assert reply.fault
        own, error, again, broken = self._own, reply.fault.detail, None, is_garbage(request, reply)
        if not reply.unparsed_text:  # the bytes are the cause only if the request succeeds without them
            has_grammar = request.tools or request.response_format
            if has_grammar or (again := await self._send_in_turn(only_utf8(request))).fault:
                return reply
        reply.undecodable, reply.fault = True, Fault(FaultKind.BROKEN, f"bytes that are not UTF-8 ({error})")
        past_answer = self.client.api == "completions" and re.search(r"\S(?:[.?]\s|\n)", "".join(reply.content))
        is_read = not (request.forced or request.watched or request.verbatim or past_answer)
        if is_read or broken or (excused and excused(reply)) or not own.allowance.covers(request):
            return reply
        again = again or await self._send_in_turn(only_utf8(request))
        if not again.fault:
            again.lost_text = reply.unparsed_text or reply.streamed_text
            first = own.repeated or Workaround("grammar", error, known=True)
            own.repeated = replace(first, requests=self.repeats + 1)
        return again

    def _keep_if_shortest(self, request: Request) -> None:
        if (size := _most_tokens(request)) < self._failed_size:
            path, body = self.client.as_sent(request)
            body = printable(self.redact(body))
            if (cut := len(body) - 2 * _QUOTED_ENDS) > 0:
                body = f"{body[:_QUOTED_ENDS]} [{cut:,} characters left out] {body[-_QUOTED_ENDS:]}"
            self.failed_request, self._failed_size = FailedRequest(path=path, body=body), size

    async def _send_in_turn(self, request: Request) -> Reply:
        """A time-out counts only if the request cannot have queued behind our others; else it is repeated alone."""
        if (gate := _gate.get()) is None:
            return await self._send(request)
        async with gate.place(_most_tokens(request)):
            reply = await self._send(request)
            held_up = may_have_queued(reply) and gate.shared_since((reply.started + time.perf_counter()) / 2)
        if not held_up:
            return reply
        async with gate.closed():
            return await self._send(request)

    async def _send(self, request: Request) -> Reply:
        position = self._log.log_position()
        reply = await self.client.send(request)
        self._own.position = position
        return reply

    def report(self, fault: Fault) -> None:
        own = self._own
        own.faults += 1
        own.failures += fault.kind is not FaultKind.BROKEN
        self._exit_reported |= fault.kind is FaultKind.GONE
        if known := own.incidents.get(fault.kind):
            known.count += 1
            return
        incident = Incident(replace(fault, detail=self.shown(fault.detail, 400)), own.during)
        own.incidents[fault.kind] = incident
        own.log_readers.append(asyncio.create_task(self._read_log(incident, own.position)))

    def report_exit(self) -> None:
        """Records the engine's exit, unless a failed request of any test already shows it."""
        if not self._exit_reported and not any(tally.incidents.keys() & _EXITS for tally in self._tallies):
            self.report(Fault(FaultKind.GONE, "the engine exited"))
        self._exit_reported = True

    async def settle(self) -> None:
        """Waits until each incident of the current test has its lines from the log."""
        while waiting := [reader for reader in self._own.log_readers if not reader.done()]:
            await asyncio.wait(waiting)  # unlike gather, it leaves them running if this test is cancelled
        self._own.log_readers.clear()

    def take_incidents(self) -> list[Incident]:
        incidents, self._own.incidents = list(self._own.incidents.values()), {}
        return incidents

    def take_workarounds(self) -> list[Workaround]:
        workarounds = [*self.client.workarounds, *filter(None, [self._own.repeated])]
        self.client.workarounds, self._own.repeated = [], None
        return [replace(workaround, failure=self.shown(workaround.failure)) for workaround in workarounds]

    async def _read_log(self, incident: Incident, position: int) -> None:
        incident.log = tuple(self._log.log_lines(_LOG_LINES, after=position))
        await asyncio.sleep(_LOG_DELAY_S)
        if incident.log:  # keep the lines from the moment of the fault, however many have followed
            later = self._log.log_lines(10_000, after=incident.log[-1].line or position)
            incident.log = (*incident.log[-_LOG_LINES // 2 :], *later[:_LOG_LINES]) if later else incident.log
        else:
            incident.log = tuple(self._log.log_lines(_LOG_LINES, after=position))


def may_have_queued(reply: Reply) -> bool:
    kind = reply.fault and reply.fault.kind
    return kind is FaultKind.SLOW or (kind is FaultKind.STALL and not reply.arrivals)


def _most_tokens(request: Request) -> int:
    """A generous guess at its room in the KV cache."""
    sent = f"{request.messages or request.prompt}{request.tools}"
    return len(sent.encode(errors="replace")) // _BYTES_A_TOKEN + _TEMPLATE_TOKENS + request.max_tokens
