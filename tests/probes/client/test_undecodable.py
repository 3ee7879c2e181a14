"""llama.cpp's error for a reply that is not UTF-8. A bias makes the real model write such bytes on demand."""

from itertools import count

import pytest

from preflight.probes.fidelity.problems import problems
from preflight.probes.fidelity.prompts import rounds
from preflight.probes.suite.performance.soak import SoakRun
from tests.support.probing import probe, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.proxy import Proxy, proxied_recipe, real_llama
from tests.support.recipes import FEW_TOKENS, all_but, run

STRAY_BYTE = 111  # SmolLM2's token for a byte that can only continue a character
QUOTED = "Failed to parse input at pos 22: Once upon a \ufffd time"
UNQUOTED = "The model produced output that does not match the expected peg-native format"


def stumbling(when, error=QUOTED, *, despite_grammar=False):
    def script(call):
        call.refusal = None  # of the fields that only llama.cpp knows
        if when(call) and (despite_grammar or "grammar" not in call.body):
            call.mishap, call.error = "error", error

    return script


def nth(number, when):
    """Holds for the prompt of the request with this number, among those for which `when` holds."""
    prompts = []
    return lambda call: when(call) and (prompts.append(call.prompt) or call.prompt in prompts[number : number + 1])


def in_the_load(call):
    return call.body["max_tokens"] == 40 and call.body.get("ignore_eos")


def test_real_llama_cpp_is_accepted_with_a_stray_byte_and_rejected_with_nothing_else(tmp_path, demo_kit):
    def biased(when):
        def script(exchange):
            if when(exchange.body):
                exchange.body["logit_bias"] = [[STRAY_BYTE, 100]]

        with Proxy(url, script) as proxy:
            return run(proxied_recipe(tmp_path, demo_kit, tests=FEW_TOKENS), "--url", proxy.url)

    with real_llama(demo_kit) as url:
        stray = biased(lambda body: body.get("max_tokens") == 1)
        garbage = biased(lambda body: body.get("ignore_eos") and body["max_tokens"] > 1)
    assert (stray.code, troubles(stray.run)) == (0, {})
    assert "Failed to parse input" in text_of(stray.run, "request-repeated")
    assert (garbage.code, troubles(garbage.run)["broken-output"]) == (1, "fail")


@pytest.mark.parametrize("error", [QUOTED, UNQUOTED])
@pytest.mark.parametrize(
    ("test", "when"),
    [
        ("decode", lambda call: call.body["temperature"]),
        ("load", in_the_load),
        ("repeatability", lambda call: call.body.get("top_logprobs")),
        ("accuracy", lambda call: call.prompt == problems()[0].prompt),
    ],
)
def test_a_stray_byte_fails_no_test_that_does_not_read_the_text(test, when, error):
    report = probe(stumbling(nth(0, when), error), skip=all_but(test))
    assert troubles(report) == {}
    assert [(found["status"], found["component"]) for found in findings(report, "request-repeated")] == [("info", test)]


def test_a_level_with_a_repeated_request_is_measured_again():
    sent = count()
    script = stumbling(nth(2, lambda call: in_the_load(call) and next(sent) >= 0))
    (level,) = probe(script, load={"concurrency": [1]})["facts"]["load"]
    assert (level["valid"], level["requests"], next(sent)) == (True, 4, 1 + 5 + 4)


def failing_in_the_load(numbers):
    sent = count()
    return stumbling(lambda call: in_the_load(call) and "grammar" not in call.body and next(sent) in numbers)


@pytest.mark.parametrize(
    ("numbers", "verdict", "words"),
    [
        (range(90, 93), "rejected", "not UTF-8"),
        (range(0, 1000, 16), "rejected", "not UTF-8"),
        (range(0, 1000, 30), "accepted", "requests were repeated"),
        ((10, 70), "accepted", "2 requests were repeated"),
    ],
    ids=["late", "often", "in every measurement", "seldom"],
)
def test_a_healthy_stretch_excuses_only_a_few_errors(numbers, verdict, words):
    report = probe(failing_in_the_load(numbers), load={"concurrency": [1], "requests": 100})
    assert report["verdict"] == verdict and words in str(report["findings"])


