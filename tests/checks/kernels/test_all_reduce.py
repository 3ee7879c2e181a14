"""A fast all-reduce that was asked for."""

import pytest

from preflight.engines import ENGINES
from tests.support.engine_logs import checkpoint, run, sglang, vllm

MODEL = checkpoint("dense bf16 16bit")
ASK = {"vllm": "VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC", "sglang": "SGLANG_ENABLE_PCIE_IPC_ALLREDUCE"}
READY = "Initialized FlashInfer PCIe IPC all-reduce for TP4, hidden_dim=64, dtype=torch.bfloat16, max_tokens=8."
REFUSED = (
    "FlashInfer PCIe IPC all-reduce was requested but this FlashInfer build does not provide PcieIpcAllReduceWorkspace"
)
NOTICE = "Custom allreduce is disabled because it's not supported on more than two PCIe-only GPUs."


def listed(*names):
    return (
        f"Using {list(names)} all-reduce backends (in dispatch order) for group 'tp:0' out of potential backends: []."
    )


def statuses(checked):
    return [found.status.value for found in checked.findings if found.rule == "all-reduce-fallback"]


@pytest.mark.parametrize(
    ("engine", "text", "expected"),
    [
        ("vllm", vllm(NOTICE, listed("FLASHINFER_PCIE_IPC", "PYNCCL"), READY), ["pass"]),
        ("vllm", vllm(listed("FLASHINFER_PCIE_IPC", "PYNCCL")), ["warn"]),
        ("vllm", vllm(listed("PYNCCL")), ["warn"]),
        ("vllm", vllm(REFUSED, listed("PYNCCL")), ["warn"]),
        ("vllm", "", ["unknown"]),
        ("sglang", sglang("FlashInfer PCIe-IPC workspace built (world=4, max_numel=8, hidden=64)"), ["pass"]),
        ("sglang", sglang(), ["warn"]),
    ],
)
def test_it_is_reported_once_unless_it_is_in_use(tmp_path, engine, text, expected):
    assert statuses(run(tmp_path, text, MODEL, engine=engine, count=4, env={ASK[engine]: "1"})) == expected


@pytest.mark.parametrize(("count", "value"), [(4, "0"), (1, "1")])
def test_nothing_is_reported_where_none_is_asked_for_or_needed(tmp_path, count, value):
    assert run(tmp_path, vllm(NOTICE, listed("PYNCCL")), MODEL, count=count, env={ASK["vllm"]: value}).raised == []


@pytest.mark.parametrize(("lines", "status"), [([READY], "pass"), ([], "fail")])
def test_a_pin_needs_it_set_up_and_not_only_listed(tmp_path, lines, status):
    text = vllm(listed("FLASHINFER_PCIE_IPC", "PYNCCL"), *lines)
    checked = run(tmp_path, text, MODEL, count=4, pins={"all_reduce": "pcie-ipc"})
    assert checked.only("expected-kernel").status.value == status


@pytest.mark.parametrize(
    ("engine", "args", "count", "sizes"),
    [("vllm", "", 4, (4, 1)), ("vllm", "-dp 2", 2, (1, 2)), ("sglang", "", 0, (1, 1)), ("llamacpp", "", 2, (1, 1))],
)
def test_the_sizes_are_those_that_the_engine_is_started_with(engine, args, count, sizes):
    found = ENGINES[engine].effective_sizes(args.split(), count)
    assert (found["tensor"], found["data"]) == sizes
