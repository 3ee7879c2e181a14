"""The services of a Compose file, as `docker compose up` in its folder would start them."""

import os
import re
from collections.abc import Iterator, Mapping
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
from preflight.commands.init.deployments.variables import read_variables
from preflight.commands.init.draft import Draft
from preflight.commands.init.shell import ShellCommand, split, unknown
from preflight.core.errors import InputError
from preflight.core.util.args import is_on
from preflight.core.util.credentials import is_secret_name
from preflight.recipe.paths import local_path
from preflight.recipe.yamltree import read_content, read_documents

FILE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_DOLLAR = re.compile(r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<name>[A-Za-z_]\w*)(?P<operator>:?[-+?]|(?=\})))", re.ASCII)
_OPTIONS = {
    **{key: f"--{key.replace('_', '-')}" for key in ("ipc", "pid", "user", "runtime", "shm_size", "tmpfs")},
    **{key: f"--{key.replace('_', '-')}" for key in ("cap_add", "cap_drop", "security_opt", "group_add", "cpus")},
    "working_dir": "--workdir",
    "cpuset": "--cpuset-cpus",
    "mem_limit": "--memory",
}
_LIMITS = {"cpus": "--cpus", "memory": "--memory", "pids": "--pids-limit"}
_SWITCHES = ("privileged", "init", "read_only")
# The other keys that are read, and those that do not change how the engine runs.
_ACCOUNTED_FOR = re.compile(
    r"image|build|command|entrypoint|environment|env_file|extends|volumes|configs|devices|gpus|deploy|ulimits|network.*"
    r"|ports|expose|container_name|hostname|restart|healthcheck|depends_on|links|labels|annotations|logging|profiles"
    r"|platform|pull_policy|stdin_open|tty|attach|develop|stop_.*|x-.*"
)
_MOST_EXTENDS = 10


def services(document: Any, path: Path | None) -> Iterator[Service]:
    """`path` is None for standard input."""
    folder = path.parent if path else Path.cwd()
    if path and path.name in FILE_NAMES:
        overrides = (path.with_name(f"{path.stem}.override{suffix}") for suffix in (".yml", ".yaml"))
        if override := next(filter(Path.is_file, overrides), None):
            document = _merged(document, _load(override))
    variables: dict[str, str] = {}
    if (folder / ".env").is_file():
        variables = _read_env_file(folder / ".env", os.environ)
    variables |= os.environ
    for name in mapping_at(document, "services"):
        service = _interpolated(_extended(document, name, folder, _MOST_EXTENDS), variables)
        read = partial(_command, service, _interpolated(document | {"services": None}, variables), variables, folder)
        words = " ".join(texts_at(service, "entrypoint") + texts_at(service, "command"))
        yield Service(name, text_at(service, "image"), words, partial(read, name))


def _load(path: Path) -> Any:
    return next(iter(read_documents(path, read_content(path))), {})


def _extended(document: Any, name: str, folder: Path, depth: int) -> dict[str, Any]:
    if name not in mapping_at(document, "services") or not depth:
        raise InputError(f"`extends` names {name}, which is no service or extends itself")
    service = mapping_at(document, "services", name)
    if not (base := service.get("extends")):
        return service
    if not isinstance(base, str) and (file := text_at(base, "file")):
        path = local_path(file, folder)
        document, folder = _load(path), path.parent
    inherited = _extended(document, base if isinstance(base, str) else text_at(base, "service"), folder, depth - 1)
    return dict(_merged(_anchored(inherited, folder), service))


