"""Formats from JSON alone. Every config here is made up, in the shape that the engines' source reads."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.checkpoint.reader import read_checkpoint
from preflight.core.errors import InputError
from tests.support.checkpoints import LLAMA, MOE, compressed, group, modelopt, parts, quantized, sidecar, write
from tests.support.program import corpus

FP4, FP8, INT8 = ("float", 4), ("float", 8), ("int", 8)
BLOCKS = {"quant_method": "fp8", "weight_block_size": [128, 128]}
DEEPSEEK_V4 = MOE | {"model_type": "deepseek_v4", "n_shared_experts": 1, "num_nextn_predict_layers": 1}


def rounded(**keys):
    return {"quant_method": "auto-round", "bits": 4, "group_size": 128, **keys}


def quark(weight, inputs=None, **keys):
    return {"quant_method": "quark", "global_quant_config": {"weight": weight, "input_tensors": inputs}, **keys}


QUARK_FP4 = {"dtype": "fp4", "qscheme": "per_group", "group_size": 32, "scale_format": "e8m0"}
QUARK_FP8 = {"dtype": "fp8_e4m3", "qscheme": "per_channel"}
UNIFORM = [
    (modelopt("FP8"), "fp8/fp8"),
    (modelopt("FP8_PER_CHANNEL_PER_TOKEN"), "fp8-rowwise/fp8"),
    (modelopt("fp8_pb_wo"), "fp8-block/fp8"),
    (modelopt("MXFP8"), "mxfp8/fp8"),
    (modelopt("NVFP4"), "nvfp4/fp4"),
    (modelopt("NVFP4_AWQ"), "nvfp4/fp4"),
    (modelopt("W4A16_NVFP4"), "nvfp4-a16/16bit"),
    (modelopt("NVFP4", config_groups={"g": group(*FP4, None, 16)}), "nvfp4-a16/16bit"),
    (modelopt("INT8_PB_WO"), "int8/16bit"),
    ({"quant_algo": "NVFP4"}, "nvfp4/fp4"),
    ({"quant_method": "modelopt_fp4", "quantization": {"quant_algo": "NVFP4"}}, "nvfp4/fp4"),
    ({"quant_method": "fp8", "weight_block_size": None}, "fp8/fp8"),
    (BLOCKS, "fp8-block/fp8"),
    ({"quant_method": "mxfp8", "weight_block_size": [1, 32]}, "mxfp8/fp8"),
    ({"quant_method": "fbgemm_fp8"}, "fp8-rowwise/fp8"),
    ({"quant_method": "AWQ", "bits": 4}, "awq/16bit"),
    ({"quant_method": "gptq", "bits": 8, "desc_act": False}, "gptq/16bit"),
    ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "bnb/16bit"),
    ({"load_in_8bit": True}, "bnb/None"),
    (rounded(data_type="int", packing_format="auto_round:auto_gptq"), "gptq/16bit"),
    (rounded(data_type="int", packing_format="auto_round:auto_awq"), "awq/16bit"),
    (rounded(data_type="mx_fp", group_size=32, act_bits=4), "mxfp4/fp4"),
    (rounded(data_type="mx_fp", group_size=32, bits=8, act_bits=8), "mxfp8/fp8"),
    (rounded(data_type="nv_fp", group_size=16, act_bits=4, act_data_type="nv_fp4_with_static_gs"), "nvfp4/fp4"),
    (rounded(data_type="fp", bits=8, group_size=[128, 128], act_bits=8), "fp8-block/fp8"),
    (compressed(group(*FP4, "tensor_group", 16, FP4)), "nvfp4/fp4"),
    (compressed(group(*FP4, "tensor_group", 16)), "nvfp4-a16/16bit"),
    (compressed(config_groups={"NVFP4A16": group(*FP4, "tensor_group", 16, FP4)}), "nvfp4/fp4"),
    (compressed(group(*FP4, "group", 32, FP4)), "mxfp4/fp4"),
    (compressed(group(*FP8, "group", 32, FP8)), "mxfp8/fp8"),
    (compressed(group(*FP8, "tensor", None, FP8)), "fp8/fp8"),
    (compressed(group(*FP8, "channel", None, FP8)), "fp8-rowwise/fp8"),
    (compressed(group(*FP8, "channel")), "fp8-rowwise/16bit"),
    (compressed(group(*FP8, "block", None, FP8)), "fp8-block/fp8"),
    (compressed(group("int", 4, "group", 128), transform_config={"config_groups": {"u": {}}}), "int4/16bit"),
    (compressed(group("int", 4, "group", 128, FP8)), "w4a8/fp8"),
    (compressed(group("int", 4, "channel", None, INT8)), "w4a8/int8"),
    (compressed(group(*INT8, "channel", None, INT8)), "int8/int8"),
    (compressed(group(*INT8, "group", 128)), "int8/16bit"),
    (compressed(kv_cache_scheme={"type": "float", "num_bits": 8}), "bf16/16bit"),
    (quark(QUARK_FP4, QUARK_FP4), "mxfp4/fp4"),
    (quark(QUARK_FP8, QUARK_FP8), "fp8-rowwise/fp8"),
    ({}, "bf16/16bit"),
    (None, "bf16/16bit"),
]


@pytest.mark.parametrize(("block", "expected"), UNIFORM)
def test_one_scheme_for_every_layer(tmp_path, block, expected):
    checkpoint = read_checkpoint(write(tmp_path, quantized(block)))
    assert parts(checkpoint) == f"attention={expected} dense={expected}"
    assert checkpoint.formats == (expected.split("/")[0],)
    assert not checkpoint.unknown


EXPERTS_ONLY = "attention=bf16/16bit experts=nvfp4/fp4"
EVERY_PROJECTION = [f"model.layers.{n}.self_attn.{x}_proj" for n in range(2) for x in "qkvo"]
MIXED = [
    (modelopt("NVFP4", ignore=["*self_attn*"]), EXPERTS_ONLY),
    (modelopt("NVFP4", exclude_modules=["model.layers.0.self_attn*", "model.layers.1.self_attn*"]), EXPERTS_ONLY),
    (modelopt("NVFP4", ignore=EVERY_PROJECTION), EXPERTS_ONLY),
    (modelopt("NVFP4", ignore=["*.mlp.gate", "lm_head"]), "attention=nvfp4/fp4 experts=nvfp4/fp4"),
    (modelopt("NVFP4", ignore=["model.layers.1.*"]), f"attention=nvfp4/fp4 {EXPERTS_ONLY} experts=bf16/16bit"),
    (compressed(group(*FP4, "tensor_group", 16, FP4), ignore=["re:.*self_attn.*", "re:.*gate$"]), EXPERTS_ONLY),
    (compressed(group(*FP4, "tensor_group", 16, FP4, [r"re:.*experts\.\d+\.(up|gate|down)_proj"])), EXPERTS_ONLY),
    (compressed(group(*FP4, "tensor_group", 16, FP4, ["RoutedExperts"])), EXPERTS_ONLY),
    # To compressed-tensors, a parent's name does not cover the layers in it.
    (
        compressed(group(*FP8, "tensor", None, FP8), ignore=["model.layers.0.self_attn"]),
        "attention=fp8/fp8 experts=fp8/fp8",
    ),
    (
        compressed(group(*FP4, "tensor_group", 16, FP4), group(*FP8, "block", None, FP8, ["re:.*self_attn.*"])),
        "attention=fp8-block/fp8 experts=nvfp4/fp4",
    ),
    (
        compressed(
            group(*FP8, "block", None, FP8, ["re:.*odd_attn.*"]), group("int", 4, "group", 32, None, ["re:.*mlp"])
        ),
        "attention=fp8-block/fp8 attention=bf16/16bit experts=int4/16bit",
    ),
    ({"quant_method": "w4afp8"}, "attention=fp8-block/fp8 experts=w4a8/fp8"),
    ({"quant_method": "mxfp4"}, "attention=bf16/16bit experts=mxfp4/16bit"),
    ({"quant_method": "mxfp8", "moe_quant_algo": "NVFP4"}, "attention=mxfp8/fp8 experts=nvfp4/fp4"),
    (BLOCKS | {"store_dtype": "mxfp4"}, "attention=fp8-block/fp8 experts=mxfp4/None"),
    (BLOCKS | {"routed_experts_quant_method": "mxfp4"}, "attention=fp8-block/fp8 experts=mxfp4/None"),
    (BLOCKS | {"ignored_layers": EVERY_PROJECTION}, "attention=bf16/16bit experts=fp8-block/fp8"),
    ({"quant_method": "awq", "modules_to_not_convert": ["gate", "attn"]}, "attention=bf16/16bit experts=awq/16bit"),
    ({"quant_method": "gptq", "dynamic": {"-:.*attn.*": {}}}, "attention=bf16/16bit experts=gptq/16bit"),
    (rounded(extra_config={".*self_attn.*": {"bits": 16}}), "attention=bf16/16bit experts=gptq/16bit"),
    (quark(QUARK_FP4, QUARK_FP4, exclude=["*self_attn*"]), "attention=bf16/16bit experts=mxfp4/fp4"),
    (
        quark(QUARK_FP4, layer_quant_config={"*self_attn*": {"weight": QUARK_FP8, "input_tensors": QUARK_FP8}}),
        "attention=fp8-rowwise/fp8 experts=mxfp4/16bit",
    ),
    (
        modelopt(
            "MIXED_PRECISION",
            config_groups={"wrong": group(*FP4, None, 16, FP4)},
            quantized_layers={f"model.layers.{n}.mlp.experts": {"quant_algo": "W4A16_NVFP4"} for n in range(2)},
        ),
        "attention=bf16/16bit experts=nvfp4-a16/16bit",
    ),
]


@pytest.mark.parametrize(("block", "expected"), MIXED)
def test_skip_lists_and_mixtures(tmp_path, block, expected):
    assert parts(read_checkpoint(write(tmp_path, quantized(block, MOE)))) == expected


AWQ = {"quant_method": "awq"}
MISTRAL = {"dim": 256, "n_layers": 2, "n_heads": 8, "hidden_dim": 512}
MISTRAL_FP8 = MISTRAL | {"quantization": {"qformat_weight": "fp8_e4m3", "qscheme_act": "TENSOR"}}
LISTED = {"model.layers.0.self_attn.o_proj": {"quant_algo": "FP8"}, "lm_head": {"quant_algo": "NVFP4"}}


@pytest.mark.parametrize(
    ("config", "files", "formats"),
    [
        (quantized(AWQ), sidecar("FP8"), "awq"),
        (LLAMA | {"compression_config": AWQ}, sidecar("FP8"), "fp8"),
        (LLAMA | {"compression_config": AWQ, "text_config": {"quantization_config": BLOCKS}}, {}, "awq"),
        ({"text_config": quantized(BLOCKS)}, {}, "fp8-block"),
        (quantized(modelopt("MIXED_PRECISION")), sidecar("MIXED_PRECISION", quantized_layers=LISTED), "fp8 nvfp4"),
        (quantized({"quant_method": "modelopt"}), sidecar("NVFP4"), "nvfp4"),
        (LLAMA, sidecar(None, kv_cache_quant_algo="FP8"), "bf16"),
        (LLAMA, {"quantize_config.json": {"bits": 4, "group_size": 128, "desc_act": False}}, "gptq"),
        (LLAMA, {"quant_config.json": {"w_bit": 4, "q_group_size": 128, "zero_point": True}}, "awq"),
        (None, {"params.json": MISTRAL_FP8}, "fp8"),
        (None, {"params.json": quantized(compressed(group(*FP4, "tensor_group", 16, FP4)), MISTRAL)}, "nvfp4"),
        (LLAMA, {"params.json": MISTRAL_FP8}, "bf16"),
        ({"text_config": {"torch_dtype": "float16"}}, {}, "fp16"),
        (LLAMA | {"dtype": "float32"}, {}, "fp32"),
    ],
)
def test_which_file_counts(tmp_path, config, files, formats):
    assert " ".join(read_checkpoint(write(tmp_path, config, files)).formats) == formats


@pytest.mark.parametrize(
    ("keys", "traits"),
    [
        ({"num_experts": None}, ""),
        ({"num_local_experts": 0}, ""),
        ({"num_local_experts": "8", "kv_lora_rank": 512.0}, "moe mla"),
        ({"text_config": {"n_routed_experts": 8, "kv_lora_rank": 512}}, "moe mla"),
        ({"moe": {"num_experts": 8}}, "moe"),
        ({"model_type": "deepseek_v4"}, "mla"),
        ({"layer_types": ["linear_attention", "full_attention"]}, "gdn"),
        ({"full_attention_interval": 4, "linear_num_value_heads": 32}, "gdn"),
    ],
)
def test_traits(tmp_path, keys, traits):
    checkpoint = read_checkpoint(write(tmp_path, LLAMA | keys))
    assert " ".join(name for name in ("moe", "mla", "gdn") if getattr(checkpoint, name)) == traits


def test_converted_experts_leave_the_rest_as_it_was(tmp_path):
    block = BLOCKS | {"moe_quant_algo": "NVFP4", "ignore": ["*.attn.*", "*.ffn.shared_experts.*", "mtp.*"]}
    checkpoint = read_checkpoint(write(tmp_path, quantized(block, DEEPSEEK_V4 | {"expert_dtype": "fp4"})))
    assert checkpoint.formats == ("fp8-block", "nvfp4")
    assert parts(checkpoint) == "attention=fp8-block/fp8 dense=fp8-block/fp8 experts=nvfp4/fp4"
    assert parts(checkpoint, "draft").endswith("experts=mxfp4/fp8")


def test_draft_and_vision_are_parts_of_their_own(tmp_path):
    base = {"text_config": LLAMA | {"mtp_num_hidden_layers": 1}, "vision_config": {"depth": 2}}
    checkpoint = read_checkpoint(write(tmp_path, quantized(modelopt("FP8", ignore=["mtp*", "model.visual*"]), base)))
    assert parts(checkpoint) == "attention=fp8/fp8 dense=fp8/fp8"
    assert parts(checkpoint, "draft") == parts(checkpoint, "vision") == "attention=bf16/16bit dense=bf16/16bit"


def test_two_files_that_differ_are_reported(tmp_path):
    block = modelopt("NVFP4", kv_cache_scheme={"type": "float", "num_bits": 8})
    checkpoint = read_checkpoint(write(tmp_path, quantized(block), sidecar("FP8", kv_cache_quant_algo="NVFP4")))
    assert (checkpoint.formats, checkpoint.kv_cache) == (("nvfp4",), "fp8")
    assert [item.fatal for item in checkpoint.disagreements] == [False, False]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (quantized({"quant_method": "hqq"}), "'hqq' is not known"),
        (quantized({"bits": 4, "group_size": 64}), "names no method"),
        (LLAMA | {"quantization": {"bits": 4, "group_size": 64}}, "names no method"),
        (quantized(modelopt("W2A2")), "'W2A2' is not known"),
        (quantized(modelopt("MIXED_PRECISION")), "quantized_layers"),
        (quantized(compressed(group("int", 3, "group", 128))), "3-bit int"),
        (quantized(compressed()), "no config_groups"),
        (quantized(BLOCKS, DEEPSEEK_V4), "expert_dtype"),
        ({"model_type": "llama"}, "nor a dtype"),
    ],
)
def test_nothing_is_guessed(tmp_path, config, words):
    assert words in read_checkpoint(write(tmp_path, config)).unknown


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*path, key))


ODD = [None, True, -1, 0, 10**40, 2**49, 1.5, "", "re:(", "[", "\ud800", [], [None], [[1]], {}, {"a": 1}, {"a": {}}]


@given(st.data())
def test_an_odd_value_anywhere_gives_an_answer_or_a_message(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("odd")
    for block, _ in data.draw(st.lists(st.sampled_from(UNIFORM + MIXED), min_size=8, max_size=8)):
        config = target = json.loads(json.dumps(quantized(block, MOE)))
        *path, last = data.draw(st.sampled_from(list(_places(config))[1:]))
        for key in path:
            target = target[key]
        target[last] = data.draw(st.sampled_from(ODD))
        try:
            checkpoint = read_checkpoint(write(folder, config))
        except InputError:
            continue
        assert checkpoint.formats or checkpoint.unknown
        assert checkpoint.model_dump_json()


def test_corpus():
    folder = corpus("checkpoints")
    for case in json.loads((folder / "index.json").read_text()):
        checkpoint = read_checkpoint(folder / case["dir"])
        assert (list(checkpoint.formats), checkpoint.moe) == (case["formats"], case["moe"]), case["dir"]
        assert not checkpoint.unknown and not checkpoint.disagreements, case["dir"]
