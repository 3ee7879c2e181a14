"""Each layer's scheme according to the config alone."""

from collections.abc import Iterator

from preflight.checkpoint.config import Config
from preflight.checkpoint.implied import ImpliedModel
from preflight.checkpoint.layers import Layer, first_expert, layer_of, role_of
from preflight.checkpoint.patterns import as_name, is_literal
from preflight.checkpoint.scheme import LayerScheme, QuantConfig, Scheme

_ENCODER = (
    Layer("vision_tower.encoder.layers.0.self_attn.q_proj", "attention", "vision", 0),
    Layer("vision_tower.encoder.layers.0.mlp.fc1", "dense", "vision", 0),
)


def declared_layers(config: Config, declared: QuantConfig) -> list[LayerScheme]:
    named = list(_named(config, declared))
    # A config may call a layer by an unusual name. Its scheme then applies by component, role and block.
    by_place = {item.layer[1:]: item.scheme for item in named if item.scheme and not declared.default}
    implied = []
    for layer, _, weights, split in ImpliedModel(config, declared).layers():
        scheme = declared.scheme_of(layer)
        if not scheme and not declared.skip.match(layer.name):
            scheme = by_place.get(layer[1:])
        implied.append(LayerScheme(layer, scheme, weights, split))
    found = [*implied, *named, *_vision(config, declared)]
    return found + list(_unmatched(config, declared, {item.scheme for item in found}))


def _named(config: Config, declared: QuantConfig) -> Iterator[LayerScheme]:
    for target in declared.targets:
        for name in dict.fromkeys(map(first_expert, filter(is_literal, target.modules.written))):
            if target.scheme and (layer := layer_of(name, config.layers)) and not declared.skip.match(name):
                yield LayerScheme(layer, target.scheme)


def _vision(config: Config, declared: QuantConfig) -> list[LayerScheme]:
    """Encoders' names vary. One counts as quantized only if the method lists all it skips, and does not list it."""
    if not config.has_vision:
        return []
    listed = declared.method in ("compressed-tensors", "quark", "bitsandbytes")
    spared = any(role_of(as_name(name), 0) == "vision" for name in declared.skip.written)
    quantized = listed and not spared and all(map(declared.scheme_of, _ENCODER))
    return [LayerScheme(layer, declared.scheme_of(layer) if quantized else None) for layer in _ENCODER]


def _unmatched(config: Config, declared: QuantConfig, placed: set[Scheme | None]) -> Iterator[LayerScheme]:
    """A declared scheme is in the checkpoint even if its patterns match none of the usual names."""
    for target in declared.targets:
        if target.scheme and target.scheme not in placed:
            for pattern in target.modules.written:
                layer = layer_of(as_name(pattern), config.layers)
                if layer and not is_literal(pattern):
                    yield LayerScheme(layer, target.scheme)
    if declared.experts and declared.experts not in placed:
        yield LayerScheme(Layer("experts", "experts", "main", None), declared.experts)
    if declared.default and placed <= {None}:
        yield LayerScheme(Layer("", "experts" if config.experts else "dense", "main", None), declared.default)
