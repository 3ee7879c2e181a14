"""`expect.kernels`."""

import pytest

from tests.support.engine_logs import ATTENTION, EXPERTS, checkpoint, gemm, moe, run, table, vllm

MODEL = checkpoint("attention nvfp4 fp4", "experts nvfp4 fp4")
OLD = vllm(gemm("CutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS"), config="kv_cache_dtype=auto, ")
NEW = vllm(
    *table(
        ("attention", "FLASHINFER [kv_cache=fp8_e4m3]", ATTENTION),
        ("attention", "GDN_ATTN", ATTENTION),
        ("linear", "CutlassNvFp4LinearKernel", ATTENTION),
        ("linear", "unquantized [w=bfloat16]", "lm_head"),
        ("moe", "FlashInferExperts [w=nvfp4, a=nvfp4]", EXPERTS),
    )
)


def statuses(folder, text, pins):
    return [
        found.status.value for found in run(folder, text, MODEL, pins=pins).findings if found.rule == "expected-kernel"
    ]


@pytest.mark.parametrize("text", [OLD, NEW], ids=["0.32", "0.35"])
@pytest.mark.parametrize("name", ["flashinfer-cutlass", "FLASHINFER_CUTLASS", "FlashInferExperts"])
def test_every_spelling_holds_across_versions(tmp_path, text, name):
    assert statuses(tmp_path, text, {"moe": name}) == ["pass"]


@pytest.mark.parametrize(
    ("text", "pins", "expected"),
    [
        (NEW, {"linear": "cutlass", "attention": "flashinfer", "kv-cache": "fp8"}, ["pass"] * 3),
        (NEW, {"moe": ["marlin", "flashinfer-cutlass"]}, ["pass"]),
        (NEW, {"moe": "cutlass"}, ["fail"]),
        (NEW, {"moe": "flashinfer-cutlas"}, ["fail", "warn"]),
        (NEW, {"moe": ["marln", "flashinfer-cutlass"]}, ["pass", "warn"]),
        (NEW, {"all_reduce": "nccl"}, ["unknown"]),
        (
            vllm("Using fp8 data type to store kv cache.", "Using fp8_ds_mla KV cache format for X backend."),
            {"kv_cache": "fp8_ds_mla"},
            ["pass"],
        ),
        (OLD, {"kv_cache": "bf16"}, ["unknown"]),
        (vllm(moe("FUTURE")), {"moe": "OTHER"}, ["fail", "warn"]),
        (vllm(), {"moe": "unknown"}, ["unknown", "warn"]),
    ],
)
def test_a_pin_passes_only_on_evidence(tmp_path, text, pins, expected):
    assert statuses(tmp_path, text, pins) == expected


def test_a_misspelt_component_leaves_the_run_incomplete(tmp_path):
    checked = run(tmp_path, NEW, MODEL, pins={"atention": "flashinfer"})
    assert checked.verdict == "incomplete"
    assert "did you mean 'attention'?" in checked.only("expected-kernel").message
