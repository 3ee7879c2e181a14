"""AWQ, GPTQ, AutoRound, bitsandbytes and plain INT8."""

import re

from preflight.checkpoint import scheme as schemes
from preflight.checkpoint.config import Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.patterns import Patterns
from preflight.checkpoint.quant_methods.floats import skipped
from preflight.checkpoint.quant_methods.numeric import QuantArgs, block_width, scheme_for
from preflight.checkpoint.scheme import QuantConfig, Scheme, Target, Unrecognised, targets_of
from preflight.core.names import Format
from preflight.core.util.text import excerpt

# These tools quantize the language model alone, and do not list the encoders as skipped.
_ENCODERS = Target(Patterns(["visual", "vision", "audio"]), None)


def _with_legacy_files(block: JsonObject, config: Config) -> JsonObject:
    return JsonObject({key: value for part in (*config.legacy.values(), block) for key, value in part.items()})


def _packed(format_: Format, block: JsonObject) -> Scheme:
    return Scheme(format_, "16bit", block.number("group_size", "q_group_size"), block.number("bits", "w_bit") or 4)


def read_awq(block: JsonObject, config: Config) -> QuantConfig:
    block = _with_legacy_files(block, config)
    scheme = _packed(Format.AWQ, block)
    quirks = () if scheme.bits == 4 else ("awq-unusual-bits",)
    return QuantConfig(default=scheme, targets=(_ENCODERS,), skip=skipped(block), quirks=quirks, skips_are_listed=False)


def read_gptq(block: JsonObject, config: Config) -> QuantConfig:
    block = _with_legacy_files(block, config)
    scheme = _packed(Format.GPTQ, block)
    overrides = (entry for pattern, entry in block.children("dynamic").items() if not pattern.startswith("-:"))
    layers = [block, *(JsonObject({**block, **entry}) for entry in overrides)]
    quirks = {
        "gptq-act-order": any(layer.get("desc_act") and layer.get("group_size") != -1 for layer in layers),
        "gptq-unusual-bits": scheme.bits not in (4, 8) or block.get("sym") is False,
    }
    excluded = [f"re:{pattern[2:]}" for pattern in block.child("dynamic") if pattern.startswith("-:")]
    return QuantConfig(
        default=scheme,
        targets=(_ENCODERS,),
        skip=Patterns(skipped(block).written + excluded),
        quirks=tuple(filter(quirks.get, quirks)),
        skips_are_listed=False,
    )


def read_auto_round(block: JsonObject, _: Config) -> QuantConfig:
    shared = {key: value for key, value in block.items() if key != "extra_config"}
    overrides = {
        f"re:.*(?:{name})" if re.search(r"[*+?^$()\[{|\\]", name) else name: _auto_round_scheme(
            JsonObject({**shared, **entry})
        )
        for name, entry in block.children("extra_config").items()
    }
    return QuantConfig(
        default=_auto_round_scheme(block),
        targets=(*targets_of(overrides), _ENCODERS),
        skip=skipped(block),
        quirks=("auto-round-nvfp4",) if block.word("data_type").startswith("nv_fp") else (),
        skips_are_listed=False,
    )


def _auto_round_scheme(block: JsonObject) -> Scheme | None:
    kind, bits = block.word("data_type") or "int", block.number("bits")
    if bits >= 16:
        return None
    act_bits = block.number("act_bits") or 16
    inputs = QuantArgs("int" if "int" in (block.word("act_data_type") or kind) else "float", act_bits)
    packing = block.word("packing_format", "backend")
    if kind.startswith("int") and act_bits >= 16:
        return _packed(Format.AWQ if "awq" in packing else Format.GPTQ, block)
    group, tile = block.number("group_size"), block_width(block.sequence("group_size"))
    if kind.startswith(("mx_fp", "nv_fp")):
        return scheme_for(QuantArgs("float", bits, "group", group or (32 if kind[0] == "m" else 16)), inputs)
    if not kind.startswith(("int", "fp")):
        raise Unrecognised(f"the AutoRound data type '{excerpt(kind, 40)}' is not known")
    strategy = "block" if tile else "group" if group else "channel" if block.get("group_size") == -1 else "tensor"
    return scheme_for(QuantArgs("int" if kind[0] == "i" else "float", bits, strategy, group or tile), inputs)


def read_bitsandbytes(block: JsonObject, _: Config) -> QuantConfig:
    if block.get("load_in_4bit") or block.get("_load_in_4bit"):
        scheme = Scheme(Format.BNB, "16bit", bits=4)
    elif block.get("load_in_8bit") or block.get("_load_in_8bit"):
        scheme = Scheme(Format.BNB, None, bits=8)
    else:
        raise Unrecognised("the bitsandbytes config sets neither load_in_4bit nor load_in_8bit")
    return QuantConfig(default=scheme, skip=Patterns(block.strings("llm_int8_skip_modules")), skips_are_listed=False)


def read_int8(block: JsonObject, _: Config) -> QuantConfig:
    return QuantConfig(default=schemes.INT8, skip=Patterns(block.strings("ignore", "ignored_layers")))
