"""`preflight diagnose` on made-up GPUs: what is the machine's fault, and on which GPUs the trials run."""

import json
from pathlib import Path

import pytest

from tests.support.faulty_engine import changing_gpus, diagnose, recipe_with, starts
from tests.support.nvml import BUSY, LOST, server
from tests.support.recipes import SMALL_TESTS, run

heavy = pytest.mark.heavy
ONE = {"arch": "sm_120"}
FP8 = ["--kv-cache-dtype", "fp8"]
OUT_OF_MEMORY = "start.crash('torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB')"


def on_gpu(index, action):
    return f"import os\nif os.environ['CUDA_VISIBLE_DEVICES'] == '{index}': {action}"


def remedy_of(result):
    return result.run["facts"]["remedy"]


@heavy
def test_after_an_xid_in_a_trial_the_spare_gets_the_recipe_as_written(tmp_path, nvml):
    faults = changing_gpus(nvml, server(2, {0: {"xid": 79}}), 2) + "if start.has('fp8'): start.crash()"
    remedy = remedy_of(diagnose(recipe_with(tmp_path, faults, args=FP8, gpus=ONE), env=nvml.machine(*server(2))))
    assert (remedy["outcome"], remedy["trials"][-1]["changes"]) == ("machine", [])
    assert "On GPU 1 the same recipe does not pass either" in remedy["summary"]


def test_a_limit_before_the_spare_names_the_gpu_and_the_spares_pass_is_listed_as_one(tmp_path, nvml):
    recipe, env = recipe_with(tmp_path, "pass", gpus=ONE), nvml.machine(*server(2, {0: {"remap_failed": 1}}))
    stopped = remedy_of(diagnose(recipe, "--max-starts", 1, env=env))
    assert stopped["outcome"] == "unfinished" and "GPU 0 (serial" in stopped["summary"]
    spare = remedy_of(diagnose(recipe, env=env))["trials"][-1]
    assert (spare["gpus"], spare["result"], spare["failures"], len(starts(tmp_path))) == (["1"], "passed", [], 2)


@heavy
@pytest.mark.parametrize(
    ("readings", "count", "spares"),
    [
        ({0: {"width": 4}, 2: {"width": 4}}, 2, [["1", "2"], ["1", "3"]]),
        ({0: {"all": LOST}, 1: {"limit_mw": 300_000}, 2: {"used_mib": 50_000}}, 1, [["3"]]),
    ],
)
def test_a_sound_spare_is_found_beside_others_that_are_not(tmp_path, nvml, readings, count, spares):
    recipe = recipe_with(tmp_path, "pass", gpus=ONE | {"count": count})
    remedy = remedy_of(diagnose(recipe, env=nvml.machine(*server(4, readings, **BUSY))))
    assert [trial["gpus"] for trial in remedy["trials"][1:]] == spares
    assert remedy["summary"].endswith("GPU 3 the same recipe passes its tests")


@heavy
def test_a_crash_is_not_blamed_on_a_gpu_that_the_run_did_not_use(tmp_path, nvml):
    env = nvml.machine(*server(2, {1: {"remap_failed": 1}}))
    remedy = remedy_of(diagnose(recipe_with(tmp_path, "start.crash()", gpus=ONE), env=env))
    assert "also fails on engine-start and illegal-memory-access" in remedy["summary"]


