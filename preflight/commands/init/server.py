"""What a recipe takes from an engine's own command."""

import math
import posixpath
import re
from collections.abc import Container, Sequence

from preflight.commands.init.config_file import FileReader, read_config
from preflight.commands.init.draft import Draft
from preflight.commands.init.secrets import refuse_unknown
from preflight.commands.init.shell import ShellCommand, as_shell_text
from preflight.core.errors import InputError
from preflight.core.util.args import canonical, flags, group_by_flag, has_flag, value_of
from preflight.core.util.text import joined
from preflight.engines import ENGINES
from preflight.engines.base import Engine
from preflight.knowledge.config_file import ConfigFormat
from preflight.recipe.overrides import version_in_tag
from preflight.recipe.paths import local_path
from preflight.recipe.shipped import newest_entry

_MODULES = {engine.module: engine for engine in ENGINES.values() if engine.module}
_PROGRAMS = {engine.executable: engine for engine in ENGINES.values()} | _MODULES
_REVISION = ("--revision", "--hf-revision")
_HUB_REPO = ("-hf", "-hfr", "--hf-repo")
_HUB_FILE = ("-hff", "--hf-file")
_GPU_CHOICE_FLAGS = ("--device-ids", "--base-gpu-id", "--gpu-id-step")
# These start the engine as their own child, on this machine. `ssh` and `docker exec` do not.
_LAUNCHERS = re.compile(
    r"python[\d.]*|uvx?|pipx|poetry|pixi|conda|(?:micro)?mamba|numactl|taskset|(?:io)?nice|chrt|prlimit|stdbuf|timeout"
    r"|mpirun|mpiexec" + "".join(f"|{engine.launcher}" for engine in ENGINES.values() if engine.launcher)
)


def find_engine(words: Sequence[str]) -> tuple[Engine, int] | None:
    """The engine that these words start, and where its arguments begin."""
    for position, word in enumerate(words):
        if not (engine := _PROGRAMS.get(posixpath.basename(word))):
            continue
        serves = words[position + 1 : position + 2] == ["serve"]
        if word in _MODULES or serves or not engine.needs_serve:
            return engine, position + 1 + serves
    return None


def starts_server(words: Sequence[str]) -> bool:
    """`pkill llama-server` names an engine, and starts none."""
    first = posixpath.basename(words[0])
    return bool(find_engine(words) and (first in _PROGRAMS or _LAUNCHERS.fullmatch(first)))


def runs_engine(image: str, command: str) -> bool:
    """Whether a container surely starts a server. `command` may be a whole script."""
    words = [word.strip("'\";") for word in command.split()]
    is_server_image = any(each.server_image and each.server_image in image for each in ENGINES.values())
    return bool(find_engine(words)) or is_server_image


def engines_named(text: str) -> list[Engine]:
    """Such as llama.cpp for `ours/llama_cpp-cuda`."""
    letters = re.sub("[-_.]", "", text.lower())
    return [each for each in ENGINES.values() if each.name in letters or each.title.lower().replace("-", "") in letters]


def read_server(command: ShellCommand, engine: Engine, start: int, read: FileReader, draft: Draft) -> None:
    """Takes the variables that stand for the model and the address out of `command.env`."""
    words = command.words
    draft.engine = engine.name
    draft.command = _command(words[: start - (words[start - 1] == "serve")], engine, draft)
    if words[start:] and words[start] in engine.other_subcommands:
        raise InputError(f"`{engine.executable} {words[start]}` is not one server for one model, as a recipe needs")
    if glued := next((word for word in words[start:] if re.match(r"--?[A-Za-z][\w.-]*\s", word)), None):
        raise InputError(f"{glued.split()[0]} and what follows it are one argument, which {engine.title} refuses")
    args, from_file = read_config(_model_first(words[start:], engine), engine, read, draft)
    version = draft.version or version_in_tag(engine.name, draft.image or "") or newest_entry(engine.name).version
    in_order = args + from_file if ConfigFormat.of(engine.name).file_wins(version) else from_file + args
    try:
        sizes = engine.parallel_sizes(in_order)
    except ValueError as error:
        try:
            refuse_unknown((word for group in group_by_flag(args) if _is_size(group, engine) for word in group), draft)
        except InputError as cause:
            raise InputError(f"the command: {error}: {cause}") from None
        raise InputError(f"the command: {error}") from None
    is_open = _note_other_gpu_settings(in_order, command.env, engine, draft) or draft.unread_config
    # `count` gives the tensor-parallel size back, unless a config file has another.
    only_tensor = set(sizes) == {"tensor"} and not (from_file or is_open)
    for group in group_by_flag(args):
        _read_group(group, engine, draft, only_tensor=only_tensor)
    preset = [[flag, command.env.pop(name)] for name, flag in engine.flag_variables.items() if name in command.env]
    _read_defaults([*group_by_flag(from_file), *preset], engine, draft)
    if not (draft.model or draft.model_override):
        fix = "put it before the flags" if engine.model_is_positional else "add --model"
        if draft.unread_config:
            fix = f"it may be in {draft.unread_config}, which is not on this machine; name it with --model"
        raise InputError(f"the command names no model; {fix}")
    if value_of(in_order, *engine.node_count_flags) not in (None, "1"):
        raise InputError("the command spans several nodes, and a recipe is for one machine")
    if not engine.parallel_flags:
        count = engine.gpus_used(draft.args)
        draft.on_cpu, draft.count = count == 0, count or None
    elif sizes or not is_open:
        draft.count = math.prod(sizes.values())


