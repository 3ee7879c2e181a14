"""`preflight compare`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from preflight.checks.compare import compare_runs
from preflight.checks.compare.pairing import key_of, latest, match_baselines
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts, Report
from preflight.core.runs import RunReport
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.report.store.integrity import SavedRuns

_NAME_BOTH = "name the two runs' own folders; any one run can be compared with any other"


def compare_saved(old: Path, new: Path, tolerance: float) -> Report:
    """`tolerance` is in percent."""
    opened = {path: SavedRuns(path, as_fleet_saw=True) for path in (old, new)}
    saved = {path: each.runs for path, each in opened.items()}
    news = latest(saved[new])
    if old != new:
        saved[old] = _without(saved[old], news)
    olds = latest(saved[old])
    paired = match_baselines(olds, [key_of(run) for run in news])
    comparisons = []
    findings = [found for path, runs in saved.items() for found in _note_older_runs(path, runs)]
    for before, after in zip(paired, news, strict=True):
        name = _name(after, news)
        if before is None:
            message = f"{name}: {old} has no single run to compare it with"
            findings.append(finding("incomparable", Status.UNKNOWN, message, required=True, fix=_NAME_BOTH))
            continue
        comparison, found = compare_runs(before, after, tolerance)
        comparisons.append(comparison)
        found += dict.fromkeys([*opened[old].edits(before), *opened[new].edits(after)])
        prefix = f"{name}: " if len(news) > 1 else ""
        findings += [each.model_copy(update={"message": prefix + each.message}) for each in found]
    for run in olds:
        if not any(run is other for other in paired):
            message = f"{_name(run, olds)}: {new} has no such run"
            findings.append(
                finding("incomparable", Status.WARN, message, fix="run it again too, if it is still in use")
            )
    return Report(findings=tuple(findings), facts=Facts(comparisons=tuple(comparisons)))


def _without(olds: Sequence[RunReport], news: Sequence[RunReport]) -> list[RunReport]:
    """OLD may be a folder that contains NEW. A run is compared with itself only if there is no other."""
    own = set(map(_identity, news))
    others = [run for run in olds if _identity(run) not in own]
    taken = set(map(key_of, others))
    return [*others, *(run for run in olds if key_of(run) not in taken)]


def _identity(run: RunReport) -> tuple[Path, str]:
    return Path(os.path.realpath(run.folder or "")), run.started


def _note_older_runs(path: Path, runs: Sequence[RunReport]) -> Iterator[Finding]:
    if earlier := len(runs) - len(latest(runs)):
        message = f"of each recipe and engine in {path} the last run counts, which leaves out {counted(earlier, 'run')}"
        yield finding("incomparable", Status.INFO, message)


def _name(run: RunReport, among: Iterable[RunReport]) -> str:
    several_machines = any(other.machine != run.machine for other in among)
    return f"{key_of(run)} at {run.machine}" if several_machines else str(key_of(run))
