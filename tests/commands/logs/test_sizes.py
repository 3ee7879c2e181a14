"""A busy log has the verdict of a quiet one. The logs are made up."""

import random

import pytest

from tests.support.engine_logs import gemm, moe, vllm
from tests.support.inprocess import preflight_here
from tests.support.loglines import ANSWERED, ILLEGAL, TRACEBACK, sglang
from tests.support.loglines import vllm as logged
from tests.support.program import findings

SERVER = vllm(gemm("FlashInferCutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS")).rstrip()


def judge(*lines):
    text = "".join(f"{line}\n" for line in (SERVER, *lines))
    return preflight_here("logs", "-", "--format", "nvfp4", "--arch", "sm_120", "--json", stdin=text.encode()).json


def words(count):
    rng = random.Random(0)
    return ["".join(rng.choices("ghijklmnopqrstuvwxyz", k=8)) for _ in range(count)]


def handled(count):
    head = "ERROR:    Exception in ASGI application"
    return [line for word in words(count) for line in (head, TRACEBACK[0], f"ValueError: no field {word}")]


def test_the_crash_is_named_behind_20000_handled_errors():
    crash = [logged("EngineCore encountered a fatal error.", "ERROR"), *TRACEBACK, "KeyError: 'w13'"]
    (found,) = findings(judge(*handled(20_000), *crash, *handled(300)), status="fail")
    assert found["message"] == "the engine crashed: KeyError: 'w13'"
    assert judge(*handled(300))["verdict"] == "accepted"


@pytest.mark.parametrize(
    "request_line",
    [
        logged("Received request r1: prompt: '{}', params: x"),
        logged("Request r1 details: prompt: '{}', prompt_token_ids: None", "DEBUG"),
        logged("Generated response r1 (streaming complete): output: '{}', finish_reason: stop"),
        sglang("Receive: obj=GenerateReqInput(text='{}')"),
        sglang('{"timestamp": "2026-12-25", "event": "request.received", "obj": {"text": "{}"}}'),
    ],
)
def test_the_fault_is_found_among_12000_prompts_that_quote_it(request_line):
    prompts = [request_line.replace("{}", f"{word} {ILLEGAL}") for word in words(6000)]
    (found,) = findings(judge(*prompts, ILLEGAL, *prompts, ANSWERED), status="fail")
    assert (found["rule"], [each["line"] for each in found["evidence"]]) == ("illegal-memory-access", [6006])
    assert judge(*prompts, *prompts, ANSWERED)["verdict"] == "accepted"


def test_a_rare_warning_is_listed_in_a_flood_of_another():
    flood = [logged(f"Gremlin {number} seen", "WARNING") for number in range(4000)]
    listed = judge(*flood, logged("Goblin seen", "WARNING"), *flood)["facts"]["log"]["warnings"]
    assert [each["text"] for each in listed] == ["Gremlin 0 seen", "Goblin seen"]


def test_a_fallback_is_found_behind_many_other_kernels():
    others = [logged(gemm(f"{word}Kernel")) for word in words(600)]
    assert findings(judge(*others, logged(gemm("MarlinNvFp4LinearKernel"))), "weight-only-fallback", "fail")
