"""Maps type, bit width and scale granularity to a format, for methods whose configs give those and no name."""

from typing import NamedTuple

from preflight.checkpoint.scheme import Scheme, Unrecognised
from preflight.core.facts.checkpoint import Activations
from preflight.core.names import Format
from preflight.core.util.text import excerpt

_FP8 = {"tensor": Format.FP8, "channel": Format.FP8_ROWWISE, "block": Format.FP8_BLOCK}
_ACTIVATIONS: dict[tuple[str, int], Activations] = {("float", 4): "fp4", ("float", 8): "fp8", ("int", 8): "int8"}


class QuantArgs(NamedTuple):
    type: str  # float or int
    bits: int
    strategy: str = ""  # what shares a scale: tensor, channel, block or group
    group: int = 0

    def __str__(self) -> str:
        scales = f"{self.strategy} {self.group or ''}".strip()
        return excerpt(f"{self.bits}-bit {self.type}" + (f" ({scales})" if scales else ""), 60)


def scheme_for(weights: QuantArgs, inputs: QuantArgs | None) -> Scheme | None:
    if weights.bits >= 16:
        return None
    activations = _ACTIVATIONS.get((inputs.type, inputs.bits)) if inputs and inputs.bits < 16 else "16bit"
    if not activations or not (format_ := _format(weights, activations)):
        raise Unrecognised(f"no known format has {weights} weights with {inputs or '16-bit'} activations")
    return Scheme(format_, activations, weights.group)


def _format(weights: QuantArgs, activations: Activations) -> Format | None:
    match weights:
        case QuantArgs("float", 4, _, 16):
            return {"fp4": Format.NVFP4, "16bit": Format.NVFP4_A16}.get(activations)
        case QuantArgs("float", 4, _, 32):
            return Format.MXFP4
        case QuantArgs("float", 8, "group", 32):
            return Format.MXFP8
        case QuantArgs("float", 8):
            return _FP8.get(weights.strategy)
        case QuantArgs("int", 4):
            return {"16bit": Format.INT4, "fp8": Format.W4A8, "int8": Format.W4A8}.get(activations)
        case QuantArgs("int", 8):
            return Format.INT8
    return None


def block_width(sizes: list[object]) -> int:
    """The inputs that share a scale, from [outputs, inputs]."""
    return sizes[-1] if sizes and type(sizes[-1]) is int and sizes[-1] > 0 else 0
