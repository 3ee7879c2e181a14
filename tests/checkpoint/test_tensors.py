"""Made-up safetensors files, held against their config."""

import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.checkpoint.contents import check_files
from tests.support.checkpoints import (
    ATTENTION,
    DENSE,
    LFS_POINTER,
    LLAMA,
    MOE,
    compressed,
    group,
    layer,
    modelopt,
    parts,
    quantized,
    safetensors,
    sharded,
    write,
)

BLOCKS = {"quant_method": "fp8", "weight_block_size": [128, 128]}
CONFIGS = {
    "bf16": None,
    "fp8": {"quant_method": "fp8"},
    "fp8-rowwise": {"quant_method": "fbgemm_fp8"},
    "fp8-block": BLOCKS,
    "mxfp8": modelopt("MXFP8"),
    "nvfp4": compressed(group("float", 4, "tensor_group", 16, ("float", 4))),
    "nvfp4-a16": compressed(group("float", 4, "tensor_group", 16)),
    "mxfp4": compressed(group("float", 4, "group", 32)),
    "awq": {"quant_method": "awq"},
    "gptq": {"quant_method": "gptq"},
    "int4": compressed(group("int", 4, "group", 128)),
    "int8": compressed(group("int", 8, "channel", None, ("int", 8))),
    "bnb": {"quant_method": "bitsandbytes", "load_in_4bit": True},
}
AROUND = {
    "model.embed_tokens.weight": ("BF16", 64, 256),
    "model.norm.weight": ("BF16", 256),
    "model.layers.0.mlp.gate.weight": ("BF16", 4, 256),
    "lm_head.weight": ("BF16", 64, 256),
}
PLAIN = layer(ATTENTION, "bf16"), layer(DENSE, "bf16")
SECOND = "model-00002-of-00002.safetensors"
INDEX = "model.safetensors.index.json"


def problems(checkpoint):
    found = check_files(checkpoint, weights_required=True)
    return [(f.rule, f.status.value) for f in found if f.status.value in ("warn", "fail")]


@pytest.mark.parametrize("declared", CONFIGS)
def test_every_layout_against_every_config(tmp_path, declared):
    for stored in CONFIGS:
        if {declared, stored} == {"int4", "int8"}:  # both come packed in I32 and plain in I8
            continue
        files = sharded(AROUND, layer(ATTENTION, stored), layer(DENSE, stored))
        checkpoint = read_checkpoint(write(tmp_path, quantized(CONFIGS[declared]), files))
        assert problems(checkpoint) == ([] if stored == declared else [("checkpoint-mismatch", "fail")]), stored
        assert checkpoint.formats == (stored,)


@pytest.mark.parametrize(("algorithm", "expected"), [("NVFP4", "nvfp4/fp4"), ("W4A16_NVFP4", "nvfp4-a16/16bit")])
def test_modelopts_input_scale_proves_nothing(tmp_path, algorithm, expected):
    files = sharded(layer(ATTENTION, "bf16"), layer(DENSE, "modelopt-nvfp4"))
    checkpoint = read_checkpoint(write(tmp_path, quantized(modelopt(algorithm, ignore=["*self_attn*"])), files))
    assert (parts(checkpoint), problems(checkpoint)) == (f"attention=bf16/16bit dense={expected}", [])


@pytest.mark.parametrize(("layout", "formats"), [("deepseek-fp4", "fp8-block mxfp4"), ("deepseek-fp8", "fp8-block")])
def test_tensors_settle_deepseek_v4(tmp_path, layout, formats):
    files = sharded(layer("layers.0.attn.wq_b", "deepseek-fp8"), layer("layers.0.ffn.experts.0.w1", layout))
    checkpoint = read_checkpoint(write(tmp_path, quantized(BLOCKS, MOE | {"model_type": "deepseek_v4"}), files))
    assert (" ".join(checkpoint.formats), checkpoint.unknown, problems(checkpoint)) == (formats, None, [])


def test_fused_experts_of_gpt_oss(tmp_path):
    experts = "model.layers.0.mlp.experts.down_proj"
    tensors = {f"{experts}_blocks": ("U8", 4, 64, 2, 16), f"{experts}_scales": ("U8", 4, 64, 2)}
    files = sharded(layer(ATTENTION, "bf16"), tensors | {f"{experts}_bias": ("BF16", 4, 64)})
    checkpoint = read_checkpoint(write(tmp_path, quantized({"quant_method": "mxfp4"}, MOE), files))
    assert (parts(checkpoint), problems(checkpoint)) == ("attention=bf16/16bit experts=mxfp4/16bit", [])


def test_a_layer_skipped_without_saying_so_warns(tmp_path):
    files = sharded(layer(ATTENTION, "bf16"), layer(DENSE, "fp8-block"))
    checkpoint = read_checkpoint(write(tmp_path, quantized(BLOCKS), files))
    assert parts(checkpoint) == "attention=bf16/16bit dense=fp8-block/fp8"
    assert problems(checkpoint) == [("checkpoint-mismatch", "warn")]


@pytest.mark.parametrize(
    ("tensors", "status"), [({"odd": ("BF16", 8, 8)}, "fail"), ({f"{DENSE}.weight": ("U8", 8, 8)}, "warn")]
)
def test_tensors_that_do_not_show_the_format_are_no_pass(tmp_path, tensors, status):
    checkpoint = read_checkpoint(write(tmp_path, quantized(modelopt("NVFP4")), sharded(tensors)))
    assert problems(checkpoint) == [("checkpoint-mismatch", status)]


