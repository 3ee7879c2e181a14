"""The containers of a Kubernetes manifest."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from preflight.commands.init.deployments.service import (
    Service,
    container_command,
    list_at,
    mapping_at,
    text_at,
    texts_at,
)
from preflight.commands.init.draft import Draft
from preflight.commands.init.shell import ShellCommand, unknown
from preflight.core.errors import InputError
from preflight.core.util.args import is_on

_REFERENCE = re.compile(r"\$\$|\$\(([A-Za-z_][\w.-]*)\)")
_SIZE = re.compile("([0-9]+[KMG])i?")
# Of the pod and its security context, those that may change how the engine runs.
_DROPPED_KEYS = ("initContainers", "runAsUser", "readOnlyRootFilesystem", "sysctls")
_HOST_NAMESPACES = {"hostIPC": "--ipc", "hostNetwork": "--network", "hostPID": "--pid"}
_ConfigMaps = Mapping[str, Mapping[str, Any]]


def services(documents: Sequence[Any]) -> Iterator[Service]:
    """A container is named WORKLOAD/CONTAINER."""
    objects = [item for each in documents if isinstance(each, dict) for item in list_at(each, "items") or [each]]
    maps = {
        text_at(each, "metadata", "name"): mapping_at(each, "data")
        for each in objects
        if text_at(each, "kind") == "ConfigMap"
    }
    for each in objects:
        for pod in _pods(each):
            for container in list_at(pod, "containers"):
                name = "/".join(filter(None, (text_at(each, "metadata", "name"), text_at(container, "name"))))
                words = " ".join(texts_at(container, "command") + texts_at(container, "args"))
                yield Service(name, text_at(container, "image"), words, partial(_command, each, pod, container, maps))


def _pods(data: Any) -> Iterator[dict[str, Any]]:
    """Every kind of workload, a custom one too, has its pod somewhere inside."""
    if isinstance(data, dict) and isinstance(data.get("containers"), list):
        yield data
    elif isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from _pods(inner)


def _command(workload: Any, pod: Any, container: Any, maps: _ConfigMaps, draft: Draft) -> ShellCommand:
    if text_at(workload, "spec", "leaderWorkerTemplate", "size") not in ("", "1"):
        raise InputError("the LeaderWorkerSet spans several nodes, and a recipe is for one machine")
    if not (image := text_at(container, "image")):
        raise InputError("the container names no image; if this is a patch, give the output of `kubectl kustomize`")
    if (replicas := text_at(workload, "spec", "replicas")) not in ("", "0", "1"):
        draft.ask_to_check("count", f"this is for one of {replicas} replicas; `run --all-gpus` starts several")
    draft.if_unset = "only the cluster knows {}; add the ConfigMap to the manifest, or write the values into it"
    draft.note_dropped(_dropped(pod, container))
    env = _variables(container, maps, draft)
    entrypoint, words = ([_expanded(word, env) for word in texts_at(container, key)] for key in ("command", "args"))
    options = [*_options(pod, container), *_volumes(pod, container, maps, draft)]
    return container_command(image, options, env, entrypoint or None, words, Path.cwd())


def _dropped(pod: Any, container: Any) -> Iterator[str]:
    kept = ("nvidia.com/gpu", "ephemeral-storage", *_limits(container))
    yield from (f"the limit on {key}" for key in mapping_at(container, "resources", "limits") if key not in kept)
    settings = pod | mapping_at(pod, "securityContext") | mapping_at(container, "securityContext")
    yield from (key for key in _DROPPED_KEYS if settings.get(key) not in (None, "false", False, []))


def _limits(container: Any) -> dict[str, tuple[str, str]]:
    """The option for each limit that is written in the usual units."""
    limits, options = mapping_at(container, "resources", "limits"), {}
    if cpu := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?)(m?)", text_at(limits, "cpu")):
        options["cpu"] = "--cpus", f"{float(cpu[1]) / (1000 if cpu[2] else 1):g}"
    if size := _SIZE.fullmatch(text_at(limits, "memory")):
        options["memory"] = "--memory", size[1].lower()
    return options


def _expanded(text: str, env: Mapping[str, str]) -> str:
    """Kubernetes leaves `$(pwd)` as it is. A name in capitals is taken for a variable from elsewhere in the cluster."""

    def value(match: re.Match[str]) -> str:
        return env.get(match[1], unknown(match[1]) if match[1].isupper() else match[0]) if match[1] else "$"

    return _REFERENCE.sub(value, text)


def _variables(container: Any, maps: _ConfigMaps, draft: Draft) -> dict[str, str]:
    """A Secret is never read, even if the manifest has it."""
    env: dict[str, str] = {}
    for source in list_at(container, "envFrom"):
        if (name := text_at(source, "configMapRef", "name")) in maps:
            env |= {text_at(source, "prefix") + key: text_at(maps[name], key) for key in maps[name]}
        else:
            draft.note_missing(
                f"the ConfigMap {name}" if name else f"the Secret {text_at(source, 'secretRef', 'name')}"
            )
    for item in list_at(container, "env"):
        name, source = text_at(item, "name"), mapping_at(item, "valueFrom")
        values, key = (
            maps.get(text_at(source, "configMapKeyRef", "name"), {}),
            text_at(source, "configMapKeyRef", "key"),
        )
        if not source:
            env[name] = _expanded(text_at(item, "value"), env)
        elif "fieldRef" in source or "resourceFieldRef" in source:  # such as the pod's address
            draft.left_out.append(name)
        else:
            env[name] = text_at(values, key) if key in values else unknown(name)
    return env


def _options(pod: Any, container: Any) -> Iterator[tuple[str, str | None]]:
    resources = mapping_at(container, "resources", "requests") | mapping_at(container, "resources", "limits")
    if (count := text_at(resources, "nvidia.com/gpu")) not in ("", "0"):
        yield "--gpus", count
    yield from ((flag, "host") for key, flag in _HOST_NAMESPACES.items() if is_on(text_at(pod, key)))
    yield from _limits(container).values()
    if folder := text_at(container, "workingDir"):
        yield "--workdir", folder
    if is_on(text_at(container, "securityContext", "privileged")):
        yield "--privileged", None
    yield from (("--cap-add", name) for name in texts_at(container, "securityContext", "capabilities", "add"))


def _volumes(pod: Any, container: Any, maps: _ConfigMaps, draft: Draft) -> Iterator[tuple[str, str]]:
    volumes = {text_at(volume, "name"): volume for volume in list_at(pod, "volumes")}
    for mount in list_at(container, "volumeMounts"):
        volume, target, part = (
            volumes.get(text_at(mount, "name")),
            text_at(mount, "mountPath"),
            text_at(mount, "subPath"),
        )
        size = _SIZE.fullmatch(text_at(volume, "emptyDir", "sizeLimit"))
        if source := text_at(volume, "hostPath", "path"):
            mode = ":ro" if is_on(text_at(mount, "readOnly")) else ""
            yield "--volume", f"{posixpath.normpath(posixpath.join(source, part))}:{target}{mode}"
        elif target == "/dev/shm":
            yield from [("--shm-size", size[1].lower())] if size else ()
        else:
            draft.elsewhere.append(posixpath.normpath(target))
            files = maps.get(text_at(volume, "configMap", "name"), {})
            names = {text_at(item, "key"): text_at(item, "path") for item in list_at(volume, "configMap", "items")}
            for key in files:
                if part in ("", names.get(key, key)):
                    draft.files[target if part else posixpath.join(target, names.get(key, key))] = text_at(files, key)
