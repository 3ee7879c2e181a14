"""`preflight plan` on made-up checkpoints that an engine refuses, and on releases newer than the data."""

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.matrix import check_matrix
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.names import EngineName
from preflight.knowledge import versions
from preflight.knowledge.matrix import rows
from tests.support.checkpoints import LLAMA, MOE, compressed, group, modelopt, quantized, sidecar, write, write_gguf
from tests.support.inprocess import preflight_here
from tests.support.matrix_cases import job
from tests.support.program import findings
from tests.support.recipes import write_recipe
from tests.support.shipped import jobs_of

BNB = {"quant_method": "bitsandbytes", "load_in_4bit": True}
FBGEMM = {"quant_method": "fbgemm_fp8"}
FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False, "sym": True}
AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128}
ROWWISE = compressed(group("float", 8, "channel", inputs=("float", 8)))
INT8 = compressed(group("int", 8, "channel", inputs=("int", 8)))


@pytest.fixture
def plan(tmp_path):
    def run(config, engine, *flags, arch="sm_120", files=None):
        model = write(tmp_path / "model", config, files) if isinstance(config, dict) else config
        name, version, *args = engine.split()
        recipe = write_recipe(
            tmp_path,
            model={"id": str(model), "format": list(map(str, read_checkpoint(model).formats)) or "int4"},
            gpus={"arch": arch} if arch else "none",
            engines=[{"name": name, "version": version, "args": args}],
        )
        return preflight_here("plan", recipe, "--offline", "--json", *flags)

    return run


@pytest.mark.parametrize(
    ("block", "engine", "code"),
    [
        (BNB, "vllm 0.30.0", 1),
        (BNB, "vllm 0.36.0", 1),
        ({"load_in_4bit": True}, "vllm 0.36.0", 1),
        (BNB, "sglang 1.0.1", 0),
        (BNB, "trtllm 1.2.1", 1),
        (FBGEMM, "vllm 0.36.0", 1),
        (FBGEMM, "vllm 0.36.0 --allow-deprecated-quantization", 0),
        (FBGEMM, "vllm 0.36.0 --config serve.yaml", 0),
        (FBGEMM, "sglang 1.0.1", 1),
        ({"quant_method": "w8a8_fp8"}, "vllm 0.36.0 --allow-deprecated-quantization", 1),
        ({"quant_method": "w8a8_fp8"}, "sglang 1.0.1", 0),
        ({"quant_method": "hqq"}, "vllm 0.36.0", 1),
        ({"quant_method": "torchao"}, "vllm 0.36.0", 3),
        (modelopt("W4A16_AWQ"), "vllm 0.36.0", 1),
        (modelopt("NVFP4_AWQ"), "vllm 0.36.0", 1),
        (modelopt("NVFP4_AWQ"), "sglang 1.0.1", 0),
        (modelopt("FP8_PER_CHANNEL_PER_TOKEN"), "vllm 0.36.0", 0),
        (modelopt("FP8_PER_CHANNEL_PER_TOKEN"), "sglang 1.0.1", 1),
        (modelopt("NVFP4"), "trtllm 1.2.1", 0),
        (AWQ, "trtllm 1.2.1", 1),
        (AWQ, "vllm 0.36.0 --quantization awq_marlin", 0),
        (AWQ | {"bits": 8}, "vllm 0.36.0", 1),
        (modelopt("NVFP4"), "vllm 0.36.0 --quantization nvfp4", 0),
        (None, "vllm 0.36.0 --quantization fp8_per_tensor", 0),
        (None, "vllm 0.36.0 --quantization bitsandbytes", 1),
        (None, "vllm 0.36.0 -q awq", 1),
        (None, "sglang 1.0.1 --quantization gptq_marlin", 1),
        (None, "sglang 1.0.1 --quantization nvfp4", 1),
        (None, "sglang 1.0.1 --quantization unquant", 0),
        (AWQ, "vllm 0.35.0 --quantization gptq", 1),
        (AWQ, "sglang 1.0.1 --quantization fp8", 1),
        (AWQ, "sglang 1.0.1 --quantization awq", 0),
        (FP8, "vllm 0.36.0 --quantization modelopt", 1),
        (FP8, "vllm 0.36.0 --quantization modelopt --config serve.yaml", 0),
        (FP8, "vllm 0.36.0 --quantization fp8", 0),
        (FP8, "sglang 1.0.1 --quantization modelopt_fp4", 0),
        (ROWWISE, "vllm 0.36.0 --quantization fp8", 1),
        (ROWWISE, "vllm 0.36.0 --quantization compressed-tensors", 0),
        (ROWWISE, "sglang 1.0.1 --quantization fp8", 1),
        (ROWWISE, "sglang 1.0.1 --quantization w8a8_fp8", 0),
        (GPTQ, "vllm 0.36.0", 0),
        (GPTQ | {"desc_act": True}, "vllm 0.36.0", 1),
        (GPTQ | {"dynamic": {"+:.*mlp.*": {"desc_act": True}}}, "vllm 0.36.0", 1),
        (GPTQ | {"desc_act": True}, "sglang 1.0.1", 0),
        (GPTQ | {"sym": False}, "vllm 0.36.0", 1),
        (GPTQ | {"sym": False}, "sglang 1.0.1", 1),
        (GPTQ | {"sym": False}, "sglang 0.5.19", 0),
        ({"quant_method": "auto-round", "bits": 8, "data_type": "fp", "act_bits": 8}, "sglang 1.0.1", 1),
    ],
)
def test_what_the_engine_refuses_is_rejected(plan, block, engine, code):
    result = plan(quantized(block), engine)
    assert result.code == code, result.out
    assert {found["rule"] for found in findings(result.run, status="fail")} <= {
        "checkpoint-refused",
        "matrix-unsupported",
    }


