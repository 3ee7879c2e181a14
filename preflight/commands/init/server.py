"""What a recipe takes from an engine's own command."""

import math
import posixpath
import re
from collections.abc import Sequence

from preflight.commands.init.draft import Draft, grouped
from preflight.commands.init.shell import spelled
from preflight.core.errors import InputError
from preflight.core.names import EngineName
from preflight.core.util.args import canonical, flags, value_of
from preflight.engines import ENGINES
from preflight.engines.base import Engine
from preflight.knowledge.flags import EngineFlags
from preflight.recipe.paths import local_path

_VLLM_MODULE = "vllm.entrypoints.openai.api_server"
_MODULES = {_VLLM_MODULE: EngineName.VLLM, "sglang.launch_server": EngineName.SGLANG}
_PROGRAMS = {engine.executable: name for name, engine in ENGINES.items()} | _MODULES
_NOT_SERVING = ("disaggregated", "disaggregated_mpi_worker", "mm_embedding_serve")  # trtllm-serve's other commands
_REVISION = ("--revision", "--hf-revision")
_HUB_REPO = ("-hf", "-hfr", "--hf-repo")
_HUB_FILE = ("-hff", "--hf-file")
_DOWNLOADS = ("-mu", "--model-url", "-dr", "--docker-repo")
_CARD_FLAGS = ("--device-ids", "--base-gpu-id", "--gpu-id-step")
# These start the engine as their own child, on this machine. `ssh` and `docker exec` do not.
_LAUNCHERS = re.compile(
    r"python[\d.]*|uvx?|pipx|poetry|pixi|conda|(?:micro)?mamba|numactl|taskset|(?:io)?nice|chrt|prlimit|stdbuf|timeout"
    r"|mpirun|mpiexec|trtllm-llmapi-launch"
)


def find_engine(words: Sequence[str]) -> tuple[EngineName, int] | None:
    """The engine that these words start, and where its arguments begin."""
    for position, word in enumerate(words):
        if not (name := _PROGRAMS.get(posixpath.basename(word))):
            continue
        serves = words[position + 1 : position + 2] == ["serve"]
        if word in _MODULES or serves or name in (EngineName.TRTLLM, EngineName.LLAMACPP):
            return name, position + 1 + serves
    return None


def starts_server(words: Sequence[str]) -> bool:
    """`pkill llama-server` names an engine, and starts none."""
    first = posixpath.basename(words[0])
    return bool(find_engine(words) and (first in _PROGRAMS or _LAUNCHERS.fullmatch(first)))


def read_server(words: list[str], name: EngineName, start: int, draft: Draft) -> None:
    engine, draft.engine = ENGINES[name], name
    draft.command = _command(words[: start - (words[start - 1] == "serve")], engine, draft)
    if name is EngineName.TRTLLM and words[start : start + 1] and words[start] in _NOT_SERVING:
        raise InputError(f"`trtllm-serve {words[start]}` is not one server for one model, which is what a recipe holds")
    try:
        sizes = engine.parallel_sizes(words[start:])
    except ValueError as error:
        raise InputError(f"the command: {error}; put the number in place of any variable") from None
    for group in grouped(words[start:]):
        _read_group(group, engine, draft, only_tensor=set(sizes) == {"tensor"})
    if not draft.model:
        by_flag = name in (EngineName.SGLANG, EngineName.LLAMACPP)
        raise InputError(f"the command names no model; {'add --model' if by_flag else 'put it before the flags'}")
    if value_of(draft.args, "--nnodes", "-n" if name is EngineName.VLLM else "") not in (None, "1"):
        raise InputError("the command spans several nodes, and a recipe is for one machine")
    if name is EngineName.LLAMACPP:
        _count_llamacpp_cards(draft)
    elif sizes or not (config := _config_flag(name, draft.args)):
        draft.count = math.prod(sizes.values())
    else:
        draft.doubt("args", f"the file of {config} was not read; gpus.count replaces a tensor-parallel size in it")


def _command(words: list[str], engine: Engine, draft: Draft) -> list[str]:
    """Empty for the executable that Preflight would start anyway."""
    if any("_VISIBLE_DEVICES=" in word for word in words):
        raise InputError("the launcher chooses the cards; put CUDA_VISIBLE_DEVICES at the start of the command")
    if words[-1] == _VLLM_MODULE:
        python = next((n for n, word in enumerate(words) if posixpath.basename(word).startswith("python")), 0)
        words = [*words[:python], posixpath.join(posixpath.dirname(words[python]), engine.executable)]
        draft.doubt("command", f"`vllm serve` stands in for {_VLLM_MODULE}; it takes the same flags")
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
    if flag in _DOWNLOADS and engine.reads_gguf_only:
        raise InputError(f"a recipe cannot hold {flag}; download the model and give it with --model")
    if flag in _CARD_FLAGS:
        raise InputError(f"a recipe cannot hold {flag}; leave it out, and name the cards with --gpus")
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
            raise InputError(f"the command has a stray word, or a second model, after {spelled(draft.model)}")
        draft.model = word


def _config_flag(name: EngineName, args: list[str]) -> str | None:
    return next((flag for flag in EngineFlags.of(name).config if value_of(args, flag)), None)


def _count_llamacpp_cards(draft: Draft) -> None:
    """llama.cpp has no parallel size: it takes every card that it is not kept from."""
    devices, shares = value_of(draft.args, "--device", "-dev"), value_of(draft.args, "--tensor-split", "-ts")
    if devices == "none" or value_of(draft.args, "--n-gpu-layers", "--gpu-layers", "-ngl") == "0":
        draft.on_cpu = True
    elif devices and (numbers := re.findall("CUDA([0-9]{1,2})", devices)):
        draft.count = max(map(int, numbers)) + 1  # so that each name means the card that it meant
    elif shares:
        draft.count = len(re.split("[,/]", shares))
    elif value_of(draft.args, "--split-mode", "-sm") == "none":
        main = value_of(draft.args, "--main-gpu", "-mg") or ""
        draft.count = int(main) + 1 if re.fullmatch("[0-9]{1,2}", main) else 1
