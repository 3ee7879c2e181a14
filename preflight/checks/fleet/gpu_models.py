"""Which GPU models were verified, which are only planned, and which the recipe or its software excludes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from preflight.checks.fleet.runs import first_blocker, is_plan
from preflight.core.arch import Arch
from preflight.core.facts.fleet import GpuModel, GpuModelStatus
from preflight.core.findings import Status, Verdict
from preflight.core.runs import RunReport
from preflight.core.util.text import counted

# Failures that hold for every GPU of the model, as long as the engine's build and the checkpoint stay the same.
_EXCLUDING = (
    *("matrix-unsupported", "unsupported-on-arch", "torch-arch-unsupported"),
    *("no-kernel-image", "kernel-gap", "cuda-toolkit-too-old"),
)
_PRECEDENCE: tuple[GpuModelStatus, ...] = ("verified", "excluded", "failed", "planned")
_WANTED = re.compile(r"\d+ x (sm_[1-9]\d{1,2})")  # the `expected` of a finding about the GPUs


def gpu_models_in(column: str, runs: Mapping[str, RunReport]) -> Iterator[GpuModel]:
    """One status for each GPU name. A result never carries over to another model of the same architecture."""
    seen: dict[tuple[Arch, str | None], list[tuple[GpuModelStatus, str, str]]] = defaultdict(list)
    for host, run in runs.items():
        for model, status, reason in _statuses(run):
            seen[model].append((status, reason, host))
    named = {arch for arch, name in seen if name}
    for arch, name in sorted(seen, key=lambda model: (model[0].capability, model[1] or "")):
        if name or arch not in named:
            shown = seen[arch, name]
            status, reason, _ = min(shown, key=lambda one: _PRECEDENCE.index(one[0]))
            hosts = tuple(host for other, _, host in shown if other == status)
            if status == "verified":
                reason = f"accepted on {len(hosts)} of {counted(len(shown), 'host')}"
                reason += _waivers([runs[host] for host in hosts])
            yield GpuModel(name=name, arch=arch, column=column, standing=status, hosts=hosts, reason=reason)


def _waivers(accepted: Sequence[RunReport]) -> str:
    """Names the waivers, unless one of the runs was accepted without any."""
    waived = [{found.rule for found in run.findings if found.status is Status.WAIVED} for run in accepted]
    return f", only with a waiver for {', '.join(sorted(set().union(*waived)))}" if all(waived) else ""


def _statuses(run: RunReport) -> Iterator[tuple[tuple[Arch, str | None], GpuModelStatus, str]]:
    if run.facts.gpus == ():
        return
    wanted = _wanted(run)
    tested = {gpu.name for gpu in run.facts.gpus or ()}
    models = dict.fromkeys((gpu.arch, gpu.name) for gpu in (run.facts.host.gpus if run.facts.host else ()))
    models |= dict.fromkeys((gpu.arch, gpu.name) for gpu in run.facts.gpus or ())
    for arch, name in models:
        if wanted and arch != wanted:
            yield (arch, name), "excluded", f"the recipe is for {wanted}"
        elif tested and name not in tested:
            yield (arch, name), "planned", "the run used other GPUs"
        else:
            yield (arch, name), *_status(run, on_these_gpus=name in tested)
    if wanted and all(arch != wanted for arch, _ in models):
        status, reason = _status(run, on_these_gpus=False)
        yield (wanted, None), status, reason if is_plan(run) else "no host showed such a GPU"


def _status(run: RunReport, *, on_these_gpus: bool) -> tuple[GpuModelStatus, str]:
    for found in run.findings:
        if found.status is Status.FAIL and found.rule in _EXCLUDING:
            return "excluded", f"{found.rule}: {found.message}"
    if is_plan(run):
        return "planned", "no engine was started"
    if on_these_gpus and run.verdict is Verdict.ACCEPTED:
        return "verified", ""
    first = first_blocker(run)
    reason = f"{first.rule}: {first.message}" if first else "which GPUs the server used was not checked"
    tried = on_these_gpus and run.facts.launch and run.verdict is Verdict.REJECTED
    return "failed" if tried else "planned", reason


def _wanted(run: RunReport) -> Arch | None:
    """The recipe's architecture. A report has no key for it, so it is read from the GPUs, a finding or the matrix."""
    if run.facts.gpus:
        return run.facts.gpus[0].arch
    stated = (match[1] for found in run.findings if (match := _WANTED.fullmatch(found.expected or "")))
    try:
        return Arch(next(stated, None) or (run.facts.matrix[0].arch if run.facts.matrix else ""))
    except ValueError:
        return None
