"""Kernels that the engine does not log."""

import pytest

from tests.support.engine_logs import NO_FP4, NO_FP8, checkpoint, run, sglang, trtllm, vllm

W4A4 = checkpoint("attention nvfp4 fp4", "experts nvfp4 fp4")


def test_sglangs_automatic_choices_come_from_the_matrix(tmp_path):
    checked = run(tmp_path, sglang(), W4A4, engine="sglang")
    assert checked.kernels("linear") == checked.kernels("moe") == [("flashinfer-cutlass", "inferred")]
    assert checked.only("native-kernels").message.count("(inferred)") == 2
    assert checked.verdict == "accepted"


@pytest.mark.parametrize(
    ("setting", "component"), [("fp4_gemm_runner_backend", "linear"), ("moe_runner_backend", "moe")]
)
def test_a_configured_fallback_fails_without_any_warning_in_the_log(tmp_path, setting, component):
    checked = run(tmp_path, sglang(**{setting: "marlin"}), W4A4, engine="sglang")
    assert checked.raised == [("weight-only-fallback", "fail", component)]
    assert checked.kernels(component) == [("marlin", "inferred")]


def test_the_recipes_flags_stand_in_for_a_missing_echo(tmp_path):
    text = sglang().partition("\n")[2]
    checked = run(tmp_path, text, W4A4, engine="sglang", args=["--fp4-gemm-backend", "marlin"])
    assert checked.raised == [("weight-only-fallback", "fail", "linear")]


def test_a_line_outranks_the_matrix(tmp_path):
    checked = run(tmp_path, sglang(NO_FP8), checkpoint("dense fp8-block fp8"), engine="sglang")
    assert checked.raised == [("weight-only-fallback", "fail", "linear")]


def test_a_weight_only_part_explains_a_warning_beside_inferred_native_ones(tmp_path):
    mixed = checkpoint("attention nvfp4 fp4", "dense nvfp4-a16 16bit", "experts nvfp4 fp4")
    assert run(tmp_path, sglang(NO_FP4), mixed, engine="sglang").raised == []
    assert run(tmp_path, sglang(NO_FP4, fp4_gemm_runner_backend="marlin"), mixed, engine="sglang").verdict == "rejected"


def test_a_runner_without_a_path_for_the_format_is_not_reported_as_chosen(tmp_path):
    text = sglang(moe_runner_backend="flashinfer_cutlass")
    assert run(tmp_path, text, checkpoint("experts fp8-block fp8"), engine="sglang").kernels("moe") == [
        ("triton", "inferred")
    ]


def test_an_unknown_backend_is_not_replaced_by_the_matrix(tmp_path):
    checked = run(tmp_path, sglang(moe_runner_backend="future"), W4A4, engine="sglang")
    assert checked.raised == [("native-kernels", "unknown", "moe")]


@pytest.mark.parametrize(
    ("engine", "text"),
    [
        ("sglang", ""),
        ("sglang", sglang(ready=False)),
        ("trtllm", trtllm(ready=False)),
        ("trtllm", trtllm().partition("\n")[2]),
    ],
)
def test_nothing_is_inferred_from_less_than_a_start(tmp_path, engine, text):
    checked = run(tmp_path, text, W4A4, engine=engine)
    assert checked.verdict == "incomplete"
    assert {basis for _, basis in checked.kernels("linear") + checked.kernels("moe")} == {"unknown"}


def test_tensorrt_llm_is_inferred_from_a_whole_start(tmp_path):
    checked = run(tmp_path, trtllm(), W4A4, engine="trtllm")
    assert (checked.verdict, checked.kernels("moe")) == ("accepted", [("cutlass", "inferred")])


def test_tensorrt_llm_overruling_its_backend_is_observed(tmp_path):
    line = "MoE backend TRTLLM cannot serve this layer (sm); running MarlinCudaNvfp4Impl instead."
    checked = run(tmp_path, trtllm(line, backend="TRTLLM"), W4A4, engine="trtllm")
    assert ("weight-only-fallback", "fail", "moe") in checked.raised
    assert checked.kernels("moe") == [("marlin", "observed")]


def test_tensorrt_llm_overruling_it_for_an_unquantized_mtp_layer_leaves_the_experts_alone(tmp_path):
    line = "Check out details in quant_config: QuantConfig(quant_algo=None). Using CutlassFusedMoE instead."
    checked = run(tmp_path, trtllm(line, backend="TRTLLM"), W4A4, engine="trtllm", arch="sm_100")
    assert (checked.kernels("moe"), checked.raised) == ([("trtllm-gen", "inferred")], [])


def test_tensorrt_llm_1_3_overrules_it_in_other_words(tmp_path):
    line = "quant_config: QuantConfig(quant_algo=FP8, kv_cache_quant_algo=None). Using CutlassFusedMoE instead."
    checked = run(tmp_path, trtllm(line, backend="TRTLLM"), checkpoint("experts fp8 fp8"), engine="trtllm")
    assert checked.kernels("moe") == [("cutlass", "observed")]
    assert [found[:2] for found in checked.raised] == [("slower-kernel", "warn")]


@pytest.mark.parametrize(
    ("part", "verdict"),
    [("dense awq 16bit", "accepted"), ("dense w4a8 fp8", "incomplete"), ("experts fp8-block fp8", "incomplete")],
)
def test_an_undocumented_format_is_not_inferred_to_be_native(tmp_path, part, verdict):
    assert run(tmp_path, trtllm(), checkpoint(part), engine="trtllm").verdict == verdict


@pytest.mark.parametrize(
    ("engine", "start", "part", "component", "kernel"),
    [
        ("trtllm", trtllm, "dense fp8-block fp8", "linear", "fp8-block-scaling"),
        ("trtllm", trtllm, "dense fp8-rowwise fp8", "linear", "fp8-rowwise"),
        ("sglang", sglang, "dense int8 int8", "linear", "cutlass"),
        ("sglang", sglang, "experts int8 int8", "moe", "triton"),
        ("vllm", vllm, "dense bnb 16bit", "linear", "bitsandbytes"),
        ("vllm", vllm, "experts bnb 16bit", "moe", "bitsandbytes"),
    ],
)
def test_an_engines_only_kernel_is_inferred_once_it_is_ready(tmp_path, engine, start, part, component, kernel):
    checked = run(tmp_path, start(), checkpoint(part), engine=engine)
    assert (checked.verdict, checked.kernels(component)) == ("accepted", [(kernel, "inferred")])
    assert run(tmp_path, start(ready=False), checkpoint(part), engine=engine).verdict == "incomplete"


def test_a_backend_forced_on_vllm_is_inferred(tmp_path):
    checked = run(tmp_path, vllm(), checkpoint("experts nvfp4 fp4"), args=["--moe-backend=flashinfer_cutlass"])
    assert (checked.verdict, checked.kernels("moe")) == ("accepted", [("flashinfer-cutlass", "inferred")])
