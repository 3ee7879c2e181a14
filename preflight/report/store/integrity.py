"""Checks that a saved report has not changed since its run wrote it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from preflight.core.errors import InputError
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport
from preflight.core.util.text import comma_list
from preflight.knowledge.catalogue import finding
from preflight.report.store.checksums import SUMS, mismatches
from preflight.report.store.folder import REPORT
from preflight.report.store.old_secrets import without_old_secrets
from preflight.report.store.saved import Saved, read_as_fleet_saw, read_runs, read_saved

RULE = "checksums"


def verify(saved: Saved, run: RunReport, *, only: Collection[str] | None = None) -> tuple[Path | None, list[Finding]]:
    """Returns the run's folder, if it is here, and a finding if files differ. `only` limits the files checked."""
    if run.folder is None:
        return None, []
    folder, faults = Path(run.folder), []
    if folder / REPORT != saved.path:  # a copy of the report: find the original, and compare the two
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
    message = f"{folder} does not match its {SUMS}: {comma_list(faults)}"
    return folder, [finding(RULE, Status.UNKNOWN, message, required=True)]


def _locate(saved: Saved, run: RunReport, stated: Path) -> tuple[Path, RunReport] | None:
    """Finds the run's own folder and report. A fleet's folder may have been moved, with the hosts' folders in it."""
    moved = (saved.path.parent.joinpath(*stated.parts[start:]) for start in range(1, len(stated.parts)))
    for folder in (*moved, stated):
        with suppress(InputError, OSError, ValueError):
            for own in read_runs(folder / REPORT) if (folder / REPORT).is_file() else ():
                if (own.recipe, own.engine, own.started) == (run.recipe, run.engine, run.started):
                    return folder, own
    return None


class SavedRuns:
    """The runs saved at a path. Raises InputError for a report in which no engine ran, such as a plan."""

    def __init__(self, path: Path, *, as_fleet_saw: bool = False) -> None:
        files = read_as_fleet_saw([path]) if as_fleet_saw else read_saved(path)
        self._found = [(file, without_old_secrets(run)) for file in files for run in file.runs]
        self.runs = [run for _, run in self._found]
        if any(run.folder is None for run in self.runs):
            raise InputError(f"{path}: this is the output of `plan`, `fetch` or the like, in which no engine ran")

    def edits(self, run: RunReport) -> list[Finding]:
        """A finding if the run's report.json was edited. Other files are not checked, so logs may be deleted."""
        file = next(file for file, each in self._found if each is run)
        return verify(file, run, only=[REPORT])[1]
