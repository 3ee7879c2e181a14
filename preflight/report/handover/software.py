"""The sections on what ran: pins, the software stack, and the kernels."""

import shlex
from collections.abc import Iterator, Sequence

from preflight.core.blocks import Block, Cell, Pairs, Prose, Span, Table, code, status_span, worst_first
from preflight.core.facts.kernels import Selection
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.core.runs import RunReport
from preflight.core.util.text import byte_size, excerpt
from preflight.engines import ENGINES
from preflight.report.terminal.binaries import stack_rows

_COMPONENTS = {
    "linear": "Dense layers",
    "moe": "Experts",
    "attention": "Attention",
    "mla_prefill": "MLA prefill",
    "kv_cache": "KV cache",
    "all_reduce": "All-reduce",
}
_KERNEL_RULES = ("weight-only-fallback", "native-kernels", "expected-kernel", "all-reduce-fallback")


def model_name(run: RunReport) -> str | None:
    """The full hub id, or the last part of a local path."""
    if not (model := run.facts.model):
        return None
    return model.id if model.revision else model.id.rstrip("/").rpartition("/")[2]


def pins(run: RunReport) -> list[tuple[str, Cell]]:
    return [*_engine_rows(run), *_model_rows(run.facts)]


def _launch_rows(facts: Facts) -> list[tuple[str, Cell]]:
    if not facts.launch:
        return [("Server", code(facts.engine.url))] if facts.engine else []
    launch = facts.launch
    variables = {"Environment": launch.env, "Inherited": launch.inherited}
    variables |= {"Config file": launch.config} if launch.config else {}
    return [
        ("Command", code(shlex.join(launch.command))),
        *((name, code(shlex.join(map("=".join, values.items())))) for name, values in variables.items()),
    ]


def software(run: RunReport) -> Iterator[Block]:
    stack = stack_rows(run.facts.stack) if run.facts.stack else []
    yield from (Pairs(rows) for rows in (pins(run), stack, _launch_rows(run.facts)) if rows)


def _engine_rows(run: RunReport) -> Iterator[tuple[str, Cell]]:
    engine, image = run.facts.engine, run.facts.image
    stated = {"version": engine.version, "commit": engine.commit, "package": engine.package_version} if engine else {}
    states = ", ".join(f"{name} {value}" for name, value in stated.items() if value)
    pinned = f"{ENGINES[run.engine].title}, pinned to {run.engine_version}"
    yield "Engine", pinned + (f"; found {states}" if states else "")
    if image:
        yield "Image", code(image.reference.partition("@")[0])
        yield ("Image digest", code(image.digest)) if image.digest else ("Image id", code(image.id, "it has no digest"))


def _model_rows(facts: Facts) -> Iterator[tuple[str, Cell]]:
    if model := facts.model:
        yield "Model", code(model.id if model.revision else model.path or model.id)
        moving = model.revision not in (None, model.commit)
        yield "Model commit", code(model.commit, f"the recipe says {model.revision}" if moving else None)
    if checkpoint := facts.checkpoint:
        size = checkpoint.size_bytes and byte_size(checkpoint.size_bytes)
        traits = (*map(str, checkpoint.formats), checkpoint.model_type, checkpoint.moe and "mixture of experts", size)
        yield "Checkpoint", ", ".join(trait for trait in traits if trait)


def _title(component: str) -> str:
    return _COMPONENTS.get(component, component.replace("_", " ").capitalize())


def chosen_kernels(facts: Facts, *components: str) -> list[tuple[str, Cell]]:
    """Of `components`, or else of all."""
    names: dict[str, dict[str, None]] = {}
    for each in (each for each in facts.selections or () if not components or each.component in components):
        names.setdefault(_title(each.component), {})[each.kernel + " (inferred)" * (each.basis == "inferred")] = None
    return [(component, ", ".join(kernels)) for component, kernels in names.items()]


def kernels(run: RunReport) -> Iterator[Block]:
    order = [*_COMPONENTS, *(each.component for each in run.facts.selections or ())]
    selections = sorted(run.facts.selections or (), key=lambda each: order.index(each.component))
    if not selections:
        return
    findings = [found for found in run.findings if found.rule in _KERNEL_RULES]
    rows = [
        (
            _title(each.component),
            _expected(run.facts, findings, each.component),
            Span(each.kernel, note=None if each.name == each.kernel else excerpt(each.name, 120)),
            _basis(run.facts, each),
            _result(findings, each.component) or _matches_matrix(run.facts, each),
        )
        for each in selections
    ]
    yield Table(("Component", "Expected", "Chosen", "Evidence", "Result"), rows)
    if any(each.basis == "inferred" for each in selections):
        note = "Inferred: the engine does not log this choice; it follows from its settings and the support matrix."
        yield Prose(note, small=True)


def _expected(facts: Facts, findings: Sequence[Finding], component: str) -> Span | None:
    stated = {found.rule: found.expected for found in findings if found.component == component and found.expected}
    if pinned := stated.pop("expected-kernel", None):
        return Span(pinned, note="by the recipe")
    if stated:
        return Span(next(iter(stated.values())))
    usual = dict.fromkeys(cell.kernel for cell in facts.matrix or () if cell.layer == component and cell.kernel)
    return Span(", ".join(usual), note="by the support matrix") if usual else None


def _matches_matrix(facts: Facts, selection: Selection) -> Span | None:
    usual = {(cell.layer, cell.kernel) for cell in facts.matrix or () if cell.support == "native"}
    return Span("as expected", "quiet") if (selection.component, selection.kernel) in usual else None


def _basis(facts: Facts, selection: Selection) -> Span:
    if selection.basis != "observed":
        return Span(selection.basis, "doubt")
    choices = facts.log.choices if facts.log else ()
    lines = (c.evidence.line for c in choices if (c.component, c.name) == (selection.component, selection.name))
    return Span(f"log line {line}" if (line := next(lines, None)) else "observed")


def _result(findings: Sequence[Finding], component: str) -> Span | None:
    """The component's worst status. `native-kernels` passes without a component, which covers `linear` and `moe`."""
    overall = [found for found in findings if found.component is None and found.status is Status.PASS]
    own = [found for found in findings if found.component == component]
    found = min(own or (overall if component in ("linear", "moe") else ()), key=worst_first, default=None)
    return status_span(found.status) if found else None
