"""The formats that a layer's tensors can be, by their names, types and shapes."""

import re
from collections.abc import Iterator
from math import prod
from string import digits
from typing import NamedTuple

from preflight.checkpoint.layers import Layer, layer_of
from preflight.checkpoint.safetensors import Tensor
from preflight.core.names import Format

PLAIN = {"BF16": Format.BF16, "F16": Format.FP16, "F32": Format.FP32}
_WEIGHTS = (".weight", ".weight_packed", ".qweight", "_blocks", ".blocks", "_proj", "_weight")
_LEAF = re.compile(r"[._](?:weight|weight_packed|qweight|blocks)$")
_SCALES = ("weight_scale", "weight_scale_inv", "scale", "scales", "qscale_weight", "weight.absmax", "SCB", "scale_inv")


class StoredLayer(NamedTuple):
    layer: Layer
    name: str  # of its weight
    weight: Tensor
    quantized: bool
    formats: tuple[Format, ...]  # the likeliest first; empty where the tensors do not tell

    def __str__(self) -> str:
        return f"{self.name} {self.weight.dtype} {list(self.weight.shape)}"


def stored_layers(tensors: dict[str, Tensor], blocks: int) -> Iterator[StoredLayer]:
    """The linear layers. Of a block's experts, only one for each dtype and shape is yielded."""
    seen = set()
    for name, weight in tensors.items():
        if not name.endswith(_WEIGHTS):
            continue
        block, _, expert = name.partition("experts.")
        if (key := (block, expert.lstrip(digits), weight.dtype, weight.shape)) in seen:
            continue
        seen.add(key)
        module = _LEAF.sub("", name)
        if (weight.dtype and len(weight.shape) < 2) or not (layer := layer_of(module, blocks)):
            continue
        scale = _sibling(tensors, module, *_SCALES)
        if weight.dtype in PLAIN:
            yield StoredLayer(layer, name, weight, False, (PLAIN[weight.dtype],))
        elif weight.dtype:
            yield StoredLayer(layer, name, weight, True, _formats(tensors, module, name, scale))
        else:
            yield StoredLayer(layer, name, weight, scale is not None or name.endswith(("qweight", "_packed")), ())


def _sibling(tensors: dict[str, Tensor], module: str, *leaves: str) -> Tensor | None:
    names = (module + joint + leaf for leaf in leaves for joint in "._")
    return next((tensors[name] for name in names if name in tensors), None)


def _formats(tensors: dict[str, Tensor], module: str, name: str, scale: Tensor | None) -> tuple[Format, ...]:
    weight = tensors[name]
    if _sibling(tensors, module, "weight.absmax", "SCB"):
        return (Format.BNB,)
    if name.endswith("qweight"):
        return _packed_integers(weight, scale)
    if weight.dtype.startswith("F8_E"):
        return _fp8(weight, scale)
    if weight.dtype == "I32":
        return Format.INT4, Format.W4A8, Format.INT8
    if not scale or weight.dtype not in ("U8", "I8", "F4"):
        return ()
    if scale.dtype == "F8_E4M3":
        # compressed-tensors keeps an input scale exactly for W4A4. In ModelOpt, one proves nothing.
        if name.endswith("_packed"):
            return (Format.NVFP4,) if _sibling(tensors, module, "input_global_scale") else (Format.NVFP4_A16,)
        return Format.NVFP4, Format.NVFP4_A16
    if scale.dtype in ("U8", "F8_E8M0"):
        return (Format.MXFP4,)
    return (Format.INT8, Format.W4A8, Format.INT4) if weight.dtype == "I8" else (Format.AWQ, Format.W4A8)


def _packed_integers(weight: Tensor, scale: Tensor | None) -> tuple[Format, ...]:
    """GPTQ packs along the inputs and AWQ along the outputs, of which the scales have one each."""
    if scale and scale.shape[-1:] == weight.shape[-1:]:
        return (Format.GPTQ,)
    if scale and scale.shape[-1:] == (weight.shape[-1] * 8,):
        return (Format.AWQ,)
    return Format.GPTQ, Format.AWQ


def _fp8(weight: Tensor, scale: Tensor | None) -> tuple[Format, ...]:
    if not scale:
        return Format.FP8, Format.FP8_ROWWISE, Format.FP8_BLOCK, Format.MXFP8
    *experts, outputs, inputs = weight.shape
    count = prod(scale.shape) // max(prod(experts), 1)
    exponents = scale.dtype in ("U8", "F8_E8M0")
    # Small layers fit several: one block can cover a whole weight.
    fits = {
        Format.MXFP8: exponents and count >= outputs * (inputs // 32),
        Format.FP8: not exponents and (count == 1 or (count <= 3 and len(scale.shape) < len(weight.shape))),
        Format.FP8_ROWWISE: count == outputs,
        Format.FP8_BLOCK: len(scale.shape) >= 2 and count == -(-outputs // 128) * -(-inputs // 128),
    }
    return tuple(format_ for format_, fit in fits.items() if fit) or (Format.FP8_BLOCK,)
