"""The test `capacity`, under --capacity: the most streams at which the recipe's latency ceilings hold."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from preflight.checks.serving.capacity import CapacitySearch
from preflight.checks.serving.slo import ceilings_of
from preflight.core.blocks import Block, Chart, Charts, Prose, Series, Table
from preflight.core.facts.probes import Capacity
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase
from preflight.probes.suite.performance.load import handover_table, planned_traffic, terminal_table

if TYPE_CHECKING:
    from preflight.probes.runner import Runner


async def _run(runner: "Runner") -> None:
    from preflight.probes.level import Level

    job, results, traffic = runner.job, runner.results, await planned_traffic(runner)
    search = CapacitySearch(ceilings_of(job.expect), job.tests.request_timeout_s)
    for measured in results.facts.load or ():
        if measured.valid and not measured.workload.requests_per_s:
            search.add(measured)
    await runner.begin_load("searching for the most streams that hold the latency ceilings")
    while probe := search.next_probe():
        level = Level(traffic, *probe, engine_pid=runner.process_id(), overload=0 < search.held < probe[0])
        await runner.step("capacity", level.measure(), traffic.input_tokens + traffic.output_tokens)
        search.add(level.facts())
        results.note(capacity=search.facts(finished=False))
        if runner.prober.faults:
            message = f"the search ended at {probe[0]} streams, where requests failed or replies were broken"
            results.add(finding("capacity", Status.UNKNOWN, message, required=True, fix="mend that fault first"))
            return
    results.note(capacity=search.facts(finished=True))
    results.add(search.check())


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    if facts.capacity:
        yield "Capacity; latencies are p50 / p99", terminal_table(facts.capacity.levels)


def _section(facts: Facts) -> Iterator[Block]:
    if capacity := facts.capacity:
        yield handover_table(capacity.levels)
        yield Prose(
            "Latencies are median / 99th percentile. Levels with under 100 requests only guided the search.",
            small=True,
        )
        if charts := list(_curves(capacity)):
            yield Charts(charts)


def _curves(capacity: Capacity) -> Iterator[Chart]:
    """Each latency that has a ceiling, against the streams and against the throughput."""
    levels = [level for level in capacity.levels if level.valid]
    held = [(0, capacity.concurrency)] if capacity.concurrency else []
    x_name = "users at once" + f"; the ceilings hold up to {capacity.concurrency}" * bool(held)
    for name, ceiling in capacity.ceilings_ms.items():
        if points := [(level.concurrency, stats.p99) for level in levels if (stats := getattr(level, f"{name}_ms"))]:
            limit = f"ceiling, {ceiling:,.10g} ms", ceiling
            yield Chart(f"p99 {name.upper()}, ms", x_name, [Series("", points)], shaded=held, limit=limit)
        # Only the levels that held: those above ran one wave each, and their throughput zigzags.
        rates = {level.concurrency: level.output_tokens_per_s for level in levels}
        if len(curve := [(rates[n], ms) for n, ms in points if n <= (capacity.concurrency or 0)]) > 1:
            yield Chart(
                f"p99 {name.upper()} against throughput, ms", "output tokens/s", [Series("", curve)], limit=limit
            )


TEST = EngineTest(
    "capacity",
    _run,
    applies=lambda job, pace: pace.capacity,
    applies_with="--capacity",
    phase=Phase.LOAD,
    needs=(),
    facts=("capacity",),
    terminal=_tables,
    handover={"Capacity": _section},
)
