"""The context length that a model's config declares."""

from collections.abc import Mapping
from typing import Any

from preflight.core.model import Fact

_LENGTH_KEYS = (
    *("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "model_max_length"),
    *("max_sequence_length", "max_seq_length", "seq_len"),
)
_LARGEST = 2**40


class RopeScaling(Fact):
    type: str
    factor: float
    original_tokens: int | None = None


class Context(Fact):
    tokens: int | None = None  # before RoPE scaling; the largest, where the config gives several
    scaling: RopeScaling | None = None


def context_of(config: Mapping[str, Any]) -> Context:
    """`config` has the language model's keys, from config.json or from a flag that overrides them."""
    tokens = max(_positive(config.get(key)) for key in _LENGTH_KEYS)
    blocks = [block for key in ("rope_parameters", "rope_scaling") if isinstance(block := config.get(key), dict)]
    blocks += [inner for block in blocks for inner in block.values() if isinstance(inner, dict)]  # by type of layer
    scalings = [
        RopeScaling(
            type=str(block.get("rope_type") or block.get("type"))[:40],
            factor=factor,
            original_tokens=int(_positive(block.get("original_max_position_embeddings"))) or None,
        )
        for block in blocks
        if (factor := _positive(block.get("factor"))) > 1
    ]
    return Context(tokens=int(tokens) or None, scaling=max(scalings, key=lambda each: each.factor, default=None))


def _positive(value: object) -> float:
    return value if isinstance(value, int | float) and 1 <= value < _LARGEST else 0
