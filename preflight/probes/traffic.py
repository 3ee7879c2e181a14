"""The load generator that the load and soak tests share: requests of a fixed length, with questions among them."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, cycle
from operator import sub
from typing import Any

from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer, Fault, FaultKind, MixedAnswers
from preflight.probes.client.requests import Request
from preflight.probes.client.stream import Reply
from preflight.probes.client.undecodable import UTF8_GRAMMAR
from preflight.probes.prompts import Scale, filler, story_prompt
from preflight.probes.questions import QuestionRunner

_STARTED_TOGETHER = 8


@dataclass(frozen=True)
class Traffic:
    question_runner: QuestionRunner
    scale: Scale
    input_tokens: int
    output_tokens: int
    questions: Sequence[Question]  # those that the model answered rightly alone
    stall_s: float  # the longest pause that a stream may have
    prefix_tokens: int = 0  # of `input_tokens`, those that all prompts share

    async def send(
        self, *, warm: bool = True, excused: Callable[[Reply], bool] | None = None, in_utf8: bool = False
    ) -> Reply:
        """Until the engine is `warm`, a pause may be JIT compilation."""
        words = self.scale.words(self.input_tokens)
        prompt = self.prefix + story_prompt(max(0, words - self.prefix_words))
        reply = await self.question_runner.prober.send(
            Request(prompt, self.output_tokens, forced=True, extra=UTF8_GRAMMAR if in_utf8 else {}), excused=excused
        )
        if not reply.fault and (fault := self.scale.overcount(words, reply.input_tokens)):
            reply.fault = fault
            self.question_runner.prober.report(fault)
        if warm and not reply.fault and reply.finished - reply.started > self.stall_s:
            pause = max(map(sub, [*reply.arrivals[1:], reply.finished], reply.arrivals), default=0)
            if pause > self.stall_s:
                reply.fault = Fault(FaultKind.STALL, f"the stream stalled for {pause:.1f} s before it went on")
                self.question_runner.prober.report(reply.fault)
        return reply

    @cached_property
    def prefix(self) -> str:
        """The text with which every prompt begins."""
        return "".join(f"{word} " for word in filler(self.prefix_words))

    @property
    def prefix_words(self) -> int:
        return int(self.prefix_tokens / self.scale.tokens_per_word)

    @staticmethod
    async def run_workers(count: int, worker: Callable[[int], Coroutine[Any, Any, object]]) -> None:
        """Runs `count` workers side by side, each with its number. The first exception ends them all."""
        tasks = []
        try:
            for number in range(count):
                tasks.append(asyncio.create_task(worker(number)))
                if number % _STARTED_TOGETHER == 0:  # or each request would wait for all others to connect
                    await asyncio.sleep(0)
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


def arrival_times(rate: float, period: int) -> Iterator[float]:
    """Seconds from the start, as a Poisson process that is the same in every run and exact over `period` requests."""
    rng = random.Random(0)
    gaps = [rng.expovariate(1) for _ in range(period)]
    scale = period / rate / sum(gaps)
    return accumulate(cycle([gap * scale for gap in gaps]), initial=0.0)


class Mixer:
    """Asks known questions in rounds during the load, since some kernels break only in a batch."""

    def __init__(self, question_runner: QuestionRunner, questions: Sequence[Question]) -> None:
        self.started = self.finished = 0
        self._question_runner, self._questions = question_runner, questions
        self._right = 0
        self._wrong: Counter[int] = Counter()  # by round
        self._first_wrong: Answer | None = None

    async def ask_next(self) -> Answer:
        round_number, index = divmod(self.started, len(self._questions))
        self.started += 1
        answer = await self._question_runner.ask(self._question_runner.task(self._questions[index]))
        self.finished += 1
        self._right += answer.outcome == "right"
        if answer.outcome in ("wrong", "broken"):
            self._wrong[round_number] += 1
            self._first_wrong = self._first_wrong or answer
        return answer

    def facts(self) -> MixedAnswers | None:
        if not self.finished:
            return None
        return MixedAnswers(
            questions=len(self._questions),
            asked=self.finished,
            right=self._right,
            wrong=self._wrong.total(),
            most_wrong_in_a_round=max(self._wrong.values(), default=0),
            first_wrong=self._first_wrong,
        )
