"""`memory-growth`. The engines and GPUs are made up; the leak in host memory is real."""

import math
import os
import random

import pytest

from preflight.checks.serving.memory import check_growth, gpu_memory, memory_use
from preflight.core.facts.host import Gpu, Process
from preflight.core.facts.probes import Soak
from preflight.host.aggregator import Aggregator, Reading, Sample
from preflight.pipeline.server import Server
from preflight.probes.client.endpoint import Endpoint
from tests.support.compared import gpu
from tests.support.gpu_runs import gpu_recipe
from tests.support.nvml import BUSY, server
from tests.support.program import findings
from tests.support.recipes import SERVES, SMALL_TESTS, all_but, run
from tests.support.scripted import Scripted

SHAPES = {
    "flat": (lambda t: 0, "pass"),
    "leak": (lambda t: 600 * t, "warn"),
    "stairs": (lambda t: 256 * int(t * 8), "warn"),
    "leak with collections": (lambda t: 2000 * t + 200 * (t * 30 % 1), "warn"),
    "levels off": (lambda t: 22_000 * (1 - math.exp(-3 * t)), "pass"),
    "reaches a limit": (lambda t: 22_000 * min(t, 0.7), "pass"),
    "one late step": (lambda t: 2000 * (t > 0.8), "pass"),
    "collections": (lambda t: 300 * (t * 30 % 1), "pass"),
    "creeps": (lambda t: 40 * t, "pass"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_only_growth_that_goes_on_warns(shape):
    curve, status = SHAPES[shape]
    for seed in range(20):
        noise = random.Random(seed)
        use = memory_use("host memory", [(n, 61_000 + curve(n / 120) + noise.gauss(0, 5)) for n in range(120)])
        assert check_growth(use, 600).status.value == status


@pytest.mark.parametrize(("growth", "status"), [(4000, "info"), (20_000, "warn")])
def test_an_engines_own_cache_explains_growth_up_to_its_size(growth, status):
    use = memory_use("host memory", [(n, growth * n / 120) for n in range(120)])
    assert check_growth(use, 600, unseen_cache_mib=8192).status.value == status


def test_on_unified_memory_the_gpus_processes_count_and_only_during_the_soak():
    made_up = Gpu.model_construct(**gpu())
    aggregator = Aggregator([made_up], [], None, own_engine=True)
    for second in range(1000):
        reading = Reading(processes=[Process(pid=1, memory_bytes=(1000 + second) * 2**20)])
        aggregator.add(Sample(clock_s=second, under_load=100 < second < 990, gpus={made_up.uuid: reading}))
    (use,) = gpu_memory(aggregator.telemetry(), Soak.model_construct(duration_s=600), {made_up.uuid: "GPU 0"})
    assert use.mib == pytest.approx([1440 + 100 * part for part in range(6)], abs=50)


LEAKS = """
import subprocess, threading, time
def grow():
    state = pathlib.Path(os.environ["MADE_UP_NVML"])
    first = state.read_text()
    for used in range(1, 10_000):
        state.with_suffix(".new").write_text(first.replace("12 0 0 ", f"12 0 {used * 8} ", 1))
        state.with_suffix(".new").replace(state)
        time.sleep(0.1)
threading.Thread(target=grow, daemon=True).start()
leak = "import time; [(b'x' * 2_000_000, time.sleep(0.1)) for _ in range(600)]"
subprocess.Popen([sys.executable, "-c", leak])
def slowly(call):
    call.token_s = 0.02
Scripted(slowly).serve_forever()
"""


@pytest.mark.heavy
def test_a_child_process_and_a_gpu_that_keep_growing_warn(tmp_path, nvml):
    tests = SMALL_TESTS | {"skip": all_but("memory-growth")}
    recipe = gpu_recipe(tmp_path, SERVES.replace("Scripted().serve_forever()", LEAKS), tests=tests)
    result = run(recipe, "--soak", "15s", env=nvml.machine(*server(2, {1: {"used_mib": 100}}, **BUSY)))
    judged = {found["component"]: found["status"] for found in findings(result.run, "memory-growth")}
    assert judged == {"host memory": "warn", "memory of GPU 0": "warn", "memory of GPU 1": "pass"}


def test_under_url_the_process_that_listens_is_watched():
    with Scripted() as made_up:
        assert Server(Endpoint(made_up.url)).process_id() == os.getpid()
        assert Server(Endpoint(f"http://elsewhere.invalid:{made_up.server_port}")).process_id() is None
