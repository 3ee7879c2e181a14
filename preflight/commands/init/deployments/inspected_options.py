"""The options that an inspected container was created with.

Docker's `HostConfig` repeats them. Podman's is worked out from the runtime's specification, and loses some: Podman 4
shows `--ipc host` as `shareable`, and lists no GPU, secret or overlay volume. It does keep the command that was typed.
"""

import re
from collections.abc import Iterator
from typing import Any

from preflight.commands.init.container import MANAGED_FLAGS, take_options
from preflight.commands.init.deployments.service import list_at, mapping_at, text_at, texts_at
from preflight.commands.init.draft import Draft
from preflight.core.util.args import is_on

_Option = tuple[str, str | None]
_DEFAULT_SHM_BYTES = 64 * 2**20
_NAMESPACES = {"IpcMode": "--ipc", "NetworkMode": "--network", "PidMode": "--pid", "UTSMode": "--uts"}
_SWITCHES = {"Privileged": "--privileged", "ReadonlyRootfs": "--read-only", "Init": "--init"}
_VALUES = {
    "CapAdd": "--cap-add",
    "SecurityOpt": "--security-opt",
    "GroupAdd": "--group-add",
    "CpusetCpus": "--cpuset-cpus",
    "CpusetMems": "--cpuset-mems",
    "ExtraHosts": "--add-host",
    "Dns": "--dns",
}
_TAKEN_AS_TYPED = ("--ipc", "--gpus", "--device", "--userns", "--init", "--ulimit", "--cap-drop", "--group-add")
# The rest of the description has these, or they do not change how the engine runs.
_ACCOUNTED_FOR = re.compile(
    r"-[ditqPhlmuw]+|--(?:env.*|volume|mount|tmpfs|workdir|user|entrypoint|net|network-alias|shm-size|cpus|memory"
    r"|hostname|label.*|annotation|log-.*|(?:no-)?health.*|stop-.*|sdnotify|cgroups|cidfile|conmon-pidfile"
    r"|requires|init-path|platform|tz|authfile)"
)
_DROPPED_KEYS = ("VolumesFrom", "Sysctls", "DeviceCgroupRules", "UsernsMode", "CpuShares", "CpuQuota")
_UNSET: tuple[Any, ...] = (None, "", "0", [], {})


def options_of(container: Any, draft: Draft) -> list[_Option]:
    host, typed = container.get("HostConfig"), _typed(container)
    kept = [(flag, value) for flag, value in typed if flag in _TAKEN_AS_TYPED and not _is_shared(value)]
    listed = [*_devices(container), *_settings(host), *_mounts(container, typed)]
    options = [option for option in listed if option[0] not in dict(kept)] + kept
    known = {*MANAGED_FLAGS, *_TAKEN_AS_TYPED, *(*_NAMESPACES.values(), *_SWITCHES.values(), *_VALUES.values())}
    dropped = [flag for flag, _ in typed if flag not in known and not _ACCOUNTED_FOR.fullmatch(flag)]
    dropped += [f"the shared {flag}" for key, flag in _NAMESPACES.items() if _is_shared(text_at(host, key))]
    if not typed:
        dropped += [key for key in _DROPPED_KEYS if mapping_at(container, "HostConfig").get(key) not in _UNSET]
        dropped += ["--secret"] * bool(list_at(container, "Config", "Secrets"))
        if "OCIRuntime" in container and text_at(host, "IpcMode") == "shareable":
            draft.ask_to_check("runtime_args", "Podman may not show `--ipc host`; add it if the container had it")
    draft.note_dropped(dropped)
    return options


def _typed(container: Any) -> list[_Option]:
    """Empty for Docker, and for a container that was made through Podman's API or from a manifest."""
    words = texts_at(container, "Config", "CreateCommand")
    start = next((index for index, word in enumerate(words) if word in ("run", "create")), len(words))
    return list(take_options(words[start + 1 :]))


def _is_shared(mode: str | None) -> bool:
    """With another container, as in a pod."""
    return (mode or "").startswith(("container:", "ns:"))


def _devices(container: Any) -> Iterator[_Option]:
    host = container.get("HostConfig")
    for request in list_at(host, "DeviceRequests"):
        ids = [each.removeprefix("nvidia.com/gpu=") for each in texts_at(request, "DeviceIDs")]
        yield "--gpus", f"device={','.join(ids)}" if ids else text_at(request, "Count")
    if text_at(host, "Runtime") == "nvidia":
        yield "--runtime", "nvidia"
    for device in list_at(host, "Devices"):
        if not (path := text_at(device, "PathOnHost")).startswith("/dev/nvidia"):  # those come with the chosen GPUs
            yield "--device", f"{path}:{text_at(device, 'PathInContainer') or path}"


def _settings(host: Any) -> Iterator[_Option]:
    yield from ((flag, "host") for key, flag in _NAMESPACES.items() if text_at(host, key) == "host")
    if (size := text_at(host, "ShmSize")).isdecimal() and int(size) > _DEFAULT_SHM_BYTES:
        yield "--shm-size", size if int(size) % 2**30 else f"{int(size) >> 30}g"
    yield from ((flag, None) for key, flag in _SWITCHES.items() if is_on(text_at(host, key)))
    yield from ((flag, value) for key, flag in _VALUES.items() for value in texts_at(host, key))
    yield from (("--memory", size) for size in texts_at(host, "Memory") if size != "0")
    if not is_on(text_at(host, "Privileged")):  # Podman then lists those that it lacks itself
        yield from (("--cap-drop", name) for name in texts_at(host, "CapDrop"))
    if (cpus := text_at(host, "NanoCpus")).isdecimal() and int(cpus):
        yield "--cpus", f"{int(cpus) / 1e9:g}"
    for limit in list_at(host, "Ulimits"):
        if (name := text_at(limit, "Name")) not in ("RLIMIT_NOFILE", "RLIMIT_NPROC"):  # Podman always lists these
            soft, hard = (text_at(limit, key).replace(str(2**64 - 1), "-1") for key in ("Soft", "Hard"))
            yield "--ulimit", f"{name.lower().removeprefix('rlimit_')}={soft}:{hard}"


def _mounts(container: Any, typed: list[_Option]) -> Iterator[_Option]:
    in_memory = mapping_at(container, "HostConfig", "Tmpfs")
    yield from (("--tmpfs", f"{target}:{text_at(in_memory, target)}".rstrip(":")) for target in in_memory)
    for mount in list_at(container, "Mounts"):
        kind, target = text_at(mount, "Type"), text_at(mount, "Destination")
        source, is_writable = text_at(mount, "Name") or text_at(mount, "Source"), is_on(text_at(mount, "RW"))
        if kind == "image":
            yield "--mount", f"type=image,source={source},target={target}{',rw=true' * is_writable}"
        elif kind == "tmpfs":
            yield from [("--tmpfs", target)] * (target not in in_memory)
        elif source:
            yield "--volume", f"{source}:{target}{'' if is_writable else ':ro'}"
    yield from (option for option in typed if option[0] == "--volume" and re.search(r":.*[:,]O\b", option[1] or ""))
