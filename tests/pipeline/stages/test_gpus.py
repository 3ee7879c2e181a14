"""GPU recipes on made-up servers: the real NVML bindings over a stand-in library, and a scripted engine."""

import threading
import time

import pytest

from preflight.checks.host.gpu_choice import check_own_choice
from preflight.core.config.recipe import EngineEntry
from tests.support.gpu_runs import TABLE, gpu_recipe, nvfp4_checkpoint
from tests.support.nvml import card, uuid_of
from tests.support.processes import wait_for
from tests.support.program import findings, statuses
from tests.support.recipes import SERVES, made_up_checkpoint, run, script, write_recipe

SHOWS_CARDS = "import os, sys; print(os.environ['CUDA_DEVICE_ORDER'], os.environ['CUDA_VISIBLE_DEVICES'], sys.argv[-5])"


@pytest.mark.parametrize(
    ("machine", "flags", "rule", "message"),
    [
        ({"init_status": 9}, (), "no-gpu", "kernel module is not loaded"),
        ({"init_status": 18}, (), "driver-library-mismatch", "different versions"),
        ({}, (), "gpus", "needs 2 x sm_120, but this machine has no GPU"),
        ({"cards": [card(0), card(1, "9 0")]}, (), "gpus", "1 x Made-up GPU (sm_120) and 1 x Made-up GPU (sm_90)"),
        ({"cards": [card(0), card(1)]}, ("--gpus", "0,5"), "gpus", "GPU 5 is not among"),
        ({"cards": [card(0), card(1)]}, ("--gpus", f"0,{uuid_of(0)}"), "gpus", "the chosen GPUs are 1 x"),
        ({"cards": [card(0), card(1)], "driver": "550.54.14"}, (), "driver-too-old", "too old for sm_120"),
        ({"cards": [card(0), card(1, name="With MIG")], "driver": "570.124.06"}, (), "driver-too-old", "MIG is on"),
    ],
)
def test_the_wrong_machine_is_rejected_and_the_engine_not_started(tmp_path, nvml, machine, flags, rule, message):
    env = nvml.machine(*machine.pop("cards", ()), **machine)
    result = run(gpu_recipe(tmp_path, SHOWS_CARDS), *flags, env=env)
    assert result.code == 1
    assert message in findings(result.run, rule, "fail")[0]["message"]
    assert not list(tmp_path.rglob("engine.log"))


def test_a_waiver_does_not_stand_in_for_a_gpu(tmp_path, nvml):
    result = run(gpu_recipe(tmp_path, SERVES, waivers=[{"rule": "gpus", "reason": "later"}]), env=nvml.machine())
    assert (result.code, list(tmp_path.rglob("engine.log"))) == (3, [])


@pytest.mark.parametrize(
    ("flags", "visible", "seen"),
    [
        ((), None, "PCI_BUS_ID 0,1 2"),
        ((), "3,2", "PCI_BUS_ID 2,1 2"),
        (("--gpus", uuid_of(3)), "0", "PCI_BUS_ID 2 1"),
    ],
)
def test_a_local_engine_gets_its_gpus_as_indices_in_bus_order(tmp_path, nvml, flags, visible, seen):
    env = nvml.machine(card(0, "8 9", bus=9), card(1), card(2), card(3)) | {"CUDA_VISIBLE_DEVICES": visible}
    result = run(gpu_recipe(tmp_path, SHOWS_CARDS), *flags, env=env)
    assert findings(result.run, "engine-start")[0]["evidence"][0]["text"] == seen
    assert "of this machine's 4 GPUs" in findings(result.run, "gpus", "pass")[0]["message"]


@pytest.mark.heavy
def test_the_next_engine_waits_for_the_memory_of_the_last(tmp_path, nvml):
    # Each engine prints what the card holds as it starts, and leaves it full.
    source = "import os, pathlib; cards = pathlib.Path(os.environ['MADE_UP_NVML']); text = cards.read_text()\n"
    source += "print(text.split()[4]); cards.write_text(text.replace('12 0 0 ', '12 0 90000 '))"

    def release():
        wait_for(lambda: list(tmp_path.rglob("vllm-2/report.json")))
        time.sleep(2)
        nvml.change(card(0, used_mib=100))

    releasing = threading.Thread(target=release)
    releasing.start()
    result = run(gpu_recipe(tmp_path, source, count=1, engines=2), env=nvml.machine(card(0)))
    releasing.join()
    assert "87.9 GiB more is in use" in findings(result.json["runs"][0], "gpu-released", "warn")[0]["message"]
    assert [findings(report, "engine-start")[0]["evidence"][0]["text"] for report in result.json["runs"]] == [
        "0",
        "100",
    ]


@pytest.mark.parametrize(
    ("log", "code", "rule", "status"),
    [
        (TABLE.format(kernel="FlashInferCutlassNvFp4LinearKernel"), 0, "native-kernels", "pass"),
        (TABLE.format(kernel="MarlinNvFp4LinearKernel"), 1, "weight-only-fallback", "fail"),
        ("", 3, "native-kernels", "unknown"),
    ],
    ids=["native", "fallback", "silent"],
)
def test_right_answers_are_not_enough_for_a_w4a4_checkpoint(tmp_path, nvml, log, code, rule, status):
    (tmp_path / "start.log").write_text(log)
    recipe = gpu_recipe(tmp_path, SERVES, count=1, model=nvfp4_checkpoint(tmp_path / "fp4"))
    result = run(recipe, env=nvml.machine(card(0)) | {"LOG": tmp_path / "start.log"})
    assert {*statuses(result.run, "answers"), *statuses(result.run, "driver")} == {"pass"}
    assert (result.code, set(statuses(result.run, rule))) == (code, {status})


def test_an_unsupported_cell_stops_the_run_unless_it_is_waived(tmp_path, nvml):
    env = nvml.machine(card(0, "9 0"))
    engine = {"name": "sglang", "version": "1.0.1", "command": [script(tmp_path, "")], "args": "--kv-cache-dtype nvfp4"}
    keys = {"model": {"id": str(made_up_checkpoint(tmp_path / "m")), "format": "bf16"}, "gpus": {"arch": "9.0"}}
    (stop,) = findings(run(write_recipe(tmp_path, engines=[engine], **keys), env=env).run, status="fail")
    assert not list(tmp_path.rglob("engine.log"))
    waivers = [{"rule": stop["rule"], "component": "kv_cache", "reason": "our own build has it"}]
    result = run(write_recipe(tmp_path, engines=[engine], waivers=waivers, **keys), env=env)
    assert (len(findings(result.run, stop["rule"], "waived")), statuses(result.run, "engine-start")) == (1, ["fail"])


@pytest.mark.parametrize(
    ("keys", "blocks"),
    [
        ({"command": "env CUDA_VISIBLE_DEVICES=3 vllm"}, [True]),
        ({"runtime_args": "--env=NVIDIA_VISIBLE_DEVICES=all"}, [True]),
        ({"command": "numactl -m 0 vllm", "runtime_args": "--ipc host"}, []),
    ],
)
def test_cards_that_a_recipe_chooses_behind_our_back_are_not_proven(keys, blocks):
    assert [found.blocks for found in check_own_choice(EngineEntry(name="vllm", version="0.35.0", **keys))] == blocks
