"""`preflight logs` on made-up layer tables of vLLM, with made-up checkpoints."""

import pytest

from tests.support.checkpoints import LLAMA, MOE, quantized, write
from tests.support.engine_logs import ATTENTION, DENSE, EXPERTS, NO_FP8, checkpoint, run, table, vllm
from tests.support.inprocess import preflight_here
from tests.support.program import findings

BLOCK = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
FP8_DENSE, FP8_MOE = quantized(BLOCK), quantized(BLOCK, MOE)
ROUNDED = {"quant_method": "auto-round", "bits": 4, "group_size": 32}
MXFP4 = ROUNDED | {"data_type": "mx_fp", "act_bits": 4}
NATIVE = ("linear", "DeepGemmFp8BlockLinearKernel", f"{ATTENTION}, {DENSE}")
INDEXER = "model.layers.[0-2, 5].self_attn.indexer"
WRAPPED = table(("linear", "INCLinearMethod", f"{ATTENTION}, {DENSE}"))
PASSES, FAILS = ["pass native-kernels None"], ["fail weight-only-fallback linear"]
UNKNOWN = ["unknown native-kernels linear"]


def widens(kernel):
    advice = "Set VLLM_STRICT_QUANT_SCHEME=1 to forbid this fallback."
    return f"{kernel} runs QuantKey(u8) activations as unquantized. {advice}"


@pytest.fixture
def logs(tmp_path):
    def report(model, lines, arch="sm_120", version="0.36.0", **options):
        (tmp_path / "engine.log").write_text(vllm(*lines, version=version, **options))
        flags = ["--checkpoint", write(tmp_path / "model", model), "--arch", arch, "--json"]
        return preflight_here("logs", tmp_path / "engine.log", *flags).json

    return report


def outcome(report):
    found = (*findings(report, "weight-only-fallback"), *findings(report, "native-kernels"))
    return [f"{each['status']} {each['rule']} {each.get('component')}" for each in found]


@pytest.mark.parametrize("version", ["0.36.0", "0.99.0"])
@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("CutlassFp8BlockLinearKernel", PASSES),
        ("FlashInferTrtllmFp8BlockLinearKernel", PASSES),
        ("MarlinFp8LinearKernel", FAILS),
        ("HummingFp8LinearKernel", FAILS),
        ("TorchW8A16Fp8LinearKernel", FAILS),
        ("FutureFp8LinearKernel", UNKNOWN),
    ],
)
def test_the_fp8_kernels_of_0_36_and_later(logs, version, kernel, expected):
    assert outcome(logs(FP8_DENSE, table(("linear", kernel, DENSE)), version=version)) == expected


@pytest.mark.parametrize(
    ("model_type", "modules", "expected"),
    [
        ("deepseek_v32", f"{INDEXER}.wk", PASSES),
        ("dots3_note", f"{INDEXER}.{{wk,weights_proj}}", PASSES),
        ("glm5_next", f"model.layers.[0-3].self_attn.{{q_b_proj,o_proj}}, {INDEXER}.wk", PASSES),
        ("deepseek_v32", f"model.layers.[0-3].self_attn.{{q_b_proj,o_proj}}, {INDEXER}.wk", FAILS),
        ("deepseek_v32", f"{INDEXER}.{{wk,wq_b}}", FAILS),
        ("glm5_next", DENSE, FAILS),
    ],
)
def test_only_the_layers_that_a_model_dequantizes_by_design_are_excused(logs, model_type, modules, expected):
    lines = table(NATIVE, ("linear", "DequantLinearMethod", modules))
    assert outcome(logs(FP8_DENSE | {"model_type": model_type}, lines)) == expected


def test_layers_dequantized_by_design_hide_no_fallback_and_prove_no_kernel(logs):
    by_design = ("linear", "DequantLinearMethod", f"{INDEXER}.wk")
    assert outcome(logs(FP8_DENSE, table(by_design, ("linear", "MarlinFp8LinearKernel", DENSE)))) == FAILS
    assert outcome(logs(FP8_DENSE, table(NATIVE, ("linear", "MarlinFp8LinearKernel", f"{INDEXER}.wk")))) == FAILS
    assert outcome(logs(FP8_DENSE, table(by_design))) == UNKNOWN


