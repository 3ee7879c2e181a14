"""Looks up a recipe's flags and environment variables in the support matrix."""

from collections.abc import Iterator

from preflight.checks.matrix.query import STATUSES, CheckedCell, MatrixQuery
from preflight.core.facts.matrix import Cell, Limits, matrix_name
from preflight.core.findings import Status
from preflight.core.names import Format
from preflight.core.util.args import is_on
from preflight.knowledge.catalogue import finding

_16_BIT = {"bf16": Format.BF16, "fp16": Format.FP16, "half": Format.FP16}
_DTYPES = _16_BIT | {"fp32": Format.FP32, "float": Format.FP32}


def check_settings(query: MatrixQuery, tensor_parallel: int) -> Iterator[CheckedCell]:
    yield from _kv_caches(query)
    yield from _attention(query)
    yield from _options(query)
    variable = query.arguments.flags.pcie_ipc
    if variable and is_on(query.entry.env.get(variable)):
        yield _pcie_ipc(query, variable, tensor_parallel)


def _status(query: MatrixQuery, cell: Cell, *, about_cache: bool) -> Status:
    """An unsupported cache format only warns if the checkpoint alone asks for it, since an engine may ignore that."""
    if cell.support == "unsupported" and about_cache and not query.asked_caches:
        return Status.WARN
    return STATUSES[cell.support]


def _kv_caches(query: MatrixQuery) -> Iterator[CheckedCell]:
    for name in query.traits.kv_cache:
        cell = query.matrix.cell(query.arch, name, "kv_cache", query.traits)
        status, fix = _status(query, cell, about_cache=True), None
        subject = f"the {name} KV cache" if query.asked_caches else f"the checkpoint's {name} KV cache"
        if status in (Status.WARN, Status.FAIL):
            fixes = ["choose another cache format", query.engines_with(cell, query.traits, ["native"])]
            fix = ", or ".join(filter(None, fixes))
        yield cell, query.report(cell, subject, status, component="kv_cache", fix=fix)


def _attention(query: MatrixQuery) -> Iterator[CheckedCell]:
    name = matrix_name(query.arguments.value(query.arguments.flags.attention) or "auto")
    cell = query.matrix.cell(query.arch, name, "attention", query.traits)
    if name == "auto" and cell.support in ("native", "unknown"):
        if cell.support == "native" and query.arguments.complete:
            yield cell, None
        return
    row = query.matrix.row(query.arch, name, "attention", query.traits)
    status = _status(query, cell, about_cache=bool(row and row.when.kv_cache))
    fix = "leave the attention backend to the engine" if status in (Status.WARN, Status.FAIL) else None
    yield cell, query.report(cell, f"the attention backend {name}", status, component="attention", fix=fix)


def _options(query: MatrixQuery) -> Iterator[CheckedCell]:
    """Most values of a flag have no row, and that is no finding."""
    asked = {part.activations for part in query.checkpoint.parts if part.role == "main" and part.activations}
    traits = query.traits.model_copy(update={"activations": tuple(asked)})
    for option in query.traits.option:
        if not query.matrix.row(query.arch, option, "option", traits):
            continue
        cell = query.matrix.cell(query.arch, option, "option", traits)
        flag = f"--{option.partition('=')[0]}"
        typed = " ".join(filter(None, [flag, query.arguments.value([flag])]))
        if cell.support == "weight-only":
            status, subject = Status.WARN, f"the layers under {typed}"
        else:  # INFO if the note names a library that the option needs, since that library was not checked
            status, subject = Status.INFO if cell.support == "native" and cell.note else STATUSES[cell.support], typed
        fix = "drop the flag, so that the engine chooses" if status in (Status.WARN, Status.FAIL) else None
        yield cell, query.report(cell, subject, status, component="option", fix=fix)


def _pcie_ipc(query: MatrixQuery, variable: str, tensor_parallel: int) -> CheckedCell:
    """Never a failure: without this all-reduce the engine starts all the same."""
    cell = query.matrix.cell(query.arch, "pcie-ipc", "all_reduce", query.traits)
    subject = "the PCIe IPC all-reduce"
    if tensor_parallel == 1:
        message = f"{variable} has no effect without tensor parallelism"
        return cell, finding("matrix-limit", Status.INFO, message, component="all_reduce")
    if cell.support != "native":
        status = Status.UNKNOWN if cell.support == "unknown" else Status.WARN
        fix = f"unset {variable}, or pin a release that has it" if status is Status.WARN else None
        return cell, query.report(cell, subject, status, component="all_reduce", fix=fix)
    if reasons := list(_exceeded_limits(query, cell.limits or Limits(), tensor_parallel)):
        message = f"{variable} is set, but {query.title} will not use {subject}: {'; '.join(reasons)}"
        return cell, finding("matrix-limit", Status.WARN, message, component="all_reduce")
    return cell, query.report(cell, subject, Status.PASS, component="all_reduce")


def _exceeded_limits(query: MatrixQuery, limits: Limits, tensor_parallel: int) -> Iterator[str]:
    if limits.tensor_parallel and tensor_parallel not in limits.tensor_parallel:
        sizes = ", ".join(map(str, limits.tensor_parallel))
        yield f"it takes the tensor-parallel sizes {sizes}, not {tensor_parallel}"
    if limits.dtypes and (dtype := _dtype(query)) and dtype not in limits.dtypes:
        yield f"it takes {' or '.join(limits.dtypes)} activations, not {dtype}"
    if limits.cuda_graphs and query.arguments.has(query.arguments.flags.eager):
        yield f"it needs CUDA graphs, which {query.arguments.flags.eager[0]} turns off"


def _dtype(query: MatrixQuery) -> Format | None:
    """The type of the activations between layers, where it is certain."""
    typed = matrix_name(query.arguments.value(query.arguments.flags.dtype) or "auto")
    if typed != "auto" or not query.arguments.complete:
        return _DTYPES.get(typed)
    return next((format for format in query.checkpoint.formats if format in _16_BIT.values()), None)
