"""Servers that answer short questions rightly, and are broken all the same. Every reply is made up."""

import pytest

from preflight.checks.serving.garbage import in_count
from tests.support.probing import probe, saying, setting, text_of, troubles

WHOLE = ", ".join(map(str, range(1, 41)))


def counting(call):
    return "Count from" in call.prompt


@pytest.mark.parametrize(
    ("text", "cut", "sound"),
    [
        (f"Here are the numbers from 1 to 40:\n\n**{WHOLE}**. Anything else?", False, True),
        (WHOLE.replace(", 40", ", and 40"), False, True),
        (WHOLE.replace(", ", ",\n"), False, True),
        (f"You want 1, 2, 3 and so on: {WHOLE}", False, True),
        ("1, 2, 3, 4, ..., 40", False, True),
        ("I would rather not.", False, True),
        (WHOLE[: WHOLE.index("23") + 1], True, True),
        ("1, 2, 3, 3, 7, 2, 19", False, False),
        ("1, 2, 3, 4,_ptr the of$($", True, False),
        (WHOLE.replace("31, ", ""), False, False),
    ],
)
def test_a_count(text, cut, sound):
    assert (in_count(text, 40, cut=cut) is None) is sound


@pytest.mark.parametrize("in_flight", [1, 2])
def test_a_long_reply_that_strays_is_rejected_alone_and_in_a_batch(in_flight):
    def script(call):
        call.token_s = 0.002
        if counting(call) and call.in_flight >= in_flight:
            call.say("1, 2, 3, 4, 5, 6,_ptr of the$($ void")

    report = probe(script)
    assert troubles(report)["broken-output"] == "fail"
    assert "goes astray after 6" in text_of(report, "broken-output")


@pytest.mark.parametrize(
    "tokens",
    [[" !"] * 80, ["Once", *["!"] * 78, " more"], ["Once", *[""] * 79]],
    ids=["spaced", "inside", "invisible"],
)
def test_garbage_in_the_load_alone_is_rejected(tokens):
    report = probe(setting(lambda call: call.is_load, content=tokens), load={"output_tokens": 80})
    assert troubles(report)["broken-output"] == "fail"


def test_a_stream_that_freezes_and_goes_on_is_a_stall_but_for_the_warm_up():
    def freezing(nth):
        loads = []

        def script(call):
            loads.extend([call] * call.is_load)
            if call.is_load and len(loads) == nth:
                call.token_s = 1.5

        return probe(script, load={"concurrency": [1], "requests": 1, "output_tokens": 2}, request_timeout_s=4)

    assert troubles(freezing(1)) == {}
    assert "stalled for" in text_of(freezing(2), "request-failed")


def test_a_soak_that_is_slow_from_its_first_window_misses_the_floor():
    loads, slowed = [], []

    def script(call):
        loads.extend([call] * call.is_load)
        if slowed or (counting(call) and loads):  # the last level is being finished
            slowed.append(call)
            call.first_token_s = 0.5 * call.is_load

    load = {"concurrency": [1], "output_tokens": 10}
    report = probe(script, load=load, expect={"min_output_tokens_per_s": 30}, soak_s=2)
    assert "in the soak's last third; the floor is 30" in text_of(report, "soak")


def test_log_probabilities_that_never_came_are_not_called_checked():
    assert "not checked for NaN" in text_of(probe(lambda call: call.body.pop("logprobs", None)), "decode")


def test_raw_logits_are_no_fault():
    assert troubles(probe(setting(logprob=17.5))) == {}


def test_a_base_model_may_repeat_itself_after_its_answer():
    rambling = saying("It is Paris. " + "And so it is said. " * 30, lambda call: "France" in call.prompt)
    assert troubles(probe(rambling, api="completions")) == {}


@pytest.mark.parametrize(
    ("expect", "unproved"),
    [({"min_output_tokens_per_s": 60}, True), ({"max_tpot_p99_ms": 25}, True), ({"min_output_tokens_per_s": 5}, False)],
)
def test_tokens_that_print_nothing_keep_no_promise_in_the_soak(expect, unproved):
    loads, soaking = [], []

    def script(call):
        loads.extend([call] * call.is_load)
        if soaking or (counting(call) and loads):  # the last level is being finished
            soaking.append(call)
            if call.is_load:  # 200 tokens/s by `usage`, and 25 by the text
                vars(call).update(content=[" word"] * 8 + [""] * 56, skips_empty_chunks=True, token_s=0.005)

    report = probe(script, load={"concurrency": [1], "output_tokens": 64}, expect=expect, soak_s=2)
    assert ("only tokens that printed nothing let it pass" in text_of(report, "soak")) == unproved
    assert not (unproved and report["verdict"] == "accepted")