@heavy
@pytest.mark.parametrize(
    ("name", "flag", "gpus", "outcome"),
    [
        ("vllm", "--enforce-eager", 1, "likely"),
        ("sglang", "--disable-decode-cuda-graph", 1, "likely"),
        ("vllm", "--made-up-switch", 2, "likely"),
        ("vllm", "--made-up-switch", 1, "machine"),
    ],
)
def test_a_power_cap_does_not_hide_a_flag_that_slows_the_engine(tmp_path, nvml, name, flag, gpus, outcome):
    faults = f"start.script = lambda call: setattr(call, 'token_s', 0.3 * (call.is_load and start.has({flag!r})))"
    tests = SMALL_TESTS | {"load": SMALL_TESTS["load"] | {"output_tokens": 4}}
    keys = {"gpus": ONE, "tests": tests, "expect": {"min_output_tokens_per_s": 5}}
    recipe = recipe_with(tmp_path, faults, name=name, args=[flag], **keys)
    remedy = remedy_of(diagnose(recipe, env=nvml.machine(*server(gpus, {0: {"limit_mw": 450_000}}))))
    assert (remedy["outcome"], remedy["changes"]) == (outcome, [f"remove {flag}"] * (outcome == "likely"))
    assert ("capped at 450 W" in remedy["summary"]) == (gpus == 1)


@heavy
@pytest.mark.parametrize(("gpus", "outcome"), [(2, "machine"), (1, "none")])
def test_another_program_on_the_gpu_is_named_when_memory_runs_out(tmp_path, nvml, gpus, outcome):
    recipe = recipe_with(tmp_path, on_gpu(0, OUT_OF_MEMORY), gpus=ONE)
    remedy = remedy_of(diagnose(recipe, env=nvml.machine(*server(gpus, {0: {"used_mib": 80_000}}))))
    assert remedy["outcome"] == outcome and "GiB is in use" in remedy["summary"]


@heavy
@pytest.mark.parametrize(
    ("faults", "outcome"),
    [(on_gpu(1, "start.crash()"), "machine"), ("start.crash()", "none")],
)
def test_the_engine_is_blamed_only_if_it_fails_on_another_gpu_too(tmp_path, nvml, faults, outcome):
    remedy = remedy_of(diagnose(recipe_with(tmp_path, faults, gpus=ONE), "--gpus", 1, env=nvml.machine(*server(2))))
    assert (remedy["outcome"], remedy["trials"][-1]["gpus"]) == (outcome, ["0"])
    assert bool(remedy["bug_report"]) == (outcome == "none")


@heavy
@pytest.mark.parametrize(
    ("flags", "shell", "readings", "faults"),
    [
        (["--all-gpus"], {}, {1: {"width": 4}}, "pass"),
        (["--all-gpus"], {}, {}, on_gpu(1, "start.crash()")),
        ([], {"CUDA_VISIBLE_DEVICES": "1"}, {}, on_gpu(1, "start.crash()")),
    ],
)
def test_a_runs_folder_is_diagnosed_on_the_gpu_that_failed(tmp_path, nvml, flags, shell, readings, faults):
    env = nvml.machine(*server(2, readings, **BUSY))
    folder = run(recipe_with(tmp_path, faults, gpus=ONE), *flags, env=env | shell).run["folder"]
    result = diagnose(Path(folder), out=tmp_path / "logs", env=env)
    summary = remedy_of(result)["summary"]
    assert result.code == 1 and "GPU 1 (serial" in summary and "On GPU 0 the same recipe passes" in summary


def test_a_run_that_failed_in_another_shell_is_not_called_intermittent(tmp_path):
    recipe = recipe_with(tmp_path, "if start.has('VLLM_MADE_UP'): start.crash()")
    folder = run(recipe, env={"VLLM_MADE_UP": "1"}).run["folder"]
    remedy = remedy_of(diagnose(Path(folder), out=tmp_path / "logs"))
    assert (remedy["outcome"], remedy["starts"]) == ("passes", 1) and "VLLM_MADE_UP" in remedy["summary"]


def test_a_run_that_only_its_baseline_rejects_is_not_searched(tmp_path):
    report = Path(run(recipe_with(tmp_path, "pass")).run["folder"], "report.json")
    saved = json.loads(report.read_text())
    saved["findings"].append({"rule": "regression", "status": "fail", "message": "made up"})
    report.write_text(json.dumps(saved | {"verdict": "rejected"}))
    result = diagnose(report.parent, out=tmp_path / "logs")
    assert result.code == 2 and "only a comparison" in result.err and len(starts(tmp_path)) == 1
