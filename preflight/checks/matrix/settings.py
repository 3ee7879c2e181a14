"""The cells that a recipe's flags and environment touch."""

from collections.abc import Iterator

from preflight.checks.matrix.case import STATUSES, Judged, MatrixQuery
from preflight.core.facts.matrix import Cell, Limits, matrix_name
from preflight.core.findings import Status
from preflight.core.names import Format
from preflight.core.util.args import is_on
from preflight.knowledge.catalogue import finding

_16_BIT = {"bf16": Format.BF16, "fp16": Format.FP16, "half": Format.FP16}
_DTYPES = _16_BIT | {"fp32": Format.FP32, "float": Format.FP32}


def judge_settings(case: MatrixQuery, tensor_parallel: int) -> Iterator[Judged]:
    yield from _kv_caches(case)
    yield from _attention(case)
    yield from _options(case)
    variable = case.arguments.book.pcie_ipc
    if variable and is_on(case.entry.env.get(variable)):
        yield _pcie_ipc(case, variable, tensor_parallel)


def _status(case: MatrixQuery, cell: Cell, *, about_cache: bool) -> Status:
    """An engine may pass over the cache format that a checkpoint declares, so that alone does not stop a start."""
    if cell.support == "unsupported" and about_cache and not case.asked_caches:
        return Status.WARN
    return STATUSES[cell.support]


def _kv_caches(case: MatrixQuery) -> Iterator[Judged]:
    for name in case.traits.kv_cache:
        cell = case.table.cell(case.arch, name, "kv_cache", case.traits)
        status, fix = _status(case, cell, about_cache=True), None
        subject = f"the {name} KV cache" if case.asked_caches else f"the checkpoint's {name} KV cache"
        if status in (Status.WARN, Status.FAIL):
            fixes = ["choose another cache format", case.engines_with(cell, case.traits, ["native"])]
            fix = ", or ".join(filter(None, fixes))
        yield cell, case.report(cell, subject, status, component="kv_cache", fix=fix)


def _attention(case: MatrixQuery) -> Iterator[Judged]:
    name = matrix_name(case.arguments.value(case.arguments.book.attention) or "auto")
    cell = case.table.cell(case.arch, name, "attention", case.traits)
    if name == "auto" and cell.support in ("native", "unknown"):
        if cell.support == "native" and case.arguments.complete:
            yield cell, None
        return
    row = case.table.row(case.arch, name, "attention", case.traits)
    status = _status(case, cell, about_cache=bool(row and row.when.kv_cache))
    fix = "leave the attention backend to the engine" if status in (Status.WARN, Status.FAIL) else None
    yield cell, case.report(cell, f"the attention backend {name}", status, component="attention", fix=fix)


def _options(case: MatrixQuery) -> Iterator[Judged]:
    """Most values of a flag have no row, and that is no finding."""
    asked = {part.activations for part in case.checkpoint.parts if part.role == "main" and part.activations}
    traits = case.traits.model_copy(update={"activations": tuple(asked)})
    for option in case.traits.option:
        if not case.table.row(case.arch, option, "option", traits):
            continue
        cell = case.table.cell(case.arch, option, "option", traits)
        flag = f"--{option.partition('=')[0]}"
        typed = " ".join(filter(None, [flag, case.arguments.value([flag])]))
        if cell.support == "weight-only":
            status, subject = Status.WARN, f"the layers under {typed}"
        else:  # a note on a working option names a library that it needs, which nothing here has checked
            status, subject = Status.INFO if cell.support == "native" and cell.note else STATUSES[cell.support], typed
        fix = "drop the flag, so that the engine chooses" if status in (Status.WARN, Status.FAIL) else None
        yield cell, case.report(cell, subject, status, component="option", fix=fix)


def _pcie_ipc(case: MatrixQuery, variable: str, tensor_parallel: int) -> Judged:
    """Never a failure: without this all-reduce the engine starts all the same."""
    cell = case.table.cell(case.arch, "pcie-ipc", "all_reduce", case.traits)
    subject = "the PCIe IPC all-reduce"
    if tensor_parallel == 1:
        message = f"{variable} has no effect without tensor parallelism"
        return cell, finding("matrix-limit", Status.INFO, message, component="all_reduce")
    if cell.support != "native":
        status = Status.UNKNOWN if cell.support == "unknown" else Status.WARN
        fix = f"unset {variable}, or pin a release that has it" if status is Status.WARN else None
        return cell, case.report(cell, subject, status, component="all_reduce", fix=fix)
    if breaches := list(_breaches(case, cell.limits or Limits(), tensor_parallel)):
        message = f"{variable} is set, but {case.title} will not use {subject}: {'; '.join(breaches)}"
        return cell, finding("matrix-limit", Status.WARN, message, component="all_reduce")
    return cell, case.report(cell, subject, Status.PASS, component="all_reduce")


def _breaches(case: MatrixQuery, limits: Limits, tensor_parallel: int) -> Iterator[str]:
    if limits.tensor_parallel and tensor_parallel not in limits.tensor_parallel:
        sizes = ", ".join(map(str, limits.tensor_parallel))
        yield f"it takes the tensor-parallel sizes {sizes}, not {tensor_parallel}"
    if limits.dtypes and (dtype := _dtype(case)) and dtype not in limits.dtypes:
        yield f"it takes {' or '.join(limits.dtypes)} activations, not {dtype}"
    if limits.cuda_graphs and case.arguments.has(case.arguments.book.eager):
        yield f"it needs CUDA graphs, which {case.arguments.book.eager[0]} turns off"


def _dtype(case: MatrixQuery) -> Format | None:
    """The type of the activations between layers, where it is certain."""
    typed = matrix_name(case.arguments.value(case.arguments.book.dtype) or "auto")
    if typed != "auto" or not case.arguments.complete:
        return _DTYPES.get(typed)
    return next((format for format in case.checkpoint.formats if format in _16_BIT.values()), None)