def test_a_refusal_names_the_remedy_and_promises_no_kernel(plan):
    report = plan(quantized(FBGEMM), "vllm 0.36.0").run
    (found,) = findings(report, "checkpoint-refused")
    assert "--allow-deprecated-quantization" in found["fix"]
    assert findings(report, "matrix-support", "pass") == []


def test_vllm_overrules_the_flag_for_deepseek_v4(plan):
    result = plan(quantized(FP8, LLAMA | {"model_type": "deepseek_v4"}), "vllm 0.36.0 --quantization mxfp4")
    assert findings(result.run, status="fail") == []


@pytest.mark.parametrize(("engine", "code"), [("vllm 0.36.0", 1), ("trtllm 1.2.1", 1), ("llamacpp b9222", 0)])
def test_gguf(plan, tmp_path, engine, code):
    assert plan(write_gguf(tmp_path / "model.gguf"), engine).code == code


@pytest.mark.parametrize(
    ("block", "engine", "code"),
    [(BNB, "vllm 0.36.0", 1), (None, "vllm 0.36.0", 0), (AWQ, "llamacpp b9222", 1), (None, "llamacpp b9222", 1)],
)
def test_a_method_is_refused_on_the_cpu_too(plan, block, engine, code):
    assert plan(quantized(block), engine, arch=None).code == code


def test_a_users_row_vouches_for_a_plugin(plan, tmp_path):
    row = "matrix: [{engine: vllm, arch: sm_120, format: bnb, support: weight-only, source: made up}]"
    (tmp_path / "ours.yaml").write_text(row)
    assert plan(quantized(BNB), "vllm 0.36.0", "--knowledge", tmp_path / "ours.yaml").code == 0


@pytest.mark.parametrize(("method", "status"), [("bitsandbytes", "warn"), ("fbgemm_fp8", "fail")])
def test_a_run_is_stopped_only_where_no_plugin_can_help(method, status):
    checkpoint = Checkpoint(formats=[], moe=False, quant_method=method)
    (found,) = check_matrix(job(version="0.36.0"), checkpoint, tensor_parallel=1, planning=False)[1]
    assert (found.rule, found.status) == ("checkpoint-refused", status)