def test_layers_dequantized_by_design_do_not_break_a_pin(tmp_path):
    text = vllm(*table(NATIVE, ("linear", "DequantLinearMethod", f"{INDEXER}.wk")), version="0.36.0")
    checked = run(tmp_path, text, checkpoint("dense fp8-block fp8"), pins={"linear": "deepgemm"})
    assert checked.only("expected-kernel").status.value == "pass"


@pytest.mark.parametrize(("arch", "status"), [("sm_90", "info"), ("sm_120", "fail")])
def test_fp8_in_blocks_of_32_needs_the_cores_of_mxfp8(logs, arch, status):
    config = quantized(BLOCK | {"weight_block_size": [32, 32]})
    report = logs(config, table(("linear", "MarlinMxfp8LinearKernel", DENSE)), arch)
    assert outcome(report)[0] == f"{status} weight-only-fallback linear"


@pytest.mark.parametrize(
    ("block", "lines", "options", "expected"),
    [
        (MXFP4, [], {}, PASSES),
        (ROUNDED, [], {}, PASSES),
        (MXFP4, [widens("MarlinMxFp4LinearKernel")], {}, FAILS),
        (MXFP4, [], {"config": "kernel_config=KernelConfig(linear_backend='marlin'), "}, FAILS),
        (MXFP4, [], {"config": "kernel_config=KernelConfig(linear_backend='humming'), "}, UNKNOWN),
        (MXFP4, [], {"arch": "sm_110"}, UNKNOWN),
    ],
)
def test_the_kernel_inside_autorounds_method_is_inferred(logs, block, lines, options, expected):
    assert outcome(logs(quantized(block), [*lines, *WRAPPED], **options)) == expected


def test_the_kernel_inside_autorounds_method_is_labelled_as_inferred(logs):
    selections = logs(quantized(MXFP4), WRAPPED)["facts"]["selections"]
    assert [(s["kernel"], s["basis"]) for s in selections if s["component"] == "linear"] == [
        ("flashinfer-cutedsl", "inferred")
    ]


@pytest.mark.parametrize(("kernel", "rest"), [("CutlassFp8BlockLinearKernel", []), ("FutureFp8LinearKernel", UNKNOWN)])
def test_a_warning_about_the_experts_is_not_held_against_the_dense_layers(logs, kernel, rest):
    rows = table(("linear", kernel, ATTENTION), ("moe", "MarlinExperts [w=float8_e4m3fn, a=none]", EXPERTS))
    report = logs(FP8_MOE, [widens("MarlinExperts"), NO_FP8, *rows])
    assert outcome(report) == ["fail weight-only-fallback moe", *rest]


def test_the_experts_do_not_account_for_a_warning_about_a_hidden_dense_kernel(logs):
    rows = table(("linear", "INCLinearMethod", ATTENTION), ("moe", "MarlinExperts [w=mxfp4, a=none]", EXPERTS))
    report = logs(quantized(MXFP4, MOE), [widens("MarlinMxFp4LinearKernel"), *rows])
    assert sorted(outcome(report)) == [*FAILS, "fail weight-only-fallback moe"]


@pytest.mark.parametrize("method", ["KimiK3LowLatencyLinearMethod", "CompressedTensorsLinearTransformMethod"])
def test_a_method_of_16_bit_layers_is_no_unknown_kernel(logs, method):
    assert outcome(logs(FP8_DENSE, table(NATIVE, ("linear", method, "model.layers.0.mlp.gate")))) == PASSES
    assert outcome(logs(LLAMA, table(("linear", method, DENSE)))) == ["skipped native-kernels None"]


@pytest.mark.parametrize(
    ("version", "ready", "blames_release"), [("0.13.0", True, True), ("0.13.0", False, False), ("0.36.0", True, False)]
)
def test_an_old_release_is_named_as_the_cause_of_a_silent_start(logs, version, ready, blames_release):
    (found,) = findings(logs(FP8_DENSE, [], version=version, ready=ready), "native-kernels", "unknown")
    assert ("logs no dense FP8 kernel" in found["cause"]) == blames_release
    assert ("whole start log" in found["fix"]) != blames_release
