"""`prefix-cache` and `repeatability`, on made-up servers."""

import asyncio
import random
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from preflight.checks.serving.prefix_cache import Asked, check_agreement, check_hits
from preflight.core.facts.probes import Answer
from preflight.core.facts.probes.counters import PrefixCache
from preflight.probes.client.stream import Reply, Token
from preflight.probes.shared_prefix import QUERIES, PrefixAsker
from preflight.probes.suite.caches import prefix_cache, repeatability
from tests.support.counting import Counting
from tests.support.probing import probe_url, troubles
from tests.support.program import findings, statuses
from tests.support.recipes import SMALL_TESTS, all_but, run

ONLY_CACHE = [*all_but("prefix-cache"), "load", "decode"]


def probed(script=None, test="prefix-cache", held=0, **server):
    with Counting(script, **{"context": 2048} | server) as counting:
        counting.held = held
        return probe_url(counting.url, skip=[*all_but(test), "load", "decode"])


def on_a_hit(text, when=lambda call: True):
    return lambda call: call.cached > 500 and when(call) and call.say(text)


def never_hits(call):
    call.cached = 0


@pytest.mark.parametrize(
    "server", [{}, {"states": ["usage"]}, {"block": 5760, "context": 32768}, {"ranks": 8}, {"context": 1024}]
)
def test_a_sound_cache_passes(server):
    report = probed(**server)
    assert statuses(report, "prefix-cache") == ["pass", "pass"]
    assert report["facts"]["prefix_cache"]["cached_share"] > 0.6


def test_every_question_is_asked_cold_and_cached_and_a_conversation_goes_on_from_the_cache():
    with Counting() as server:
        probe_url(server.url, skip=ONLY_CACHE)
    long = [call for call in server.calls if call.text.startswith("Text")]
    assert len({call.prompt[-30:] for call in long if not call.cached}) == 4
    assert max(len(call.body["messages"]) for call in long if call.cached) == 5


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (on_a_hit("!" * 30), {"prefix-cache": "fail", "broken-output": "fail"}),
        (on_a_hit("The river the of king."), {"prefix-cache": "fail"}),
        (on_a_hit("It is Rex.", lambda call: "umbrella?" in call.prompt), {"prefix-cache": "fail"}),
        (on_a_hit("It is Rex.", lambda call: len(call.body["messages"]) > 3), {"prefix-cache": "fail"}),
        (
            lambda call: call.text.startswith("Text") and call.say("!" * 30),
            {"prefix-cache": "unknown", "broken-output": "fail"},
        ),
        (never_hits, {"prefix-cache": "fail"}),
        (lambda call: len(call.body["messages"]) > 1 and call.say("Who?"), {"prefix-cache": "warn"}),
    ],
)
def test_faults(script, expected):
    assert troubles(probed(script)) == expected


@pytest.mark.parametrize(("words", "status"), [("Answer briefly", "fail"), ("umbrella?", "warn")])
def test_a_fault_that_spares_a_repeated_prompt(words, status):
    def is_new(call):
        return words in call.prompt and sum(getattr(old, "text", "") == call.text for old in call.server.calls) == 1

    assert troubles(probed(on_a_hit("It is Rex.", is_new))) == {"prefix-cache": status}


@pytest.mark.parametrize("time_for_rounds", [True, False])
def test_a_model_that_tosses_a_coin_for_every_answer_is_seldom_blamed(time_for_rounds):
    class Unsure(PrefixAsker):
        async def ask(self, query, prefix="", *, alone=True):
            outcome = outcomes.setdefault(
                (len(self.rounds) + (prefix not in seen), query), dice.choice(["right", "wrong"])
            )
            seen.add(prefix)
            return Asked(query.label, Answer(test="", prompt="", outcome=outcome, reply=outcome), ttft_s=alone or None)

    async def status():
        asker, query = Unsure(SimpleNamespace(question_runner=None)), QUERIES[0]
        while query:
            await asker.begin_round(query, 0)
            await asker.cached_together(QUERIES if time_for_rounds or len(asker.rounds) == 1 else ())
            query = prefix_cache._next_query(asker, SimpleNamespace(affords=lambda *_: time_for_rounds), 0)
        outcomes.clear()
        return check_agreement(asker.rounds).status.value

    async def count():
        return Counter([await status() for _ in range(500)])

    dice, outcomes, seen = random.Random(0), {}, set()
    counts = asyncio.run(count())
    assert counts["fail"] <= 2
    assert counts["warn"] <= 10


