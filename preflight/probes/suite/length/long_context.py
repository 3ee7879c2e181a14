"""The test `long-context`: facts and the prefill speed, on a ladder of lengths up to the served limit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from preflight.checks.serving.ladder import check_ladder, shortfall
from preflight.core.blocks import Block, Cell, Chart, Charts, Prose, Series, Span, Table, figure
from preflight.core.facts.probes.ladder import Rung
from preflight.core.report import Facts, Report
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.runner import Runner

_SHARE_S = 130


async def _run(runner: "Runner") -> None:
    from preflight.probes.client.prober import Stopped
    from preflight.probes.ladder import Climber

    promise, results, scale = runner.job.tests.long_context, runner.results, await runner.prompt_scale()
    top = max(promise or 0, runner.offer.context_tokens or 0)
    await runner.begin_load(f"hiding facts in up to {top:,} tokens" if top else "hiding facts in long prompts")
    climber = Climber(runner, scale, await runner.budget(_SHARE_S))
    try:
        await runner.step("long-context", climber.run(), top or None)
    except Stopped:
        if not all(rung.sound for rung in climber.facts().rungs):
            results.add(*check_ladder(climber.facts(), promise, climber.answers()))
        raise
    finally:
        results.note(context=climber.facts(), answers=(*(results.facts.answers or ()), *climber.answers()))
    results.add(*check_ladder(climber.facts(), promise, climber.answers()))


def _limits(report: Report) -> Iterator[str]:
    if report.facts.context and (words := shortfall(report.facts.context)):
        yield f"long-context: {words}"


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    if facts.context and facts.context.rungs:
        headings = ("context", "prompt tokens", "requests", "facts found", "first token s", "prefill tok/s")
        yield "Context: uncached prompts, one at a time", Table(headings, list(map(_row, facts.context.rungs)))


def _section(facts: Facts) -> Iterator[Block]:
    if not (facts.context and (rungs := facts.context.rungs)):
        return
    headings = ("Context", "Prompt tokens", "Requests", "Facts found", "First token s", "Prefill tok/s")
    yield Table(headings, list(map(_row, rungs)), figures=range(len(headings)))
    yield Prose("The speed is that of the quickest uncached prompt of each length, sent alone.", small=True)
    lines = {
        "Hidden facts found, %": [
            (rung.tokens, 100 * found / asked) for rung in rungs for found, asked in _found(rung)
        ],
        "Time to the first token, s": [(rung.tokens, min(rung.prefill_s)) for rung in rungs if rung.prefill_s],
    }
    charts = [Chart(title, "context, tokens", [Series("", each)], levels=True) for title, each in lines.items() if each]
    if charts and len(rungs) > 1:
        yield Charts(charts)


def _found(rung: Rung) -> Iterator[tuple[int, int]]:
    """The facts that were always found, and all that were asked for. Nothing where none was."""
    if asked := len({*rung.found, *rung.missed}):
        yield asked - len(rung.missed), asked


def _row(rung: Rung) -> list[Cell]:
    found = next((Span(f"{count} of {asked}", "doubt" if rung.missed else None) for count, asked in _found(rung)), None)
    return [
        f"{rung.tokens:,}",
        f"{rung.input_tokens:,}" if rung.input_tokens else None,
        rung.requests,
        Span(rung.outcome, "bad") if not rung.sound else found,
        f"{min(rung.prefill_s):,.2f}" if rung.prefill_s else None,
        figure(rung.prefill_tokens_per_s),
    ]


TEST = EngineTest(
    "long-context",
    _run,
    phase=Phase.LOAD,
    facts=("answers", "context"),
    limits=_limits,
    terminal=_tables,
    handover={"Long context": _section},
)
