"""Checks the rest of the machine: free memory and disk, and container runtimes."""

from collections.abc import Iterator

from preflight.core.facts.host import Host
from preflight.core.findings import Finding, Status
from preflight.core.util.text import byte_size, joined
from preflight.knowledge.catalogue import finding

_NEARLY_FULL_BYTES = 2**30


def check_made_up(host: Host) -> Iterator[Finding]:
    if host.made_up_root:
        message = f"this is not a real machine: {host.made_up_root} stood in for /sys, /proc and /dev"
        yield finding("made-up-host", Status.WARN, message)


def check_resources(host: Host, *, uses_shm: bool) -> Iterator[Finding]:
    """A model's own needs are checked elsewhere. `uses_shm` is False for a container, which has its own /dev/shm."""
    system = host.system
    free = {"memory": system.memory_available_bytes, "the disk for weights": system.disk_free_bytes}
    if uses_shm:
        free["/dev/shm"] = system.shm_free_bytes
    known = {name: size for name, size in free.items() if size is not None}
    if low := [f"{byte_size(size)} of {name}" for name, size in known.items() if size < _NEARLY_FULL_BYTES]:
        yield finding("host-resources", Status.WARN, f"only {joined(low)} is free")
    elif known:
        sizes = [f"{byte_size(size)} of {name}" for name, size in known.items()]
        yield finding("host-resources", Status.INFO, f"{joined(sizes)} are free")
    if unread := [name for name in free if name not in known]:
        yield finding("host-resources", Status.UNKNOWN, f"the free part of {joined(unread)} cannot be read", fix="")


def check_container_gpus(host: Host, runtime: str | None) -> Finding:
    """`runtime` is None if any will do. No container is started, so the worst result is a warning."""
    installed = {name: able for name, able in host.container_gpus.items() if runtime in (None, name)}
    if not installed:
        return finding("container-gpus", Status.INFO, f"no {runtime or 'container runtime'} is installed")
    if able := [name for name in installed if installed[name]]:
        return finding("container-gpus", Status.PASS, f"the NVIDIA Container Toolkit is set up for {joined(able)}")
    message = f"nothing was found with which {joined(list(installed), 'or')} could hand a GPU to a container"
    return finding("container-gpus", Status.WARN, message)
