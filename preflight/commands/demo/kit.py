"""Puts the demo's engine and model into the user's cache. An interrupted set-up is done again.

The tools for that are larger than all the rest of Preflight, so they are in the cache only during the set-up.
"""

import errno
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from preflight.checkpoint.hub import snapshots, transfer
from preflight.core.errors import Unavailable
from preflight.core.util.paths import cache_home
from preflight.core.util.text import byte_size, excerpt
from preflight.report.terminal.progress import Progress

LLAMA_CPP_BUILD = "9222"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_TOOLS = ("py-rattler>=0.20", "gguf>=0.17", "numpy>=1.24")
_NEEDED_BYTES = 2 * 2**30
_RETRY = "run `preflight demo` again with a network; it honours HTTPS_PROXY"


@dataclass(frozen=True)
class Kit:
    """recipes/demo.yaml names the same paths."""

    server: Path
    model: Path


def set_up(progress: Progress, *, offline: bool = False) -> Kit:
    folder = cache_home() / "demo"
    prefix = folder / f"llama.cpp-{LLAMA_CPP_BUILD}"
    kit = Kit(prefix / "bin" / "llama-server", folder / "SmolLM2-135M-Instruct-Q8_0.gguf")
    installed = prefix / ".installed"  # conda packages embed their path, so they cannot be renamed into place
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not (installed.exists() and kit.server.exists()):
                _install_llama_cpp(prefix, progress, offline)
                installed.touch()
            if not kit.model.exists():
                _make_model(kit.model, progress, offline)
            shutil.rmtree(folder / "tools", ignore_errors=True)
    except OSError as error:
        fix = "free some space, or set PREFLIGHT_CACHE to another folder"
        raise Unavailable("download", f"cannot set the demo up in {folder}: {error.strerror}", fix) from None
    return kit


def _install_llama_cpp(prefix: Path, progress: Progress, offline: bool) -> None:
    if offline:
        raise Unavailable("download", "the demo's llama.cpp is not installed yet, and the run is offline", _RETRY)
    shutil.rmtree(prefix, ignore_errors=True)
    if (free := shutil.disk_usage(prefix.parent).free) < _NEEDED_BYTES:
        message = f"the demo needs {byte_size(_NEEDED_BYTES)}; {prefix.parent} has {byte_size(free)} free"
        raise Unavailable("disk-space", message, "free some space, or set PREFLIGHT_CACHE to a folder on a larger disk")
    tools = _install_tools(prefix.parent, progress, offline)
    progress.stage(f"installing llama.cpp b{LLAMA_CPP_BUILD} from conda-forge (about 200 MB) into {prefix}")
    script = Path(__file__).with_name("conda_install.py")
    _run("install llama.cpp", sys.executable, script, f"llama.cpp =={LLAMA_CPP_BUILD} cpu*", prefix, tools=tools)


def _make_model(path: Path, progress: Progress, offline: bool) -> None:
    progress.stage(f"downloading {MODEL} (about 270 MB)")
    snapshot = snapshots.resolve(MODEL, MODEL_COMMIT, offline=offline)
    transfer.download(snapshot, _MODEL_FILES, progress.transferred)
    tools = _install_tools(path.parent, progress, offline)
    progress.stage("converting the model to GGUF")
    script, draft = Path(__file__).with_name("convert.py"), path.with_suffix(".incomplete")
    _run("convert the model", sys.executable, script, snapshot.folder, draft, MODEL.partition("/")[2], tools=tools)
    draft.replace(path)


def _install_tools(folder: Path, progress: Progress, offline: bool) -> Path:
    tools = folder / "tools" / sys.implementation.cache_tag
    if not (installed := tools / ".installed").exists():
        if offline:
            raise Unavailable("download", "the demo's tools are not installed yet, and the run is offline", _RETRY)
        shutil.rmtree(tools, ignore_errors=True)
        progress.stage(f"installing the demo's tools (about 45 MB) into {tools}")
        flags = ("--quiet", "--only-binary=:all:", "--target", tools)
        _run("install the demo's tools", *_pip_install(tools.parent / "pip"), *flags, *_TOOLS)
        installed.touch()
    return tools


def _pip_install(scratch: Path) -> list[str | Path]:
    """The start of a command that installs for this Python, whose environment may have no pip."""
    install = ["install", "--no-input", "--no-user", "--no-compile", "--disable-pip-version-check"]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", *install]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    if not subprocess.run([sys.executable, "-m", "venv", "--clear", scratch], capture_output=True).returncode:
        return [scratch / "bin/python", "-m", "pip", *install]
    if pip := shutil.which("pip3"):  # Debian and Ubuntu ship it apart from ensurepip, which venv needs
        return [pip, "--python", sys.executable, *install]
    raise Unavailable("download", "cannot install the demo's tools: there is no pip", "install pip or uv")


def _run(purpose: str, *command: str | Path, tools: Path | None = None) -> None:
    env = os.environ | {"PYTHONPATH": str(tools)} if tools else None
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    if not done.returncode:
        return
    if (disk_full := os.strerror(errno.ENOSPC)) in done.stderr:
        raise OSError(errno.ENOSPC, disk_full)
    reason = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    raise Unavailable("download", f"cannot {purpose}: {excerpt(reason)}", _RETRY)
