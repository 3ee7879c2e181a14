"""The engine, GPU and checkpoint to look up in the support matrix, and the finding for a cell."""

from collections.abc import Sequence

from preflight.core.arch import Arch
from preflight.core.config.recipe import EngineEntry
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.matrix import Cell, MatrixRow, Support, Traits, matrix_name
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.names import EngineName
from preflight.engines import ENGINES
from preflight.knowledge import versions
from preflight.knowledge.catalogue import finding
from preflight.knowledge.flags import Arguments
from preflight.knowledge.matrix import SupportMatrix, traits_of
from preflight.knowledge.methods import EngineMethods

_RULE_AND_MESSAGE: dict[Support, tuple[str, str]] = {
    "native": ("matrix-support", "{engine} is expected to run {subject} natively on {arch}"),
    "weight-only": ("matrix-support", "{engine} is expected to run {subject} weight-only on {arch}"),
    "unsupported": ("matrix-unsupported", "{engine} cannot run {subject} on {arch}"),
    "undocumented": ("matrix-undocumented", "{engine} is not documented to run {subject} on {arch}"),
    "unknown": ("matrix-support", "the matrix does not say whether {engine} runs {subject} on {arch}"),
}
STATUSES: dict[Support, Status] = {
    "native": Status.PASS,
    "weight-only": Status.PASS,
    "unsupported": Status.FAIL,
    "undocumented": Status.WARN,
    "unknown": Status.UNKNOWN,
}
CheckedCell = tuple[Cell, Finding | None]


class MatrixQuery:
    def __init__(self, entry: EngineEntry, arch: Arch, checkpoint: Checkpoint, extra: Sequence[MatrixRow]) -> None:
        self.entry, self.arch, self.checkpoint, self._extra = entry, arch, checkpoint, extra
        self.title = f"{ENGINES[entry.name].title} {entry.version}"
        self.matrix = SupportMatrix(entry.name, entry.version, extra)
        self.arguments = Arguments(entry)
        self.asked_caches = self._asked_caches()
        self.traits = traits_of(checkpoint).model_copy(
            update={"kv_cache": self.asked_caches or self._declared_caches(), "option": self._options()}
        )

    def _asked_caches(self) -> tuple[str, ...]:
        names = (matrix_name(self.arguments.value(flag) or "auto") for flag in self.arguments.flags.kv_cache)
        return tuple(dict.fromkeys(name for name in names if name != "auto"))

    def _declared_caches(self) -> tuple[str, ...]:
        """The checkpoint's cache format, unless the engine does not read it or a config file may choose another."""
        declared = self.checkpoint.kv_cache
        ignored = self.checkpoint.kv_cache_sidecar_only and EngineMethods.of(self.entry.name).ignores_sidecar_cache
        return (matrix_name(declared),) if declared and self.arguments.complete and not ignored else ()

    def _options(self) -> tuple[str, ...]:
        given = {flag: self.arguments.values([flag]) for flag in sorted(self.matrix.option_flags())}
        return tuple(matrix_name(" ".join([flag, *values[:1]])) for flag, values in given.items() if values is not None)

    def engines_with(self, cell: Cell, traits: Traits, good: Sequence[Support]) -> str | None:
        """A fix that names the other engines whose newest release has `good` support for this cell."""
        traits = traits.model_copy(update={"option": ()})
        matrices = (
            SupportMatrix(name, versions.newest(name), self._extra) for name in EngineName if name != self.entry.name
        )
        names = [
            ENGINES[matrix.engine].title + ("" if matrix.version == versions.ANY_VERSION else f" {matrix.version}")
            for matrix in matrices
            if matrix.cell(self.arch, cell.format, cell.layer, traits).support in good
        ]
        return f"use {' or '.join(names)}, which can run it on {self.arch}" if names else None

    def report(
        self,
        cell: Cell,
        subject: str,
        status: Status,
        *,
        component: str,
        fix: str | None = None,
        required: bool = False,
    ) -> Finding:
        rule, sentence = _RULE_AND_MESSAGE[cell.support]
        message = sentence.format(engine=self.title, subject=subject, arch=self.arch)
        if cell.kernel:
            message += f" ({cell.kernel})"
        if cell.support == "weight-only" and status is not Status.PASS:
            rule, message = "matrix-weight-only", f"{message}, but the checkpoint asks for quantized activations"
        row = f"{cell.format} | {cell.layer} | {cell.arch} | {cell.support}" + (f" | {cell.when}" if cell.when else "")
        return finding(
            rule,
            status,
            message,
            required=required,
            component=component,
            cause=None if status is Status.PASS else cell.note,
            fix=fix,
            evidence=[] if cell.support == "unknown" else [Evidence(source=cell.source, text=row)],
        )
