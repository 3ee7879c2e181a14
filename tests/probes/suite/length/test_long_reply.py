"""The long reply, on scripted servers. The stories are made up."""

import random
from itertools import count

import pytest

from tests.probes.suite.length.test_long_context import SALAD, bad
from tests.support.probing import probe_url, text_of
from tests.support.program import statuses
from tests.support.recipes import SMALL_TESTS, all_but, run
from tests.support.scripted import Scripted


def story(tokens):
    """Sentences of ten tokens, so token 2,000 begins one and token 2,003 is within one."""
    rng, words = random.Random(1), ("the", "old", "king", "saw", "a", "ship", "and", "went", "home", "to", "his")
    return [" Then" if at % 10 == 0 else "." if at % 10 == 9 else f" {rng.choice(words)}" for at in range(tokens)]


def telling(spoil=lambda tokens: tokens, every=1):
    numbers = count()

    def script(call):
        if call.body.get("ignore_eos") and (most := call.body["max_tokens"]) > 100:
            call.content = story(most) if next(numbers) % every else (spoil(story(most)) + story(most))[:most]
            call.tokens_a_chunk = 4

    return script


def write(script, context=8192, *, states_context=True):
    with Scripted(script, context=context, states_context=states_context) as server:
        options = {"skip": all_but("long-reply"), "time_budget_s": 48_000}
        return probe_url(server.url, only=("long-reply",), **options)


FAULTS = {
    "replacement character": lambda tokens: [*tokens[:2003], "\ufffd", *tokens[2003:]],
    "restart": lambda tokens: tokens[:2003] + tokens,
    "collapse": lambda tokens: tokens[:2003] + [" lock"] * 999,
    "salad": lambda tokens: tokens[:2003] + [f" {word}" for word in SALAD.split()] * 90,
}
PAST_THE_END = {
    "a new turn": lambda tokens: [*tokens[:1500], "assistant", *tokens],
    "the story again": lambda tokens: tokens[:2000] + tokens,
    "a loop": lambda tokens: tokens[:700] + tokens[680:700] * 200,
    "a loop within a sentence": lambda tokens: tokens[:703] + [" and", " he", " went"] * 999,
    "empty lines": lambda tokens: [*tokens[:900], " THE", " END", *["\n"] * 2500],
    "one token": lambda tokens: tokens[:900] + [" *"] * 2500,
    "a script that it cannot spell": lambda tokens: [*tokens[:900], "\n", "\u4ed6\u8bf4", "\ufffd", *tokens[900:]],
    "a split last character": lambda tokens: [*tokens[:-1], "\ufffd"],
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("every", "status"), [(1, "fail"), (2, "warn")])
def test_a_fault_after_2000_tokens_fails_if_it_comes_twice(fault, every, status):
    report = write(telling(FAULTS[fault], every))
    assert (bad(report), fault in text_of(report, "long-reply")) == ({"long-reply": status}, True)


@pytest.mark.parametrize("habit", PAST_THE_END)
def test_what_a_healthy_model_prints_past_its_end_passes(habit):
    assert bad(write(telling(PAST_THE_END[habit]))) == {}


@pytest.mark.parametrize(
    ("context", "stated", "words"),
    [(8192, True, "3,000 tokens is sound"), (1024, True, "room for no more"), (1024, False, "tested to 750 of 2,500")],
)
def test_the_finding_says_how_long_the_reply_was(context, stated, words):
    report = write(telling(), context, states_context=stated)
    assert (bad(report), words in text_of(report, "long-reply")) == ({}, True)


@pytest.mark.parametrize("fault", ["replacement character", "restart"])
def test_the_real_program_rejects_it(tmp_path, fault):
    with Scripted(telling(FAULTS[fault]), context=8192) as server:
        result = run(server.recipe(tmp_path, tests=SMALL_TESTS | {"skip": all_but("long-reply")}), "--url", server.url)
    assert (result.code, statuses(result.run, "long-reply")) == (1, ["fail"])
