"""The handover of one run."""

from collections.abc import Iterator, Mapping

from preflight.checks.fleet.runs import gpu_counts, is_plan, peak_load
from preflight.core.blocks import Block, Cell, Pairs, Prose, Title, code, duration, figure, moment, section
from preflight.core.runs import RunReport, Runs
from preflight.engines import ENGINES
from preflight.report.handover import findings as judged
from preflight.report.handover import machine, measurements, software
from preflight.report.handover.verdict import banner, caveats, closing, left_out, tally, tested_uuids, title_of


def single_run_handover(report: Runs, digests: Mapping[str, str]) -> Iterator[Block]:
    """`digests` are those of the run's files, by name. They tie a signed sheet to its data."""
    (run,) = report.runs
    findings = (*report.findings, *run.findings)
    placed = [judged.Placed(found) for found in findings]
    yield Title(title_of(report), f"{run.label}, {run.machine}")
    yield banner(report, tally(findings), list(caveats(run)))
    yield from section("Reasons", judged.reasons(placed))
    yield from section("Summary", [Pairs(summary(run))])
    yield from section("Machine", machine.inventory(run.facts, tested_uuids(run)))
    yield from details(run, level=2)
    yield from section("Warnings", judged.warnings(placed))
    yield from section("Waivers", list(judged.waivers(placed)) or [Prose("Nothing was waived.")])
    yield from section("Not checked", [*judged.unchecked(placed), *map(Prose, left_out([run]))])
    yield from section("Other checks", judged.others(findings))
    if digests:
        yield from section("SHA-256 of the run's files", [Pairs([(name, code(sum)) for name, sum in digests.items()])])
    yield from closing(report)


def summary(run: RunReport) -> list[tuple[str, Cell]]:
    cards = [gpu for gpu in machine.gpus_of(run.facts) if gpu.uuid in tested_uuids(run)]
    level = peak_load(run)
    speed = f"{figure(level.output_tokens_per_s)} output tokens/s at concurrency {level.concurrency}" if level else None
    speed = speed and speed + ", the mean of the replicas" * bool(run.facts.replicas)
    took = "" if is_plan(run) else f", for {duration(run.duration_s)}"
    return [
        ("Host", run.machine),
        ("Cards under test", gpu_counts(cards) or ("none" if run.facts.gpus == () else None)),
        ("Model", software.model_name(run)),
        ("Engine", f"{ENGINES[run.engine].title} {run.engine_version}"),
        ("Throughput", speed),
        ("Run", moment(run.started) + took),
        ("Tested by", f"Preflight {run.harness}" + (", with --strict: every warning fails" if run.strict else "")),
    ]


def details(run: RunReport, *, level: int) -> Iterator[Block]:
    facts = run.facts
    sections = {
        "Pins and software": software.software(run),
        "Kernels": software.kernels(run),
        "Answers": measurements.answers(facts),
        "Speed": measurements.speed(facts),
        "Soak": measurements.soak(facts.soak),
        "Replicas": measurements.replicas(facts),
        "Cards under load": machine.under_load(facts),
        "All-reduce": machine.all_reduce(facts),
        "Against the baseline": measurements.comparisons(facts.comparisons or ()),
    }
    for title, blocks in sections.items():
        yield from section(title, blocks, level)
