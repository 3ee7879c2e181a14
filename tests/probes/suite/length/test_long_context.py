"""The ladder, on scripted servers. Where time matters, the clock is a made-up one that only prefills move."""

import re
from itertools import count
from types import SimpleNamespace

import pytest

from tests.support.probing import probe_url, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.recipes import SMALL_TESTS, all_but, run
from tests.support.scripted import Scripted

FACTS = {"product name": r"product name is (\w+)", "city": r"meeting is in (\w+)", "seats": r"train has (\d+)"}
SALAD = "The \u7684 river \u043f\u0440\u0438 ation \u0e01\u0e32\u0e23 of \ud55c\uad6d getName \u0627\u0644 \u4e2d ing"


def is_needle(call):
    return "in the text above" in call.prompt


def reads(call, *, window=None, most=3):
    """Answers up to `most` of the questions, from the last `window` characters of the prompt."""
    if is_needle(call):
        text, _, questions = call.prompt.rpartition("\n\n")
        asked = [pattern for words, pattern in FACTS.items() if words in questions][:most]
        found = [match[1] for pattern in asked if (match := re.search(pattern, text[-(window or 0) :]))]
        call.say(f"It is {' and '.join(found) or 'not stated'}.")


def past(tokens, spoil):
    def script(call):
        reads(call)
        if len(call.prompt) > tokens and call.prompt_tokens > tokens:
            spoil(call)

    return script


def climb(script=reads, context=8192, *, states_context=True, **tests):
    with Scripted(script, context=context, states_context=states_context) as server:
        return probe_url(server.url, only=("long-context",), skip=all_but("long-context"), **tests)


def bad(report):
    return {rule: status for rule, status in troubles(report).items() if rule not in ("not-run", "only")}


def rungs(report):
    return {rung["tokens"]: rung for rung in report["facts"]["context"]["rungs"]}


@pytest.fixture
def timed(monkeypatch):
    """Makes a script of a function from a prompt's tokens to its seconds. Its `clock.now` is the time so far."""
    clock = SimpleNamespace(now=0.0)
    for module in ("budget", "client.requests"):
        reader = SimpleNamespace(monotonic=lambda: clock.now, perf_counter=lambda: clock.now)
        monkeypatch.setattr(f"preflight.probes.{module}.time", reader)

    def make(seconds, script=reads):
        def timed_script(call):
            script(call)
            clock.now += seconds(call.prompt_tokens)

        return timed_script

    make.clock = clock
    return make


def test_a_healthy_server_is_climbed_to_its_limit_with_three_facts_on_each_rung():
    report = climb()
    assert (bad(report), list(rungs(report))) == ({}, [512, 2048, 8192])
    assert 0.96 * 8192 < rungs(report)[8192]["input_tokens"] < 8192 - 128
    assert {(tuple(rung["found"]), len(rung["prefill_s"])) for rung in rungs(report).values()} == {((10, 50, 90), 3)}
    assert "the whole context of 8,192" in text_of(report, "long-context")


def test_a_model_that_answers_one_question_at_a_time_is_asked_so():
    report = climb(lambda call: reads(call, most=1))
    assert (bad(report), rungs(report)[8192]["found"]) == ({}, [10, 50, 90])


@pytest.mark.parametrize(
    ("spoil", "rule"),
    [
        (lambda call: call.say("!" * 100), "broken-output"),
        (lambda call: call.say(SALAD), "broken-output"),
        (lambda call: call.say(""), "broken-output"),
        (lambda call: vars(call).update(mishap="error"), "request-failed"),
        (lambda call: vars(call).update(usage={"prompt_tokens": 10**6}), "request-failed"),
        (lambda call: vars(call).update(refusal=(400, "exceeds the maximum context length")), "context-length"),
        (lambda call: vars(call).update(usage={"prompt_tokens": 7000}), "long-context"),
    ],
)
def test_a_fault_near_the_limit_is_rejected(spoil, rule):
    report = climb(past(7500, spoil))
    assert bad(report) == {rule: "fail", "long-context": "fail"}
    assert "sound up to 2,048" in text_of(report, "long-context")


@pytest.mark.parametrize(("promise", "status"), [(None, "warn"), (2048, "warn"), (6000, "fail"), (8192, "fail")])
def test_a_fact_outside_a_sliding_window_warns_unless_it_is_promised(promise, status):
    report = climb(lambda call: reads(call, window=15_000), long_context=promise)
    assert bad(report) == {"long-context": status}
    assert "did not find the fact at 10%" in text_of(report, "long-context").replace(
        "facts at 10% and 50%", "fact at 10%"
    )


