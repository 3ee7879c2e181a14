"""`preflight checkpoint`, on made-up checkpoints and a made-up hub."""

import pytest

from tests.support.checkpoints import (
    ATTENTION,
    DENSE,
    LFS_POINTER,
    LLAMA,
    MOE,
    encoded,
    layer,
    modelopt,
    quantized,
    sharded,
    write,
    write_gguf,
)
from tests.support.hub import Hub
from tests.support.inprocess import preflight_here
from tests.support.program import preflight, statuses

CONFIG = quantized(modelopt("NVFP4", ignore=["*self_attn*"], kv_cache_scheme={"type": "float", "num_bits": 8}))
SHARDS = sharded(layer(ATTENTION, "bf16"), layer(DENSE, "modelopt-nvfp4"))


def test_the_terminal_shows_each_part(tmp_path):
    result = preflight_here("checkpoint", write(tmp_path, CONFIG, SHARDS))
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.code == 0
    assert {"formats nvfp4", "KV cache fp8", "main attention bf16 16bit", "main dense nvfp4 fp4"} <= set(lines)


def test_a_pointer_is_rejected(tmp_path):
    result = preflight_here("checkpoint", write(tmp_path, CONFIG, {"model.safetensors": LFS_POINTER}))
    assert result.code == 1
    assert "git lfs pull" in result.out


def test_an_unknown_method_is_incomplete(tmp_path):
    result = preflight_here("checkpoint", write(tmp_path, quantized({"quant_method": "hqq"})), "--json")
    assert (result.code, statuses(result.json, "checkpoint-format")) == (3, ["unknown"])
    assert result.json["facts"]["checkpoint"]["formats"] == []


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", '{"dtype": "bfloat16",\n}', "not valid JSON"),
        ("config.json", b"\x89PNG\xff\xfe\x00\x80", "binary"),
        ("config.json", "[" * 100_000, "nests too deeply"),
        ("model.gguf", b"\x89PNG" + bytes(100), "not a GGUF file"),
        ("README.md", "", "not a checkpoint"),
    ],
    ids=lambda value: value[:16],
)
def test_unreadable_input_gets_a_message(tmp_path, name, content, words):
    result = preflight_here("checkpoint", write(tmp_path, None, {name: content}))
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_a_models_folder_in_the_hub_cache(tmp_path):
    write(tmp_path / "snapshots/aaa", CONFIG)
    write(tmp_path / "snapshots/bbb", LLAMA)
    write(tmp_path, None, {"refs/main": "aaa", "refs/old": "bbb"})
    assert preflight_here("checkpoint", tmp_path, "--json").json["facts"]["checkpoint"]["formats"] == ["nvfp4"]
    assert "bf16" in preflight_here("checkpoint", tmp_path, "--revision", "old").out


def from_hub(tmp_path, files, *args):
    """The result, and the byte ranges asked of weight files."""
    with Hub("made/up", {name: encoded(content) for name, content in files.items()}) as hub:
        result = preflight("checkpoint", "made/up", "--json", *args, env=hub.env(tmp_path / "cache"))
    return result, [span for path, span in hub.requests if path.endswith((".safetensors", ".gguf"))]


def test_a_hub_id_costs_no_weights(tmp_path):
    result, spans = from_hub(tmp_path, {"config.json": CONFIG, **SHARDS})
    checkpoint = result.json["facts"]["checkpoint"]
    assert (result.code, checkpoint["formats"], spans) == (0, ["nvfp4"], [])
    assert checkpoint["size_bytes"] == SHARDS["model.safetensors.index.json"]["metadata"]["total_size"]


def test_one_header_on_the_hub_settles_what_the_config_cannot(tmp_path):
    config = quantized({"quant_method": "fp8", "weight_block_size": [128, 128]}, MOE | {"model_type": "deepseek_v4"})
    shards = sharded(layer("layers.0.attn.wq_b", "deepseek-fp8"), layer("layers.0.ffn.experts.0.w1", "deepseek-fp4"))
    result, spans = from_hub(tmp_path, {"config.json": config, **shards})
    assert result.json["facts"]["checkpoint"]["formats"] == ["fp8-block", "mxfp4"]
    assert max(int(span.rpartition("-")[2]) for span in spans) < 1000


def test_a_gguf_header_on_the_hub(tmp_path):
    content = write_gguf(tmp_path / "model.gguf", tokens=10_000).read_bytes()
    result, spans = from_hub(tmp_path, {"a.gguf": content, "b.gguf": b""}, "--file", "a.gguf")
    assert (result.code, result.json["facts"]["checkpoint"]["moe"]) == (0, True)
    assert spans and all(spans)


def test_offline_without_a_cache_is_incomplete(tmp_path):
    result, _ = from_hub(tmp_path, {"config.json": CONFIG}, "--offline")
    assert (result.code, statuses(result.json, "download")) == (3, ["unknown"])
