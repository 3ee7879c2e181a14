"""Asks for the fingerprint's replies on each path, for as long as the time allows."""

import secrets
from collections.abc import Sequence
from typing import Any

from preflight.core.facts.probes import Fault, FaultKind
from preflight.core.facts.probes.fidelity import Continuation, PromptRecord, RequestPath
from preflight.knowledge.server.fidelity import EngineFidelity
from preflight.probes.budget import Budget
from preflight.probes.client.gate import Gate
from preflight.probes.client.requests import Request
from preflight.probes.client.stream import Reply
from preflight.probes.fidelity.prompts import Prompt, rounds
from preflight.probes.fidelity.recording import has_candidates, positions, short_hash
from preflight.probes.runner import Runner
from preflight.probes.traffic import Traffic

_REPLY_TOKENS = 20  # replies part sooner or later, and nothing after that can be compared
_CANDIDATES = (10, 5)  # OpenAI's own API allows five
_MOST_SHARE = 1 / 4  # of the budget and of a request's time-out, for one prompt
_MOST_FAILURES = 3


class Recorder:
    def __init__(self, runner: Runner) -> None:
        self.records: list[PromptRecord] = []
        self.tokens = self.tokens_without = 0
        self.refusal: str | None = None
        self._runner, self._prober = runner, runner.prober
        self._engine, self._salt = EngineFidelity.of(runner.job.engine.name), secrets.token_hex(16)
        self._candidates, self._controls_cache = _CANDIDATES[0], True

    async def record(self, budget: Budget, least: int, most: int) -> None:
        """The first `least` prompts are asked whatever the time."""
        self._prober.begin("the fingerprint")
        if not await self._negotiate():
            return
        for prompts in rounds():
            asked: list[tuple[Prompt, PromptRecord]] = []
            for prompt in prompts:
                done = len(self.records)
                if done >= most or self._prober.faults >= _MOST_FAILURES:
                    break
                if self._fits(prompt) and (done < least or self._affords(budget, prompt, [each for _, each in asked])):
                    self._prober.progress(f"fingerprint, prompt {done + 1}")
                    if record := await self._ask_twice(prompt):
                        self.records.append(record)
                        asked.append((prompt, record))
            if len(asked) > 1 and self._runner.offer.slots != 1:
                await self._ask_together(asked)
            if not self.tokens:
                return

    async def _negotiate(self) -> bool:
        """Finds a request that the server takes: it may cap the candidates, or refuse the engine's own fields."""
        for self._candidates in _CANDIDATES:
            for self._controls_cache in (True, False):
                reply = await self._prober.send(self._request("Once upon a time", "alone", 2), excused=_is_refusal)
                self.refusal = self._prober.shown(reply.fault.detail, 200) if reply.fault else None
                if not _is_refusal(reply):
                    return not reply.fault
        return False

    def _fits(self, prompt: Prompt) -> bool:
        offer = self._runner.offer
        return all(prompt.tokens + _REPLY_TOKENS < room for room in (offer.context_tokens, offer.kv_tokens) if room)

    def _affords(self, budget: Budget, prompt: Prompt, unbatched: Sequence[PromptRecord]) -> bool:
        """Counts on no gain from batching, and keeps time for the batch of the prompts that were already asked."""
        cost = (2 * prompt.tokens, 3 * _REPLY_TOKENS)
        owed = (sum(each.input_tokens for each in unbatched), len(unbatched) * _REPLY_TOKENS)
        most_s = min(budget.total_s, self._runner.job.tests.request_timeout_s) * _MOST_SHARE
        return budget.speed.seconds(*cost) <= most_s and budget.affords(cost[0] + owed[0], cost[1] + owed[1])

    def _request(self, text: str, path: RequestPath, tokens: int = _REPLY_TOKENS) -> Request:
        extra: dict[str, Any] = {"logprobs": self._candidates}
        if self._controls_cache:
            extra |= self._engine.cache_fields(f"{self._salt}-{path == 'batched'}", reuse=path == "cached")
        return Request(text, tokens, top_logprobs=self._candidates, verbatim=True, extra=extra)

    async def _ask_twice(self, prompt: Prompt) -> PromptRecord | None:
        if not (alone := await self._ask(prompt, "alone")):
            return None
        replies: dict[RequestPath, Continuation] = {"alone": alone[0]}
        if cached := await self._ask(prompt, "cached"):
            replies["cached"] = cached[0]
        return PromptRecord(
            id=short_hash(prompt.text), kind=prompt.kind, long=prompt.long, input_tokens=alone[1], replies=replies
        )

    async def _ask_together(self, asked: Sequence[tuple[Prompt, PromptRecord]]) -> None:
        offer = self._runner.offer
        gate = Gate(offer.slots or len(asked), offer.kv_tokens or offer.context_tokens)

        async def ask(number: int) -> None:
            prompt, record = asked[number]
            async with gate.place(record.input_tokens + _REPLY_TOKENS):
                if batched := await self._ask(prompt, "batched"):
                    record.replies["batched"] = batched[0]

        await Traffic.run_workers(len(asked), ask)

    async def _ask(self, prompt: Prompt, path: RequestPath) -> tuple[Continuation, int] | None:
        """The reply and the prompt's length. A prompt that turns out too long for the context is no fault."""
        reply = await self._prober.send(self._request(prompt.text, path), excused=_is_too_long)
        if reply.fault:
            return None
        if reply.bad_logprobs and not self._runner.offer.speculation:
            self._prober.report(Fault(FaultKind.BROKEN, "log-probabilities that are NaN or infinite"))
        if path == "batched" and reply.lost_text is not None:  # the second attempt may have run alone
            return None
        tokens, text = reply.tokens or [], "".join(reply.content)
        sound = sum(map(has_candidates, tokens))
        self.tokens += sound
        self.tokens_without += (len(tokens) or reply.output_tokens) - sound
        return Continuation(
            text=self._prober.shown(text, 100), positions=tuple(positions(tokens, text))
        ), reply.input_tokens


def _is_refusal(reply: Reply) -> bool:
    return reply.fault is not None and reply.fault.is_refusal and not reply.arrivals


def _is_too_long(reply: Reply) -> bool:
    return reply.fault is not None and reply.fault.kind is FaultKind.CONTEXT
