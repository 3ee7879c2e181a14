"""Compares the tensors with the config. Where the two differ, the tensors win and the difference is reported."""

from itertools import filterfalse

from preflight.checkpoint.config import Config
from preflight.checkpoint.scheme import LayerScheme, QuantConfig, Scheme
from preflight.checkpoint.shards import Shards
from preflight.checkpoint.tensor_formats import StoredLayer
from preflight.core.facts.checkpoint import Disagreement
from preflight.core.findings import Evidence
from preflight.core.util.text import counted, excerpt

_SHOWN = 3


def assign(stored: list[StoredLayer], declared: QuantConfig) -> list[LayerScheme]:
    """The config adds what tensors cannot show, such as the precision of the activations."""
    assigned = [LayerScheme(item.layer, _scheme(item, declared)) for item in stored]
    return [item for item in assigned if item.scheme or item.layer.is_main_projection]


def _scheme(item: StoredLayer, declared: QuantConfig) -> Scheme | None:
    if not item.quantized:
        return None
    for scheme in (declared.scheme_of(item.layer), *declared.schemes):
        if scheme and (scheme.format in item.formats or not item.formats):
            return scheme
    return Scheme(item.formats[0], None) if item.formats else None


def compare(stored: list[StoredLayer], declared: QuantConfig, config: Config, source: str) -> list[Disagreement]:
    main = [item for item in stored if item.layer.role == "main"]
    declared_formats = {scheme.format for scheme in declared.schemes}
    stored_formats = {format_ for item in main if item.quantized for format_ in item.formats or declared_formats}
    groups: dict[tuple[str, str, bool], list[StoredLayer]] = {}
    for item in main:
        if declared.experts_undecided and item.layer.component == "experts":
            continue
        scheme = declared.scheme_of(item.layer)
        expected = scheme.format if scheme else None
        agrees = expected in item.formats if item.quantized else not (expected and item.layer.is_main_projection)
        if agrees:
            continue
        # Either the config knows nothing of this format, or no tensor at all has the one it promises.
        undeclared = declared_formats.isdisjoint(item.formats) if item.formats else not declared_formats
        fatal = (item.quantized and undeclared) or (scheme is not None and expected not in stored_formats)
        # Mistral's tensors are renamed before the config's patterns apply.
        if fatal or (declared.skips_are_listed and not config.mistral):
            seen = str(item.formats[0]) if item.formats else f"{excerpt(item.weight.dtype, 20)} without known scales"
            groups.setdefault((str(expected or "unquantized"), seen, fatal), []).append(item)
    if declared_formats and not groups and not any(item.quantized for item in stored):
        message = f"{source} says {', '.join(sorted(declared_formats))}, but no tensor is a quantized layer"
        return [Disagreement(message=message, fatal=True)]
    return [
        Disagreement(
            message=f"{source} says {expected}, but the tensors are {seen} in {counted(len(items), 'layer')}",
            fatal=fatal,
            evidence=tuple(Evidence(source=item.weight.file, text=excerpt(str(item))) for item in items[:_SHOWN]),
        )
        for (expected, seen, fatal), items in groups.items()
    ]


def compare_index(shards: Shards) -> list[Disagreement]:
    """An index may list a tied output layer that no shard holds."""
    lost = sorted(name for name in filterfalse(shards.tensors.__contains__, shards.index) if "lm_head" not in name)
    if not lost:
        return []
    return [
        Disagreement(
            message=f"the index lists {counted(len(lost), 'tensor')} that no shard holds",
            evidence=tuple(Evidence(source=shards.index[name], text=excerpt(name)) for name in lost[:_SHOWN]),
        )
    ]
