"""Logs with several starts or services. They are made up, in the formats of the engines and their launchers."""

from itertools import zip_longest

import pytest

from tests.support.engine_logs import gemm, moe, sglang, vllm
from tests.support.inprocess import preflight_here
from tests.support.loglines import ANSWERED, ILLEGAL, TRACEBACK
from tests.support.outcome import outcome

NATIVE_LINES = (gemm("FlashInferCutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS"))
NATIVE = vllm(*NATIVE_LINES)
MARLIN = vllm(gemm("MarlinNvFp4LinearKernel"), moe("MARLIN"))
STOP = "INFO:     Shutting down\n"
FALLBACK = ("rejected", {"weight-only-fallback"})
CRASH = ("rejected", {"engine-crash"})
HEALTHY = ("accepted", set())
PREFIXES = ["{}-1  | ", "[pod/{}-7d9f/engine] ", "Dec 25 10:00:00 gpu-1 {}[811]: "]


def under(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def interleaved(*texts):
    rows = zip_longest(*(text.splitlines(keepends=True) for text in texts), fillvalue="")
    return "".join(line for row in rows for line in row)


def unit(text):
    return under("Dec 25 10:00:00 gpu-1 vllm[811]: ", text)


def systemd(*lines):
    return "".join(f"Dec 25 10:00:00 gpu-1 systemd[1]: {line}\n" for line in lines)


@pytest.fixture
def report(tmp_path):
    def run(*parts):
        path = tmp_path / "engine.log"
        path.write_text("".join(parts))
        return preflight_here("logs", path, "--format", "nvfp4", "--arch", "sm_120", "--json").json

    return run


@pytest.fixture
def judge(report):
    return lambda *parts: outcome(report(*parts))


def test_an_earlier_start_does_not_vouch_for_a_later_one(judge):
    native = sglang("ModelOpt NVFP4 MoE: auto uses flashinfer_cutlass")
    assert judge(native) == HEALTHY
    assert judge(native, STOP, sglang(moe_runner_backend="marlin")) == FALLBACK
    assert judge(NATIVE, STOP, sglang(moe_runner_backend="marlin")) == FALLBACK
    assert judge(NATIVE, STOP, vllm(version="0.35.0", ready=False)) == ("incomplete", set())


def test_an_earlier_start_need_not_be_whole(judge):
    assert judge(f"{ANSWERED}\n", STOP, vllm(ready=False), "KeyboardInterrupt\n", NATIVE, STOP, NATIVE) == HEALTHY


def test_a_finding_names_its_start_and_the_facts_are_the_latest(report):
    found = report(MARLIN, STOP, vllm(*NATIVE_LINES, version="0.35.0"))
    failed = {each["message"].rpartition(" (")[2] for each in found["findings"] if each["status"] == "fail"}
    assert failed == {"org/model, an earlier start, from line 1)"}
    assert found["facts"]["log"]["version"] == "0.35.0"
    assert {"MARLIN", "FLASHINFER_CUTLASS"} < {each["name"] for each in found["facts"]["log"]["choices"]}


def test_a_loop_of_starts_that_are_killed_warns_once(report):
    findings = report(vllm(*NATIVE_LINES, ready=False) * 5, NATIVE)["findings"]
    assert [(each["rule"], each["status"]) for each in findings if each["status"] != "pass"] == [
        ("engine-crash", "warn")
    ]


def test_a_script_that_builds_the_engine_twice_broke_nothing_off(judge):
    script = vllm(*NATIVE_LINES, "init engine (profile, create kv cache, warmup model) took 9 s", ready=False)
    assert judge(script, script, "Processed prompts: 100%\n") == ("accepted", set())


def test_the_ranks_of_one_start_are_one_start(report):
    ranks = [vllm(*NATIVE_LINES, ready=rank == 1).replace("EngineCore", f"EngineCore_DP{rank}") for rank in (0, 1)]
    assert [
        each for each in report(*ranks)["findings"] if each["status"] != "pass" or "from line" in each["message"]
    ] == []


def test_the_warnings_of_like_starts_are_all_listed(report):
    starts = (f"{NATIVE}WARNING: the {thing} is odd\n{STOP}" for thing in ("first", "second", "third"))
    assert len(report(*starts)["facts"]["log"]["warnings"]) == 3


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    ("one", "other", "result"),
    [
        (NATIVE, NATIVE, HEALTHY),
        (sglang(moe_runner_backend="marlin"), sglang(), FALLBACK),
        (MARLIN, vllm(config="device_config=cpu, "), FALLBACK),
        (NATIVE + STOP, f"{NATIVE}{ANSWERED}\n{ILLEGAL}\n", ("rejected", {"illegal-memory-access"})),
        (NATIVE, vllm(ready=False), ("incomplete", set())),
        (NATIVE, "\n".join([*TRACEBACK, "KeyError: 'user'\n"]), HEALTHY),
        (NATIVE, "ImportError: libcudart.so.13: cannot open shared object file\n", ("rejected", {"missing-library"})),
    ],
    ids=["replicas", "settings", "a CPU beside", "a stop beside", "one cut", "another program", "an early failure"],
)
def test_each_service_is_judged_by_itself(judge, prefix, one, other, result):
    one, other = under(prefix.format("a"), one), under(prefix.format("b"), other)
    assert judge(one, other) == judge(other, one) == judge(interleaved(one, other)) == result