def test_a_fault_that_needs_a_batch():
    def script(call):
        if call.cached > 500:
            time.sleep(0.1)  # for the others to arrive
            call.first_token_s = 0.05
            if call.server.in_flight > 1:
                call.say("It is Rex.")

    assert troubles(probed(script)) == {"prefix-cache": "fail"}


def test_a_weak_model_is_no_fault_until_its_text_changes_with_the_cache():
    def weak(call):
        if call.text.startswith("Text"):
            call.say("The old farmer saw the river.")

    assert statuses(probed(weak), "prefix-cache") == ["skipped", "pass"]
    assert troubles(probed(lambda call: weak(call) or on_a_hit("quartz blip vane")(call))) == {"prefix-cache": "fail"}


def test_a_model_that_is_lost_in_a_long_prefix_gets_a_short_one():
    report = probed(lambda call: call.text.startswith("Text") and len(call.text) > 4000 and call.say("No idea."))
    assert (statuses(report, "prefix-cache"), troubles(report)) == (["pass", "pass"], {})
    assert report["facts"]["prefix_cache"]["prefix_tokens"] > 1000


def test_one_changed_answer_is_rounding():
    hits = []
    assert troubles(probed(on_a_hit("It is Rex.", lambda call: hits.append(1) or len(hits) == 2))) == {}


@pytest.mark.parametrize(
    ("server", "status", "says"),
    [
        ({"labels": {"enable_prefix_caching": False}}, "skipped", "prefix caching is off"),
        ({"block": 4224, "context": 4096}, "warn", "blocks may have 4,224 tokens"),
        ({"states": ["usage"]}, "warn", "may be turned off"),
        ({"held": 3}, "warn", "other clients"),
        ({"states": []}, "info", "does not count its cache hits"),
    ],
)
def test_no_hit_rejects_only_where_one_was_due(server, status, says):
    last = findings(probed(never_hits, **server), "prefix-cache")[-1]
    assert (last["status"], says in last["message"]) == (status, True)


@pytest.mark.parametrize(
    ("cold_ms", "cached_ms", "short_s", "status"),
    [(1600, 60, 0.03, "pass"), (1600, 1550, 0.03, "warn"), (1600, 1550, 1.5, "info"), (40, 39, 0.01, "info")],
)
def test_without_counts_the_first_token_shows_hits(cold_ms, cached_ms, short_s, status):
    cache = PrefixCache(prefix_tokens=8000, cold_ttft_ms=cold_ms, cached_ttft_ms=cached_ms)
    found = check_hits(cache, is_on=True, block_tokens=16, short_ttft_s=short_s, busy=False, turn_on="")
    assert found.status.value == status


def test_a_cache_that_never_hits_is_rejected_by_the_program(tmp_path):
    with Counting(never_hits) as server:
        result = run(server.recipe(tmp_path, tests=SMALL_TESTS | {"skip": ONLY_CACHE}), "--url", server.url)
    assert (result.code, findings(result.run, status="fail")[0]["component"]) == (1, "hits")
    assert {counts["test"]: counts["cached_tokens"] for counts in result.run["facts"]["counters"]} == {
        "prefix-cache": 0
    }


def varies(texts):
    return lambda call: call.is_question or call.say(f"Here is text {call.number % texts} of them.")


@pytest.mark.parametrize(
    ("texts", "held", "status"), [(1, 0, "pass"), (3, 0, "pass"), (5, 0, "warn"), (5, 2, "skipped")]
)
def test_five_texts_warn_on_an_idle_server(texts, held, status):
    assert statuses(probed(varies(texts), "repeatability", held), "repeatability") == [status]


@pytest.mark.parametrize(
    ("gap", "takes_best", "status"), [(0.125, True, "info"), (2, True, "warn"), (0.125, False, "warn")]
)
def test_texts_that_part_at_near_ties_are_rounding(gap, takes_best, status):
    def replies():
        for fork in range(5):
            tokens = []
            for place in range(5):
                taken, rival = ("b", "a") if place == fork else ("a", "b")
                best, second = (taken, rival) if takes_best or taken == "a" else (rival, taken)
                top = (Token(best, -0.5), Token(second, -0.5 - gap))
                tokens.append(next(token for token in top if token.text == taken)._replace(top=top))
            yield Reply(0, content=[token.text for token in tokens], tokens=tokens)

    assert repeatability._check(list(replies()), [], busy=False).status.value == status
