"""Opens the reports of earlier runs."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from preflight.core.errors import InputError
from preflight.core.findings import Finding
from preflight.core.report import SCHEMA, Report
from preflight.core.runs import RunReport, Runs
from preflight.core.util.jsonfile import read_json
from preflight.core.util.paths import expanded
from preflight.core.util.text import excerpt
from preflight.report.store.folder import ENGINE_LOG, JUNIT, RECIPE, REPORT

MAX_BYTES = 256 * 2**20
_PART_OF_A_REPORT = re.compile(r"replica-[\d-]+|trials|hosts")  # of a run, a diagnosis and a fleet
R = TypeVar("R", bound=Report)


class Saved(NamedTuple):
    """What one file holds."""

    path: Path
    runs: list[RunReport]
    findings: tuple[Finding, ...] = ()  # the file's top-level findings, outside `runs`


def read_runs(path: Path) -> list[RunReport]:
    """The runs in a report.json, in the output of `run --json`, or anywhere below a folder."""
    return [run for saved in read_saved(path) for run in saved.runs]


def read_saved(path: Path) -> list[Saved]:
    path = expanded(path)
    try:
        files = report_files(path) if path.is_dir() else [path]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    if not files:
        raise InputError(f"{path}: there is no {REPORT} in this folder or below it")
    return [_read_file(file) for file in files]


def read_as_fleet_saw(paths: Iterable[Path]) -> Iterator[Saved]:
    """Below a fleet's `hosts/`, runs come from its report: with inventory names, outliers and untested hosts."""
    read = cache(_read_file)

    def fleet_runs(path: Path) -> Saved | None:
        real = expanded(path).resolve()
        for hosts in (real, *real.parents):
            if hosts.name == "hosts" and (joined := hosts.with_name(REPORT)).is_file():
                below = real.relative_to(hosts.parent).parts
                runs = [run for run in read(joined).runs if _place_in_fleet(run)[: len(below)] == below]
                return read(joined)._replace(runs=runs) if runs else None
        return None

    for path in paths:
        if whole := fleet_runs(path):
            yield whole
        else:  # such as a folder of links to hosts' folders
            yield from (fleet_runs(saved.path) or saved for saved in read_saved(path))


def _place_in_fleet(run: RunReport) -> tuple[str, ...]:
    """hosts/NAME/RECIPE/TIME/ENGINE/report.json, since the fleet's folder may have been moved."""
    return Path(run.folder or "", REPORT).parts[-6:]


def report_files(folder: Path) -> list[Path]:
    """Each run's report.json below `folder`, also behind symlinks. A missing one is listed too, so it is noticed."""
    return list(_reports_below(folder, set()))


def _reports_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    held = {name for name in (REPORT, RECIPE, ENGINE_LOG, JUNIT) if (folder / name).is_file()}
    if reported := REPORT in held or held > {RECIPE}:
        yield folder / REPORT
    for child in sorted(folder.iterdir()):
        leads_up = child.is_dir() and child.resolve() in real.parents
        if child.is_dir() and not leads_up and not (reported and _PART_OF_A_REPORT.fullmatch(child.name)):
            yield from _reports_below(child, seen)


def _read_file(path: Path) -> Saved:
    hint = "" if path.suffix == ".json" else f"; give a run's folder or its {REPORT}"
    document = read_json(path, "report", MAX_BYTES, hint)
    _check_schema(path, document)
    if isinstance(document.get("runs"), list) and document["runs"]:
        runs = [_run(path, run) for run in document["runs"]]
        return Saved(path, runs, _validated(path, Runs, document | {"runs": runs}).findings)
    run = _run(path, document)
    # The folder may have been moved since the run. Only a file named report.json is taken to be inside it.
    moved = run.model_copy(update={"folder": str(path.parent)}) if run.folder and path.name == REPORT else run
    return Saved(path, [moved])


def _check_schema(path: Path, document: Any) -> None:
    schema = document.get("schema") if isinstance(document, dict) else None
    if type(schema) is not int or schema < 1:
        raise InputError(f"{path}: this is not a report: it has no schema number")
    if schema > SCHEMA:
        raise InputError(
            f"{path}: this report has schema {schema}, and needs a newer Preflight; this one reads {SCHEMA}"
        )


def _run(path: Path, document: Any) -> RunReport:
    _check_schema(path, document)
    if "recipe" not in document:
        raise InputError(f"{path}: this is not the report of a run")
    if not document.get("findings"):
        raise InputError(f"{path}: this report is damaged: it has no findings")
    return _validated(path, RunReport, document)


def _validated(path: Path, kind: type[R], document: dict[str, Any]) -> R:
    try:
        report = kind.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = excerpt(".".join(map(str, first["loc"])))
        raise InputError(f"{path}: this report is damaged: {place}: {excerpt(first['msg'])}") from None
    try:
        json.dumps(report.model_dump(), allow_nan=False, default=str)
    except ValueError:
        raise InputError(f"{path}: this report is damaged: it holds a number that is not finite") from None
    if (stated := document.get("verdict")) != report.verdict.value:
        why = f"it says {excerpt(str(stated), 40)}, but its findings make it {report.verdict.value}"
        raise InputError(f"{path}: this report is damaged: {why}")
    return report