def _anchored(service: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Relative paths belong to the file that has them."""

    def anchor(item: Any, key: str) -> Any:
        if isinstance(item, dict):
            return {name: anchor(value, key) if name in ("source", "path") else value for name, value in item.items()}
        is_path = isinstance(item, str) and (item.startswith(".") or (key == "env_file" and item[:1] not in "/$~"))
        return f"{folder}/{item.removeprefix('./')}" if is_path else item

    return service | {key: [anchor(item, key) for item in _listed(service, key)] for key in ("volumes", "env_file")}


def _listed(service: dict[str, Any], key: str) -> list[Any]:
    return [service[key]] if isinstance(service.get(key), str) else list_at(service, key)


def _merged(base: Any, override: Any, key: str = "") -> Any:
    if key == "environment":
        return _environment({key: base}) | _environment({key: override})
    if key == "env_file":
        return _listed({key: base}, key) + _listed({key: override}, key)
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {name: _merged(base.get(name), value, name) for name, value in override.items()}
    if isinstance(base, list) and isinstance(override, list) and key not in ("command", "entrypoint"):
        return base + [item for item in override if item not in base]
    return base if override is None and key not in ("command", "entrypoint") else override


def _environment(service: dict[str, Any]) -> dict[str, str | None]:
    """None for a name without a value."""
    if isinstance(given := service.get("environment"), dict):
        return {name: None if given[name] is None else text_at(given, name) for name in given}
    parts = (item.partition("=") for item in texts_at(service, "environment"))
    return {name: value if equals else None for name, equals, value in parts}


def _interpolated(data: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(data, dict):
        return {key: _interpolated(value, variables) for key, value in data.items()}
    if isinstance(data, list):
        return [_interpolated(item, variables) for item in data]
    return _expanded(data, variables) if isinstance(data, str) else data


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    """A secret stays unknown. So does a variable without a value, which Compose would leave blank."""
    done, position = "", 0
    while match := _DOLLAR.search(text, position):
        done, position = done + text[position : match.start()], match.end()
        if not (name := match["bare"] or match["name"]):
            done += "$"
            continue
        operator, other = match["operator"] or "", ""
        if match["name"]:
            end = _closing_brace(text, position)
            other, position = text[position:end], end + 1
        value = variables.get(name)
        is_set = bool(value) if operator.startswith(":") else value is not None
        if operator.endswith("+"):
            done += _expanded(other, variables) if is_set else ""
        elif operator.endswith("-") and not is_set:
            done += _expanded(other, variables)
        else:
            done += unknown(name) if value is None or (value and is_secret_name(name)) else value
    return done + text[position:]


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for position in range(start, len(text)):
        if not (depth := depth + {"{": 1, "}": -1}.get(text[position], 0)):
            return position
    raise InputError("a ${ has no closing brace")


def _read_env_file(path: Path, variables: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value, is_literal in read_variables(path):
        found[name] = value if is_literal else _expanded(value, {**found, **variables})
    return found


def _command(
    service: dict[str, Any], document: Any, variables: Mapping[str, str], folder: Path, name: str, draft: Draft
) -> ShellCommand:
    draft.if_unset = "no value was found for {}; set each in the environment, or in .env beside the Compose file"
    draft.left_out += [key for key in service if key in ("ports", "expose", "container_name", "restart", "healthcheck")]
    project = variables.get("COMPOSE_PROJECT_NAME") or text_at(document, "name") or folder.name
    project = re.sub("[^a-z0-9_-]", "", project.lower())
    if not (image := text_at(service, "image")):
        image = f"{project}-{name}"
        draft.ask_to_check("image", "this is Compose's name for the image that it builds; build it first")
    dropped = [key for key in service if key not in (*_OPTIONS, *_SWITCHES) and not _ACCOUNTED_FOR.fullmatch(str(key))]
    draft.note_dropped(dropped + ["network_mode"] * (":" in text_at(service, "network_mode")))
    options = [*_options(service), *_gpus(service), *_volumes(service, document, project, folder, draft)]
    entrypoint = None if service.get("entrypoint") is None else _words(service, "entrypoint")
    env = _variables(service, variables, folder, draft)
    return container_command(image, options, env, entrypoint, _words(service, "command"), folder)


def _words(service: dict[str, Any], key: str) -> list[str]:
    return split(service[key]) if isinstance(service.get(key), str) else texts_at(service, key)


def _variables(service: dict[str, Any], variables: Mapping[str, str], folder: Path, draft: Draft) -> dict[str, str]:
    env: dict[str, str] = {}
    for item in _listed(service, "env_file"):
        path = local_path(item if isinstance(item, str) else text_at(item, "path"), folder)
        if os.path.isfile(path):  # noqa: PTH113 (never raises)
            env |= _read_env_file(path, {**env, **variables})
        elif isinstance(item, str) or item.get("required") is None or is_on(text_at(item, "required")):
            draft.note_missing(str(path))
    for name, value in _environment(service).items():
        if value is not None or name in variables or is_secret_name(name):
            env[name] = _expanded(f"${name}", variables) if value is None else value
    return env


def _options(service: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    yield from ((flag, value) for key, flag in _OPTIONS.items() for value in texts_at(service, key))
    yield from ((f"--{key.replace('_', '-')}", None) for key in _SWITCHES if is_on(text_at(service, key)))
    limits = mapping_at(service, "deploy", "resources", "limits")
    yield from ((flag, text_at(limits, key)) for key, flag in _LIMITS.items() if text_at(limits, key))
    yield from (("--device", device) for device in list_at(service, "devices") if isinstance(device, str))
    if text_at(service, "network_mode") == "host":
        yield "--network", "host"
    for name, limit in mapping_at(service, "ulimits").items():
        value = limit if isinstance(limit, str) else f"{text_at(limit, 'soft')}:{text_at(limit, 'hard')}"
        yield "--ulimit", f"{name}={value}"


def _gpus(service: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for request in (*_listed(service, "gpus"), *list_at(service, "deploy", "resources", "reservations", "devices")):
        if isinstance(request, str):
            yield "--gpus", request
        elif ids := texts_at(request, "device_ids"):
            yield "--gpus", f"device={','.join(each.removeprefix('nvidia.com/gpu=') for each in ids)}"
        else:
            yield "--gpus", text_at(request, "count") or "all"


def _volumes(
    service: dict[str, Any], document: Any, project: str, folder: Path, draft: Draft
) -> Iterator[tuple[str, str]]:
    by_target = {}  # an override replaces the volume at the same place
    for item in list_at(service, "volumes"):
        if isinstance(item, str):
            source, target, *modes = item.split(":") if ":" in item else ("", item)
        else:
            source, target = text_at(item, "source"), text_at(item, "target")
            modes = ["ro"] if is_on(text_at(item, "read_only")) else []
            if text_at(item, "type") == "tmpfs":
                size = text_at(item, "tmpfs", "size")
                yield ("--shm-size", size) if size and target == "/dev/shm" else ("--tmpfs", target)
        if source in mapping_at(document, "volumes"):
            named = mapping_at(document, "volumes", source)
            bound = text_at(named, "driver_opts", "device") if "bind" in text_at(named, "driver_opts", "o") else ""
            source = bound or text_at(named, "name") or (source if named.get("external") else f"{project}_{source}")
        if source:
            by_target[target] = ":".join([source, target, *modes])
    for item in list_at(service, "configs"):
        name = item if isinstance(item, str) else text_at(item, "source")
        target = (not isinstance(item, str) and text_at(item, "target")) or f"/{name}"
        if file := text_at(document, "configs", name, "file"):
            by_target[target] = f"{local_path(file, folder)}:{target}:ro"
        else:
            draft.files[target] = text_at(document, "configs", name, "content")
    yield from (("--volume", value) for value in by_target.values())
