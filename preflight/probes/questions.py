"""Asks one question and grades the final answer, leaving out any thinking."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from preflight.checks.serving import garbage
from preflight.core.config.conversation import Message, Part
from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer, Fault, FaultKind, Outcome
from preflight.probes.client.prober import Prober
from preflight.probes.client.requests import Request, is_refusal
from preflight.probes.client.stream import Reply

_PLAIN_BUDGET, _THINKING_BUDGET = 512, 2048
_SPARE_TOKENS = 16  # engines keep a few tokens of the context for themselves
_COUNT_TO, _COUNT_TOKENS = 40, 192
_MAX_CALLS = 8  # of one reply, in the report
_OPEN, _CLOSE = "<think>", "</think>"


@dataclass(frozen=True)
class Task:
    test: str
    request: Request
    expect: str | None
    grade: Callable[[str, Reply], str | None]  # what is wrong with the final text, or None
    counts_to: int | None = None
    # Replaces the search for garbage: what is broken in the thinking, the text and the reply. The test reports that.
    inspect: Callable[[str, str, Reply], str | None] | None = None
    may_be_refused: bool = False  # the server may lack the feature
    may_not_fit: bool = False  # the context may be too small
    is_pattern: bool = False  # `expect` is a regular expression


@dataclass(frozen=True)
class Result:
    """An answer, with what it was made from. Only `answer` is masked, and fit for the report."""

    answer: Answer
    reply: Reply
    thinking: str
    text: str
    refused: bool  # in a way that the task allows

    @property
    def outcome(self) -> Outcome:
        return self.answer.outcome


class QuestionRunner:
    def __init__(self, prober: Prober, max_tokens: int, context: int | None) -> None:
        self.prober, self.max_tokens = prober, max_tokens
        self.thinks = False  # whether any reply so far had thinking in it
        self._context = context
        self._template_opens_thinking = False  # the reply then holds only the closing tag

    def budget(self, *, thinking: bool = False) -> int:
        usual = _THINKING_BUDGET if thinking or self.thinks else _PLAIN_BUDGET
        return min(usual, self.max_tokens, self._context // 2 if self._context else usual)

    def task(self, question: Question, test: str = "answers", budget: int | None = None) -> Task:
        request = _request(question, self.budget() if budget is None else budget)
        return Task(
            test,
            request,
            question.expect or question.regex,
            lambda text, _: None if question.accepts(text) else question.miss,
            is_pattern=not question.expect,
        )

    async def ask(self, task: Task) -> Answer:
        """Asks again with a larger token budget if the first ran out before the answer."""
        answer = await self.ask_once(task)
        if answer.finish_reason != "length" or answer.outcome not in ("undecided", "wrong"):
            return answer
        first = task.request.max_tokens
        budget = self.max_tokens if answer.outcome == "undecided" else min(self.max_tokens, 4 * first)
        if self._context:
            budget = min(budget, self._context - (answer.input_tokens or 0) - _SPARE_TOKENS)
        if budget <= first:
            return answer
        return await self.ask_once(replace(task, request=replace(task.request, max_tokens=budget)), instead_of=answer)

    async def ask_to_count(self) -> Answer:
        """A long reply that can be checked, and is so predictable that a draft model's tokens are accepted."""
        budget = min(self.budget(), _COUNT_TOKENS + (_PLAIN_BUDGET if self.thinks else 0))
        request = Request(f"Count from 1 to {_COUNT_TO}, with commas between the numbers.", budget, logprobs=True)
        return await self.ask_once(Task("decode", request, None, lambda *_: None, _COUNT_TO))

    async def ask_once(self, task: Task, *, instead_of: Answer | None = None) -> Answer:
        """`instead_of` stands if the request does not fit the context."""
        result = await self.exchange(replace(task, may_not_fit=True) if instead_of else task)
        return instead_of if instead_of and result.refused else result.answer

    async def exchange(self, task: Task) -> Result:
        def refused(reply: Reply) -> bool:
            too_large = reply.fault is not None and reply.fault.kind is FaultKind.CONTEXT
            return (task.may_not_fit and too_large) or (task.may_be_refused and is_refusal(reply))

        def excused(reply: Reply) -> bool:
            return refused(reply) or _is_undecodable(task, reply) or self._thought_too_long(reply)

        reply = await self.prober.send(task.request, excused=excused)
        thinking, text = self.split(reply)
        outcome, problem = self._grade(task, reply, thinking, text)
        if task.counts_to and reply.finish_reason == "stop" and garbage.count_stops_short(text, task.counts_to):
            self.prober.client.cuts_replies = True
        shown = self.prober.shown
        prompt = task.request.prompt
        answer = Answer(
            test=task.test,
            prompt=shown(prompt if len(prompt) <= 300 else f"{prompt[:120]} ... {prompt[-170:]}"),
            expect=task.expect and shown(task.expect),
            is_pattern=task.is_pattern,
            outcome=outcome,
            reply=shown(text),
            tool_calls=tuple(shown(f"{call.name}({call.arguments})") for call in reply.tool_calls.values())[
                :_MAX_CALLS
            ],
            problem=problem and shown(problem),
            finish_reason=reply.finish_reason and shown(reply.finish_reason, 40),
            input_tokens=reply.input_tokens or None,
            output_tokens=reply.backed_tokens or None,
        )
        return Result(answer, reply, thinking.replace(_OPEN, "").strip(), text, refused(reply))

    def split(self, reply: Reply) -> tuple[str, str]:
        """The thinking, and the final text."""
        thinking, text = "".join(reply.reasoning), "".join(reply.content)
        if _CLOSE in text:
            inline, _, text = text.rpartition(_CLOSE)
            self._template_opens_thinking |= _OPEN not in inline and not thinking
            thinking += inline
        elif text.lstrip().startswith(_OPEN) or (self._template_opens_thinking and reply.finish_reason != "stop"):
            thinking, text = thinking + text, ""
        self.thinks |= bool(thinking.replace(_OPEN, "").strip())
        return thinking, text

    def _thought_too_long(self, reply: Reply) -> bool:
        """Thinking that outlasts the time-out has used up its budget; the server has done nothing wrong."""
        if reply.fault is None or reply.fault.kind is not FaultKind.SLOW:
            return False
        thinking, text = self.split(reply)
        return bool(thinking) and not text.strip()

    def _grade(self, task: Task, reply: Reply, thinking: str, text: str) -> tuple[Outcome, str | None]:
        timed_out = self._thought_too_long(reply)
        if reply.fault and not timed_out:
            return "broken" if reply.fault.kind is FaultKind.BROKEN else "failed", reply.fault.detail
        if task.request.forced:
            return "right", None
        cut = timed_out or reply.finish_reason == "length"
        own = _base_model_answer(task, reply, text) if self.prober.client.api == "completions" else text
        thinking, own = self.prober.redact(thinking), self.prober.redact(own)
        if task.inspect:
            if not timed_out and (problem := task.inspect(thinking, own, reply)):
                return "broken", problem
        elif fault := _broken(task, reply, thinking, own, cut):
            self.prober.report(fault)
            return "broken", fault.detail
        if timed_out:
            return "undecided", "it was still thinking at the time-out"
        problem = task.grade(text, reply)
        if problem and cut and thinking:
            return "undecided", f"it had not answered after {reply.output_tokens} tokens with thinking"
        if problem and cut:
            problem += f", and was cut at {reply.output_tokens} tokens"
        return "wrong" if problem else "right", problem