@pytest.mark.parametrize("breaks", [False, True])
def test_a_level_that_is_skewed_three_times_is_measured_with_the_grammar(breaks):
    bodies, stumble = [], failing_in_the_load((10, 42, 74))

    def script(call):
        stumble(call)
        if in_the_load(call):
            bodies.append(call.body)
            call.content = ["!"] * 40 if breaks and len(bodies) == 120 else call.content

    report = probe(script, load={"concurrency": [1], "requests": 32})
    assert (report["verdict"], report["facts"]["load"][0]["valid"]) == (
        "rejected" if breaks else "accepted",
        not breaks,
    )
    measured = bodies[1 + 3 * 33 :]
    assert len(measured) == 32 and all("grammar" in body and "cache_prompt" not in body for body in measured)


@pytest.mark.parametrize(
    ("error", "share"),
    [(UNQUOTED, 0.04), ("".join([QUOTED, *(f" word{number}" for number in range(40))]), 1)],
    ids=["cut short", "quoted whole"],
)
def test_the_soak_counts_what_a_failed_attempt_wrote(monkeypatch, error, share):
    counts = []
    spread = SoakRun._spread_tokens
    monkeypatch.setattr(SoakRun, "_spread_tokens", lambda *given: counts.append(given[1]) or spread(*given))
    probe(stumbling(nth(0, in_the_load), error), load={"concurrency": [1]}, soak_s=0.3, only=("soak",))
    assert counts[0] == pytest.approx(40 * (1 + share), abs=0.5) and set(counts[1:7]) <= {40}


@pytest.mark.heavy
def test_a_repeated_request_is_no_part_of_the_fingerprints_batch(tmp_path, demo_kit):
    first, asked = next(iter(rounds()))[0].text, count()

    def script(exchange):
        if exchange.prompt == first and next(asked) == 2:
            exchange.body |= {"logit_bias": [[STRAY_BYTE, 100]], "presence_penalty": 200}

    with real_llama(demo_kit) as url, Proxy(url, script) as proxy:
        result = run(proxied_recipe(tmp_path, demo_kit), "--url", proxy.url, "--only", "fidelity", "--quick")
    repeated, other, *_ = result.run["facts"]["fidelity"]["prompts"]
    assert findings(result.run, "request-repeated")
    assert (set(repeated["replies"]), "batched" in other["replies"]) == ({"alone", "cached"}, True)


def test_a_fingerprint_is_not_made_of_repeated_requests():
    english = [prompt.text for prompts in rounds() for prompt in prompts if prompt.text.isascii()]

    def script(call):
        call.content = [" one", " two", " three"] if "prompt" in call.body else call.content
        stumbling(lambda call: call.prompt in english[1:4])(call)

    assert troubles(probe(script, skip=all_but("fidelity")))["broken-output"] == "fail"


def test_streamed_garbage_counts_where_the_error_quotes_nothing():
    def script(call):
        stumbling(when, UNQUOTED)(call)
        call.content = ["!" * 20] * 3 if call.mishap else call.content

    when = nth(0, in_the_load)
    assert troubles(probe(script))["broken-output"] == "fail"


def test_a_base_model_may_stumble_after_its_answer():
    def script(call):
        if "France" in call.prompt:
            call.content = [" Paris", ".\n\n", "And", " more"]
        stumbling(lambda call: "France" in call.prompt)(call)

    assert troubles(probe(script, api="completions")) == {}


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (stumbling(in_the_load), "broken-output"),
        (stumbling(in_the_load, UNQUOTED), "broken-output"),
        (stumbling(nth(0, in_the_load), "Failed to parse input at pos 0: " + "\ufffd" * 9), "broken-output"),
        (stumbling(nth(0, in_the_load), QUOTED.replace("\ufffd", "long " * 9 + "\ufffd" * 9)), "broken-output"),
        (stumbling(nth(0, in_the_load), despite_grammar=True), "request-failed"),
        (stumbling(nth(0, in_the_load), UNQUOTED, despite_grammar=True), "request-failed"),
        (stumbling(nth(0, in_the_load), "Failed to parse input at pos 0: <think>"), "request-failed"),
        (stumbling(nth(0, in_the_load), "CUDA error in \ufffd"), "request-failed"),
        (stumbling(lambda call: "Count from" in call.prompt), "broken-output"),
    ],
    ids=[
        "often",
        "often, unquoted",
        "garbage",
        "collapse",
        "again",
        "again, unquoted",
        "markup",
        "crash",
        "in an answer",
    ],
)
def test_garbage_and_other_errors_still_reject(script, rule):
    report = probe(script)
    assert (report["verdict"], statuses(report, rule)[0]) == ("rejected", "fail")