def test_one_miss_is_asked_again_and_forgiven():
    numbers = count()
    assert bad(climb(past(7500, lambda call: next(numbers) or call.say("No idea.")), long_context=8192)) == {}


def test_misses_that_come_now_and_then_warn():
    numbers = count(1)
    report = climb(past(7500, lambda call: next(numbers) % 4 or call.say("No idea.")))
    assert (bad(report), "now and then" in text_of(report, "long-context")) == ({"long-context": "warn"}, True)


def test_a_small_model_that_loops_in_a_long_prompt_only_misses():
    report = climb(past(4000, lambda call: call.say("The old farmer saw the river. " * 15)))
    assert bad(report) == {"long-context": "warn"}


@pytest.mark.parametrize(("promise", "expected"), [(None, ["pass", "skipped"]), (2048, ["fail"])])
def test_a_model_that_finds_nothing_is_too_weak_but_still_climbs(promise, expected):
    report = climb(lambda call: is_needle(call) and call.say("No idea."), long_context=promise)
    assert (sorted(statuses(report, "long-context")), max(rungs(report))) == (expected, 8192)


@pytest.mark.parametrize(("thought", "promise"), [(600, None), (1500, None), (1500, 8192)])
def test_a_thinking_model_gets_room(thought, promise):
    def script(call):
        reads(call)
        call.think(thought if is_needle(call) else 5)

    report = climb(script, long_context=promise)
    assert (bad(report), statuses(report, "long-context"), max(rungs(report))) == ({}, ["pass"], 8192)


def test_a_server_that_states_no_limit_may_refuse():
    report = climb(context=4096, states_context=False)
    assert (bad(report), list(rungs(report))) == ({}, [512, 2048])
    assert "states no limit" in text_of(report, "long-context")


def test_a_cached_prompt_gives_no_speed():
    def script(call):
        reads(call)
        call.usage = {"prompt_tokens_details": {"cached_tokens": call.prompt_tokens // 2}}

    assert {rung["prefill_tokens_per_s"] for rung in rungs(climb(script)).values()} == {None}


def test_the_whole_ladder_fits_its_share_at_the_planned_speed(timed):
    report = climb(timed(lambda tokens: tokens / 5000), 262_144)
    assert (bad(report), max(rungs(report))) == ({}, 262_144)
    assert rungs(report)[262_144]["prefill_tokens_per_s"] == pytest.approx(5000, rel=0.01)
    assert timed.clock.now < 131


def test_middle_rungs_make_way_for_the_top(timed):
    report = climb(timed(lambda tokens: tokens / 90), 11_000, time_budget_s=480)
    assert (8192 in rungs(report), max(rungs(report))) == (False, 11_000)


def test_a_budget_cuts_the_ladder_and_says_so_but_never_cuts_a_promise(timed):
    script = timed(lambda tokens: tokens / 500 + (tokens / 2000) ** 2)
    report = climb(script, 65_536, time_budget_s=480)
    reached = max(rungs(report))
    assert (bad(report), 8192 < reached < 30_000, timed.clock.now < 140) == ({}, True, True)
    assert f"tested to {reached:,} of 65,536 tokens" in text_of(report, "long-context")
    assert max(rungs(climb(script, 65_536, long_context=60_000, quick=True))) == 60_000


def test_a_long_prefill_may_outlast_the_time_out(timed):
    script = past(7500, lambda call: call.number < 16 and vars(call).update(first_token_s=3.2))
    assert bad(climb(timed(lambda tokens: tokens / 100, script), long_context=8192, request_timeout_s=3)) == {}


def incident(folder, script, context):
    with Scripted(script, context=context) as server:
        recipe = server.recipe(folder, tests=SMALL_TESTS | {"skip": all_but("long-context")})
        return run(recipe, "--url", server.url)


def test_a_crash_at_185000_of_262144_tokens_is_rejected(tmp_path):
    result = incident(tmp_path, past(185_000, lambda call: vars(call).update(mishap="reset")), 262_144)
    (found,) = findings(result.run, "long-context")
    assert (result.code, "262,144 that the server advertises" in found["message"]) == (1, True)


def test_corruption_in_one_long_request_of_ten_is_rejected(tmp_path):
    numbers = count(1)
    result = incident(tmp_path, past(20_000, lambda call: next(numbers) % 10 or call.say(SALAD)), 32_768)
    assert (result.code, statuses(result.run, "long-context")) == (1, ["fail"])