def _request(question: Question, max_tokens: int) -> Request:
    """Reports show a conversation by its last turn. A digest tells it from others that end alike, for `compare`."""
    if not question.messages and not question.extra_body:
        return Request(question.prompt or "", max_tokens, logprobs=True)
    turns = [
        *(question.messages or ()),
        *([Message(role="user", content=[Part(text=question.prompt)])] if question.prompt else ()),
    ]
    messages, extra = [turn.as_sent() for turn in turns], question.extra_body or {}
    digest = hashlib.sha256(json.dumps([messages, extra], sort_keys=True).encode()).hexdigest()[:8]
    return Request(f"{turns[-1].text} [{digest}]", max_tokens, logprobs=True, messages=messages, extra=extra)


def _is_undecodable(task: Task, reply: Reply) -> bool:
    """A test that inspects its replies takes this for damaged text, which it reports by itself."""
    return task.inspect is not None and reply.undecodable


def _base_model_answer(task: Task, reply: Reply, text: str) -> str:
    """A base model never ends its turn, so its text is cut after the answer's sentence, or the first paragraph."""
    paragraph = text.strip().partition("\n\n")[0]
    if task.expect:
        for end in re.finditer(r"[.?](?=\s)|\n", paragraph):
            if task.grade(paragraph[: end.end()], reply) is None:
                return paragraph[: end.end()]
    return paragraph


def _broken(task: Task, reply: Reply, thinking: str, text: str, cut: bool) -> Fault | None:
    if problem := garbage.in_answer(text, thinking, prompt=str(task.request.messages or task.request.prompt), cut=cut):
        return Fault(FaultKind.BROKEN, problem)
    if task.counts_to and (problem := garbage.in_count(text, task.counts_to, cut=cut)):
        return Fault(FaultKind.BROKEN, problem)
    if reply.bad_logprobs:
        return Fault(FaultKind.BROKEN, f"log-probabilities that are NaN or infinite, for {reply.bad_logprobs} tokens")
    if text.strip() or reply.tool_calls or (cut and thinking.strip()):
        return None
    if thinking.strip():
        return Fault(
            FaultKind.BROKEN, "thinking and then an empty reply", "the reasoning parser may not suit the model"
        )
    return Fault(FaultKind.BROKEN, f"an empty reply of {reply.output_tokens} tokens")
