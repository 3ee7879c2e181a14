"""Whether a saved report is still as its run wrote it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from preflight.checks.fleet.runs import listed
from preflight.core.errors import InputError
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport
from preflight.knowledge.catalogue import finding
from preflight.report.checksums import SUMS, mismatches
from preflight.report.folder import REPORT
from preflight.report.old_secrets import without_old_secrets
from preflight.report.saved import Saved, read_runs

RULE = "checksums"


def verify(saved: Saved, run: RunReport, *, only: Collection[str] | None = None) -> tuple[Path | None, list[Finding]]:
    """The run's folder, if it is here, and what speaks against the report. `only` limits the files checked."""
    if run.folder is None:
        return None, []
    folder, faults = Path(run.folder), []
    if folder / REPORT != saved.path:  # a copy, whose word on where its folder lies is not enough
        if (found := _locate(saved, run, folder)) is None:
            return None, []
        folder, own = found
        own, copy = without_old_secrets(own), without_old_secrets(run)
        if not set(own.findings) <= set(copy.findings) or own.facts != copy.facts:
            faults.append(f"{saved.path} differs from {REPORT}")
    if (folder / SUMS).exists():
        faults += mismatches(folder, only)
    if not faults:
        return folder, []
    message = f"{folder} does not match its {SUMS}: {listed(faults)}"
    return folder, [finding(RULE, Status.UNKNOWN, message, required=True)]


def _locate(saved: Saved, run: RunReport, stated: Path) -> tuple[Path, RunReport] | None:
    """A folder that holds this very run. A fleet's may have been moved, with its hosts' folders within it."""
    moved = (saved.path.parent.joinpath(*stated.parts[start:]) for start in range(1, len(stated.parts)))
    for folder in (*moved, stated):
        with suppress(InputError, OSError, ValueError):
            for own in read_runs(folder / REPORT) if (folder / REPORT).is_file() else ():
                if (own.recipe, own.engine, own.started) == (run.recipe, run.engine, run.started):
                    return folder, own
    return None
