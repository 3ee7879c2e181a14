"""NVIDIA ModelOpt: flat in config.json, under `quantization` in hf_quant_config.json."""

from preflight.checkpoint import scheme as schemes
from preflight.checkpoint.config import Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.layers import first_expert
from preflight.checkpoint.patterns import Patterns
from preflight.checkpoint.scheme import QuantConfig, Scheme, Target, Unrecognised, targets_of
from preflight.core.names import Format
from preflight.core.util.text import excerpt

# vLLM's LINEAR_ALGOS, then the further members of TensorRT-LLM's QuantAlgo that have a format here.
_ALGORITHMS = {
    "fp8": schemes.FP8,
    "fp8_per_channel_per_token": schemes.FP8_ROWWISE,
    "fp8_pb_wo": schemes.FP8_BLOCK,  # weight-only by name, but vLLM quantizes the activations too
    "fp8_block_scales": schemes.FP8_BLOCK,
    "mxfp8": schemes.MXFP8,
    "nvfp4": schemes.NVFP4,
    "nvfp4_awq": schemes.NVFP4,
    "w4a16_nvfp4": schemes.NVFP4_A16,
    "int8_pb_wo": Scheme(Format.INT8, "16bit"),
    "w4a16_awq": Scheme(Format.AWQ, "16bit", 128, 4),
    "w4a8_awq": Scheme(Format.W4A8, "fp8", 128),
    "w8a8_sq_per_channel": schemes.INT8,
    "w4a16_mxfp4": Scheme(Format.MXFP4, "16bit", 32),
    "w4a8_mxfp4_fp8": schemes.MXFP4_FP8,
    "w4a8_mxfp4_mxfp8": schemes.MXFP4_FP8,
}


def flat(block: JsonObject) -> JsonObject:
    return block.child("quantization") or block


def scheme_named(algorithm: str) -> Scheme | None:
    if algorithm in ("", "no_quant"):
        return None
    if algorithm not in _ALGORITHMS:
        raise Unrecognised(f"the ModelOpt algorithm '{excerpt(algorithm.upper(), 60)}' is not known")
    return _ALGORITHMS[algorithm]


def skipped(block: JsonObject) -> Patterns:
    return Patterns(flat(block).strings("ignore", "exclude_modules"))


def read(block: JsonObject, config: Config) -> QuantConfig:
    body, sidecar = flat(block), flat(config.sidecar)
    if "quant_algo" not in body:
        if "quant_algo" not in sidecar:
            raise Unrecognised("the ModelOpt config names no algorithm (quant_algo)")
        body = sidecar
    algorithm = body.word("quant_algo")
    sidecar_only = block is config.sidecar and block.child("producer").word("name") == "modelopt"
    if algorithm == "mixed_precision":
        return _mixed(body if body.child("quantized_layers") else sidecar, sidecar_only)
    scheme = scheme_named(algorithm)
    groups = body.children("config_groups").values()
    if algorithm == "nvfp4" and groups and not any(group.get("input_activations") for group in groups):
        scheme = schemes.NVFP4_A16
    return QuantConfig(
        default=scheme,
        experts=scheme_named(body.word("moe_quant_algo")),
        skip=skipped(body),
        # The engines leave these alone whether or not they are listed.
        targets=(Target(Patterns(["vision_tower", "vision_model"]), None),),
        quirks=("modelopt-sidecar-only",) if sidecar_only and algorithm in ("w4a16_nvfp4", "mxfp8") else (),
    )


def listed_layers(body: JsonObject) -> dict[str, Scheme | None]:
    algorithms = {
        first_expert(name): str(entry.get("quant_algo") or "")
        for name, entry in body.child("quantized_layers").items()
        if isinstance(entry, dict)
    }
    return {name: scheme_named(algorithm.lower()) for name, algorithm in algorithms.items()}


def _mixed(body: JsonObject, sidecar_only: bool) -> QuantConfig:
    """`config_groups` is not read: it can be wrong, and the engines follow `quantized_layers`."""
    if not (layers := listed_layers(body)):
        raise Unrecognised("the ModelOpt config says MIXED_PRECISION, but no file lists its quantized_layers")
    formats = {scheme.format for scheme in layers.values() if scheme}
    quirks = {
        "modelopt-mixed-without-nvfp4": formats.isdisjoint({Format.NVFP4, Format.NVFP4_A16, Format.W4A8}),
        "modelopt-mixed-sidecar-only": sidecar_only,
    }
    return QuantConfig(targets=targets_of(layers), skip=skipped(body), quirks=tuple(filter(quirks.get, quirks)))


def kv_cache(block: JsonObject) -> str | None:
    """The cache format, which compressed-tensors declares in the same way."""
    body = flat(block)
    if named := body.word("kv_cache_quant_algo", "kv_cache_scheme"):
        return None if named in ("none", "no_quant") else excerpt(named.replace("_", "-"), 40)
    scheme = body.child("kv_cache_scheme")
    if not (bits := scheme.number("num_bits")):
        return None
    return f"int{bits}" if scheme.word("type") == "int" else "nvfp4" if bits == 4 else f"fp{bits}"