def test_a_replicas_model_is_not_the_others_draft(judge):
    speculative = "speculative_config=SpeculativeConfig(method='mtp'), "
    one = vllm(*NATIVE_LINES, "Loading weights took 9 seconds", config=speculative, ready=False)
    other = vllm(NATIVE_LINES[0], moe("MARLIN"), config=speculative)
    first, *rest = under("b-1  | ", other).splitlines(keepends=True)
    assert judge(first, under("a-1  | ", one), *rest) == FALLBACK


def test_what_follows_a_progress_bar_belongs_to_its_service(judge):
    bar = f"a-1  | {STOP}b-1  | Loading: 5%\r{ILLEGAL}\n"
    assert judge(under("b-1  | ", NATIVE), under("a-1  | ", NATIVE), bar) == ("rejected", {"illegal-memory-access"})


@pytest.mark.parametrize(
    ("ending", "result"),
    [
        ("proxy-1 exited with code 1\n", HEALTHY),
        ("llm-1 exited with code 1\n", CRASH),
        ("project_llm-1 exited with code 1\n", CRASH),
        ("llm-1 exited with code 137\n", CRASH),
        (f"llm-1  | {STOP}llm-1 exited with code 137\n", HEALTHY),
        ("^CGracefully stopping... (press Ctrl+C again to force)\nllm-1 exited with code 137\n", HEALTHY),
        (f"llm-1  | {STOP}llm-1 exited with code 0\nllm-1  | KeyError: 'x'\n", CRASH),
    ],
)
def test_composes_word_on_a_container(judge, ending, result):
    assert judge(under("llm-1  | ", NATIVE), ending) == result


RESTART = unit(STOP) + systemd("Stopped llm.service - The model.", "Started llm.service - The model.")


@pytest.mark.parametrize(
    ("ending", "result"),
    [
        (RESTART + unit(NATIVE), HEALTHY),
        (RESTART + systemd("llm.service: Main process exited, code=exited, status=203/EXEC"), CRASH),
        (RESTART + unit("OSError: [Errno 28] No space left on device\n"), CRASH),
        (unit(STOP) + systemd("llm.service: Main process exited, code=killed, status=9/KILL"), HEALTHY),
        (systemd("Started session-3.scope - Session 3 of User a."), HEALTHY),
        (systemd("llm.service: start operation timed out. Terminating."), CRASH),
        (systemd("llm.service: systemd-oomd killed 12 process(es) in this unit."), ("rejected", {"out-of-memory"})),
    ],
)
def test_systemds_word_on_a_unit(judge, ending, result):
    assert judge(unit(NATIVE), ending) == result


def test_a_failed_health_check_fails_unless_the_engine_recovers(judge):
    hung = "[2026-01-02 03:04:05] Health check failed. Server couldn't get a response from detokenizer\n"
    assert judge(sglang(), hung, "[2026-01-02 03:04:05] SIGTERM received.\n") == CRASH
    assert judge(sglang(), hung, f"{ANSWERED}\n") == ("accepted", {"engine-crash"})


def test_the_last_of_many_services_or_starts_must_prove_itself(judge):
    services = [under(f"s{n}  | ", NATIVE) for n in range(80)]
    starts = [vllm(*NATIVE_LINES, config=f"max_seq_len={n}, ") for n in range(120)]
    for many, prefix in ((services, "z  | "), (starts, "")):
        assert judge(*many) == HEALTHY
        assert judge(*many, under(prefix, MARLIN)) == FALLBACK
        assert judge(*many, under(prefix, vllm(*NATIVE_LINES, ready=False))) == ("incomplete", set())


LOADED = "Load weight end. elapsed=1.00 s, type=ExampleForCausalLM, {}avail mem=9 GB, mem usage=9 GB."


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (sglang(LOADED.format("quant=modelopt_fp4, quant_algo=NVFP4, ")), "accepted"),
        (sglang(LOADED.format("quant=compressed-tensors, ")), "accepted"),
        (sglang(LOADED.format("quant=awq, ")), "incomplete"),
        (sglang(LOADED.format("")), "incomplete"),
        (sglang(LOADED.format("quant=modelopt_fp4, quant_algo=NVFP4, ")).partition("\n")[2], "incomplete"),
        (vllm(NATIVE_LINES[0], config="max_seq_len=9, "), "accepted"),
        (vllm(NATIVE_LINES[0], config="max_seq_len=9, ", ready=False), "incomplete"),
    ],
    ids=["the format", "any format", "another format", "no format", "no echo", "dense", "cut before the experts"],
)
def test_a_start_proves_only_what_it_shows(judge, text, verdict):
    assert judge(text) == (verdict, set())
