"""The test `memory-growth`: the engine's host memory during the soak. The telemetry stage judges the GPUs' memory."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from preflight.checks.serving.memory import RULE, check_growth, memory_use
from preflight.core.blocks import Table
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase, unjudged

if TYPE_CHECKING:
    from preflight.probes.runner import Runner

_HOST = "host memory"
_WITHOUT_CACHE = "host memory without the cache of prompts"
_SAMPLES = 120
_SHORTEST_STEP_S = 0.2


@asynccontextmanager
async def sampling(runner: "Runner", seconds: float) -> AsyncIterator[None]:
    """Saves the memory that the engine's processes held during the block."""
    import asyncio

    from preflight.host.processes import tree_memory_bytes

    samples: list[tuple[float, float]] = []
    cache_mib = 0.0

    async def sample(pid: int) -> None:
        nonlocal cache_mib
        position = 0
        while used := await asyncio.to_thread(tree_memory_bytes, pid):
            cache_mib = [cache_mib, *runner.counters.logged("host_cache_mib", after=position)][-1]
            position = runner.counters.log_position()
            samples.append((time.monotonic(), used / 2**20 - cache_mib))
            await asyncio.sleep(max(seconds / _SAMPLES, _SHORTEST_STEP_S))

    pid = None if runner.job.tests.turns_off(RULE) else await asyncio.to_thread(runner.process_id)
    task = asyncio.create_task(sample(pid)) if pid else None
    try:
        yield
    finally:
        if task:
            task.cancel()
        if use := memory_use(_WITHOUT_CACHE if cache_mib else _HOST, samples):
            runner.results.note(memory=(use,))


async def _run(runner: "Runner") -> None:
    facts = runner.results.facts
    if facts.soak and facts.memory:
        (use,) = facts.memory
        unseen = runner.counters.known.host_cache_mib if use.name == _HOST else 0
        runner.results.add(check_growth(use, facts.soak.duration_s, unseen_cache_mib=unseen))
    else:
        message = (
            "host memory was not measured: the engine's processes cannot be seen from here, or the soak was too short"
        )
        runner.results.add(finding(RULE, Status.SKIPPED, message, component=_HOST))


def _table(facts: Facts) -> Iterator[Table]:
    if facts.memory:
        rows = [(use.name, *(f"{mib:,.0f}" for mib in use.mib)) for use in facts.memory]
        yield Table(("MiB in each sixth of the soak", *"123456"), rows, range(1, 7))


TEST = EngineTest(
    RULE,
    _run,
    applies=lambda job, pace: bool(pace.soak_s) and not job.tests.turns_off("soak"),
    applies_with="--soak",
    phase=Phase.LAST,
    needs=("answers", "soak"),
    facts=("memory",),
    limits=unjudged(RULE),
    handover={"Memory in the soak": _table},
)
