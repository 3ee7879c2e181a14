"""For fleets of several kinds of GPU: where a build may be scheduled."""

from collections.abc import Iterator

from preflight.checks.software.case import Deployment
from preflight.checks.software.gaps import standings
from preflight.core.facts.software import Software
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding

_LABEL = "nvidia.com/gpu.compute"


def check_scheduling(software: Software, case: Deployment) -> Iterator[Finding]:
    if len(case.archs) < 2 or not any(library.modules for library in software.libraries):
        return
    judged = {arch: {standing for _, standing in standings(software, arch)} for arch in case.archs}
    fit = sorted(arch.capability for arch, found in judged.items() if "fatal" not in found and "usable" in found)
    unfit = [arch for arch in case.archs if arch.capability not in fit]
    if not fit:
        return
    split = {arch.capability[0] for arch in unfit}
    whole = list(dict.fromkeys(str(major) for major, _ in fit if major not in split))
    labels = [f"{_LABEL}.major in ({', '.join(whole)})"] if whole else []
    labels += [f"{_LABEL}.major={major} with {_LABEL}.minor={minor}" for major, minor in fit if major in split]
    barred = f"; keep it off {', '.join(unfit)}" if unfit else ""
    message = f"among these GPUs, {software.name} may be scheduled on {', or '.join(labels)}{barred}"
    yield finding("gpu-scheduling", Status.INFO, message, fix="")
