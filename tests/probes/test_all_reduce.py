"""The all-reduce in whole runs, without PyTorch. tests/heavy/test_all_reduce.py has the real one."""

import sys

import pytest

from preflight.probes.all_reduce import try_all_reduce
from preflight.runtimes.base import Command, GpuSet
from preflight.runtimes.process import ProcessRuntime
from tests.support.nvml import server
from tests.support.program import findings, statuses
from tests.support.recipes import SERVES, made_up_checkpoint, run, script, write_recipe

# The Python beside the scripted engine: a made-up board, on which NCCL picks its transports as its source does.
# An attempt ends as $OVER_P2P says if a hop used P2P, and otherwise as $OVER_SHM says.
PYTHON = """
import json, os, sys
env, ranks = os.environ, int(sys.argv[-2])
used = False
for rank in range(ranks):
    peer = (rank + 1) % ranks
    near = env["BOARD"] == "switches" and rank // 2 == peer // 2
    forced = env["BOARD"] != "refuses" and env.get("NCCL_P2P_LEVEL") == "SYS"
    p2p = (near or forced) and env.get("NCCL_P2P_DISABLE") != "1" and env.get("NCCL_P2P_LEVEL") != "LOC"
    used = used or p2p
    via = "00/0 : %d[0] -> %d[1] via P2P/CUMEM" if p2p else "00 : %d[0] -> %d[1] via SHM/direct"
    print("box:7:7 [0] NCCL INFO Channel", via % (rank, peer))
outcome = env.get("OVER_P2P" if used else "OVER_SHM", "right")
print("preflight-all-reduce:", json.dumps({"outcome": outcome, "detail": "made up", "nccl": "2", "bus_gb_per_s": 1}))
"""
NCCL_OFF = {"NCCL_P2P_DISABLE": "1"}
CUSTOM_OFF = ["--disable-custom-all-reduce"]


@pytest.fixture
def run_on(tmp_path, nvml):
    def run_on(board, count=2, args=(), claim=0, **env):
        script(tmp_path, PYTHON, "python3")
        engine = {"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, SERVES)], "args": list(args)}
        recipe = write_recipe(
            tmp_path,
            model={"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"},
            gpus={"arch": "sm_120", "count": count},
            engines=[engine | {"env": {"BOARD": board, **env}}],
        )
        result = run(recipe, env=nvml.machine(*server(count, p2p=claim)))
        (found,), (facts,) = findings(result.run, "all-reduce-test"), result.run["facts"]["all_reduce"]
        return result, found, facts

    return run_on


@pytest.mark.parametrize(("python", "said"), [(sys.executable, "cannot be imported"), ("/bin/false", "code 1")])
def test_without_pytorch_there_is_one_attempt_which_says_why(tmp_path, python, said):
    (tmp_path / "torch.py").write_text("raise ImportError('made up')")
    engine = Command([], {"PYTHONPATH": str(tmp_path)}, gpus=GpuSet(None, (0, 1), ("0", "1")))
    result = try_all_reduce(ProcessRuntime(), python, engine, 5, str, p2p_off=False, test_p2p=True)
    assert (result.attempt.outcome, result.forced_p2p, result.without_p2p) == ("unavailable", None, None)
    assert said in result.attempt.detail


def test_sound_p2p_is_accepted_and_each_transport_is_recorded(tmp_path, run_on):
    result, found, facts = run_on("switches", 4)
    assert (result.code, found["status"], statuses(result.run, "p2p")) == (0, "pass", ["info"])
    assert facts["attempt"]["transports"] == {"P2P": [[0, 1], [2, 3]], "SHM": [[1, 2], [3, 0]]}
    assert facts["forced_p2p"]["transports"] == {"P2P": [[0, 1], [1, 2], [2, 3], [3, 0]]}
    assert "with P2P forced it is right over P2P," in found["message"]
    page = next(tmp_path.rglob("report.html")).read_text()
    assert all(text in page for text in ("Transport", "P2P forced", "P2P (2 hops) and SHM (2 hops)"))


@pytest.mark.parametrize("fault", ["hang", "wrong-data", "error"])
def test_broken_p2p_that_nccl_would_not_use_by_default_is_rejected(run_on, fault):
    result, found, facts = run_on("plain", OVER_P2P=fault)
    assert (result.code, facts["attempt"]["outcome"], facts["forced_p2p"]["outcome"]) == (1, "right", fault)
    assert "peer-to-peer traffic is broken" in found["message"]
    assert "set NCCL_P2P_DISABLE=1 in `env` and add --disable-custom-all-reduce" in found["fix"]


@pytest.mark.parametrize(("board", "claim", "transport"), [("switches", 0, "P2P"), ("plain", 1, "SHM")])
def test_p2p_is_not_forced_where_it_was_used_or_the_driver_denies_it(run_on, board, claim, transport):
    result, found, facts = run_on(board, claim=claim)
    assert (result.code, facts["forced_p2p"], statuses(result.run, "p2p")) == (0, None, ["info"])
    assert f"is right over {transport}," in found["message"]


def test_p2p_that_nccl_refuses_is_listed_as_not_tested(run_on):
    result, _, _ = run_on("refuses")
    (untested,) = findings(result.run, "p2p", "unknown")
    assert (result.code, "was not tested: even when forced, NCCL ran over SHM" in untested["message"]) == (0, True)


@pytest.mark.parametrize(("count", "args", "env"), [(2, CUSTOM_OFF, NCCL_OFF), (4, [], {"NCCL_P2P_LEVEL": "LOC"})])
def test_a_recipe_that_keeps_the_engine_off_p2p_is_accepted_and_says_so(run_on, count, args, env):
    result, found, facts = run_on("plain", count, args, OVER_P2P="hang", **env)
    assert (result.code, found["status"], facts["forced_p2p"]) == (0, "pass", None)
    assert "P2P was not tested, since the recipe keeps the engine off it" in found["message"]


@pytest.mark.parametrize(
    ("args", "env", "status", "fix"),
    [
        ([], NCCL_OFF | {"OVER_P2P": "hang"}, "fail", "--disable-custom-all-reduce"),
        ([], NCCL_OFF, "warn", "--disable-custom-all-reduce"),
        (CUSTOM_OFF, {"OVER_P2P": "hang"}, "fail", "NCCL_P2P_DISABLE=1"),
        (CUSTOM_OFF, NCCL_OFF | {"VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC": "1"}, "warn", "unset VLLM_ALLREDUCE"),
    ],
)
def test_half_of_the_workaround_never_passes(run_on, args, env, status, fix):
    _, found, facts = run_on("plain", 2, args, **env)
    assert (found["status"], list(facts["forced_p2p"]["transports"])) == (status, ["P2P"])
    assert fix in found["fix"]


@pytest.mark.parametrize(
    ("board", "over_p2p", "over_shm", "status", "code"),
    [
        ("switches", "error", "right", "fail", 1),
        ("switches", "hang", "hang", "fail", 1),
        ("switches", "hang", "unavailable", "fail", 1),
        ("switches", "error", "wrong-data", "fail", 1),
        ("switches", "error", "error", "warn", 0),
        ("switches", "unavailable", "right", "unknown", 0),
        ("plain", "unavailable", "right", "unknown", 3),
    ],
)
def test_outcomes(run_on, board, over_p2p, over_shm, status, code):
    result, found, _ = run_on(board, OVER_P2P=over_p2p, OVER_SHM=over_shm)
    assert (found["status"], result.code) == (status, code)
