"""`expected-speed`, with a scripted server on stand-in GPUs.

A delay only ever grows on a busy machine. So a slow server has a small model, and a healthy one a very large model.
"""

import re
from pathlib import Path

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.estimate.causes import with_cause
from preflight.checks.estimate.deployment import Deployment
from preflight.checks.estimate.hardware import named_hardware
from preflight.checks.estimate.verdict import RULE, compare_decode, compare_prefill
from preflight.core.config.job import Job
from preflight.core.facts.probes import LoadLevel
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding
from preflight.knowledge.gpus import find_gpu
from tests.support.nvml import card, server
from tests.support.plans import CONFIG, config_only
from tests.support.probing import setting
from tests.support.program import findings, preflight
from tests.support.proxy import Proxy
from tests.support.recipes import SERVES, SMALL_TESTS, all_but, made_up_checkpoint, run, script, write_recipe
from tests.support.scripted import Scripted

SMALL = {"num_hidden_layers": 4}  # 370 tokens/s
HUGE = {"num_hidden_layers": 1000}  # 3 tokens/s
TESTS = SMALL_TESTS | {"skip": all_but(RULE)}


def recipe(folder, model, **engine):
    entry = {"name": "vllm", "version": "0.35.0", **engine}
    return write_recipe(folder, model=model, gpus={"arch": "sm_120"}, engines=[entry], tests=TESTS)


@pytest.fixture
def attached(tmp_path, nvml):
    """The run, and its findings by component."""

    def test(scripted, config, **engine):
        with scripted:
            path = recipe(tmp_path, config_only(tmp_path / "model", **config), **engine)
            report = run(path, "--url", scripted.url, "--quick", env=nvml.machine(*server(1))).run
        return report, {found["component"]: found for found in findings(report, RULE)}

    return test


def test_a_healthy_server_passes_and_the_handover_shows_both_figures(attached):
    report, found = attached(Scripted(), HUGE)
    assert {part: each["status"] for part, each in found.items()} == {"decode": "pass", "prefill": "pass"}
    assert report["facts"]["speed"]["prompt_tokens"] == pytest.approx(4096, rel=0.02)
    assert "estimate (range)" in next(Path(report["folder"]).glob("*.html")).read_text()


def test_slow_prefill_fails_by_itself(attached):
    def slow(call):
        call.first_token_s = call.prompt_tokens / 3500

    report, found = attached(Scripted(slow), SMALL)
    assert (report["verdict"], found["prefill"]["status"]) == ("rejected", "fail")
    assert "does not show whether other clients slow it" in found["prefill"]["cause"]


def test_under_speculation_steps_are_judged(attached):
    """160 tokens/s would pass, but they come in 20 steps."""
    scripted = Scripted(setting(token_s=1 / 160, tokens_a_chunk=8))
    _, found = attached(scripted, SMALL, args=["--speculative-config", '{"method": "ngram"}'])
    assert found["decode"]["status"] == "fail" and "steps/s" in found["decode"]["message"]


def test_a_server_with_other_clients_is_not_judged(attached):
    def busy(exchange):
        if exchange.path == "/metrics":
            exchange.answer = (200, "vllm:num_requests_running 12\n")

    with Scripted(setting(token_s=0.015)) as scripted:
        _, found = attached(Proxy(scripted.url, busy), SMALL)
    assert (found["decode"]["status"], found["decode"]["required"]) == ("unknown", False)
    assert "other clients' requests" in found["decode"]["message"]


def test_without_an_estimate_the_verdict_says_so(tmp_path, nvml):
    with Scripted() as scripted:
        path = recipe(tmp_path, config_only(tmp_path / "model"))
        out = preflight("run", path, "--url", scripted.url, "--out", tmp_path / "logs", env=nvml.machine(card(0))).out
    verdict = re.split("\n(?:ACCEPTED|INCOMPLETE|REJECTED):", out)[1]
    assert "speed was not judged: there is no estimate, since there is no data on the speed of the Made-up" in verdict