@pytest.mark.parametrize(
    ("block", "engine", "code"),
    [
        (INT8, "vllm 0.99.0", 1),
        (INT8, "sglang 9.0.0", 1),
        (BNB, "vllm 0.99.0", 1),
        (FBGEMM, "vllm 0.99.0", 1),
        (GPTQ | {"desc_act": True}, "vllm 0.99.0", 1),
        (AWQ, "trtllm 9.0.0", 1),
        (FP8, "vllm 0.99.0", 0),
    ],
)
def test_a_newer_release_is_refused_what_the_newest_known_one_is(plan, block, engine, code):
    assert plan(quantized(block), engine).code == code


@pytest.mark.parametrize("engine", EngineName)
def test_a_newer_release_has_the_rows_of_the_newest_known_one(engine):
    newest, newer = (versions.newest(engine), "99.0.0") if versions.span(engine) else ("b9222", "b99999")
    assert rows(engine, newer) == rows(engine, newest) != []


def cells(result, layer):
    return [(cell["format"], cell["kernel"]) for cell in result.run["facts"]["matrix"] if cell["layer"] == layer]


@pytest.mark.parametrize(
    ("config", "engine", "cache"),
    [
        (quantized(modelopt("NVFP4")), "vllm 0.36.0", []),
        (quantized(modelopt("NVFP4", kv_cache_quant_algo="FP8")), "vllm 0.36.0", ["fp8"]),
        (LLAMA, "vllm 0.36.0", ["fp8"]),
        (quantized(modelopt("NVFP4")), "trtllm 1.2.1", ["fp8"]),
    ],
)
def test_vllm_takes_the_cache_format_from_the_file_that_sets_the_quantization(plan, config, engine, cache):
    result = plan(config, engine, files=sidecar("NVFP4", kv_cache_quant_algo="FP8"))
    assert [name for name, _ in cells(result, "kv_cache")] == cache


@pytest.mark.parametrize(
    ("model_type", "args", "kernel"),
    [
        ("llama", "", "flash-attention"),
        ("gpt_oss", "", "flashinfer"),
        ("gemma3", "", "flashinfer"),
        ("gemma4", "", "triton"),
        ("gemma4", "--kv-cache-dtype fp8", "triton"),
        ("gemma4", "--kv-cache-dtype nvfp4", "flashinfer"),
    ],
)
def test_attention_depends_on_the_model(plan, model_type, args, kernel):
    assert cells(plan(LLAMA | {"model_type": model_type}, f"vllm 0.36.0 {args}"), "attention") == [("auto", kernel)]


@pytest.mark.parametrize(("model_type", "kernel"), [("kimi_k3", "deepgemm"), ("qwen3_moe", "marlin")])
def test_kimi_k3_has_its_own_path_for_mxfp4_experts(plan, model_type, kernel):
    config = quantized(compressed(group("float", 4, "group", 32)), MOE | {"model_type": model_type})
    assert cells(plan(config, "vllm 0.36.0"), "moe") == [("mxfp4", kernel)]


@pytest.mark.parametrize("shipped", jobs_of("vllm"), ids=lambda shipped: shipped.name)
def test_a_shipped_recipe_plans_on_0_36_as_on_0_35(shipped):
    def outcome(version):
        moved = shipped.model_copy(update={"engine": shipped.engine.model_copy(update={"version": version})})
        checkpoint = Checkpoint(formats=tuple(shipped.model.format), moe=True)
        touched, found = check_matrix(moved, checkpoint, tensor_parallel=shipped.gpus.count, planning=True)
        return [(cell.layer, cell.support, cell.kernel) for cell in touched], [
            (each.rule, each.status) for each in found
        ]

    assert outcome("0.36.0") == outcome("0.35.0")
