"""The stage that tests a running engine."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from preflight.checks.serving.answers import (
    check_answers,
    check_decode,
    check_mixed,
    check_needle,
    check_tool_calls,
    pass_mark,
)
from preflight.checks.serving.load import check_level, check_promises, check_soak, promised_rules
from preflight.checks.serving.requests import check_incident, check_workaround
from preflight.core.config.job import Job
from preflight.core.config.slo import Question
from preflight.core.errors import Unavailable
from preflight.core.facts.probes import Answer, Pace
from preflight.core.findings import Status
from preflight.knowledge.catalogue import finding, unavailable
from preflight.knowledge.streams import Quirk, stream_quirks
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.server import Server
from preflight.probes.answers import ask_decode, ask_needle, ask_questions, ask_tools
from preflight.probes.client.loop import run_interruptibly
from preflight.probes.client.prober import Prober, Stopped
from preflight.probes.client.requests import Client
from preflight.probes.load import Level, Traffic
from preflight.probes.mixed import known_questions
from preflight.probes.plan import make_plan
from preflight.probes.prompts import Scale, calibrate
from preflight.probes.questions import QuestionRunner
from preflight.probes.soak import Soaking
from preflight.report.terminal.progress import Progress

_POLL_S = 0.2
_CUE_S = 0.01


@dataclass(frozen=True)
class LoadHooks:
    """How the load test keeps in step with the rest of the run."""

    under_load: Callable[[bool], None] = lambda _: None  # told when the load is on, and when it is over
    may_go_on: Callable[[], bool] = lambda: True  # asked until it says yes, before each level and after the last


def required_tests(job: Job, pace: Pace) -> list[str]:
    asked = {"tool-call": job.tests.tools, "long-context": job.tests.long_context, "soak": pace.soak_s}
    # Each level goes by a name of its own, or the first `load` finding would tick them all off.
    levels = [_level_name(concurrency) for concurrency in make_plan(job.tests, quick=pace.quick).levels]
    optional = [name for name, wanted in asked.items() if wanted]
    return ["answers", "decode", *levels, "answers-under-load", *promised_rules(job.expect), *optional]


def run_tests(server: Server, builder: ReportBuilder, progress: Progress, pace: Pace, hooks: LoadHooks) -> None:
    async def work() -> None:
        client = Client(server.endpoint, builder.job.tests, _quirks(server, builder))
        prober = Prober(client, server, builder.redact, progress.detail)
        asker = QuestionRunner(prober, builder.job.tests.max_answer_tokens, await client.context_length())
        with suppress(Stopped), closing(client.wire):
            await _Tests(server, builder, progress, pace, asker, hooks).run()

    try:
        run_interruptibly(work)
    except Unavailable as error:
        builder.add(unavailable(error))


def _quirks(server: Server, builder: ReportBuilder) -> frozenset[Quirk]:
    job, checkpoint = builder.job, builder.facts.checkpoint
    model = (checkpoint and checkpoint.model_type) or f"{job.model.id} {server.endpoint.model}"
    return stream_quirks(job.engine.name, job.engine.version, model)


def _level_name(concurrency: int) -> str:
    return f"load at concurrency {concurrency}"


class _Tests:
    def __init__(
        self,
        server: Server,
        builder: ReportBuilder,
        progress: Progress,
        pace: Pace,
        asker: QuestionRunner,
        hooks: LoadHooks,
    ) -> None:
        self._server, self._builder, self._progress, self._pace = server, builder, progress, pace
        self._asker, self._prober, self._hooks = asker, asker.prober, hooks
        self._tests, self._expect = builder.job.tests, builder.job.expect
        self._plan, self._whole = make_plan(self._tests, quick=pace.quick), make_plan(self._tests, quick=False)
        self._mark = pass_mark(self._tests)
        self._known: list[Question] = []
        self._scale: Scale | None = None

    async def run(self) -> None:
        if self._pace.quick:
            self._say_quick()
        self._progress.stage("asking questions")
        await self._part("answers", self._questions())
        await self._part("decode", self._decode())
        if self._tests.tools:
            await self._part("tool-call", self._tools())
        await self._part("load", self._calibrate())
        if self._scale is None:
            return
        if context := self._tests.long_context:
            self._progress.stage(f"hiding a fact in {context:,} tokens")
            await self._part("long-context", self._needle(self._scale, context), context)
        try:
            await self._load(self._scale)
        finally:
            self._hooks.under_load(False)
        await self._await_others()  # an engine that stops would disturb those still being measured

    async def _await_others(self) -> None:
        while not self._hooks.may_go_on():
            await asyncio.sleep(_CUE_S)

    async def _begin_load(self, stage: str) -> None:
        await self._await_others()
        self._hooks.under_load(True)
        self._progress.stage(stage)

    async def _part(self, test: str, work: Coroutine[Any, Any, None], needs_tokens: int | None = None) -> None:
        """Runs it while the engine lives. Its faults are recorded however it ends."""
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=_POLL_S))[0]:
                if not self._server.alive():
                    self._prober.report_exit()
                    raise Stopped
            await task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await self._prober.settle()
            incidents = self._prober.take_incidents()
            self._builder.add(*(check_incident(incident, test, needs_tokens=needs_tokens) for incident in incidents))
            if workarounds := self._prober.take_workarounds():
                self._builder.add(*(check_workaround(workaround, test) for workaround in workarounds))

    def _say_quick(self) -> None:
        if cuts := self._plan.cuts(self._whole):
            message = f"--quick ran less than the recipe's tests: {', '.join(cuts)}"
            self._builder.add(finding("quick", Status.WARN, message))
        else:
            self._builder.add(finding("quick", Status.INFO, "--quick found nothing to shorten in the recipe's tests"))

    async def _collect(self, during: str, asking: AsyncIterator[Answer]) -> list[Answer]:
        self._prober.begin(during)
        answers = []
        try:
            async for answer in asking:
                answers.append(answer)
        finally:
            self._builder.note(answers=(*(self._builder.facts.answers or ()), *answers))
        return answers

    async def _questions(self) -> None:
        questions = self._plan.questions
        answers = await self._collect("the questions", ask_questions(self._asker, questions, self._mark))
        self._known = known_questions(questions, answers)
        self._builder.add(check_answers(answers, total=len(self._whole.questions), mark=self._mark))

    async def _decode(self) -> None:
        answers = await self._collect("the long decode", ask_decode(self._asker))
        self._builder.add(check_decode(answers, logprobs=self._prober.client.checks_logprobs))

    async def _tools(self) -> None:
        if self._prober.client.api == "completions":
            message = "tools need the chat API, and a model with a chat template"
            self._builder.add(finding("tool-call", Status.FAIL, message))
        else:
            self._builder.add(check_tool_calls(await self._collect("the tool calls", ask_tools(self._asker))))

    async def _calibrate(self) -> None:
        self._prober.begin("the calibration of prompt lengths")
        self._scale = await calibrate(self._prober)

    async def _needle(self, scale: Scale, context: int) -> None:
        (answer,) = await self._collect("the long-context test", ask_needle(self._asker, scale, context))
        self._builder.add(check_needle(answer, context))

    async def _load(self, scale: Scale) -> None:
        lengths, stall_s = (self._tests.load.input_tokens, self._plan.output_tokens), self._tests.request_timeout_s / 4
        traffic = Traffic(self._asker, scale, *lengths, self._known, stall_s)
        tokens, highest = traffic.input_tokens + traffic.output_tokens, max(self._plan.levels)
        for concurrency, requests in self._plan.levels.items():
            await self._begin_load(f"measuring {requests} requests at concurrency {concurrency}")
            level = Level(traffic, concurrency, requests)
            mix = concurrency > 1 or concurrency == highest
            try:
                await self._part("load", level.run(mix=mix), tokens)
            except Stopped:
                self._judge(level, mixed=False)
                raise
            self._judge(level, mixed=mix and not level.given_up)
            if level.given_up:
                return
        if seconds := self._pace.soak_s:
            await self._begin_load(f"soaking for {seconds:,.0f} s at concurrency {highest}")
            soaking = Soaking(traffic, highest, seconds, lambda soak: self._builder.note(soak=soak))
            await self._part("soak", self._soak(soaking), tokens)

    def _judge(self, level: Level, *, mixed: bool) -> None:
        facts = level.facts()
        self._builder.note(load=(*(self._builder.facts.load or ()), facts))
        self._builder.add(*check_level(facts))
        self._builder.reached(_level_name(facts.concurrency))
        if mixed:
            self._builder.add(check_mixed(facts.answers, f"at concurrency {facts.concurrency}", mark=self._mark))
        if facts.concurrency == max(self._plan.levels):
            whole = (self._whole.levels[facts.concurrency], self._whole.output_tokens)
            shortened = (facts.workload.requests, facts.workload.output_tokens) != whole
            self._builder.add(*check_promises(facts, self._expect, shortened=shortened))

    async def _soak(self, soaking: Soaking) -> None:
        await soaking.run()
        soak = soaking.facts()
        self._builder.add(*check_soak(soak, self._expect))
        if soak.answers:
            self._builder.add(check_mixed(soak.answers, "during the soak", mark=self._mark))
