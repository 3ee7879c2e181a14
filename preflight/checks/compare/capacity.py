"""The KV cache's size, and the time to start."""

from preflight.checks.compare.rows import Effect, Result, figure_row, info_row, known_rows, percent_change, signed
from preflight.core.facts.compare import Row, Section
from preflight.core.findings import Status
from preflight.core.runs import RunReport

_KV, _START = "KV cache, tokens", "start, s"


def compare_capacity(old: RunReport, new: RunReport, tolerance: float, other_hardware: bool) -> Result:
    old_tokens, new_tokens = (run.facts.log.kv_cache_tokens if run.facts.log else None for run in (old, new))
    rows, effects = _kv_cache(old_tokens, new_tokens, tolerance, other_hardware)
    # The first start of an image compiles kernels, so a longer one is no regression.
    before, after = (run.facts.engine.start_s if run.facts.engine else None for run in (old, new))
    if before and after:
        rows.append(info_row(_START, before, after, tolerance))
    return Result(Section(title="Capacity and start", rows=tuple(rows)), effects)


def _kv_cache(old: int | None, new: int | None, tolerance: float, other_hw: bool) -> tuple[list[Row], list[Effect]]:
    if not old or not new:
        return list(known_rows({_KV: f"{old:,}" if old else None}, {_KV: f"{new:,}" if new else None})), []
    percent = percent_change(old, new)
    cells = (_KV, f"{old:,}", f"{new:,}", percent)
    if abs(percent) <= tolerance:
        return [figure_row(*cells, "same")], []
    if other_hw:
        return [figure_row(*cells, "incomparable", "other hardware")], []
    brief = f"KV capacity {signed(percent)}"
    message = f"the KV cache went from {old:,} to {new:,} tokens: {signed(percent)}"
    if percent > 0:
        return [figure_row(*cells, "better")], [Effect("kv_cache", Status.INFO, brief, message)]
    return [figure_row(*cells, "worse")], [Effect("kv_cache", Status.FAIL, brief, message)]
