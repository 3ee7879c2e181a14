"""Checks this machine's GPUs against the recipe, and picks the ones to test."""

import re
from collections.abc import Iterator, Sequence

from preflight.checks.host.gpu_health import is_obsolete
from preflight.checks.host.naming import gpu_summary
from preflight.core.config.recipe import EngineEntry, Gpus
from preflight.core.facts.host import Gpu, Host, HostFault, MissingGpu
from preflight.core.facts.telemetry import RELEASED_WITHIN_BYTES
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding


def no_gpu_tested() -> Finding:
    return finding("gpus", Status.INFO, "no GPU was tested: this recipe runs on the CPU (gpus: none)")


def check_fault(fault: HostFault, wanted: Gpus) -> Finding:
    status = Status.UNKNOWN if fault.rule == "gpus" else Status.FAIL
    return finding(fault.rule, status, fault.message, required=True, expected=_wanted(wanted))


def choose_gpus(host: Host, wanted: Gpus, visible: str | None) -> tuple[tuple[Gpu, ...], Finding]:
    """The GPUs to test, or none. `visible` is CUDA_VISIBLE_DEVICES, which applies unless the recipe names devices."""
    offered, source = list(host.gpus), "this machine has"
    if wanted.devices:
        named = [_find_gpu(host, device) for device in wanted.devices]
        if None in named:
            absent = wanted.devices[named.index(None)]
            return (), _mismatch(f"GPU {absent} is not among this machine's {gpu_summary(host.gpus)}", wanted)
        offered, source = list(dict.fromkeys(filter(None, named))), "the chosen GPUs are"
    elif visible is not None:
        offered, source = _visible(host, visible), "CUDA_VISIBLE_DEVICES leaves"
    chosen = tuple(gpu for gpu in offered if gpu.arch == wanted.arch)[: wanted.count]
    if len(chosen) < wanted.count:
        return (), _mismatch(f"{source} {gpu_summary(offered)}", wanted)
    return chosen, finding("gpus", Status.PASS, _testing(host, chosen), required=True)


def choose_every_gpu(host: Host, wanted: Gpus, visible: str | None) -> tuple[tuple[Gpu, ...], Finding]:
    """For --all-gpus: the GPUs of as many replicas as fit, sorted so that a replica gets neighbours of one model."""
    some, found = choose_gpus(host, wanted.model_copy(update={"devices": []}), visible)
    if not some:
        return some, found
    fitting = [gpu for gpu in host.gpus if gpu.arch == wanted.arch]
    offered = [gpu for gpu in fitting if visible is None or gpu in _visible(host, visible)]
    offered.sort(key=lambda gpu: (gpu.name, host.cuda_index(gpu)))
    chosen = tuple(offered[: len(offered) - len(offered) % wanted.count])
    if left := [gpu for gpu in fitting if gpu not in chosen]:
        why = "CUDA_VISIBLE_DEVICES" if len(offered) < len(fitting) else f"a replica of {wanted.count} GPUs"
        message = f"{_testing(host, chosen)}; {why} leaves out {' and '.join(gpu.label() for gpu in left)}"
        fix = "use a recipe whose `count` divides the number of GPUs, and unset CUDA_VISIBLE_DEVICES"
        return chosen, finding("gpus", Status.UNKNOWN, message, required=True, fix=fix)
    if unlisted := _unlisted(host):
        message = f"{_testing(host, chosen)}; that leaves out {' and '.join(gpu.label() for gpu in unlisted)}"
        fix = "run on the machine itself, with every GPU bound to the NVIDIA driver"
        return chosen, finding("gpus", Status.UNKNOWN, message, required=True, fix=fix)
    if others := [gpu for gpu in host.gpus if gpu not in chosen]:
        message = f"{_testing(host, chosen)}; this recipe cannot test {gpu_summary(others)}"
        return chosen, finding("gpus", Status.WARN, message, required=True, fix="test those with a recipe of their own")
    return chosen, finding("gpus", Status.PASS, _testing(host, chosen), required=True)


def check_own_choice(entry: EngineEntry) -> Iterator[Finding]:
    """A launcher or a container flag can give the engine other GPUs than those that the report names."""
    for word in (*(entry.command or ()), *entry.runtime_args):
        if chooses := re.search(r"\b(?:CUDA|NVIDIA)_VISIBLE_DEVICES\b", word):
            message = f"the recipe sets {chooses[0]} itself, so the engine may run on other GPUs than those named here"
            yield finding("gpus", Status.UNKNOWN, message, required=True, fix="choose GPUs with `gpus.devices` instead")


def _testing(host: Host, chosen: Sequence[Gpu]) -> str:
    indices = ", ".join(str(gpu.index) for gpu in chosen)
    total = counted(len(host.gpus) + len(_unlisted(host)), "GPU")
    return f"testing {len(chosen)} of this machine's {total}: {gpu_summary(chosen)}, index {indices}"


def _unlisted(host: Host) -> list[MissingGpu]:
    """The GPUs that are lost, or hidden from this container. A lost one may be listed twice: by index and by bus id."""
    gpus = [gpu for gpu in host.missing or () if not is_obsolete(host, gpu)]
    return [gpu for gpu in gpus if gpu.pci_bus_id] or gpus


def _visible(host: Host, visible: str) -> list[Gpu]:
    return list(dict.fromkeys(filter(None, (_find_gpu(host, name.strip()) for name in visible.split(",")))))


def still_held(before: Sequence[Gpu], now: Host) -> list[Gpu]:
    """The GPUs that have more memory in use than before an engine ran."""
    earlier = {gpu.uuid: gpu for gpu in before}
    return [gpu for gpu in now.gpus if gpu.uuid in earlier and _holds_more(earlier[gpu.uuid], gpu)]


def _holds_more(before: Gpu, now: Gpu) -> bool:
    if before.memory_used_bytes is not None and now.memory_used_bytes is not None:
        return now.memory_used_bytes > before.memory_used_bytes + RELEASED_WITHIN_BYTES
    return bool(set(now.process_ids or ()) - set(before.process_ids or ()))  # unified memory has no usage figure


def _find_gpu(host: Host, device: str) -> Gpu | None:
    """Finds a GPU as CUDA does: by its index, or by a prefix of its UUID or of a MIG instance's UUID."""

    def has_uuid(gpu: Gpu) -> bool:
        uuids = [gpu.uuid, *(instance.uuid for instance in gpu.mig_devices or ())]
        return len(device) > 4 and any(uuid.startswith(device) for uuid in uuids)

    found = [gpu for gpu in host.gpus if device == str(gpu.index) or has_uuid(gpu)]
    return found[0] if len(found) == 1 else None


def _mismatch(seen: str, wanted: Gpus) -> Finding:
    return finding("gpus", Status.FAIL, f"the recipe needs {_wanted(wanted)}, but {seen}", expected=_wanted(wanted))


def _wanted(wanted: Gpus) -> str:
    return f"{wanted.count} x {wanted.arch}"
