"""Fallbacks and crashes that have advice of their own, in made-up logs with the wording of the engines' source."""

import pytest

from tests.support import engine_logs
from tests.support.inprocess import preflight_here
from tests.support.program import findings

STRICT = "Set VLLM_STRICT_QUANT_SCHEME=1 to forbid this fallback."


@pytest.fixture
def alarms(tmp_path):
    def run(text, *options):
        (tmp_path / "engine.log").write_text(text)
        report = preflight_here("logs", tmp_path / "engine.log", "--json", *options).json
        return [each for each in findings(report) if each["status"] in ("warn", "fail")]

    return run


@pytest.mark.parametrize(
    "message",
    [
        f"No Mxfp4 MoE backend supports activation=fp8. Falling back to 'MARLIN' with BF16 activations. {STRICT}",
        f"Requested MXFP4 MoE activation=fp8. Falling back to 'MARLIN' with BF16 activations. {STRICT}",
        "Humming is using unquantized activations for MXFP4 MoE (requested activation=fp8).",
        f"The experts keep BF16 activations. {STRICT}",
    ],
    ids=["0.35", "0.36", "Humming", "words that no release has"],
)
def test_mxfp4_experts_that_lose_their_quantized_activations(alarms, message):
    table = engine_logs.table(("moe", "MarlinExperts [w=mxfp4, a=none]", engine_logs.EXPERTS))
    options = ("--format", "mxfp4", "--arch", "sm_120")
    release = {"version": "0.36.0", "config": "quantization=mxfp4, "}
    assert alarms(engine_logs.vllm(*table, **release), *options) == []
    (found,) = alarms(engine_logs.vllm(message, *table, **release), *options)
    assert found["rule"] == "weight-only-fallback"
    assert message in [each["text"] for each in found["evidence"]]


@pytest.mark.parametrize(("activation", "rules"), [("None", ["weight-only-fallback"]), ("fp8", [])])
def test_an_option_that_turns_off_the_quantized_activations_of_dense_layers(alarms, activation, rules):
    message = (
        f"Checkpoint declares linear activation=mxfp4; using quantization_config.linear.activation={activation} instead"
    )
    table = engine_logs.table(("linear", "INCLinearMethod", engine_logs.DENSE))
    found = alarms(engine_logs.vllm(message, *table, version="0.36.0"), "--format", "mxfp4", "--arch", "sm_120")
    assert [each["rule"] for each in found] == rules


@pytest.mark.parametrize(
    ("error", "rule", "advice"),
    [
        (
            "ValueError: VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC=1 requires CUDA peer access between all 4 TP ranks, "
            "which this platform does not provide.",
            "bad-argument",
            "topo -p2p",
        ),
        (
            "ValueError: The quantization method fbgemm_fp8 is deprecated and will be removed in future versions of "
            "vLLM. To bypass, set `--allow-deprecated-quantization`.",
            "unsupported-model",
            "--allow-deprecated-quantization",
        ),
        (
            "ValueError: GPTQ group activation ordering (desc_act=True) is no longer supported.",
            "unsupported-model",
            "desc_act=False",
        ),
        ("cutlass._mlir.<locals>.MLIRError: Operation creation failed:", "jit-compile-failed", "--attention-backend"),
        (
            '  File "/opt/sglang/srt/layers/moe/fused_moe_triton/layer.py", line 9, in _load_w2\n'
            "    expert_data.copy_(loaded_weight)\n"
            "RuntimeError: The size of tensor a (8) must match the size of tensor b (16) at non-singleton dimension 1",
            "unsupported-model",
            "--disable-shared-experts-fusion",
        ),
    ],
    ids=["PCIe IPC", "deprecated", "act-order", "CuTe DSL", "shared experts"],
)
def test_a_failed_start_gets_its_own_fix(alarms, error, rule, advice):
    (found,) = alarms(f"Traceback (most recent call last):\n{error}\n")
    assert (found["rule"], found["status"]) == (rule, "fail")
    assert advice in found["fix"]
