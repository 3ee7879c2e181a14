"""Runs tests against one engine, and records their findings and every failed request."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from preflight.checks.serving.requests import check_incident, check_workaround
from preflight.core.config.job import Job
from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer, Pace
from preflight.core.findings import Finding
from preflight.core.report import Facts
from preflight.probes.client.prober import Stopped
from preflight.probes.definition import EngineTest
from preflight.probes.prompts import Scale
from preflight.probes.questions import QuestionRunner

T = TypeVar("T")

_ALIVE_POLL_S = 0.2
_REPLICA_POLL_S = 0.01


class Results(Protocol):
    """The part of `pipeline.builder.ReportBuilder` that tests write to."""

    facts: Facts

    def add(self, *findings: Finding) -> None: ...
    def note(self, **facts: Any) -> None: ...
    def reached(self, *checks: str) -> None: ...


@dataclass(frozen=True)
class LoadHooks:
    """Keeps the load in step with the GPU telemetry and with the other replicas."""

    under_load: Callable[[bool], None] = lambda _: None  # called when the load begins and when it ends
    may_go_on: Callable[[], bool] = lambda: True  # polled until true, before each load and after the last


@dataclass
class Runner:
    job: Job
    pace: Pace
    question_runner: QuestionRunner
    results: Results
    announce: Callable[[str], None]  # shows the user a new stage
    alive: Callable[[], bool]  # whether the engine still runs
    hooks: LoadHooks
    # What one test learns for the later ones.
    known_questions: list[Question] = field(default_factory=list)  # answered rightly when asked alone
    scale: Scale | None = None
    load_given_up: bool = False  # so many requests failed that more load would show nothing new
    _loaded: bool = False

    async def run(self, tests: Sequence[EngineTest]) -> None:
        try:
            for test in sorted(tests, key=lambda test: test.loads_server):
                if not (test.loads_server and self.load_given_up):
                    try:
                        await test.run(self)
                    finally:
                        await self._record_faults(test.name)  # of any request that it sent outside a step
        finally:
            if self._loaded:
                self.hooks.under_load(False)
        await self._wait_for_replicas()  # stopping this engine would disturb those that are still measured

    async def step(self, test: str, work: Coroutine[Any, Any, T], needs_tokens: int | None = None) -> T:
        """Awaits `work`, or raises Stopped if the engine exits. Failed requests become findings about `test`.

        `needs_tokens` is the context length that the requests take, to be quoted if the server refuses them.
        """
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=_ALIVE_POLL_S))[0]:
                if not self.alive():
                    self.question_runner.prober.report_exit()
                    raise Stopped
            return await task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await self._record_faults(test, needs_tokens)

    async def ask(
        self,
        test: str,
        during: str,
        asking: AsyncIterator[Answer],
        check: Callable[[list[Answer]], Finding],
        needs_tokens: int | None = None,
    ) -> list[Answer]:
        """A step that saves the answers, also if it is cut short, and adds the finding that `check` makes of them."""

        async def work() -> list[Answer]:
            self.question_runner.prober.begin(during)
            answers = []
            try:
                async for answer in asking:
                    answers.append(answer)
            finally:
                self.results.note(answers=(*(self.results.facts.answers or ()), *answers))
            self.results.add(check(answers))
            return answers

        return await self.step(test, work(), needs_tokens)

    async def begin_load(self, stage: str) -> None:
        await self._wait_for_replicas()
        self._loaded = True
        self.hooks.under_load(True)
        self.announce(stage)

    async def _wait_for_replicas(self) -> None:
        while not self.hooks.may_go_on():
            await asyncio.sleep(_REPLICA_POLL_S)

    async def _record_faults(self, test: str, needs_tokens: int | None = None) -> None:
        prober = self.question_runner.prober
        await prober.settle()
        found = [check_incident(incident, test, needs_tokens=needs_tokens) for incident in prober.take_incidents()]
        found += [check_workaround(workaround, test) for workaround in prober.take_workarounds()]
        if found:
            self.results.add(*found)
