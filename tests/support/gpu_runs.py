"""A recipe, a checkpoint and a log for runs on made-up GPUs."""

import json

from tests.support.recipes import made_up_checkpoint, script, write_recipe

# Made up, in the layout of vLLM 0.35's table.
TABLE = """\
(EngineCore pid=7) INFO 01-15 10:00:00 [utils.py:1] Backends selected for LlamaForCausalLM (made-up):
(EngineCore pid=7) INFO 01-15 10:00:00 [utils.py:1]   layer     | count | backend    | modules
(EngineCore pid=7) INFO 01-15 10:00:00 [utils.py:1]   attention |     1 | FLASHINFER | model.layers.0.self_attn.attn
(EngineCore pid=7) INFO 01-15 10:00:00 [utils.py:1]   linear    |     4 | {kernel} | model.layers.0.{{mlp,self_attn}}.*
(APIServer pid=6) INFO 01-15 10:00:01 [api_server.py:1] Starting vLLM server on http://127.0.0.1:20001
"""


def gpu_recipe(folder, source, *, count=2, engines=1, **keys):
    engine = {"name": "vllm", "version": "0.35.0", "command": [script(folder, source)]}
    keys.setdefault("model", {"id": str(made_up_checkpoint(folder / "model")), "format": "bf16"})
    return write_recipe(folder, gpus={"arch": "sm_120", "count": count}, engines=[engine] * engines, **keys)


def nvfp4_checkpoint(folder):
    """Made up: the tensors of one ModelOpt W4A4 layer, all zeros."""
    made_up_checkpoint(folder, quantization_config={"quant_method": "modelopt", "quant_algo": "NVFP4"})
    tensors = [("weight", "U8", [64, 32], 2048), ("weight_scale", "F8_E4M3", [64, 4], 256)]
    tensors += [("weight_scale_2", "F32", [], 4), ("input_scale", "F32", [], 4)]
    header, end = {}, 0
    for name, dtype, shape, size in tensors:
        header[f"model.layers.0.mlp.up_proj.{name}"] = {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [end, end := end + size],
        }
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + bytes(end))
    return {"id": str(folder), "format": "nvfp4"}
