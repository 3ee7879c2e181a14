"""Memory and tensor parallelism, for made-up checkpoints."""

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.checkpoint.fit import check_fit
from preflight.core.config.job import Job
from tests.support.checkpoints import LLAMA, MOE, quantized, sidecar, write

GIB = 2**30
BLOCKS = {"quant_method": "fp8", "weight_block_size": [128, 128]}
WIDE = LLAMA | {"hidden_size": 4096, "num_attention_heads": 32, "intermediate_size": 4096}
NARROW_EXPERTS = quantized(BLOCKS, WIDE | {"num_experts": 8, "moe_intermediate_size": 768})


def fit(folder, rule, config, files=None, *, engine="vllm 0.35.0", args="", tp=1, dp=1, gpus=None, measured=None):
    name, version = engine.split()
    job = Job(
        name="made-up",
        source="made-up.yaml",
        model={"id": "made/up", "format": "bf16"},
        gpus={"arch": "sm_120", "count": tp * dp, **(gpus or {})},
        engine={"name": name, "version": version, "args": args},
    )
    checkpoint = read_checkpoint(write(folder, config, files))
    found = check_fit(job, checkpoint, tensor_parallel=tp, replicas=dp, memory_bytes=measured)
    return next((finding for finding in found if finding.rule == rule), None)


def weighing(gib):
    return {"model.safetensors.index.json": {"metadata": {"total_size": gib * GIB}, "weight_map": {}}}


@pytest.mark.parametrize(
    ("config", "gib", "options", "status"),
    [
        (LLAMA, 60, {"measured": 96 * GIB}, "pass"),
        (LLAMA, 60, {}, "info"),
        (LLAMA, 60, {"gpus": {"memory_gib": 48}}, "fail"),
        (LLAMA, 60, {"gpus": {"memory_gib": 96}, "measured": 32 * GIB}, "fail"),
        (LLAMA, 90, {}, "info"),
        (LLAMA, 95, {}, "warn"),
        (LLAMA, 90, {"engine": "vllm 0.34.0"}, "warn"),
        (LLAMA, 60, {"args": "--gpu-memory-utilization 0.5"}, "warn"),
        (LLAMA, 120, {}, "fail"),
        (LLAMA, 120, {"tp": 2}, "info"),
        (LLAMA, 120, {"args": "-pp 2", "gpus": {"count": 2}}, "info"),
        (LLAMA, 120, {"dp": 2}, "fail"),
        (MOE, 120, {"dp": 2}, "info"),
        (MOE, 120, {"dp": 2, "engine": "sglang 1.0.1"}, "fail"),
        (LLAMA, 120, {"args": "--cpu-offload-gb 40"}, "info"),
        (LLAMA, 120, {"args": "--cpu-offload-gb 10"}, "fail"),
        (LLAMA, 120, {"args": "--kv-offloading-size 64"}, "fail"),
        (LLAMA, 120, {"args": "--offload-group-size 4"}, "warn"),
        (LLAMA, 120, {"args": "--quantization fp8"}, "warn"),
        (quantized(BLOCKS), 120, {"args": "--quantization fp8"}, "fail"),
        (quantized({"quant_method": "awq", "bits": 4}), 120, {"args": "--quantization moe_wna16"}, "fail"),
        (LLAMA, 120, {"engine": "sglang 1.0.1", "args": "--quantization unquant"}, "fail"),
        (LLAMA | {"dtype": "float32"}, 120, {}, "warn"),
        (LLAMA, 140, {"args": "--cpu-offload-gb 100", "gpus": {"arch": "sm_121"}}, "fail"),
        (LLAMA, 120, {"engine": "llamacpp b9000"}, "warn"),
        (LLAMA, 1, {"gpus": {"arch": "sm_75"}}, "unknown"),
    ],
)
def test_memory(tmp_path, config, gib, options, status):
    assert fit(tmp_path, "memory-fit", config, weighing(gib), **options).status.value == status


def test_an_assumed_gpu_is_named(tmp_path):
    assert "assumes the largest sm_120 GPU" in fit(tmp_path, "memory-fit", LLAMA, weighing(1)).message