def _note_other_gpu_settings(args: list[str], env: Container[str], engine: Engine, draft: Draft) -> bool:
    """Whether the flags that are read surely leave the GPU count open. Any further YAML file may, too."""
    known = [name for name in engine.other_gpu_settings if name in env or has_flag(args, name)]
    own = list(map(canonical, ConfigFormat.of(engine.name).flags))
    files = [flag for flag, values in flags(args) if flag not in own and "".join(values).endswith((".yaml", ".yml"))]
    if known or files:
        text = f"{joined([*known, *files])} may change how many GPUs the engine uses, and this count ignores that"
        if engine.parallel_flags:
            text += "; if `count` is not its parallel size, start the server yourself and use `run --url`"
        draft.ask_to_check("count", text)
    return bool(known)


def _model_first(args: list[str], engine: Engine) -> list[str]:
    """Moves a model that follows the last flag's value to the front."""
    if not engine.model_is_positional or not args or not args[0].startswith("-") or has_flag(args, "--model"):
        return args
    flag, values = [("", []), *flags(args)][-1]
    return [args[-1], *args[:-1]] if len(values) == 2 and "/" in values[1] and "name" not in flag else args


def _is_size(group: list[str], engine: Engine) -> bool:
    return bool(engine.parallel_sizes([group[0].partition("=")[0], "1"]))


def _read_defaults(groups: list[list[str]], engine: Engine, draft: Draft) -> None:
    """Takes the model from a config file or from variables, unless the command names one."""
    defaults = Draft()
    for group in groups:
        _read_group(group, engine, defaults, only_tensor=False)
    draft.revision = draft.revision or defaults.revision
    draft.model, draft.file = draft.model or defaults.model, draft.file or defaults.file


def _command(words: list[str], engine: Engine, draft: Draft) -> list[str]:
    """Empty for the executable that Preflight would start anyway."""
    if any("_VISIBLE_DEVICES=" in word for word in words):
        raise InputError("the launcher chooses the GPUs; put CUDA_VISIBLE_DEVICES at the start of the command")
    if engine.replaces_module and words[-1] == engine.module:
        python = next((n for n, word in enumerate(words) if posixpath.basename(word).startswith("python")), 0)
        words = [*words[:python], posixpath.join(posixpath.dirname(words[python]), engine.executable)]
        draft.ask_to_check(
            "command", f"`{engine.executable} serve` stands in for {engine.module}; it takes the same flags"
        )
    if words == [(draft.image and engine.image_executable) or engine.executable]:
        return []
    if draft.image or "/" not in words[0]:
        return words
    return [str(local_path(words[0], draft.folder)), *words[1:]]


def _read_group(group: list[str], engine: Engine, draft: Draft, *, only_tensor: bool) -> None:
    flag, values = next(flags(group), ("", group))
    if not flag:
        _set_model(values, draft)
        return
    if flag in engine.download_flags:
        raise InputError(f"a recipe cannot hold {flag}; download the model and give it with --model")
    if flag in _GPU_CHOICE_FLAGS:
        raise InputError(f"a recipe cannot hold {flag}; leave it out, and name the GPUs with --gpus")
    if flag in _REVISION:
        draft.revision = _first(flag, values)
    elif flag in _HUB_FILE:
        draft.file = _first(flag, values)
    elif flag in _HUB_REPO:
        repo, _, quantization = _first(flag, values).partition(":")
        draft.file = draft.file or (f"*[._-]{quantization}[.-]*" if quantization else None)
        _set_model([repo], draft)
    elif flag in map(canonical, engine.model_flags):
        _set_model([_first(flag, values)], draft)
    elif flag in engine.address_flags or re.fullmatch("--ssl-(?:key|cert)-?file", flag):
        draft.left_out.append(flag)
    elif not (only_tensor and "tensor" in engine.parallel_sizes(group)):  # `count` gives that size back
        draft.args += group
        return
    _set_model(values[1:], draft)  # these flags take one value, so a word after it is the model


def _first(flag: str, values: list[str]) -> str:
    if not values:
        raise InputError(f"the command's {flag} has no value")
    return values[0]


def _set_model(words: list[str], draft: Draft) -> None:
    for word in words:
        if re.match("[\u2010-\u2015\u2212]", word):
            raise InputError("a flag of the command starts with a typographic dash; type it with plain hyphens")
        if "://" in word:
            raise InputError("the command's model is an address; a recipe takes a hub id, or a path on this machine")
        if draft.model and word != draft.model:
            refuse_unknown([draft.model, word], draft)
            raise InputError(f"the command has a stray word, or a second model, after {as_shell_text(draft.model)}")
        draft.model = word
