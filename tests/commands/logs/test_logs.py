"""`preflight logs` as a whole."""

import json

import pytest

from tests.support.engine_logs import NO_FP4, gemm, moe, sglang, trtllm, vllm
from tests.support.inprocess import preflight_here
from tests.support.program import findings, preflight, statuses

FALLBACK = vllm(moe("MARLIN"), NO_FP4, "GPU KV cache size: 1,234,560 tokens")
NATIVE = vllm(gemm("CutlassNvFp4LinearKernel"), moe("FLASHINFER_CUTLASS"))
ATTENTION = "Using FLASHINFER attention backend out of potential backends: ['FLASHINFER']."


def logs(text, *options):
    return preflight_here("logs", "-", "--json", *options, stdin=text.encode())


def judge_each(folder, texts, *options):
    paths = [folder / f"{index}.log" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return preflight_here("logs", *paths, "--json", *options)


@pytest.mark.parametrize(
    ("options", "code", "status", "settled_by"),
    [
        ("", 0, ["warn"], "--checkpoint"),
        ("--strict", 1, ["fail"], "--checkpoint"),
        ("--format nvfp4", 0, ["warn"], "--arch"),
        ("--format nvfp4 --arch 12.0", 1, ["fail"], ""),
        ("--format nvfp4 --arch sm_90", 0, ["info"], ""),
        ("--format nvfp4-a16", 0, [], ""),
        ("--format nvfp4,nvfp4-a16 --arch sm_120", 0, ["warn"], "--checkpoint"),
    ],
)
def test_the_format_and_the_gpu_settle_a_weight_only_kernel(options, code, status, settled_by):
    result = logs(FALLBACK, *options.split())
    assert (result.code, statuses(result.json, "weight-only-fallback")) == (code, status)
    assert all(settled_by in found["fix"] for found in findings(result.json, "weight-only-fallback"))


def test_the_log_of_gpt_oss_settles_what_the_format_mxfp4_leaves_open(tmp_path):
    texts = [vllm(moe("MARLIN", "Mxfp4"), config=config) for config in ("quantization=gpt_oss_mxfp4, ", "")]
    judged = judge_each(tmp_path, texts, "--format", "mxfp4", "--arch", "sm_120").json["facts"]["logs"]
    assert [statuses(log, "weight-only-fallback") for log in judged] == [[], ["warn"]]


def test_a_checkpoint_settles_it(tmp_path):
    config = {"model_type": "qwen3_moe", "num_experts": 8, "num_hidden_layers": 2}
    quantization = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    (tmp_path / "config.json").write_text(json.dumps({**config, "quantization_config": quantization}))
    result = logs(FALLBACK, "--checkpoint", tmp_path, "--arch", "sm_120")
    assert [found["component"] for found in findings(result.json, status="fail")] == ["moe"]
    assert result.json["facts"]["checkpoint"]["formats"] == ["nvfp4"]


def test_deepseek_v4s_experts_ask_for_fp8_activations(tmp_path):
    config = {"model_type": "deepseek_v4", "n_routed_experts": 8, "num_hidden_layers": 2, "expert_dtype": "fp4"}
    quantization = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    (tmp_path / "config.json").write_text(json.dumps({**config, "quantization_config": quantization}))
    dense = "Selected DeepGemmFp8BlockScaledMMKernel for Fp8LinearMethod"
    texts = [vllm(dense, moe(backend, "Mxfp4")) for backend in ("DEEPGEMM_MXFP4", "MARLIN")]
    prepared = "Preparing DSv4 MXFP4 experts for FlashInfer SM120 CUTLASS {} (layer: model.layers.0.mlp.experts)..."
    texts += [sglang(prepared.format(precision)) for precision in ("W4A8", "W4A16")]
    judged = judge_each(tmp_path, texts, "--checkpoint", tmp_path, "--arch", "sm_120").json["facts"]["logs"]
    assert [log["verdict"] for log in judged] == ["accepted", "rejected"] * 2


def test_sglangs_kernels_are_inferred_from_its_echo(tmp_path):
    texts = [sglang(), sglang(fp4_gemm_runner_backend="marlin")]
    native, fallback = judge_each(tmp_path, texts, "--format", "nvfp4", "--arch", "sm_120").json["facts"]["logs"]
    assert (native["verdict"], fallback["verdict"]) == ("accepted", "rejected")
    assert {"component": "linear", "name": "marlin", "kernel": "marlin", "basis": "inferred"} in fallback["selections"]


def test_weights_that_never_quantize_activations_raise_nothing_without_options(tmp_path):
    texts = [
        vllm(moe("MARLIN", "WNA16"), "Using MarlinExperts"),
        vllm("Using Marlin backend for WNA16 MoE"),
        vllm("Using MarlinExperts", config="quantization=awq_marlin, "),
        vllm("Using MarlinLinearKernel for CompressedTensorsWNA16"),
        vllm(moe("TRITON", "Unquantized")),
        sglang(quantization="awq_marlin", moe_runner_backend="marlin"),
    ]
    assert judge_each(tmp_path, texts, "--strict").code == 0


def test_a_log_that_shows_no_kernels_is_incomplete(tmp_path):
    cut = vllm(ATTENTION, config="quantization=compressed-tensors, ", ready=False)
    texts = ["", "hello\n", vllm(), vllm(ready=False), cut, sglang(ready=False), trtllm(ready=False)]
    result = judge_each(tmp_path, texts)
    assert result.code == 3
    assert [statuses(log, "kernels-logged") for log in result.json["facts"]["logs"]] == [["unknown"]] * len(texts)


def test_each_file_is_judged_by_itself_and_the_worst_counts(tmp_path):
    result = judge_each(tmp_path, [NATIVE, FALLBACK, ""], "--format", "nvfp4", "--arch", "sm_120")
    assert [log["verdict"] for log in result.json["facts"]["logs"]] == ["accepted", "rejected", "incomplete"]
    assert (result.code, result.json["verdict"]) == (1, "rejected")


def test_a_knowledge_file_adds_a_kernel(tmp_path):
    knowledge = tmp_path / "own.yaml"
    knowledge.write_text(
        "kernels:\n  - {names: {future: FUTURE}, computes: quantized, formats: nvfp4, source: made up}\n"
    )
    options = ("--format", "nvfp4", "--arch", "sm_120")
    assert logs(vllm(moe("FUTURE")), *options).code == 3
    assert logs(vllm(moe("FUTURE")), *options, "--knowledge", knowledge).code == 0


def test_the_terminal_summary():
    out = preflight("logs", "-", "--format", "nvfp4", "--arch", "sm_120", stdin=FALLBACK.encode()).out
    assert out.startswith("vLLM 0.32.0, ")
    assert ["moe", "marlin", "MARLIN", "observed"] in [line.split() for line in out.splitlines()]
    assert "KV cache capacity: 1,234,560 tokens" in out
    assert "fail[weight-only-fallback]: the experts run in 16 bit" in out
    assert out.splitlines()[-1].startswith("REJECTED")


@pytest.mark.parametrize(
    ("args", "says"), [(["-", "--format", "nvpf4"], "did you mean 'nvfp4'"), (["absent.log"], "absent.log")]
)
def test_bad_usage_exits_2(args, says):
    result = preflight_here("logs", *args)
    assert (result.code, says in result.err) == (2, True)
