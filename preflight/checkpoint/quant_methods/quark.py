"""AMD Quark."""

import re

from preflight.checkpoint.config import Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.patterns import Patterns
from preflight.checkpoint.quant_methods.numeric import QuantArgs, block_width, scheme_for
from preflight.checkpoint.scheme import QuantConfig, Scheme, Unrecognised, targets_of
from preflight.core.util.text import excerpt


def read(block: JsonObject, _: Config) -> QuantConfig:
    layers = block.children("layer_quant_config")
    if not block.child("global_quant_config") and not layers:
        raise Unrecognised("the Quark config has no global_quant_config")
    caches = (_quant_args(entry, "output_tensors") for entry in block.children("kv_cache_quant_config").values())
    return QuantConfig(
        default=_scheme(block.child("global_quant_config")),
        targets=targets_of({name: _scheme(entry) for name, entry in layers.items()}),
        skip=Patterns(block.strings("exclude"), exact=True),
        kv_cache="fp8" if any(cache and cache[:2] == ("float", 8) for cache in caches) else None,
    )


def _scheme(entry: JsonObject) -> Scheme | None:
    weights = _quant_args(entry, "weight")
    return scheme_for(weights, _quant_args(entry, "input_tensors")) if weights else None


def _quant_args(entry: JsonObject, key: str) -> QuantArgs | None:
    """Of a list of stages, the narrowest is what is stored."""
    stages = [JsonObject(stage) for stage in entry.sequence(key) or [entry.get(key)] if isinstance(stage, dict)]
    return min(map(_stage, stages), key=lambda numbers: numbers.bits, default=None)


def _stage(stage: JsonObject) -> QuantArgs:
    if not (dtype := re.match(r"(fp|b?float|u?int)(\d\d?)", stage.word("dtype"))):
        raise Unrecognised(f"the Quark data type '{excerpt(stage.word('dtype'), 40)}' is not known")
    group = stage.number("group_size") or block_width(stage.sequence("block_size"))
    kind = "int" if "int" in dtype[1] else "float"
    return QuantArgs(kind, int(dtype[2]), stage.word("qscheme").removeprefix("per_"), group)
