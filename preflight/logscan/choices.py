"""Collects the kernels that a log names, and tells the main model's from a draft model's or a vision encoder's."""

import re

from preflight.core.facts.kernels import module_names
from preflight.core.facts.log import Choice, Downgrade
from preflight.core.findings import Evidence
from preflight.core.names import Format
from preflight.logscan.matcher import Hit

_LATEST_COUNTS = ("offload", "draft_offload")  # llama.cpp logs trial placements before the real one
_PER_MODEL = ("attention", "linear_attention", "mla_prefill", "linear", "moe", "kv_cache", "quantization", "offload")
_DRAFT_CLASS = re.compile(r"MTP|Eagle|Draft|DSpark|DFlash|Medusa|NextN", re.IGNORECASE)
_VISION = re.compile(
    r"(?:^|\.)(?:visual|vit|vpm|(?:vision|audio)_(?:tower|model|encoder)|multi_modal_projector|mm_projector|mlp1)\b"
)
_LINEAR_ATTENTION = re.compile(r"GDN|KDA|MAMBA|LINEAR|SHORT_CONV")
_FORMATS = {
    "fp4": Format.NVFP4,
    "float8_e4m3fn": Format.FP8,
    "fp8_e4m3": Format.FP8,
    "mxfp4w4a4": Format.MXFP4,
    "unquantized": Format.BF16,
    "wna16": Format.INT4,
}


class Choices:
    def __init__(self) -> None:
        self._choices: dict[tuple[object, ...], Choice] = {}
        self._configured: dict[str, Choice] = {}
        self.downgrades: dict[tuple[object, ...], Downgrade] = {}
        self.restart()

    def restart(self) -> None:
        self._loaded: set[str] = set()  # the processes that have loaded a model
        self._draft_next: set[str] = set()  # those that have read its weights, and have a draft model to build
        self._drafting: set[str] = set()  # those that are loading a draft model now
        self._main_table: str | None = None
        self._draft_table = False

    def begin_load(self, process: str, *, draft: bool) -> None:
        if draft or process in self._loaded:
            self._drafting.add(process)

    def expect_draft(self, process: str) -> None:
        self._draft_next.add(process)

    def end_load(self, process: str) -> None:
        self._loaded.add(process)
        self._draft_next.discard(process)
        self._drafting.discard(process)

    def begin_table(self, title: str, *, speculative: bool) -> None:
        """`title` is the model's class, then its name. A draft model can share either with the main one."""
        self._draft_table = bool(_DRAFT_CLASS.search(title.partition(" ")[0])) or (
            speculative and self._main_table not in (None, title)
        )
        if not self._draft_table:
            self._main_table = title

    def choose(self, hit: Hit, process: str, evidence: Evidence) -> None:
        signature, groups = hit.signature, hit.groups
        component = groups.get("component") or signature.component or ""
        name = groups.get("name") or signature.name or ""
        modules = groups.get("modules")
        configured = self._configured.get(component)
        if signature.settles_auto and not (configured and configured.name == "auto"):
            return
        if signature.before_weights and process in self._draft_next:
            self._drafting.add(process)  # vLLM's second model runner does not announce the draft model
        draft = self._draft_table if modules else process in self._drafting
        if component == "attention" and _LINEAR_ATTENTION.search(name):
            component = "linear_attention"
        owner = "vision_" if modules and _all_vision(modules) else "draft_" if draft else ""
        details = {
            "format": _format(hit),
            "activations": groups.get("activations") or signature.activations,
            "modules": modules,
        }
        names = re.findall(r"\w+", name) if name.startswith("[") else [name.removeprefix("AttentionBackendEnum.")]
        for each in (each for each in names if each not in signature.unproven):
            self._add(Choice(component=_owned(owner, component), name=each, evidence=evidence, **details))
        if "kv_cache" in groups:
            self._add(Choice(component=_owned(owner, "kv_cache"), name=groups["kv_cache"], evidence=evidence))

    def configure(self, component: str, name: str, evidence: Evidence) -> None:
        """Records the configured backend. It counts only if no line names the component's kernel."""
        self._configured[component] = Choice(component=component, name=name, evidence=evidence)

    def downgrade(self, hit: Hit, process: str, evidence: Evidence) -> None:
        signature = hit.signature
        component = hit.groups.get("component") or signature.component
        if process in self._drafting:
            component = f"draft_{component}" if component else "draft"
        fields = {"component": component, "format": _format(hit), "or_format": signature.or_format}
        key = (*fields.values(), signature.emulated, signature.explicit)
        if key not in self.downgrades:
            self.downgrades[key] = Downgrade(
                **fields, emulated=signature.emulated, explicit=signature.explicit, evidence=evidence
            )

    @property
    def choices(self) -> tuple[Choice, ...]:
        logged = {choice.component for choice in self._choices.values()}
        configured = (choice for component, choice in self._configured.items() if component not in logged)
        return tuple(sorted([*self._choices.values(), *configured], key=lambda choice: choice.evidence.line or 0))

    def _add(self, choice: Choice) -> None:
        if choice.component in _LATEST_COUNTS:
            self._choices[choice.component,] = choice
        else:
            key = (choice.component, choice.name, choice.format, choice.activations, choice.modules)
            self._choices.setdefault(key, choice)


def _owned(owner: str, component: str) -> str:
    return owner + component if component in _PER_MODEL else component


def _all_vision(modules: str) -> bool:
    """A row that has one layer of the language model in it belongs to the language model."""
    return all(_VISION.search(module) for module in module_names(modules))


def _format(hit: Hit) -> Format | None:
    if hit.signature.format or not (spelling := hit.groups.get("format")):
        return hit.signature.format
    try:
        return _FORMATS.get(spelling.lower()) or Format(spelling)
    except ValueError:
        return None
