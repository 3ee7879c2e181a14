"""A fault of the machine, which is tried on spare GPUs and not searched for in flags."""

import os
from collections.abc import Sequence

from preflight.checks.diagnosis.changes import Change
from preflight.checks.diagnosis.faults import Fault, gpus_named, machine_faults
from preflight.checks.host.gpu_choice import choose_gpus
from preflight.commands.diagnose.conclusion import Concluded, rule_names
from preflight.commands.diagnose.trials import Plan, Trials
from preflight.core.config.job import Job
from preflight.core.runs import RunReport
from preflight.core.util.text import first_few, joined


def check_machine(trials: Trials, run: RunReport, changes: Sequence[Change]) -> None:
    """Ends the search at a fault of the machine, after a trial on spare GPUs if there are any."""
    if not (faults := machine_faults(run)):
        return
    summary = f"this is a fault of the machine, which no flag cures: {first_few([f.message for f in faults], 2)}"
    if not (spare := _spare_gpus(trials.job, run, gpus_named(faults))):
        raise Concluded("machine", f"{summary}. There is no spare GPU to try in its place")
    names = joined([f"GPU {index}" for index in spare])
    plan = Plan(changes, Fault(run), whole=True, watch=True, gpus=spare)
    trial, again = trials.run(plan, f"trying the same recipe on {names}")
    if not trial.started and any(found.rule == "gpu-lost" for found in again.findings):
        raise Concluded("machine", f"{summary}. {names} cannot be tried until a restart brings the lost GPU back")
    # A run checks the whole machine, so it finds the faulty GPU even when it does not use it.
    elsewhere = [found for found in machine_faults(again) if gpus_named([found]) & gpus_named(faults)]
    blocking = [found for found in again.findings if found.blocks and found not in elsewhere]
    result = f"does not pass either ({rule_names(blocking)})" if blocking else "passes its tests"
    raise Concluded("machine", f"{summary}. On {names} the same recipe {result}")


def _spare_gpus(job: Job, run: RunReport, faulty: set[int]) -> tuple[str, ...]:
    """The indices for a run in which idle GPUs replace the faulty ones. Empty if there are too few."""
    host, used = run.facts.host, {gpu.index for gpu in run.facts.gpus or ()}
    if not (host and job.gpus and used & faulty):
        return ()
    sound = [gpu for gpu in host.gpus if gpu.index not in faulty and not gpu.process_ids]
    left = host.model_copy(update={"gpus": tuple(sorted(sound, key=lambda gpu: gpu.index not in used))})
    chosen, _ = choose_gpus(left, job.gpus.model_copy(update={"devices": []}), os.environ.get("CUDA_VISIBLE_DEVICES"))
    return tuple(str(gpu.index) for gpu in chosen)
