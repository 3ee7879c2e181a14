"""`preflight report`: saved runs, checked against their checksums and joined."""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from preflight.checks.fleet.runs import is_plan
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport, Runs
from preflight.core.util.text import comma_list, counted
from preflight.knowledge.catalogue import finding
from preflight.report.handover.multi_run import join
from preflight.report.store.bundle import Source
from preflight.report.store.checksums import SUMS
from preflight.report.store.integrity import RULE, verify
from preflight.report.store.old_secrets import without_old_secrets
from preflight.report.store.saved import read_as_fleet_saw


def gather(paths: Sequence[Path]) -> tuple[Runs, list[Source]]:
    """A run that is named twice, as by its folder and by the one above, counts once."""
    sources: dict[Hashable, Source] = {}
    findings: list[Finding] = []
    for saved in read_as_fleet_saw(paths):
        kept = [found for found in saved.findings if found.rule != RULE or found.blocks]  # the rest is checked anew
        findings += kept
        for run in saved.runs:
            folder, faults = verify(saved, run)
            findings += faults
            earlier = sources.get(_identity(run), Source(run, None))
            sources[_identity(run)] = Source(run, folder or earlier.folder, (*earlier.findings, *kept, *faults))
    distinct = list(sources.values())
    runs = [without_old_secrets(source.run) for source in distinct]  # `distinct` keeps them, to mask a bundle's log
    return join(runs, [*findings, *_checksum_findings(distinct)]), distinct


def _identity(run: RunReport) -> Hashable:
    entry = Path(run.folder or "").absolute().name
    return run.machine, run.recipe, run.engine, run.engine_version, run.started, entry, run.findings


def _checksum_findings(sources: Sequence[Source]) -> Iterator[Finding]:
    unedited = [each for each in sources if not is_plan(each.run) and not any(f.rule == RULE for f in each.findings)]
    unverified = [each.run for each in unedited if not (each.folder and (each.folder / SUMS).exists())]
    if matching := len(unedited) - len(unverified):
        yield finding(RULE, Status.PASS, f"the files of {counted(matching, 'run')} match their {SUMS}")
    if unverified:
        names = comma_list(list(dict.fromkeys(f"{run.recipe} on {run.machine}" for run in unverified)))
        message = f"no {SUMS} came with {counted(len(unverified), 'run')}, so the files were not verified: {names}"
        yield finding(RULE, Status.UNKNOWN, message)
