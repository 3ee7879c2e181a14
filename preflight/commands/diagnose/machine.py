"""A fault of the machine, which is tried on spare GPUs and not searched for in flags."""

import os
from collections.abc import Sequence

from preflight.checks.diagnosis.changes import Change
from preflight.checks.diagnosis.faults import Fault, gpus_named, machine_faults
from preflight.checks.host.gpu_choice import choose_gpus
from preflight.commands.diagnose.conclusion import Concluded, rule_names
from preflight.commands.diagnose.trials import Plan, Trials
from preflight.core.config.job import Job
from preflight.core.facts.host import Gpu
from preflight.core.facts.remedy import Trial
from preflight.core.runs import RunReport
from preflight.core.util.text import first_few, joined


def check_machine(trials: Trials, run: RunReport, changes: Sequence[Change]) -> None:
    """Ends the search at a fault of the machine, after a trial on spare GPUs if there are any."""
    if not (faults := machine_faults(run)):
        return
    summary = f"this is a fault of the machine, which no flag cures: {first_few([f.message for f in faults], 2)}"
    faulty, used = gpus_named(faults), run.facts.gpus or ()
    is_lost = any(found.rule == "gpu-lost" for found in faults)  # that stops a run on any GPU
    if used and faulty.isdisjoint(gpu.index for gpu in used) and (run.facts.engine or not is_lost):
        raise Concluded("machine", f"{summary}. The run was on {_names(used)}, so no other GPU is tried")
    if not (spare := _spare_gpus(trials.job, run, faulty)):
        raise Concluded("machine", f"{summary}. There is no spare GPU to try in its place")
    plan = Plan(changes, Fault(run), whole=True, watch=True, gpus=spare)
    trial, again = trials.run(plan, f"trying the same recipe on {_names(spare)}")
    raise Concluded("machine", f"{summary}. On {_names(spare)} the same recipe {_result(trial, again)}")


def _spare_gpus(job: Job, run: RunReport, faulty: set[int]) -> tuple[Gpu, ...]:
    """Those for a run in which idle GPUs replace the faulty ones. Empty if there are too few."""
    host, used = run.facts.host, {gpu.index for gpu in run.facts.gpus or ()}
    if not (host and job.gpus):
        return ()
    sound = [gpu for gpu in host.gpus if gpu.index not in faulty and not gpu.process_ids]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    left = host.model_copy(update={"gpus": tuple(sorted(sound, key=lambda gpu: gpu.index not in used))})
    return choose_gpus(left, job.gpus.model_copy(update={"devices": []}), visible)[0]


def _result(trial: Trial, run: RunReport) -> str:
    # A run checks the whole machine, so it finds the faulty GPU even when it does not use it.
    used = {gpu.index for gpu in run.facts.gpus or ()}
    elsewhere = [found for found in machine_faults(run) if used.isdisjoint(gpus_named([found]))]
    blocking = [found for found in run.findings if found.blocks and found not in elsewhere]
    if not blocking:
        return "passes its tests"
    if not trial.started:
        return f"could not be started: {blocking[0].message}"
    result = f"does not pass either ({rule_names(blocking)})"
    if run.facts.host and run.facts.host.has_lost_gpu and not run.facts.engine:
        result += ", but a lost GPU can keep an engine from starting on the others. Try again after a power cycle"
    return result


def _names(gpus: Sequence[Gpu]) -> str:
    return joined([f"GPU {gpu.index}" for gpu in gpus])
