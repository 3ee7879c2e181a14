"""Makes a draft from the command that starts a server today."""

import os
import posixpath
import re
from pathlib import Path

from preflight.commands.init.container import Container, is_container, place_volumes, read_container
from preflight.commands.init.draft import Draft
from preflight.commands.init.secrets import refuse_unknowns, take_out_secrets
from preflight.commands.init.server import find_engine, read_server, starts_server
from preflight.commands.init.shell import ShellCommand, commands, leading_assignments
from preflight.core.errors import InputError
from preflight.core.names import is_hub_id
from preflight.engines import ENGINES
from preflight.recipe.paths import local_path

_WRAPPERS = ("sudo", "env", "exec", "nohup", "setsid", "time")
_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
_HUB_VARIABLES = ("HF_ENDPOINT", *filter(None, (engine.modelscope_variable for engine in ENGINES.values())))


def read_command(command_list: list[ShellCommand], draft: Draft) -> None:
    """`draft.engine`, if it is set, says whose flags follow an image that is not an upstream one."""
    command, container = _only_server(command_list, draft), None
    draft.folder = command.folder
    if is_container(command.words):
        container = read_container(command, draft)
        command = _command_in_container(container, draft)
    found = find_engine(command.words)
    assert found
    if draft.engine not in (None, found[0].name):
        raise InputError(f"--engine says {draft.engine}, but the command starts {found[0].name}")
    read_server(command.words, *found, draft)
    draft.env = dict(command.env)
    _choose_devices(draft, in_container=container is not None)
    caches = {name: draft.env.pop(name) for name in _CACHE_VARIABLES if name in draft.env}
    if container:
        place_volumes(container, draft, list(caches.values()))
    else:
        draft.args = [_absolute(word, draft.folder) for word in draft.args]
        if os.path.lexists(path := local_path(draft.model, draft.folder)) or not is_hub_id(draft.model):
            draft.model = str(path)
    if caches and is_hub_id(draft.model):
        draft.ask_to_check("id", f"set {next(iter(caches))} for Preflight itself, or it downloads into its usual cache")
    if (hubs := [name for name in _HUB_VARIABLES if name in draft.env]) and is_hub_id(draft.model):
        draft.ask_to_check("id", f"Preflight fetches this from Hugging Face, whatever {hubs[0]} says to the engine")
    take_out_secrets(draft)
    refuse_unknowns(draft)


def _absolute(word: str, folder: Path) -> str:
    """Makes a file argument absolute, so that the recipe runs from any folder."""
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    path = local_path(value, folder)
    is_path = value.startswith(("./", "../")) or (path.suffix and os.path.isfile(path))  # noqa: PTH113 (never raises)
    return f"{flag}{equals}{path}" if is_path else word


def _only_server(command_list: list[ShellCommand], draft: Draft) -> ShellCommand:
    unwrapped = [command for command in map(_unwrapped, command_list) if command.words]
    servers = [command for command in unwrapped if is_container(command.words) or starts_server(command.words)]
    if not servers and (named := [command for command in unwrapped if find_engine(command.words)]):
        raise InputError(
            f"what stands before the engine ({_program(named[0])}) is not known to start it on this machine; "
            "give the command from the engine's name on"
        )
    if not servers:
        expected = f"{_known_commands()}, or a model alone"
        raise InputError(f"the command starts no server that is known here: expected {expected}")
    if len(servers) > 1:
        raise InputError(f"there are {len(servers)} servers in this text; give one at a time")
    others = [command for command in unwrapped if command is not servers[0]]
    if any(command.words[0].startswith("-") for command in others):
        raise InputError("a line starts with a flag; end the line before it with a backslash")
    if others:
        names = ", ".join(dict.fromkeys(map(_program, others)))
        draft.ask_to_check("engines", f"the text's other commands ({names}) were left out, with whatever they set up")
    return servers[0]


def _program(command: ShellCommand) -> str:
    """The program's name for a message. After a lost backslash the first word may be an API key, which is hidden."""
    name = posixpath.basename(command.words[0])
    return name if re.fullmatch(r"[a-z.][a-z.-]{0,14}3?", name) else "..."


def _unwrapped(command: ShellCommand) -> ShellCommand:
    words, env = list(command.words), dict(command.env)
    while words and (wrapper := posixpath.basename(words[0])) in _WRAPPERS:
        del words[0]
        while words and words[0].startswith("-"):
            if wrapper == "env" and words[0] in ("-u", "--unset") and words[1:]:
                env.pop(words[1], None)
            del words[: 2 if words[0] in ("-u", "-g", "--user", "--unset") else 1]
        env |= leading_assignments(words)
    return ShellCommand(words, env, command.folder)


def _command_in_container(container: Container, draft: Draft) -> ShellCommand:
    """The server's command in a container, with what the image's entrypoint puts before it."""
    command = _unwrapped(container.command)
    words = command.words
    if words[2:] and posixpath.basename(words[0]) in ("sh", "bash") and re.fullmatch("-[a-z]*c", words[1]):
        inner = _only_server(list(commands(words[2])), draft)
        if inner.folder != Path.cwd():
            draft.ask_to_check("engines", "the `cd` inside the container was left out; give --workdir in runtime_args")
        words, command = inner.words, ShellCommand(inner.words, command.env | inner.env)
    if find_engine(words):
        return command
    known = next((e for e in ENGINES.values() if e.server_image and e.server_image in (draft.image or "")), None)
    engine = known or (ENGINES[draft.engine] if draft.engine else None)
    if container.has_entrypoint or not engine or words[:1] in (["bash"], ["/bin/bash"], ["sh"]):
        raise InputError(
            f"cannot tell which server the container starts: put {_known_commands()} after the image, "
            "or give --engine if the image starts it by itself"
        )
    entrypoint = [engine.image_executable] if engine.image_executable else [engine.executable, "serve"]
    if not known:
        draft.ask_to_check("command", f"the image's own entrypoint is replaced by `{' '.join(entrypoint)}`")
    return ShellCommand([*entrypoint, *words], command.env)


def _known_commands() -> str:
    known = []
    for engine in ENGINES.values():
        known.append(f"`{engine.executable} serve`" if engine.needs_serve else f"`{engine.executable}`")
        known += [f"`python -m {engine.module}`"] if engine.module else []
    return f"{', '.join(known[:-1])} or {known[-1]}"


def _choose_devices(draft: Draft, *, in_container: bool) -> None:
    """CUDA_VISIBLE_DEVICES counts within the GPUs that a container was given."""
    given = _device_list(draft.env.pop("NVIDIA_VISIBLE_DEVICES", ""))
    draft.devices = draft.devices or (given if in_container else [])
    if draft.env.pop("CUDA_DEVICE_ORDER", None):
        draft.left_out.append("CUDA_DEVICE_ORDER")
    visible = draft.env.pop("CUDA_VISIBLE_DEVICES", None)
    if visible in ("", "-1"):
        draft.on_cpu = True
    elif visible:
        within = {str(position): gpu for position, gpu in enumerate(draft.devices)}
        draft.devices = [within.get(gpu, gpu) for gpu in _device_list(visible)]
    if draft.count and 0 < len(draft.devices) < draft.count:
        raise InputError(f"the command needs {draft.count} GPUs, but is given {len(draft.devices)}")
    draft.devices = draft.devices[: draft.count]
    draft.count = draft.count or len(draft.devices) or None


def _device_list(text: str) -> list[str]:
    return [] if text in ("", "all", "none", "void") else [gpu.strip() for gpu in text.split(",") if gpu.strip()]
