"""A checkpoint's quantized layers, grouped by the kernel that they need."""

from dataclasses import dataclass

from preflight.core.facts.checkpoint import Activations, Checkpoint
from preflight.core.names import Format

FP4 = frozenset({Format.NVFP4, Format.NVFP4_A16, Format.MXFP4})
FP8 = frozenset({Format.FP8, Format.FP8_ROWWISE, Format.FP8_BLOCK, Format.MXFP8})
# A log line names only the weights' type, such as FP8, so it can mean any format of one family.
_FAMILIES = (
    frozenset({Format.NVFP4, Format.NVFP4_A16}),
    FP8,
    frozenset({Format.AWQ, Format.GPTQ, Format.INT4, Format.INT8, Format.W4A8}),
)
_WEIGHT_ONLY = (Format.NVFP4_A16, Format.AWQ, Format.GPTQ, Format.INT4, Format.BNB, Format.GGUF)
# For a format given with --format. MXFP4 is left out, since it comes with 4-, 8- and 16-bit activations.
_USUAL_ACTIVATIONS: dict[Format, Activations] = {
    Format.NVFP4: "fp4",
    Format.INT8: "int8",
    **dict.fromkeys((*FP8, Format.W4A8), "fp8"),
    **dict.fromkeys(_WEIGHT_ONLY, "16bit"),
}
_LAYER_NOUNS = {"linear": "linear layers", "moe": "experts", None: "layers"}
_OWNERS = {"main": "the", "draft": "the draft model's", "vision": "the vision encoder's"}


@dataclass(frozen=True)
class LayerGroup:
    """Layers that need the same kernel, such as the main model's NVFP4 experts with FP4 activations."""

    layer: str | None  # linear or moe; None where only the format is known
    role: str  # main, draft or vision
    format: Format
    activations: Activations | None
    components: frozenset[str] = frozenset()  # attention, dense, experts
    microscaled: bool = False  # block FP8 in blocks of 32, which needs the cores of MXFP8

    @property
    def weight_only(self) -> bool:
        return self.activations == "16bit"

    @property
    def core_format(self) -> Format:
        """The format that the tensor cores must take."""
        return Format.MXFP8 if self.microscaled else self.format

    @property
    def scheme(self) -> str:
        """Such as `W4A4 nvfp4`."""
        weights = 8 if self.format in FP8 or self.format is Format.INT8 else 4
        bits = {"fp4": 4, "fp8": 8, "int8": 8}.get(self.activations or "")
        return f"W{weights}A{bits} {self.format}" if bits else str(self.format)


def family(format: Format) -> frozenset[Format]:
    return next((members for members in _FAMILIES if format in members), frozenset({format}))


def component_of(role: str, layer: str | None) -> str | None:
    return layer if role == "main" else f"{role}_{layer}" if layer else role


def noun(role: str, layer: str | None) -> str:
    """Such as `the draft model's experts`."""
    return f"{_OWNERS[role]} {_LAYER_NOUNS[layer]}"


def layer_groups(checkpoint: Checkpoint | None, *, weight_only_mxfp4: bool = False) -> list[LayerGroup]:
    if checkpoint is None:
        return []
    if not checkpoint.parts:
        usual = dict(_USUAL_ACTIVATIONS)
        if weight_only_mxfp4:
            usual[Format.MXFP4] = "16bit"
        return [LayerGroup(None, "main", each, usual.get(each)) for each in checkpoint.formats if each.quantized]
    components: dict[tuple[str, str, Format, Activations | None], set[str]] = {}
    for part in checkpoint.parts:
        if part.format.quantized:
            layer = "moe" if part.component == "experts" else "linear"
            activations = part.activations or ("16bit" if part.format in _WEIGHT_ONLY else None)
            components.setdefault((layer, part.role, part.format, activations), set()).add(part.component)
    microscaled = any((split.format, split.group) == (Format.FP8_BLOCK, 32) for split in checkpoint.shape.splits)
    return [
        LayerGroup(*key, frozenset(found), microscaled and Format.FP8_BLOCK in key) for key, found in components.items()
    ]
