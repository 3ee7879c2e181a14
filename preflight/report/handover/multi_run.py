"""The handover of several runs: a table of hosts and models first, and details only where they matter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from preflight.checks.fleet.runs import is_plan, verdict_in_fleet
from preflight.checks.fleet.table import fleet_table
from preflight.core.blocks import Banner, Block, Heading, Pairs, Prose, Title, code, moment, rule_of, section
from preflight.core.facts.fleet import Fleet
from preflight.core.findings import Finding, Status, verdict_counts
from preflight.core.runs import RunReport, Runs
from preflight.core.util.text import comma_list, counted
from preflight.knowledge.catalogue import finding
from preflight.report.handover import findings as judged
from preflight.report.handover import hosts, machine
from preflight.report.handover.html import to_html
from preflight.report.handover.single_run import details, single_run_handover, summary
from preflight.report.handover.verdict import (
    banner,
    caveats,
    closing,
    left_out,
    run_verdict_span,
    tested_uuids,
    title_of,
)
from preflight.report.store.folder import write_atomically

MAX_IN_FULL = 8  # runs


def write_handover(path: Path, runs: Sequence[RunReport], findings: Sequence[Finding] = ()) -> None:
    """Writes the page of `runs`. `findings` are about them all, and count toward the verdict. Raises OSError."""
    write_atomically(path, to_html(handover(join(runs, findings))))


def join(runs: Sequence[RunReport], findings: Sequence[Finding] = ()) -> Runs:
    """Never `accepted` with a plan among the runs, or without a run."""
    untested = [f"{run.label} was only planned or fetched: no engine was started" for run in runs if is_plan(run)]
    fix = "use `preflight run`, and give its folder"
    gaps = [
        finding("not-run", Status.UNKNOWN, message, required=True, fix=fix)
        for message in (untested if runs else ["there is no run"])
    ]
    return Runs(runs=tuple(runs), findings=tuple(dict.fromkeys((*findings, *gaps))))


def handover(report: Runs) -> Iterator[Block]:
    return single_run_handover(report, {}) if len(report.runs) == 1 else _several(report)


def banner_of(report: Runs) -> Banner:
    return next(block for block in handover(report) if isinstance(block, Banner))


def _several(report: Runs) -> Iterator[Block]:
    runs, fleet = report.runs, fleet_table(report.runs)
    places = _places(runs, fleet)
    placed = [judged.Placed(found) for found in report.findings]
    placed += [judged.Placed(found, *place) for run, place in zip(runs, places, strict=True) for found in run.findings]
    in_full = len(runs) <= MAX_IN_FULL
    subject = fleet.rows[0].host if len(fleet.rows) == 1 else counted(len(fleet.rows), "host")
    yield Title(title_of(report), ", ".join([subject, counted(len(runs), "run"), *_period(runs)]))
    yield banner(report, _verdicts(runs), [*_obstacles(placed), *_caveats(runs)])
    yield from section("Results", hosts.results(fleet, runs, linked=in_full))
    yield from section("Reasons", judged.reasons(placed))
    yield from section("Outliers", hosts.outliers(fleet))
    yield from section("Kinds of GPU", hosts.kinds(fleet) if len(fleet.rows) > 1 else ())
    yield from section("Warnings", judged.warnings(placed))
    yield from section("Waivers", list(judged.waivers(placed)) or [Prose("Nothing was waived.")])
    yield from section("Not checked", [*judged.unchecked(placed), *map(Prose, left_out(runs))])
    yield from section("The reports themselves", judged.others(report.findings))
    if in_full:
        yield from _machines(runs)
        yield from _in_full(runs)
    else:
        yield from section("Runs to look into", hosts.troubled(fleet, runs))
        yield from section("Pins and kernels", hosts.shared_software(runs))
        yield from section("Serials", hosts.serials(fleet, runs))
    yield from closing(report)


def _places(runs: Sequence[RunReport], fleet: Fleet) -> list[tuple[str | None, str | None]]:
    """Each run's host and column, but neither where all share it. A repeated run goes by its time too."""
    repeats = Counter((run.machine, run.label) for run in runs)
    labels = [run.label + (f" ({moment(run.started)})" * (repeats[run.machine, run.label] > 1)) for run in runs]
    one_host, one_column = len(fleet.rows) == 1, len(set(labels)) == 1
    return [
        (None if one_host else run.machine, None if one_column else name)
        for run, name in zip(runs, labels, strict=True)
    ]


def _period(runs: Sequence[RunReport]) -> list[str]:
    days = sorted({run.started[:10] for run in runs})
    return [f"{days[0]} to {days[-1]}"] if len(days) > 1 else days


def _verdicts(runs: Sequence[RunReport]) -> str:
    counts = verdict_counts(map(verdict_in_fleet, runs))
    return f"of {counted(len(runs), 'run')}: {counts}" if runs else "there is no run"


def _obstacles(placed: Sequence[judged.Placed]) -> Iterator[str]:
    for status, words in ((Status.FAIL, "Failed"), (Status.UNKNOWN, "Could not be checked")):
        blocking = (each.finding for each in placed if each.finding.blocks and each.finding.status is status)
        if rules := [rule for rule, _ in Counter(map(rule_of, blocking)).most_common()]:
            yield f"{words}: {comma_list(rules, 10)}."


def _caveats(runs: Sequence[RunReport]) -> Iterator[str]:
    holders: dict[str, list[RunReport]] = defaultdict(list)
    for run in runs:
        for caveat in caveats(run):
            holders[caveat].append(run)
    one_host = len({run.machine for run in runs}) == 1
    for caveat, some in holders.items():
        names = comma_list(list(dict.fromkeys(run.label if one_host else run.machine for run in some)), 3)
        yield f"Every run: {caveat}" if len(some) == len(runs) else f"{counted(len(some), 'run')} ({names}): {caveat}"


def _machines(runs: Sequence[RunReport]) -> Iterator[Block]:
    for own in hosts.machines(runs):
        tested = {uuid for run in own for uuid in tested_uuids(run)}
        yield from section(f"Machine {own[0].machine}", machine.inventory(own[0].facts, tested))


def _in_full(runs: Sequence[RunReport]) -> Iterator[Block]:
    for position, run in enumerate(runs):
        yield Heading(f"Run {position + 1}: {run.label}, {run.machine}", anchor=hosts.anchor(position))
        yield Pairs([("Verdict", run_verdict_span(run)), *summary(run), ("Folder", code(run.folder))])
        yield from details(run, level=3)
        yield from section("Other checks", judged.others(run.findings), level=3)
