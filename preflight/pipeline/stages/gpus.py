"""The stage that finds the GPUs to test, and checks the machine that they are in."""

import os
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from preflight.checks.host.driver import check_driver, check_driver_for
from preflight.checks.host.gpu_choice import (
    check_fault,
    check_own_choice,
    choose_every_gpu,
    choose_gpus,
    no_gpu_tested,
    still_held,
)
from preflight.checks.host.gpu_health import needs_recovery
from preflight.checks.host.inventory import check_inventory
from preflight.checks.host.naming import gpu_summary
from preflight.checks.host.system import check_container_gpus, check_resources
from preflight.core.config.order import Order
from preflight.core.errors import Unavailable
from preflight.core.facts.host import Gpu, Host, HostFault
from preflight.core.findings import Finding, Status
from preflight.host.inventory import read_host
from preflight.knowledge.catalogue import finding
from preflight.pipeline.builder import Halt, ReportBuilder
from preflight.pipeline.options import RunOptions
from preflight.pipeline.server import is_loopback
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import GpuSet

RELEASE_TIMEOUT_S = 60


def claim_gpus(
    builder: ReportBuilder, progress: Progress, used_before: Sequence[Gpu], options: RunOptions
) -> list[GpuSet]:
    """Chooses the engine's GPUs, or with --all-gpus those of each replica.

    `used_before` has the GPUs of this command's earlier engines, in their state before those started.
    """
    wanted = builder.job.gpus
    if wanted is None:
        _note_cpu_run(builder)
        return [GpuSet()]
    progress.stage("reading the GPUs")
    host = read_host()
    if isinstance(host, HostFault):
        builder.add(check_fault(host, wanted))
        builder.reached("gpus")
        raise Halt
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    chosen, found = (choose_every_gpu if options.all_gpus else choose_gpus)(host, wanted, visible)
    builder.note(host=host, gpus=chosen or None)
    builder.add(found, *check_own_choice(builder.job.engine))
    uuids = [gpu.uuid for gpu in chosen]
    host = _await_release([gpu for gpu in used_before if gpu.uuid in uuids], host, progress)
    chosen = tuple(gpu for uuid in uuids for gpu in host.gpus if gpu.uuid == uuid)
    if len(chosen) < len(uuids):
        builder.add(finding("no-gpu", Status.FAIL, "a GPU has gone since the previous engine ran"))
        raise Halt
    builder.note(host=host, gpus=chosen or None)
    examine_host(builder, host, chosen, options.order, own_engine=True, despite_lost_gpu=options.despite_lost_gpu)
    if not chosen:
        raise Halt
    builder.gate(*_check_driver(builder, host, chosen))
    groups = [chosen[start : start + wanted.count] for start in range(0, len(chosen), wanted.count)]
    return [GpuSet.of(wanted.arch, host, group) for group in groups]


def inspect_gpus(builder: ReportBuilder, url: str, order: Order | None) -> list[Gpu]:
    """For `--url`; returns the GPUs that the server may be using.

    Only this machine's GPUs can be seen, and a loopback address may still be a tunnel to another.
    """
    wanted = builder.job.gpus
    if wanted is None:
        _note_cpu_run(builder)
        return []
    why = "the server is on another machine"
    if is_loopback(urlsplit(url).hostname or ""):
        host = read_host()
        chosen, found = choose_gpus(host, wanted, None) if isinstance(host, Host) else ((), check_fault(host, wanted))
        if isinstance(host, Host) and chosen:
            builder.note(host=host)
            message = f"this machine has {gpu_summary(host.gpus)}; which of them the server uses was not checked"
            builder.add(found.model_copy(update={"message": message}), *_check_driver(builder, host, chosen))
            examine_host(builder, host, (), order, own_engine=False)
            return list(chosen) if wanted.devices else [gpu for gpu in host.gpus if gpu.arch == wanted.arch]
        why = found.message
    fix = "run Preflight on the server itself, or waive this rule with a reason"
    builder.add(finding("gpus", Status.UNKNOWN, f"the GPUs and driver were not checked: {why}", required=True, fix=fix))
    return []


def examine_host(
    builder: ReportBuilder,
    host: Host,
    chosen: Sequence[Gpu],
    order: Order | None,
    *,
    own_engine: bool,
    despite_lost_gpu: bool = False,
) -> None:
    """The caller checks the driver for the recipe's own architecture; this checks it for the other GPUs."""
    job = builder.job
    builder.note(order=order)
    found = check_inventory(host, order, chosen, own_engine=own_engine)
    recipe_arch = job.gpus.arch if job.gpus and (chosen or not own_engine) else None
    others = check_driver_for(host, [gpu for gpu in host.gpus if gpu.arch != recipe_arch])
    found += [each for each in others if each.status is Status.FAIL]
    if own_engine:
        found += check_resources(host, uses_shm=not job.engine.image)
        if job.engine.image and host.container_gpus:
            found.append(check_container_gpus(host, job.engine.runtime))
    builder.add(*found)
    lost = host.has_lost_gpu and not despite_lost_gpu  # CUDA or the engine then often fails on the others too
    if own_engine and (lost or any(needs_recovery(gpu.recovery_action) for gpu in chosen)):
        raise Halt


def _check_driver(builder: ReportBuilder, host: Host, chosen: Sequence[Gpu]) -> list[Finding]:
    mig = any(gpu.mig for gpu in chosen)
    return check_driver(host.driver, chosen[0].arch, builder.job, open_modules=host.open_modules, mig=mig)


def _note_cpu_run(builder: ReportBuilder) -> None:
    builder.note(gpus=())
    builder.add(no_gpu_tested())


def _await_release(before: Sequence[Gpu], host: Host | HostFault, progress: Progress) -> Host:
    deadline = time.monotonic() + RELEASE_TIMEOUT_S
    while isinstance(host, Host):
        if not (held := still_held(before, host)):
            return host
        message = f"the previous engine has not let go of GPU {', '.join(str(gpu.index) for gpu in held)}"
        if time.monotonic() > deadline:
            raise Unavailable("gpus-busy", f"{message} after {RELEASE_TIMEOUT_S} s")
        progress.detail(message)
        time.sleep(0.5)
        host = read_host()
    raise Unavailable(host.rule, host.message)
