"""A fault of the machine, which is tried on spare GPUs and not searched for in flags."""

import os
from collections.abc import Sequence
from contextlib import suppress

from preflight.checks.diagnosis.changes import likely_changes
from preflight.checks.diagnosis.faults import (
    Fault,
    failures_in,
    gpus_named,
    machine_faults,
    machine_warnings,
    of_kind,
    on_own_gpus,
    rounds_needed,
)
from preflight.checks.host.gpu_choice import choose_gpus
from preflight.checks.host.gpu_health import IDLE_BYTES
from preflight.commands.diagnose.conclusion import Concluded, rule_names
from preflight.commands.diagnose.trials import LimitReached, Plan, Trials
from preflight.core.facts.host import Gpu
from preflight.core.facts.remedy import Trial
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport
from preflight.core.util.text import first_few, joined

_AGAIN = "Diagnose it again once the machine is mended"


class Machine:
    """Each check raises Concluded if the machine is to blame."""

    def __init__(self, trials: Trials, original: RunReport) -> None:
        self._trials, self._original = trials, original
        self.fault = ""  # what to tell if the diagnosis is stopped now
        self.warning = ""  # one that may explain the fault, although the flags are searched

    def check_faults(self, run: RunReport) -> None:
        """`run` is the original one or a trial."""
        if not (faults := machine_faults(run)):
            return
        self.fault = f"this is a fault of the machine, which no flag cures: {_messages(faults)}"
        used = run.facts.gpus or ()
        is_lost = any(found.rule == "gpu-lost" for found in faults)  # that stops a run on any GPU
        if used and gpus_named(faults).isdisjoint(gpu.index for gpu in used) and (run.facts.engine or not is_lost):
            result = f"The run was on {_names(used)}, so no other GPU is tried"
            if others := [found for found in failures_in(self._original.findings) if found not in faults]:
                result += f". The recipe also fails on {rule_names(others)}. {_AGAIN}"
        else:
            result = _describe(self._try_spares(run, gpus_named(faults)))
        raise Concluded("machine", f"{self.fault}. {result}")

    def check_warnings(self) -> None:
        """A flag may be the cause as well, so a spare GPU decides. Without one, only a known cure starts a search."""
        run = self._original
        if not (warnings := machine_warnings(run)):
            return
        self.warning = _messages(warnings)
        tried = self._try_spares(run, gpus_named(warnings))
        summary = f"the likely cause is the machine: {self.warning}. {_describe(tried)}"
        if tried and tried[-1][1].result == "passed":
            raise Concluded("machine", summary)
        if tried and not _faulty(tried[-1][2]):
            self.warning = ""
        elif not likely_changes(self._trials.job, run.facts.checkpoint, Fault(run).seen):
            raise Concluded("machine", f"{summary}. To search the flags anyway, waive {rule_names(warnings)}")

    def check_last(self) -> None:
        """For a fault that no change has touched. A GPU may compute wrongly and report nothing."""
        run, used = self._original, self._original.facts.gpus or ()
        spare = _spare_gpus(self._trials, run, {gpu.index for gpu in used})
        if not spare or Fault(run).is_certain or any(trial.gpus for trial in self._trials.done):
            return
        with suppress(LimitReached):
            if all(self._try(spare)[0].result == "passed" for _ in range(2)):  # a single pass may be luck
                labels = joined([gpu.label() for gpu in used])
                summary = f"the likely cause is the machine: no change helps on {labels}"
                raise Concluded("machine", f"{summary}. On {_names(spare)} the same recipe passes its tests, twice")

    def _try_spares(self, run: RunReport, faulty: set[int]) -> list[tuple[tuple[Gpu, ...], Trial, RunReport]]:
        """A spare that turns out faulty too is replaced once."""
        tried: list[tuple[tuple[Gpu, ...], Trial, RunReport]] = []
        while len(tried) < 2 and (spare := _spare_gpus(self._trials, run, faulty)):
            trial, again = self._try(spare)
            tried.append((spare, trial, again))
            if not (more := _faulty(again) - faulty):
                break
            faulty = faulty | more
        return tried

    def _try(self, spare: tuple[Gpu, ...]) -> tuple[Trial, RunReport]:
        """Always the recipe as written, even if it was a trial with changes that showed the machine's fault."""
        rounds = rounds_needed([trial for trial in self._trials.done if trial.failed_rounds], final=True)
        plan = Plan((), Fault(self._original), rounds, whole=True, watch=True, gpus=spare)
        return self._trials.run(plan, f"trying the same recipe on {_names(spare)}")


def _spare_gpus(trials: Trials, run: RunReport, faulty: set[int]) -> tuple[Gpu, ...]:
    """Those for a run in which idle GPUs replace the faulty ones, first those without a warning. Empty if too few."""
    host, wanted, used = run.facts.host, trials.job.gpus, {gpu.index for gpu in run.facts.gpus or ()}
    if not (host and wanted):
        return ()
    warned = gpus_named(found for found in of_kind("machine", run.findings) if found.status is Status.WARN)
    idle = (gpu for gpu in host.gpus if not gpu.process_ids and (gpu.memory_used_bytes or 0) <= IDLE_BYTES)
    sound = [gpu for gpu in idle if gpu.index not in faulty]
    sound.sort(key=lambda gpu: (gpu.index in warned, gpu.index not in used))
    left = host.model_copy(update={"gpus": tuple(sound)})
    return choose_gpus(left, wanted.model_copy(update={"devices": []}), os.environ.get("CUDA_VISIBLE_DEVICES"))[0]


def _faulty(run: RunReport) -> set[int]:
    """Of the GPUs that it used."""
    own = run.model_copy(update={"findings": tuple(on_own_gpus(run))})
    return gpus_named([*machine_faults(own), *machine_warnings(own)])


def _describe(tried: Sequence[tuple[Sequence[Gpu], Trial, RunReport]]) -> str:
    results = [f"On {_names(spare)} the same recipe {_result(trial, run)}" for spare, trial, run in tried]
    hidden = ", among those that CUDA_VISIBLE_DEVICES leaves" * ("CUDA_VISIBLE_DEVICES" in os.environ)
    return ". ".join(results) or f"There is no spare GPU to try in its place{hidden}"


def _result(trial: Trial, run: RunReport) -> str:
    blocking = [found for found in on_own_gpus(run) if found.blocks]
    if not blocking:
        return "passes its tests"
    if not trial.started:
        return f"could not be started: {blocking[0].message}"
    result = f"does not pass either ({rule_names(failures_in(blocking) or blocking)})"
    if run.facts.host and run.facts.host.has_lost_gpu and not run.facts.engine:
        return f"{result}, but a lost GPU can keep an engine from starting on the others. Try again after a power cycle"
    return result if _faulty(run) else f"{result}. {_AGAIN}"


def _messages(findings: Sequence[Finding]) -> str:
    return first_few([found.message for found in findings], 2)


def _names(gpus: Sequence[Gpu]) -> str:
    return joined([f"GPU {gpu.index}" for gpu in gpus])
