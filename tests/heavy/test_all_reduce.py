"""The all-reduce script on the real PyTorch of the makers' vLLM, between two CPU processes, through a whole run."""

import re

import pytest

from preflight.probes.all_reduce import transports_in
from tests.support.nvml import card
from tests.support.program import findings
from tests.support.recipes import SERVES, SMALL_TESTS, made_up_checkpoint, run, script, write_recipe
from tests.support.sglang import installed

pytestmark = pytest.mark.heavy
# The Python beside the scripted engine. It swaps NCCL for gloo, writes a made-up line of NCCL's log, and makes rank 1
# go wrong over P2P. Only a board with a SWITCH has that by default.
PYTHON = """
import os, sys
_, _, source, _, *rest = sys.argv
fault = '''
import os, time, torch.distributed as dist
real = dist.all_reduce
def faulty(values):
    rank, env = dist.get_rank(), os.environ
    p2p = env.get("NCCL_P2P_DISABLE") != "1" and (env["SWITCH"] or env.get("NCCL_P2P_LEVEL") == "SYS")
    with open(env["NCCL_DEBUG_FILE"], "a") as log:
        via = "P2P/CUMEM" if p2p else "SHM/direct"
        print("box:7:7 [0] NCCL INFO Channel 00/0 : %d[0] -> %d[1] via" % (rank, 1 - rank), via, file=log)
    broken = rank == 1 and p2p and env["FAULT"] != "none"
    if broken and os.environ["FAULT"] == "hang":
        time.sleep(3600)
    real(values)
    if broken and values.numel() > 2000:
        values[1234] += 1
dist.all_reduce = faulty
''' if os.environ["FAULT"] else ""
os.execv({python!r}, [{python!r}, "-c", fault + source, os.environ["BACKEND"], *rest])
"""


def run_on_two(folder, nvml, fault="", backend="gloo", switch="1"):
    script(folder, PYTHON.format(python=str(installed("vllm-0.35.0") / "bin/python")), "python3")
    env = {"FAULT": fault, "BACKEND": backend, "SWITCH": switch}
    recipe = write_recipe(
        folder,
        model={"id": str(made_up_checkpoint(folder / "model")), "format": "bf16"},
        gpus={"arch": "sm_120", "count": 2},
        engines=[{"name": "vllm", "version": "0.35.0", "command": [script(folder, SERVES)], "env": env}],
        tests=SMALL_TESTS | {"all_reduce_timeout_s": 10 if fault == "hang" else 120},
    )
    result = run(recipe, env=nvml.machine(card(0), card(1)), timeout=400)
    (found,), (facts,) = findings(result.run, "all-reduce-test"), result.run["facts"]["all_reduce"]
    return result, found, facts


def test_right_sums_pass_with_a_bandwidth(tmp_path, nvml):
    result, found, facts = run_on_two(tmp_path, nvml)
    assert (result.code, found["status"], facts["without_p2p"]) == (0, "pass", None)
    assert (facts["attempt"]["backend"], facts["attempt"]["bus_gb_per_s"] > 0) == ("gloo", True)
    assert (facts["forced_p2p"]["outcome"], facts["forced_p2p"]["transports"]) == ("right", {})
    assert "was not tested" in findings(result.run, "p2p", "unknown")[0]["message"]


@pytest.mark.parametrize(("fault", "code", "outcome"), [("none", 0, "right"), ("wrong-data", 1, "wrong-data")])
def test_without_a_switch_p2p_is_forced(tmp_path, nvml, fault, code, outcome):
    result, _, facts = run_on_two(tmp_path, nvml, fault, switch="")
    assert (result.code, facts["attempt"]["outcome"], facts["forced_p2p"]["outcome"]) == (code, "right", outcome)
    assert facts["attempt"]["transports"] == {"SHM": [[0, 1], [1, 0]]}
    assert facts["forced_p2p"]["transports"] == {"P2P": [[0, 1], [1, 0]]}


def test_each_line_that_the_real_nccl_has_for_a_connection_is_read():
    (library,) = installed("vllm-0.35.0").glob("lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2")
    templates = re.findall(rb"Channel %02d[ -~]* via [ -~]*", library.read_bytes())
    read = [transports_in("NCCL INFO " + re.sub(r"%\d*l?[dxs]", "1", text.decode())) for text in templates]
    assert all(read)
    assert {name for transports in read for name in transports} == {"P2P", "SHM", "NET"}


@pytest.mark.parametrize(("fault", "said"), [("hang", "hung (2 of 2 ranks"), ("wrong-data", "1 of 262,144 sums")])
def test_a_fault_is_repeated_without_p2p_and_the_engine_not_started(tmp_path, nvml, fault, said):
    result, found, facts = run_on_two(tmp_path, nvml, fault)
    assert (result.code, facts["attempt"]["outcome"], facts["without_p2p"]["outcome"]) == (1, fault, "right")
    assert said in found["message"]
    assert "ACS" in found["cause"]
    assert not list(tmp_path.rglob("engine.log"))


def test_nccl_without_a_gpu_says_nothing_of_the_links(tmp_path, nvml):
    _, found, facts = run_on_two(tmp_path, nvml, backend="nccl")
    assert (found["status"], facts["attempt"]["outcome"], facts["without_p2p"]["outcome"]) == ("warn", "error", "error")
    assert facts["attempt"]["nccl"].startswith("2.")