def test_each_slow_replica_fails_and_eager_mode_is_named(tmp_path, nvml):
    source = SERVES.replace("Scripted()", "Scripted(lambda call: setattr(call, 'token_s', 0.015))")
    model = {"id": str(made_up_checkpoint(tmp_path / "model", **CONFIG | SMALL)), "format": "bf16"}
    path = recipe(tmp_path, model, command=[script(tmp_path, source)], args=["--enforce-eager"])
    report = run(path, "--all-gpus", env=nvml.machine(*server(2))).run
    slow = [found for found in findings(report, RULE, "fail") if found["component"] == "decode"]
    assert slow and all("eager mode" in found["cause"] for found in slow)
    assert [replica["verdict"] for replica in report["facts"]["replicas"]] == ["rejected"] * 2


def deployment(folder, count=1, **config):
    model = config_only(folder, **config)
    engine = {"name": "vllm", "version": "0.35.0"}
    job = Job(name="made-up", source=folder, model=model, gpus={"arch": "sm_120", "count": count}, engine=engine)
    return Deployment.of(job, read_checkpoint(folder), named_hardware(find_gpu("RTX PRO 6000")))


@pytest.mark.parametrize(
    ("share", "decode", "prefill"), [(0.6, "pass", "pass"), (0.38, "warn", "warn"), (0.2, "fail", "fail")]
)
def test_the_thresholds(tmp_path, share, decode, prefill):
    model = deployment(tmp_path)
    assert compare_decode(model, share / model.step_s).status == decode
    assert compare_prefill(model, 4096, model.prefill_s(4096) / share).status == prefill


def test_a_tiny_model_is_allowed_the_hosts_pace(tmp_path):
    tiny = deployment(tmp_path, hidden_size=256, intermediate_size=512, num_hidden_layers=2)
    assert [compare_decode(tiny, rate).status for rate in (60, 2.8)] == ["pass", "fail"]
    assert compare_prefill(tiny, 4096, 0.25).status == "pass"


@pytest.mark.parametrize(
    ("rule", "part", "count", "cause"),
    [
        ("gpu-clocks", "decode", 1, "likely low clocks (see gpu-clocks)"),
        ("power-limit", "prefill", 1, "likely a lowered power limit"),
        ("gpu-offload", "decode", 1, "likely layers on the CPU"),
        ("weight-only-fallback", "prefill", 1, "likely a weight-only kernel"),
        ("weight-only-fallback", "decode", 1, "none was seen"),
        ("all-reduce-speed", "decode", 2, "likely the link"),
        ("pcie-link", "decode", 1, "none was seen"),
    ],
)
def test_the_cause_is_what_else_was_seen(tmp_path, rule, part, count, cause):
    slow, seen = finding(RULE, Status.FAIL, "slow", component=part), finding(rule, Status.WARN, "made up")
    assert with_cause(slow, deployment(tmp_path, count).job, Facts(), [seen]).cause.startswith(cause)


def test_layers_that_the_recipe_leaves_on_the_cpu_are_a_cause(tmp_path):
    share = {"component": "offload", "name": "20/31", "evidence": {"source": "log", "text": "offloaded 20/31 layers"}}
    facts = Facts(log={"choices": [share]})
    slow = with_cause(finding(RULE, Status.FAIL, "slow"), deployment(tmp_path).job, facts, [])
    assert slow.cause.startswith("likely layers on the CPU (the log shows 11)")


def test_a_starved_engine_is_a_cause(tmp_path):
    facts = Facts.model_construct(load=(LoadLevel.model_construct(engine_cpu_wait=0.6),))
    slow = with_cause(finding(RULE, Status.FAIL, "slow"), deployment(tmp_path).job, facts, [])
    assert slow.cause.startswith("likely a busy CPU")
