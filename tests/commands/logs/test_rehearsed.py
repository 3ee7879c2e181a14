"""Logs of unmodified vLLM on a stood-in GPU, from the corpus: what `logs` makes of them, and what `plan` predicts."""

import json

import pytest

from tests.support.inprocess import preflight_here
from tests.support.program import corpus, findings, statuses
from tests.support.recipes import write_recipe


@pytest.fixture(scope="module")
def rehearsals():
    """Each entry of the index, with its checkpoint's folder and the report of `logs`."""
    folder, cases = corpus("rehearsed"), []
    for entry in json.loads((folder / "index.json").read_text()):
        checkpoint = corpus("checkpoints") / entry["checkpoint"]
        options = ["--checkpoint", checkpoint, "--arch", entry["arch"], "--json"]
        cases.append((entry, checkpoint, preflight_here("logs", folder / entry["file"], *options).json))
    assert len(cases) > 30
    return cases


def test_a_fallback_fails_exactly_where_the_index_has_one(rehearsals):
    for entry, _, report in rehearsals:
        fallbacks = statuses(report, "weight-only-fallback")
        assert fallbacks == (["fail"] if entry["fallback"] else []), entry["file"]
        if not entry["fallback"] and entry["reaches"] != "out of memory":  # that log ends before the table
            quantized = report["facts"]["checkpoint"]["method"]
            assert statuses(report, "native-kernels") == ["pass" if quantized else "skipped"], entry["file"]


def test_a_forced_backend_fails_only_its_own_layers(rehearsals):
    forced = [(entry["args"][0], report) for entry, _, report in rehearsals if entry.get("args")]
    assert {flag for flag, _ in forced} == {"--moe-backend", "--linear-backend"}
    for flag, report in forced:
        assert [f"--{found['component']}-backend" for found in findings(report, "weight-only-fallback")] == [flag]


def test_plan_predicts_what_the_engine_chose(rehearsals, tmp_path):
    for entry, checkpoint, report in rehearsals:
        if entry.get("without_nvcc") or entry["reaches"] == "out of memory":  # the matrix assumes every library
            continue
        recipe = write_recipe(
            tmp_path,
            model={"id": str(checkpoint), "format": report["facts"]["checkpoint"]["formats"]},
            gpus={"arch": entry["arch"]},
            engines=[{"name": "vllm", "version": entry["version"], "args": entry.get("args", [])}],
        )
        plan = preflight_here("plan", recipe, "--offline", "--json").run
        assert bool(findings(plan, "matrix-weight-only")) == entry["fallback"], entry["file"]
        assert bool(findings(plan, "matrix-unsupported")) == ("refusal" in entry["reaches"]), entry["file"]
        chosen = {(each["component"], each["kernel"]) for each in report["facts"]["selections"]}
        main = {part["format"] for part in report["facts"]["checkpoint"]["parts"] if part["role"] == "main"}
        cells = [c for c in plan["facts"]["matrix"] if c["format"] in main or c["layer"] not in ("linear", "moe")]
        forced = {cell["format"].partition("-")[0]: cell["kernel"] for cell in cells if cell["layer"] == "option"}
        automatic = {(cell["layer"], cell["kernel"]) for cell in cells if cell["layer"] not in ("option", *forced)}
        predicted = {each for each in (*automatic, *forced.items()) if each[1]}
        if "DeepGEMM" not in (corpus("rehearsed") / entry["file"]).read_text() and ("linear", "deepgemm") in predicted:
            predicted ^= {("linear", "deepgemm"), ("linear", "cutlass")}  # it was off, as the cell's note allows for
        assert predicted <= chosen and "attention" in dict(predicted), entry["file"]
        if not report["facts"]["checkpoint"]["mla"]:  # a sparse MLA backend brings a cache format of its own
            caches = {cell["format"] for cell in cells if cell["layer"] == "kv_cache"} or {"auto"}
            assert caches == {kernel for component, kernel in chosen if component == "kv_cache"}, entry["file"]


def test_an_old_release_that_logs_no_fp8_kernel_is_not_asked_for_more_log():
    log = corpus("whole-logs") / "vllm-pro6000-fp8-block-healthy.log"
    report = preflight_here("logs", log, "--format", "fp8-block", "--arch", "sm_120", "--json").json
    (found,) = findings(report, "native-kernels")
    assert "logs no dense FP8 kernel" in found["cause"] and "whole" not in found["fix"]


def test_a_start_that_crashed_before_its_kernels_is_not_asked_for_more_log():
    log = corpus("rehearsed") / "serve-nvidia-qwen3-235b-a22b-nvfp4-oom.log"
    report = preflight_here("logs", log, "--format", "nvfp4", "--arch", "sm_120", "--json").json
    assert {found["fix"] for found in findings(report, "native-kernels")} == {"fix the crash first"}
