"""compressed-tensors. Only a group's type, bits and strategy count: its name and the `format` string can mislead."""

from preflight.checkpoint.config import Config
from preflight.checkpoint.json_object import JsonObject
from preflight.checkpoint.patterns import Patterns
from preflight.checkpoint.quant_methods.numeric import QuantArgs, block_width, scheme_for
from preflight.checkpoint.scheme import QuantConfig, Scheme, Target, Unrecognised


def read(block: JsonObject, _: Config) -> QuantConfig:
    groups = block.children("config_groups")
    if len(groups) != len(block.child("config_groups")):
        raise Unrecognised("a group in config_groups does not describe its weights")
    if not groups and not any(block.get(key) for key in ("kv_cache_scheme", "sparsity_config", "transform_config")):
        raise Unrecognised("the compressed-tensors config has no config_groups")
    by_class: dict[str, Scheme | None] = {}
    targets = []
    for group in groups.values():
        if not (weights := _quant_args(group.child("weights"))):
            continue  # it quantizes only activations, such as the attention's queries
        scheme = scheme_for(weights, _quant_args(group.child("input_activations")))
        listed = group.strings("targets") or ["Linear"]
        classes = {target for target in listed if target.isidentifier() and target[0].isupper()}
        by_class |= {_class_kind(name): scheme for name in sorted(classes)}
        if names := [target for target in listed if target not in classes]:
            targets.append(Target(Patterns(names, exact=True), scheme))
    return QuantConfig(
        default=by_class.get("linear"),
        experts=by_class.get("experts"),
        targets=tuple(targets),
        skip=Patterns(block.strings("ignore"), exact=True),
    )


def _class_kind(name: str) -> str:
    return "experts" if "Expert" in name or "moe" in name.lower() else "linear" if "Linear" in name else "other"


def _quant_args(args: JsonObject) -> QuantArgs | None:
    if not args:
        return None
    group, block = args.number("group_size"), block_width(args.sequence("block_structure"))
    implied = "group" if group else "block" if block else "channel" if args.get("group_size") == -1 else "tensor"
    return QuantArgs(
        args.word("type") or "int", args.number("num_bits"), args.word("strategy") or implied, group or block
    )
