"""The methods that are named after their floating-point format."""

from dataclasses import replace

from preflight.checkpoint import scheme as schemes
from preflight.checkpoint.config import Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.patterns import Patterns
from preflight.checkpoint.quant_methods import modelopt
from preflight.checkpoint.quant_methods.numeric import block_width
from preflight.checkpoint.scheme import QuantConfig, Scheme, Target, Unrecognised, targets_of
from preflight.core.names import Format
from preflight.core.util.text import excerpt


def skipped(block: JsonObject) -> Patterns:
    return Patterns(block.strings("ignored_layers", "modules_to_not_convert"))


def read_fp8(block: JsonObject, config: Config) -> QuantConfig:
    sizes = block.sequence("weight_block_size")
    default = schemes.FP8_BLOCK._replace(group=block_width(sizes)) if sizes else schemes.FP8
    markers = JsonObject({**config.text, **block})
    stored = markers.word("routed_experts_quant_method", "store_dtype", "expert_dtype")
    if stored not in ("", "fp8", "fp4", "mxfp4"):
        raise Unrecognised(f"the experts' data type '{excerpt(stored, 40)}' is not known")
    packed = schemes.MXFP4_FP8 if config.deepseek_v4 else schemes.MXFP4
    experts = packed if stored.endswith("fp4") and config.experts else None
    declared = QuantConfig(default=default, experts=experts, skip=skipped(block))
    if converted := modelopt.scheme_named(block.word("moe_quant_algo")):
        return _with_converted_experts(declared, converted, block)
    listed = targets_of(modelopt.listed_layers(block))
    if listed and all("experts" in name for target in listed for name in target.modules.written):
        return _with_converted_experts(declared, listed[0].scheme, block)
    return replace(declared, targets=listed, experts_undecided=config.deepseek_v4 and not stored)


def _with_converted_experts(declared: QuantConfig, converted: Scheme | None, block: JsonObject) -> QuantConfig:
    """What ModelOpt ignored keeps the format that it had before, and is not unquantized."""
    if declared.experts and modelopt.skipped(block).match("mtp.0.ffn.experts"):
        declared = replace(declared, targets=(Target(Patterns([r"re:mtp\..*\.experts"]), declared.experts),))
    return replace(declared, experts=converted)


def read_mxfp8(block: JsonObject, _: Config) -> QuantConfig:
    experts = modelopt.scheme_named(block.word("moe_quant_algo"))
    return QuantConfig(default=schemes.MXFP8, experts=experts, skip=skipped(block))


def read_rowwise(block: JsonObject, _: Config) -> QuantConfig:
    return QuantConfig(default=schemes.FP8_ROWWISE, skip=skipped(block))


def read_w4afp8(block: JsonObject, config: Config) -> QuantConfig:
    experts = Scheme(Format.W4A8, "fp8", block.number("group_size") or 128) if config.experts else None
    return QuantConfig(default=schemes.FP8_BLOCK, experts=experts, skip=skipped(block))


def read_mxfp4(block: JsonObject, config: Config) -> QuantConfig:
    """gpt-oss: only the experts are quantized, and only their weights."""
    scheme = schemes.MXFP4._replace(activations="16bit")
    if config.experts:
        return QuantConfig(experts=scheme, skip=skipped(block))
    return QuantConfig(default=scheme, skip=skipped(block))
