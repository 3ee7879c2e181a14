"""Reported incidents with JSON, tools, Korean and images, as faults of a proxy in front of real llama.cpp.

SmolLM2 can neither think, call tools nor see, so where an incident needs that, the proxy makes up those replies.
"""

import json
import re
from itertools import count

import pytest

from tests.support.probing import text_of, troubles
from tests.support.program import statuses
from tests.support.proxy import Proxy, proxied_recipe, real_llama
from tests.support.recipes import SMALL_TESTS, all_but, run

FEATURES = ("structured-output", "tool-call", "multilingual", "images", "markup-leak")


@pytest.fixture(scope="module")
def upstream(demo_kit):
    with real_llama(demo_kit, "-c", 4096, "--parallel", 4) as url:
        yield url


@pytest.fixture
def run_behind(tmp_path, demo_kit, upstream):
    def run_tests(script, *tests, flags=()):
        keys = {"skip": [*all_but(*tests), "decode", "load"], "time_budget_s": 9999}  # the machine may be busy
        recipe = proxied_recipe(tmp_path, demo_kit, tests=SMALL_TESTS | keys)
        with Proxy(upstream, script) as proxy:
            return run(recipe, "--url", proxy.url, *flags, timeout=900)

    return run_tests


def make_up(exchange, delta, reason):
    usage = {"prompt_tokens": 20 + len(json.dumps(exchange.body)) // 10, "completion_tokens": 9}
    event = {"choices": [{"delta": delta, "finish_reason": reason}], "usage": usage}
    exchange.answer = (200, f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n")


@pytest.mark.heavy
def test_healthy_llama_cpp_raises_no_alarm(run_behind):
    result = run_behind(None, *FEATURES)
    assert (result.code, troubles(result.run)) == (0, {})
    assert [statuses(result.run, rule)[0] for rule in FEATURES] == ["pass", "skipped", "pass", "skipped", "pass"]


@pytest.mark.heavy
def test_four_in_ten_json_replies_are_invalid_after_thinking(run_behind):
    """vllm-project/vllm#44993: the grammar misses the first token after the thinking, which then comes twice."""
    numbers = count()

    def script(exchange):
        if exchange.body.get("chat_template_kwargs", {}).get("enable_thinking") and next(numbers) % 5 in (1, 3):
            exchange.rewrite = lambda text: "{" + text

    result = run_behind(script, "structured-output")
    assert (result.code, troubles(result.run)) == (1, {"structured-output": "fail"})


@pytest.mark.heavy
def test_korean_has_replacement_characters(run_behind):
    """vllm-project/vllm#54150."""

    def script(exchange):
        if re.search("[가-힣]", exchange.prompt):
            exchange.rewrite = lambda text: re.sub("([가-힣]{2})[가-힣]", "\\1\ufffd", text, count=1)

    result = run_behind(script, "multilingual", "structured-output", flags=["--quick"])
    assert (result.code, statuses(result.run, "multilingual")) == (1, ["fail"])
    assert re.search("damaged, in Korean[';]", text_of(result.run, "multilingual"))


@pytest.mark.heavy
def test_a_tiny_model_that_writes_broken_bytes_is_not_rejected(run_behind):
    """Token 242 is a lone continuation byte, at which llama.cpp ends the reply with an error."""

    def script(exchange):
        if "몇 개월" in exchange.prompt:
            exchange.body |= {"logit_bias": {"242": 30}, "frequency_penalty": 15, "max_tokens": 8}

    result = run_behind(script, "multilingual")
    assert (result.code, statuses(result.run, "multilingual")) == (0, ["pass", "skipped"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda arguments, tools, number: arguments.replace('",', "</parameter>") if tools > 20 else arguments,
        lambda arguments, tools, number: {4: arguments[:-4], 9: arguments + "}"}.get(number % 10, arguments),
    ],
    ids=["NVIDIA/dgx-spark-playbooks#89: among many tools", "NVIDIA/NemoClaw#6551: now and then"],
)
def test_tool_calls_are_malformed(run_behind, spoil):
    numbers = count()

    def script(exchange):
        if degrees := re.search(r"\d+ degrees", exchange.prompt):
            make_up(exchange, {"content": degrees[0]}, "stop")
        elif tools := exchange.body.get("tools"):
            arguments = json.dumps(re.search(r"in (?P<city>\w+), in (?P<unit>\w+)", exchange.prompt).groupdict())
            function = {"name": "get_weather", "arguments": spoil(arguments, len(tools), next(numbers))}
            make_up(exchange, {"tool_calls": [{"index": 0, "function": function}]}, "tool_calls")

    result = run_behind(script, "tool-call")
    assert (result.code, troubles(result.run)) == (1, {"tool-call": "fail"})


@pytest.mark.heavy
def test_image_tokens_are_taken_for_text(run_behind):
    """MiaAI-Lab/DeepSeek-v4-Flash-DSpark-2x-DGX-Spark#175. tests/heavy/test_features.py has a model that sees."""

    def script(exchange):
        if exchange.path == "/props":
            exchange.document = lambda props: props | {"modalities": {"vision": True}}
        elif "image_url" in str(exchange.body):
            make_up(exchange, {"content": "The image is black."}, "stop")

    result = run_behind(script, "images")
    assert (result.code, troubles(result.run)) == (1, {"images": "fail"}), text_of(result.run, "images")
