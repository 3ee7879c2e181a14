"""Made-up libraries with real GPU code, built by nvcc."""

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

WIDE = "sm_80 sm_90 sm_100 sm_120"
_KERNELS = """
namespace demo { namespace {
template <class T> __global__ void scale_kernel(T* x) { *x *= 2; }
} }
extern "C" void launch(float* x) { demo::scale_kernel<<<1, 1>>>(x); }
"""


def build(tool, *args, cwd):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool} on PATH to build test binaries")
    done = subprocess.run([tool, *map(str, args)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def source(folder, name="scale.cu"):
    (folder / name).write_text(_KERNELS)
    return name


@cache
def _ptx(name):
    with tempfile.TemporaryDirectory() as folder:
        build("nvcc", "-ptx", "-arch=compute_75", source(Path(folder), name), "-o", "out.ptx", cwd=folder)
        return Path(folder, "out.ptx").read_text()


@cache
def module(targets, name="scale.cu", compress="default"):
    """The fat binary of one file. It is made from PTX, which spares running the C++ front end for each target."""
    names = [target.partition("_")[2] for target in targets.split()]
    codes = [
        f"-gencode=arch=compute_{number},code={target}" for number, target in zip(names, targets.split(), strict=True)
    ]
    ptx = re.sub(r"\.target sm_75", f".target sm_{names[0]}", _ptx(name)) if len(names) == 1 else _ptx(name)
    squeeze = [] if compress == "default" else [f"--compress-mode={compress}"]
    squeeze += [] if compress in ("default", "none") else ["-Xfatbin=-compress-all"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_text(ptx)
        build("nvcc", "-fatbin", *codes, *squeeze, "in.ptx", "-o", "out.fatbin", cwd=folder)
        return Path(folder, "out.fatbin").read_bytes()


def with_ptx_version(fatbin, major, minor):
    """A one-image module whose header claims another PTX version, as another toolkit would have written."""
    return fatbin[:40] + bytes([minor, 0, major, 0]) + fatbin[44:]


@cache
def _linked(modules):
    with tempfile.TemporaryDirectory() as folder:
        lines = ['.section .note.GNU-stack,""', '.section .nv_fatbin,"a"']
        for index, fatbin in enumerate(modules):
            Path(folder, f"{index}.fatbin").write_bytes(fatbin)
            lines += [".balign 256", f'.incbin "{index}.fatbin"']
        Path(folder, "modules.s").write_text("\n".join(lines) + "\n")
        build("cc", "-shared", "-nostdlib", "modules.s", "-o", "out.so", cwd=folder)
        return Path(folder, "out.so").read_bytes()


def library(path, *modules):
    """Each module is a fat binary, or a list of targets."""
    return write(path, _linked(tuple(module(each) if isinstance(each, str) else each for each in modules)))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(0o755)
    return path


def compat(folder, version="595.45.04", toolkit="13.2", branches=(535, 570, 580, 590, 595)):
    """A made-up cuda-compat, with the names and the ELF note of NVIDIA's. The defaults are those of its 595.45.04."""
    stated = json.dumps({"format": 1, "CUDA version": toolkit, "driver": branches}).encode() + b"\0"
    note = struct.pack("<III", 19, len(stated), 0) + b"NVIDIA Corporation\0\0" + stated
    with tempfile.TemporaryDirectory() as work:
        Path(work, "note").write_bytes(note)
        Path(work, "note.s").write_text('.section .note.cuda.fwd_compatibility,"a",@note\n.incbin "note"\n.balign 4\n')
        build("cc", "-shared", "-nostdlib", "-Wl,-soname,libcuda.so.1", "note.s", "-o", "out.so", cwd=work)
        library = write(folder / f"libcuda.so.{version}", Path(work, "out.so").read_bytes())
    (folder / "libcuda.so.1").symlink_to(library.name)
    return library


def environment(root, *core, version="0.35.0", packages=(), python=None):
    """A made-up environment of vLLM in which nothing can be run. Returns its site-packages."""
    site = root / "lib/python{}.{}/site-packages".format(*sys.version_info)
    for name in (f"vllm-{version}", "torch-2.14.0", *packages):
        write(site / f"{name}.dist-info/METADATA", "made up\n")
    write(root / "pyvenv.cfg", "include-system-site-packages = false\n")
    write(root / "bin/python", "made up\n")
    write(root / "bin/vllm", f"#!{python or root / 'bin/python'}\nfrom vllm.entrypoints.cli.main import main\n")
    write(site / "torch/version.py", "__version__ = '2.14.0+cu130'\ncuda: Optional[str] = '13.0'\n")
    library(site / "torch/lib/libtorch_cuda.so", "sm_80 sm_90 sm_100 sm_110 sm_120")
    library(site / "vllm/_C_stable_libtorch.abi3.so", *(core or [WIDE]))
    return site


def llamacpp(root, *, features=("sse3",), cuda=None, plugins=False):
    """A made-up build with the files, symbols and strings of llama.cpp's. Returns its executable."""
    root.mkdir(parents=True, exist_ok=True)
    answers = [
        f"int ggml_cpu_has_{name}(void) {{ return {int(name in features)}; }}" for name in ("sse3", "avx2", "amx_int8")
    ]
    sources = {
        "libggml-cpu-haswell.so" if plugins else "libggml-cpu.so": "\n".join(answers),
        "libllama.so": 'const char* names[] = {"unknown model architecture: ", "llama", "qwen3moe"};',
    }
    for name, text in sources.items():
        write(root / "part.c", text)
        build("cc", "-O2", "-shared", "-fPIC", "part.c", "-o", name, cwd=root)
    if cuda:
        library(root / "libggml-cuda.so", cuda)
    linked = ["-lllama"] + ([] if plugins else ["-lggml-cpu"] + ["-lggml-cuda"] * bool(cuda))
    write(root / "part.c", "int main(void) { return 0; }")
    build("cc", "part.c", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", *linked, "-o", "llama-server", cwd=root)
    return root / "llama-server"
