"""The Python API, called from several threads at once."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from preflight import api
from preflight.pipeline import interrupts
from tests.support.engine_logs import gemm, moe, vllm
from tests.support.loglines import ILLEGAL
from tests.support.recipes import recipe_in

# In a new process, so that the threads also meet in the imports and in the caches.
READS_LOGS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from preflight import api
sys.setswitchinterval(1e-4)
with ThreadPoolExecutor(4) as pool:
    print(*(report.verdict.value for report in pool.map(api.logs, sys.argv[1:] * 4)))
"""


def test_logs(tmp_path):
    healthy = vllm(gemm("CutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS")) + "WARNING: a gremlin\n" * 1000
    paths = [tmp_path / "healthy.log", tmp_path / "crashed.log"]
    paths[0].write_text(healthy)
    paths[1].write_text(healthy + ILLEGAL)
    done = subprocess.run([sys.executable, "-c", READS_LOGS, *paths], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["accepted", "rejected"] * 4, done.stderr


def test_run_and_plan(tmp_path):
    recipe = recipe_in(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(api.run, recipe, out=tmp_path / "logs", quick=True) for _ in range(2)]
        plans = [pool.submit(api.plan, recipe, offline=True) for _ in range(2)]
    assert [run.result().verdict for run in runs] == ["accepted"] * 2
    assert [plan.result().verdict for plan in plans] == [api.plan(recipe, offline=True).verdict] * 2
    assert len(list(tmp_path.rglob("report.json"))) == 2


def test_another_threads_clean_up_does_not_take_the_main_threads_interrupt():
    inside, leave = threading.Event(), threading.Event()

    def clean_up():
        with interrupts.deferred():
            inside.set()
            leave.wait(10)

    with ThreadPoolExecutor(1) as pool, interrupts.handled():
        other = pool.submit(clean_up)
        inside.wait(10)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        leave.set()
        assert other.exception() is None