def test_one_shard_of_another_export_fails(tmp_path):
    expert = "model.layers.0.mlp.experts.{}.up_proj".format
    files = sharded(layer(expert(0), "fp8-block"), layer(expert(1), "modelopt-nvfp4"))
    assert problems(read_checkpoint(write(tmp_path, quantized(BLOCKS, MOE), files))) == [
        ("checkpoint-mismatch", "fail")
    ]


def test_an_index_alone_shows_which_layers_are_quantized(tmp_path):
    index = sharded(layer(ATTENTION, "bf16"), layer(DENSE, "awq"))[INDEX]
    checkpoint = read_checkpoint(write(tmp_path, quantized(CONFIGS["awq"]), {INDEX: index}))
    assert parts(checkpoint) == "attention=bf16/16bit dense=awq/16bit"
    assert (checkpoint.size_bytes, checkpoint.weights) == (index["metadata"]["total_size"], "absent")
    assert [f.status.value for f in check_files(checkpoint, weights_required=False)] == ["skipped"]
    assert problems(checkpoint) == [("checkpoint-files", "fail")]


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        file.writestr("archive/data.pkl", bytes(500))
    return content.getvalue()


def tied():
    files = sharded(*PLAIN)
    files[INDEX]["weight_map"]["lm_head.weight"] = SECOND
    return files


WHOLE = safetensors(PLAIN[0] | PLAIN[1])
FROM_ZERO = {f"model-0000{n}-of-00001.safetensors": safetensors(shard) for n, shard in enumerate(PLAIN)}
HEALTHY = {
    "tied weights": (LLAMA, tied()),
    "a float32 config": (LLAMA | {"dtype": "float32"}, {"model.safetensors": WHOLE}),
    "no dtype": (LLAMA | {"dtype": None}, {"model.safetensors": WHOLE}),
    "pickles": (LLAMA, {"pytorch_model.bin": archive(), "training_args.bin": b""}),
    "unfetched pickles": (LLAMA, {"model.safetensors": WHOLE, "pytorch_model.bin": LFS_POINTER}),
    "shards counted from zero": (LLAMA, FROM_ZERO),
    "a GGUF copy": (LLAMA, {"model.safetensors": WHOLE, "model.gguf": b""}),
    "a vision encoder that is not listed": (LLAMA, sharded(*PLAIN, layer("visual.blocks.0.attn.qkv", "bf16"))),
    "only Mistral's copy": (LLAMA, {INDEX: tied()[INDEX], "params.json": {}, "consolidated.safetensors": WHOLE}),
}


@pytest.mark.parametrize("case", HEALTHY)
def test_no_false_alarm(tmp_path, case):
    checkpoint = read_checkpoint(write(tmp_path, *HEALTHY[case]))
    assert (checkpoint.formats, problems(checkpoint)) == (("bf16",), [])


@pytest.mark.parametrize("more", [{}, {"params.json": {"n_layers": 2}}])
def test_two_copies_of_the_weights_count_once(tmp_path, more):
    checkpoint = read_checkpoint(write(tmp_path, LLAMA, sharded(*PLAIN) | {"consolidated.safetensors": WHOLE} | more))
    assert checkpoint.size_bytes == pytest.approx(len(WHOLE), rel=0.01)
    assert not problems(checkpoint)


def _dangle(path):
    path.unlink()
    path.symlink_to("../blobs/gone")


BREAKAGES = {
    "deleted": (lambda path: path.unlink(), "missing"),
    "dangling": (_dangle, "missing"),
    "a byte short": (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
    "cut in the header": (lambda path: path.write_bytes(path.read_bytes()[:20]), "truncated"),
    "empty": (lambda path: path.write_bytes(b""), "truncated"),
    "a byte long": (lambda path: path.write_bytes(path.read_bytes() + b"0"), "damaged"),
    "preallocated": (lambda path: path.write_bytes(bytes(4096)), "damaged"),
    "an error page": (lambda path: path.write_text("<html>Bad gateway</html>"), "damaged"),
    "a pointer": (lambda path: path.write_text(LFS_POINTER), "lfs-pointer"),
}


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("case", BREAKAGES)
def test_a_broken_shard_fails(tmp_path, case, indexed):
    write(tmp_path, LLAMA, sharded(*PLAIN))
    if not indexed:
        (tmp_path / INDEX).unlink()
    damage, kind = BREAKAGES[case]
    damage(tmp_path / SECOND)
    checkpoint = read_checkpoint(tmp_path)
    assert [(fault.file, fault.kind) for fault in checkpoint.faults] == [(SECOND, kind)]
    assert (checkpoint.formats, problems(checkpoint)) == (("bf16",), [("checkpoint-files", "fail")])


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", INDEX])
def test_a_pointer_in_place_of_metadata_fails(tmp_path, name):
    checkpoint = read_checkpoint(write(tmp_path, LLAMA, sharded(*PLAIN) | {name: LFS_POINTER}))
    assert [(fault.file, fault.kind) for fault in checkpoint.faults] == [(name, "lfs-pointer")]


def test_a_truncated_pickle_fails(tmp_path):
    checkpoint = read_checkpoint(write(tmp_path, LLAMA, {"pytorch_model.bin": archive()[:300]}))
    assert [fault.kind for fault in checkpoint.faults] == ["truncated"]


@given(st.integers(0, 2**64 - 1))
def test_a_lying_header_length_is_a_fault(tmp_path_factory, length):
    content = length.to_bytes(8, "little") + WHOLE[8:]
    checkpoint = read_checkpoint(write(tmp_path_factory.mktemp("lie"), LLAMA, {"model.safetensors": content}))
    assert bool(checkpoint.faults) == (content != WHOLE)