def test_a_config_alone_gives_an_estimate(tmp_path):
    """The shape of Llama 3.1 70B: 70.55 billion weights of two bytes."""
    shape = {"hidden_size": 8192, "intermediate_size": 28672, "num_hidden_layers": 80, "num_attention_heads": 64}
    config = LLAMA | shape | {"num_key_value_heads": 8, "vocab_size": 128256, "tie_word_embeddings": False}
    found = fit(tmp_path, "memory-fit", config, gpus={"memory_gib": 48})
    assert (found.status.value, "about 131.4 GiB" in found.message) == ("fail", True)
    assert fit(tmp_path, "memory-fit", config, gpus={"memory_gib": 128}).status.value == "warn"


SGLANG = {"engine": "sglang 1.0.1"}


@pytest.mark.parametrize(
    ("config", "options", "status"),
    [
        (LLAMA, {"tp": 1}, None),
        (LLAMA, {"tp": 8}, "pass"),
        (LLAMA, {"tp": 3}, "fail"),
        (LLAMA, {"tp": 3, "engine": "trtllm 1.3.0"}, "warn"),
        (LLAMA, {"tp": 3, "engine": "llamacpp b9000"}, None),
        (LLAMA, {"tp": 3, "args": "--enable-dp-attention --dp-size 3", **SGLANG}, "pass"),
        (LLAMA | {"num_attention_heads": 24}, {"tp": 6}, "fail"),
        (LLAMA | {"num_attention_heads": 24, "kv_lora_rank": 512}, {"tp": 6}, "pass"),
        (quantized({"quant_method": "awq", "group_size": 128}, WIDE | {"intermediate_size": 29568}), {"tp": 2}, "fail"),
        (NARROW_EXPERTS, {"tp": 2, **SGLANG}, "pass"),
        (NARROW_EXPERTS, {"tp": 4, **SGLANG}, "fail"),
        (NARROW_EXPERTS, {"tp": 4, "args": "--ep-size 2", **SGLANG}, "pass"),
        (NARROW_EXPERTS, {"tp": 4}, "warn"),
        (NARROW_EXPERTS, {"tp": 4, "args": "--enable-expert-parallel"}, "pass"),
        (quantized({"quant_method": "mxfp4"}, MOE | {"moe_intermediate_size": 2880}), {"tp": 8}, "pass"),
        ({"dtype": "bfloat16"}, {"tp": 2}, "unknown"),
    ],
)
def test_tensor_parallel(tmp_path, config, options, status):
    found = fit(tmp_path, "tensor-parallel", config, **options)
    assert (found and found.status.value) == status


def test_the_sizes_that_suit_are_named(tmp_path):
    assert "(1, 2, 4, 8)" in fit(tmp_path, "tensor-parallel", LLAMA, tp=3).fix


ACT_ORDER = {"quant_method": "gptq", "bits": 4, "desc_act": True, "group_size": 128}
ONLY_FP8 = sidecar("MIXED_PRECISION", quantized_layers={"model.layers.0.mlp.up_proj": {"quant_algo": "FP8"}})


@pytest.mark.parametrize(
    ("config", "files", "engine", "status"),
    [
        (quantized(ACT_ORDER), None, "vllm 0.35.1", "fail"),
        (quantized(ACT_ORDER), None, "vllm 0.99.0", "fail"),
        (quantized(ACT_ORDER), None, "vllm 0.29.0", "warn"),
        (quantized(ACT_ORDER), None, "sglang 1.0.1", None),
        (quantized(ACT_ORDER | {"group_size": -1}), None, "vllm 0.35.0", None),
        (quantized(ACT_ORDER | {"desc_act": False, "bits": 3}), None, "vllm 0.35.0", "warn"),
        (quantized({"quant_method": "auto-round", "bits": 4, "data_type": "nv_fp"}), None, "vllm 0.35.0", "fail"),
        (quantized({"quant_method": "awq", "bits": 8}), None, "vllm 0.35.0", "warn"),
        (LLAMA, sidecar("W4A16_NVFP4"), "vllm 0.35.0", "fail"),
        (LLAMA, sidecar("NVFP4"), "vllm 0.35.0", None),
        (LLAMA, ONLY_FP8, "sglang 1.0.1", "warn"),
        (LLAMA, ONLY_FP8, "vllm 0.32.0", "warn"),
        (LLAMA, ONLY_FP8, "vllm 0.33.0", None),
    ],
)
def test_options_that_an_engine_refuses(tmp_path, config, files, engine, status):
    found = fit(tmp_path, "checkpoint-refused", config, files, engine=engine)
    assert (found and found.status.value) == status
