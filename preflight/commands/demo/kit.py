"""Puts the demo's engine and model into the user's cache. Each counts as there only once it is whole."""

import asyncio
import shutil
from dataclasses import dataclass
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
    installed = prefix / ".installed"  # the packages have their place written into them, so they cannot be moved there
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not (installed.exists() and kit.server.exists()):
                _install_llama_cpp(prefix, progress, offline)
                installed.touch()
            if not kit.model.exists():
                _make_model(kit.model, progress, offline)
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
    progress.stage(f"installing llama.cpp b{LLAMA_CPP_BUILD} from conda-forge (about 200 MB) into {prefix}")
    try:
        asyncio.run(_install(f"llama.cpp =={LLAMA_CPP_BUILD} cpu*", prefix))
    except Exception as error:  # rattler's exceptions have no common base
        raise Unavailable("download", f"cannot install llama.cpp: {excerpt(str(error))}", _RETRY) from None


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    packages = await rattler.solve(
        ["conda-forge"], [spec], gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, cache_dir=downloads / "packages", show_progress=False)


def _make_model(path: Path, progress: Progress, offline: bool) -> None:
    from preflight.commands.demo.convert import write_gguf

    progress.stage(f"downloading {MODEL} (about 270 MB)")
    snapshot = snapshots.resolve(MODEL, MODEL_COMMIT, offline=offline)
    transfer.download(snapshot, _MODEL_FILES, progress.transferred)
    progress.stage("converting it to GGUF")
    draft = path.with_suffix(".incomplete")
    write_gguf(snapshot.folder, draft, MODEL.partition("/")[2])
    draft.replace(path)
