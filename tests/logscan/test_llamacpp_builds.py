"""llama.cpp rewords its log from build to build. The fixtures' README says where they come from."""

from pathlib import Path

import pytest

from tests.support.inprocess import preflight_here
from tests.support.loglines import chosen, problems
from tests.support.program import findings

LOGS = Path(__file__).parents[1] / "fixtures/llamacpp-f5e6915"
RESULTS = {
    "healthy": ("accepted", []),
    "healthy-verbose": ("accepted", []),
    "healthy-no-timestamps": ("accepted", []),
    "healthy-jsonl": ("accepted", []),
    "no-gpu": ("accepted", ["no-gpu"]),
    "quantized-v-cache": ("rejected", ["bad-argument"]),
    "missing-lora": ("rejected", ["model-not-loaded"]),
    "split-without-devices": ("rejected", ["no-gpu"]),
    "router-without-models": ("incomplete", []),
    "router-model-killed": ("rejected", ["engine-crash"]),
    "router-model-unloaded": ("accepted", []),
}


def text(name):
    return (LOGS / f"{name}.log").read_text()


@pytest.mark.parametrize("name", RESULTS)
def test_the_verdict_and_its_rules(name):
    report = preflight_here("logs", LOGS / f"{name}.log", "--json").json
    raised = [found["rule"] for found in findings(report) if found["status"] in ("warn", "fail")]
    assert (report["verdict"], raised) == RESULTS[name]


@pytest.mark.parametrize("name", ["healthy", "healthy-no-timestamps", "healthy-jsonl"])
def test_an_unknown_warning_is_listed_in_every_format(scan, name):
    (warning,) = scan(text(name)).warnings
    assert warning.text.startswith("srv server_setup: security: no API key")


def test_the_facts_of_a_verbose_start(scan):
    log = scan(text("healthy-verbose"))
    assert (log.ready, log.kv_cache_tokens, log.settings["devices"]) == (True, 8192, "CPU")
    assert {each[:2] for each in chosen(log)} == {("kv_cache", "f16"), ("attention", "Flash Attention")}


def test_a_made_up_build_number_and_gpu_in_its_lines(scan):
    whole = text("healthy-verbose").replace("build 1 (", "build 12345 (")
    log = scan(whole.replace("- CPU     : AMD EPYC", "- CUDA0   : NVIDIA GeForce RTX 5090"))
    assert (log.version, log.arch, log.settings["devices"]) == ("b12345", "sm_120", "CUDA0")


def test_a_server_that_finishes_a_request_has_recovered_from_a_failed_allocation(scan):
    failed = "0.09.000.000 E ggml_gallocr_reserve_n: failed to allocate CUDA0 buffer of size 9"
    finished = next(line for line in text("healthy").splitlines() if "stop processing" in line)
    assert problems(scan(text("healthy"), failed)) == [("out-of-memory", "fail")]
    assert problems(scan(text("healthy"), failed, finished)) == [("out-of-memory", "warn")]


def test_the_demo_builds_router_is_not_ready_without_a_model(scan):
    assert not scan("0.00.006.454 I srv          main: router server is listening on http://127.0.0.1:8080").ready


def test_a_model_that_the_router_has_to_kill_as_it_unloads_it_is_no_crash(scan):
    assert problems(scan(text("router-model-unloaded").replace("with status 0", "with status 1"))) == []


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("0.09.000.000 I srv           run: instance name=other exited with status 1", "engine-crash"),
        ("[40000] /app/ggml/src/ggml-backend.cpp:9: GGML_ASSERT(buffer) failed", "kernel-assertion"),
    ],
)
def test_unloading_one_model_excuses_no_other(scan, line, rule):
    assert problems(scan(text("router-model-unloaded"), line)) == [(rule, "fail")]


@pytest.mark.parametrize(
    "line",
    [
        "W srv  on_measure_e: measure process for model name=org/b:Q4 exited with status 1 before reporting",
        "I srv        unload: cancelling download for model name=org/b:Q4",
    ],
)
def test_a_helper_of_the_router_is_no_model(scan, line):
    exited = "I srv           run: instance name=org/b:Q4 exited with status 1"
    assert problems(scan(text("router-model-unloaded"), line, exited)) == []
    assert problems(scan(text("router-model-unloaded"), line, exited, exited)) == [("engine-crash", "fail")]
