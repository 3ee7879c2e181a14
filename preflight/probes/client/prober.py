"""Every request of the tests passes through here, so that no fault goes unrecorded."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from preflight.checks.serving import garbage
from preflight.core.facts.probes import Fault, FaultKind, Incident, Workaround
from preflight.core.findings import Evidence
from preflight.core.util.text import excerpt
from preflight.probes.client.requests import Client, Request
from preflight.probes.client.stream import Reply

_FATAL = (FaultKind.GONE, FaultKind.STALL, FaultKind.SLOW)
_LOG_LINES = 12
_LOG_DELAY_S = 0.25  # an engine often drops the request first and says why afterwards


class EngineLog(Protocol):
    def log_position(self) -> int: ...
    def log_lines(self, count: int, *, after: int = 0) -> list[Evidence]: ...


class Stopped(Exception):
    """The engine is dead or hung, so each further request would only cost another time-out."""


class Prober:
    def __init__(
        self, client: Client, log: EngineLog, redact: Callable[[str], str], progress: Callable[[str], None]
    ) -> None:
        self.client, self.progress = client, progress
        self.failures = 0  # failed requests, in all tests
        self.faults = 0  # failed requests and broken replies
        self._log, self.redact = log, redact
        self._during = ""
        self._position = log.log_position()
        self._incidents: dict[FaultKind, Incident] = {}
        self._log_readers: list[asyncio.Task[None]] = []

    def begin(self, during: str) -> None:
        """Names what is being done, as in 'a request failed during ...'."""
        self._during, self._position = during, self._log.log_position()
        self.progress(during)

    def shown(self, text: str, limit: int = 300) -> str:
        """An engine's text, fit for the report. It is masked first, since a cut could leave half a secret."""
        return excerpt(self.redact(text), limit)

    async def send(self, request: Request, *, excused: Callable[[Reply], bool] | None = None) -> Reply:
        """A fault for which `excused` is true was caused by the caller, and is not recorded."""
        position = self._log.log_position()
        reply = await self.client.send(request)
        self._position = position
        if not reply.fault and request.forced:
            text = "".join(reply.reasoning) + "".join(reply.content)
            if problem := garbage.in_forced(self.redact(text), reply.output_tokens):
                reply.fault = Fault(FaultKind.BROKEN, problem)
        if reply.fault and not (excused and excused(reply)):
            self.report(reply.fault)
            if reply.fault.kind in _FATAL:
                raise Stopped
        return reply

    def report(self, fault: Fault) -> None:
        self.faults += 1
        self.failures += fault.kind is not FaultKind.BROKEN
        if known := self._incidents.get(fault.kind):
            known.count += 1
            return
        incident = Incident(replace(fault, detail=self.shown(fault.detail, 400)), self._during)
        self._incidents[fault.kind] = incident
        self._log_readers.append(asyncio.create_task(self._read_log(incident, self._position)))

    def report_exit(self) -> None:
        """Records the engine's exit, unless a failed request already shows it."""
        if not self._incidents.keys() & {FaultKind.GONE, FaultKind.RESET, FaultKind.CUT_OFF}:
            self.report(Fault(FaultKind.GONE, "the engine exited"))

    async def settle(self) -> None:
        """Waits until each incident has its lines from the log."""
        await asyncio.gather(*self._log_readers)
        self._log_readers.clear()

    def take_incidents(self) -> list[Incident]:
        incidents, self._incidents = list(self._incidents.values()), {}
        return incidents

    def take_workarounds(self) -> list[Workaround]:
        workarounds, self.client.workarounds = self.client.workarounds, []
        return [replace(workaround, failure=self.shown(workaround.failure)) for workaround in workarounds]

    async def _read_log(self, incident: Incident, position: int) -> None:
        incident.log = tuple(self._log.log_lines(_LOG_LINES, after=position))
        await asyncio.sleep(_LOG_DELAY_S)
        if incident.log:  # keep the lines from the moment of the fault, however many have followed
            later = self._log.log_lines(10_000, after=incident.log[-1].line or position)
            incident.log = (*incident.log[-_LOG_LINES // 2 :], *later[:_LOG_LINES]) if later else incident.log
        else:
            incident.log = tuple(self._log.log_lines(_LOG_LINES, after=position))
