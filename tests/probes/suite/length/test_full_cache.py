"""Filling the KV cache: the plan, and scripted servers that pass for vLLM with a cache of 10,000 tokens."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.probes.suite.length.full_cache import plan
from tests.support.program import findings, statuses
from tests.support.recipes import SMALL_TESTS, all_but, run
from tests.support.scripted import Scripted

KV_TOKENS = 10_000


@given(st.integers(240, 300_000), st.integers(1, 256), st.floats(0.01, 1), st.integers(0, 10**6), st.booleans())
def test_a_plan_keeps_to_the_context_the_cache_and_the_budget(longest, slots, share, affordable, overflow):
    room = max(longest, int(longest * slots * share))
    lengths, reply = plan(room, longest, slots, overflow=overflow, affords=lambda it: sum(it.lengths) <= affordable)
    assert 0 < reply < min(lengths) <= max(lengths) <= longest
    assert sum(lengths) <= max(affordable, 600)
    if not overflow:
        assert (sum(lengths) <= room, len(lengths) <= slots) == (True, True)
    if affordable >= 3 * room:
        assert sum(lengths) >= room * (1.1 if overflow else 0.99)


class Crowded(Scripted):
    """Holds each long prompt back until the cache's worth has come, and then calls `spoil` for the rest."""

    def __init__(self, spoil):
        super().__init__(self._script, context=2048)
        self.spoil, self.held, self.full = spoil, 0, threading.Event()

    def _script(self, call):
        if call.body.get("ignore_eos") and call.body["max_tokens"] > 40:
            with self.lock:
                self.held += call.prompt_tokens
                over = self.held > 0.9 * KV_TOKENS
            if over:
                self.full.set()
                self.spoil(call)
            self.full.wait(30)


def fill(folder, spoil, **tests):
    with Crowded(spoil) as server:
        tests = SMALL_TESTS | {"skip": all_but("full-cache"), "time_budget_s": 48_000} | tests
        return run(server.recipe(folder, tests=tests), "--url", server.url)


@pytest.mark.parametrize(
    ("spoil", "rule"),
    [
        (lambda call: vars(call).update(mishap="error", error="CUDA out of memory"), "request-failed"),
        (lambda call: vars(call).update(content=["!"] * 999), "broken-output"),
    ],
)
def test_a_fault_that_only_a_full_cache_shows_is_rejected(tmp_path, spoil, rule):
    result = fill(tmp_path, spoil)
    assert (result.code, statuses(result.run, "full-cache"), statuses(result.run, rule)) == (1, ["fail"], ["fail"])


def test_queueing_is_healthy(tmp_path):
    result = fill(tmp_path, lambda call: vars(call).update(first_token_s=0.2))
    (found,) = findings(result.run, "full-cache")
    assert (result.code, found["status"], "of unknown size" in found["message"]) == (0, "pass", True)
