"""`preflight plan` on made-up recipes."""

import json

from tests.support.program import preflight
from tests.support.recipes import write_recipe

# The shape of Llama 3.1 8B, which is 15 GiB in BF16, with a made-up context.
CONFIG = {
    "model_type": "llama",
    "dtype": "bfloat16",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "tie_word_embeddings": False,
    "max_position_embeddings": 32768,
}


def config_only(folder, format="bf16", **config):
    """A recipe's `model`, for a checkpoint without weights."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    return {"id": str(folder), "format": format}


def plan(folder, *flags, engine=None, gpus=None, model=None, env=None, **keys):
    """By default vLLM 0.35.0, which is not installed, on one sm_120. No image is at hand unless `env` has a PATH."""
    recipe = write_recipe(
        folder,
        model=model or config_only(folder / "model"),
        gpus="none" if gpus == "none" else {"arch": "sm_120", **(gpus or {})},
        engines=[{"name": "vllm", "version": "0.35.0", **(engine or {})}],
        **keys,
    )
    return preflight("plan", recipe, "--offline", "--json", *flags, env={"PATH": "", **(env or {})})


def outcome(result):
    """The exit code, and each finding that warns or blocks. That a release is outside the matrix is left out."""
    found = [each for each in result.run["findings"] if each["rule"] != "matrix-version"]
    raised = [f for f in found if f["status"] in ("warn", "fail") or (f["status"] == "unknown" and f["required"])]
    return result.code, *sorted({f"{each['status']} {each['rule']}" for each in raised})
