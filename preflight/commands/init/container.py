"""What a recipe takes from `docker run` or `podman run`."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from preflight.commands.init.draft import Draft
from preflight.commands.init.secrets import refuse_unknown
from preflight.commands.init.shell import ShellCommand, unknown
from preflight.core.errors import InputError
from preflight.core.names import ContainerRuntime, is_hub_id
from preflight.recipe.paths import local_path
from preflight.recipe.volumes import Volume, holder_of

_MANAGED_SWITCHES = ("--rm", "--detach", "--interactive", "--tty", "--publish-all", "--replace", "--quiet")
_SWITCHES = ("--init", "--privileged", "--read-only", "--no-healthcheck", "--oom-kill-disable", "--sig-proxy")
_PODMAN_SWITCHES = (
    "--env-host",
    "--http-proxy",
    "--no-hosts",
    "--rmi",
    "--read-only-tmpfs",
    "--tls-verify",
    "--passwd",
)
MANAGED_FLAGS = (*_MANAGED_SWITCHES, "--name", "--restart", "--publish", "--expose", "--pull")
_LONG_NAMES = {"-e": "--env", "-v": "--volume", "-p": "--publish"}
_JIT_HOME = "/root/.cache"
_SNAPSHOT = re.compile(r"/models--([\w.-]+?)--([\w.-]+)/snapshots/(\w+)(?:/(.+\.gguf))?/?$")  # in the hub's cache


@dataclass
class Container:
    command: ShellCommand = field(default_factory=lambda: ShellCommand([], {}))
    has_entrypoint: bool = False
    volumes: list[Volume] = field(default_factory=list)
    workdir: str = ""

    def locate(self, path: str) -> tuple[Volume | None, str | None]:
        """The volume that holds a path of the container, and the same path on this machine."""
        path = posixpath.normpath(posixpath.join(self.workdir, path))
        holder = holder_of(path, self.volumes)
        return holder, holder.on_host(path) if holder else None


def is_container(words: list[str]) -> bool:
    return Path(words[0]).name in ("docker", "podman") and (words[1:2] == ["run"] or words[1:3] == ["container", "run"])


def read_container(outer: ShellCommand, draft: Draft) -> Container:
    draft.runtime = ContainerRuntime(Path(outer.words[0]).name)
    words, container = outer.words[outer.words.index("run") + 1 :], Container()
    for flag, value in take_options(words):
        if value is None or not _read_option(flag, value, outer, container, draft):
            _keep_or_drop(flag, value, draft)
    if not words:
        raise InputError(f"the `{draft.runtime} run` command names no image")
    draft.image = words[0]
    refuse_unknown(words[:1], draft)
    if not {"--gpus", "--device", "--runtime"} & {*draft.left_out, *draft.runtime_args}:
        draft.ask_to_check("arch", "the command asks for no GPU; for a run on the CPU, give --gpus none")
    container.command.words += words[1:]
    return container


def take_options(words: list[str]) -> Iterator[tuple[str, str | None]]:
    """Removes the options from the front of `words`, up to the image, and yields each with its value."""
    while words and words[0].startswith("-"):
        word = words.pop(0)
        if re.fullmatch("-[ditqP]+", word):
            yield word, None
            continue
        flag, equals, value = word.partition("=")
        if not word.startswith("--") and len(flag) > 2:  # -p8000:8000
            flag, equals, value = word[:2], "=", word[2:]
        if equals:
            yield _LONG_NAMES.get(flag, flag), value
        elif flag in (*_MANAGED_SWITCHES, *_SWITCHES, *_PODMAN_SWITCHES) or not words or words[0].startswith("--"):
            yield flag, None
        else:
            yield _LONG_NAMES.get(flag, flag), words.pop(0)


def _read_option(flag: str, value: str, outer: ShellCommand, container: Container, draft: Draft) -> bool:
    """Handles an option that has its own recipe key. Returns False for any other."""
    if flag == "--env":
        name, equals, given = value.partition("=")
        container.command.env[name] = given if equals else outer.env.get(name, unknown(name))
    elif flag == "--entrypoint":
        container.has_entrypoint, container.command.words = True, [value] if value else []
    elif flag == "--gpus" or (flag == "--device" and value.startswith("nvidia.com/gpu=")):
        named = re.search(r"(?:device|gpu)=((?:[0-9]+|GPU-[\w-]+)(?:,(?:[0-9]+|GPU-[\w-]+))*)", value)
        draft.devices += named[1].split(",") if named else []
        if count := re.fullmatch("(?:count=)?([1-9][0-9]?)", value):
            draft.gpus_given = int(count[1])
        elif "device=" in value:
            refuse_unknown([value], draft)
        draft.left_out.append(flag)
    elif flag == "--runtime" and value == "nvidia":
        draft.left_out.append(flag)
    elif flag == "--volume" and ":" in value:
        source, target, *options = value.split(":")
        source = _on_host(source, draft) if source.startswith((".", "~")) else source
        words = [flag, ":".join([source, target, *options])]
        container.volumes.append(Volume(source, posixpath.normpath(target), words))
    elif flag == "--mount":
        container.volumes.append(Volume.of(flag, value))
    else:
        if flag in ("-w", "--workdir"):
            container.workdir = value
        return False
    return True


def _keep_or_drop(flag: str, value: str | None, draft: Draft) -> None:
    if flag in MANAGED_FLAGS or (value is None and not flag.startswith("--")):
        draft.left_out.append(flag)
    elif value is None:
        draft.runtime_args.append(flag)
    elif flag in (*_SWITCHES, *_PODMAN_SWITCHES) or value.startswith("-"):
        draft.runtime_args.append(f"{flag}={value}")
    else:
        draft.runtime_args += [flag, _on_host(value, draft) if flag == "--env-file" else value]


def _on_host(path: str, draft: Draft) -> str:
    return str(local_path(path, draft.folder))


def place_volumes(container: Container, draft: Draft, caches: list[str]) -> None:
    """Gives the model its path on the host, and keeps the volumes that Preflight does not replace.

    `caches` are the folders that the container's variables name as the hub's cache.
    """
    holder = _place_model(container, draft)
    words = [*draft.command, *draft.args, *draft.env.values(), container.workdir]
    for target in (each for each in dict.fromkeys([*draft.elsewhere, *draft.files]) if _mentions(words, each)):
        draft.ask_to_check("args", f"{target} comes from the deployment; mount a copy with --volume in runtime_args")
    for volume in container.volumes:
        used = _mentions(words, volume.target)
        is_cache = "/.cache/huggingface" in volume.target or any(map(volume.holds, caches))
        if volume.target == _JIT_HOME or (not used and (is_cache or volume is holder)):
            draft.left_out.append(f"the volume at {volume.target}")
            if used:
                draft.ask_to_check(
                    "args", f"{_JIT_HOME} is Preflight's own volume; name your files there under `mounts`"
                )
        else:
            draft.runtime_args += volume.words


def _mentions(words: list[str], target: str) -> bool:
    return any(re.search(rf"(?<![\w/.-]){re.escape(target)}(?![\w.-])", word) for word in words)


def _place_model(container: Container, draft: Draft) -> Volume | None:
    """Returns the volume that the model came from."""
    holder, on_host = container.locate(draft.model)
    if draft.model_override or "\0" in draft.model:
        return holder
    if is_hub_id(draft.model) and not (on_host and os.path.lexists(on_host)):
        return None
    if on_host:
        draft.model = on_host
    elif snapshot := _SNAPSHOT.search(draft.model):
        draft.model, draft.revision, draft.file = f"{snapshot[1]}/{snapshot[2]}", snapshot[3], snapshot[4]
    else:
        refuse_unknown([holder.source] if holder else [], draft)
        raise InputError(
            f"the model {draft.model} is in no folder that the command mounts from this machine; "
            "give its hub id, or its path here, with --model"
        )
    return holder
