"""Finds the quantization config that an engine would use, and hands it to its method's parser."""

from collections.abc import Callable
from dataclasses import replace

from preflight.checkpoint.config import SIDECAR, Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.quant_methods import compressed, floats, integers, modelopt, quark
from preflight.checkpoint.scheme import QuantConfig, Unrecognised
from preflight.core.errors import InputError
from preflight.core.util.text import excerpt

_PARSERS: dict[str, Callable[[JsonObject, Config], QuantConfig]] = {
    "modelopt": modelopt.read,
    "compressed-tensors": compressed.read,
    "quark": quark.read,
    "fp8": floats.read_fp8,
    "mxfp8": floats.read_mxfp8,
    "fbgemm-fp8": floats.read_rowwise,
    "w4afp8": floats.read_w4afp8,
    "mxfp4": floats.read_mxfp4,
    "awq": integers.read_awq,
    "gptq": integers.read_gptq,
    "auto-round": integers.read_auto_round,
    "bitsandbytes": integers.read_bitsandbytes,
    "w8a8-int8": integers.read_int8,
}
# The engines' own names for the same layouts.
_ALIASES = {
    "auto-awq": "awq",
    "awq-marlin": "awq",
    "auto-gptq": "gptq",
    "gptq-marlin": "gptq",
    "blockwise-int8": "w8a8-int8",
    "deepseek-v4-fp8": "fp8",
    "gpt-oss-mxfp4": "mxfp4",
    "inc": "auto-round",
    "intel/auto-round": "auto-round",
    "w8a8-fp8": "fbgemm-fp8",
}


def find_block(config: Config) -> tuple[str, JsonObject]:
    """The file and its quantization config, searched in vLLM's order. The config is empty if unquantized."""
    for key in ("quantization_config", "compression_config"):
        if not isinstance(config.text.get(key) or {}, dict):
            raise InputError(f"{config.name}: {key} must be a JSON object")
    candidates = [
        (config.name, _mistral_block(config.top.child("quantization")) if config.mistral else JsonObject()),
        (config.name, config.top.child("quantization_config")),
        (SIDECAR, config.sidecar),
        (config.name, config.top.child("compression_config")),
        (config.name, config.text.child("quantization_config", "compression_config", "quantization")),
        *config.legacy.items(),
    ]
    return next(((name, block) for name, block in candidates if block), (config.name, JsonObject()))


def declare(block: JsonObject, config: Config) -> QuantConfig:
    """Raises Unrecognised."""
    if not block:
        return QuantConfig()
    method = _method(block)
    if method not in _PARSERS:
        raise Unrecognised(f"the quantization method '{excerpt(block.word('quant_method'), 60)}' is not known")
    declared = _PARSERS[method](block, config)
    own, sidecar = modelopt.kv_cache(block), modelopt.kv_cache(config.sidecar)
    kv_cache = own or sidecar or declared.kv_cache
    return replace(declared, method=method, kv_cache=kv_cache, kv_cache_sidecar_only=bool(sidecar and not own))


def method_name(block: JsonObject) -> str | None:
    """The name by which an engine looks up its loader, whether or not Preflight can parse that method."""
    try:
        method = _method(block)
    except Unrecognised:
        return None
    if method == "modelopt" and (algorithm := modelopt.flat(block).word("quant_algo")):
        return excerpt(f"modelopt/{algorithm}", 60)
    return excerpt(block.word("quant_method") or method, 60)


def _method(block: JsonObject) -> str:
    if named := block.word("quant_method").replace("_", "-"):
        return "modelopt" if named.startswith("modelopt") else _ALIASES.get(named, named)
    if "quant_algo" in modelopt.flat(block):
        return "modelopt"
    if "config_groups" in block or "sparsity_config" in block:
        return "compressed-tensors"
    if block.get("load_in_4bit") or block.get("load_in_8bit"):
        return "bitsandbytes"
    if "w_bit" in block or "zero_point" in block:
        return "awq"
    if "bits" in block and "desc_act" in block:
        return "gptq"
    raise Unrecognised("the quantization config names no method (quant_method)")


def _mistral_block(block: JsonObject) -> JsonObject:
    if not (weights := block.word("qformat_weight")):
        return block
    if weights != "fp8_e4m3":
        return JsonObject(quant_method=weights)
    blocks = [block.number("block_size_out"), block.number("block_size_in")]
    return JsonObject(quant_method="fp8", weight_block_size=blocks if block.word("qscheme_weight") == "block" else None)
