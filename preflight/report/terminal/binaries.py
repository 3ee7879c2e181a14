"""Libraries and the software stack on the terminal."""

import posixpath
from collections.abc import Iterator, Sequence

from rich.console import Console

from preflight.core.arch import Arch
from preflight.core.facts.binaries import Coverage, Library
from preflight.core.facts.software import Manifest, Stack
from preflight.core.report import Report
from preflight.report.terminal.console import plain, print_findings, print_table, print_verdict

_MAX_ROWS = 16
Row = tuple[str, object]


def print_binaries(console: Console, report: Report) -> None:
    if report.facts.stack:
        print_stack(console, report.facts.stack)
        console.print()
    if libraries := [library for library in report.facts.libraries or () if library.modules]:
        print_libraries(console, libraries)
        console.print()
    print_findings(console, report.findings)
    print_verdict(console, report)


def print_stack(console: Console, stack: Stack) -> None:
    print_table(console, ("", ""), stack_rows(stack))


def stack_rows(stack: Stack) -> list[tuple[str, str]]:
    """Leaves out the rows without a value."""
    rows = _manifest_rows(stack.llamacpp) if stack.llamacpp else _package_rows(stack)
    compat = stack.cuda_compat and f"{stack.cuda_compat.driver} in {stack.cuda_compat.path}"
    return [(name, str(value)) for name, value in (*rows, ("cuda-compat", compat)) if value]


def print_libraries(console: Console, libraries: Sequence[Library]) -> None:
    """A long list is cut. Libraries that lack code are kept first, and NVIDIA's own last."""
    archs: list[Arch] = list(libraries[0].coverage)
    shown = sorted(libraries, key=_priority)[:_MAX_ROWS]
    folder = posixpath.commonprefix([library.path for library in shown]).rpartition("/")[0]
    rows = [
        (library.path.removeprefix(f"{folder}/"), library.modules, library.cuda, *map(_cell, library.coverage.values()))
        for library in sorted(shown, key=lambda library: library.path)
    ]
    print_table(console, ("library", "modules", "CUDA", *archs), rows)
    if len(libraries) > len(shown):
        console.print(plain(f"and {len(libraries) - len(shown)} more libraries; --json lists them all", "dim"))


def _priority(library: Library) -> tuple[bool, bool, bool, int]:
    return not library.unusable, "/nvidia/" in library.path, not (library.gaps or library.ptx), -library.modules


def _cell(coverage: Coverage) -> str:
    counts = {"native": coverage.native, "JIT": coverage.jit, "missing": coverage.missing}
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def _package_rows(stack: Stack) -> Iterator[Row]:
    yield from stack.engines.items()
    yield "build commit", stack.build_commit
    yield "CUDA runtime", stack.cuda_runtime
    yield "cuDNN", stack.cudnn
    yield "NCCL", stack.nccl
    if torch := stack.torch:
        variant = f"CUDA {torch.cuda}" if torch.cuda else "without CUDA"
        yield "PyTorch", ", ".join(filter(None, (torch.version, variant, " ".join(torch.architectures))))
    yield "Triton", stack.triton
    if flashinfer := stack.flashinfer:
        packages = f"cubin {flashinfer.cubin or 'absent'}, JIT cache {flashinfer.jit_cache or 'absent'}"
        all_reduce = f"{'with' if flashinfer.pcie_ipc_all_reduce else 'without'} the PCIe IPC all-reduce"
        yield "FlashInfer", f"{flashinfer.version}, {packages}, {all_reduce}"
    yield "DeepGEMM", stack.deepgemm
    yield "TensorRT", stack.tensorrt
    yield "nvcc", (stack.nvcc or "absent") + (f" (CUDA {stack.cuda_toolkit})" if stack.cuda_toolkit else "")
    yield "ninja", stack.ninja or "absent"


def _manifest_rows(manifest: Manifest) -> Iterator[Row]:
    yield "llama.cpp", f"{manifest.executable} ({manifest.machine})"
    yield "SHA-256", manifest.sha256.get(posixpath.basename(manifest.executable))
    yield "compiler", "; ".join(manifest.compilers)
    yield "backends", ", ".join(manifest.backends)
    yield "CUDA toolkit", manifest.toolkit
    yield "CUDA targets", " ".join(manifest.cuda_targets)
    if manifest.cpu_variants:
        yield "CPU", f"chosen at the start from {', '.join(manifest.cpu_variants)}"
    elif manifest.cpu_features is None:
        yield "CPU", "not shown by its files"
    else:
        yield "CPU", " ".join(manifest.cpu_features) or "no extensions"
