"""Checks the log signatures against the source of releases, so that a reworded message is noticed.

    python tools/check_signatures.py vllm==0.35.0 sglang==1.0.1 dist/flashinfer_python-0.7.8-py3-none-any.whl

Exits 1 if a release in a signature's range no longer has its message, or if vLLM can pick a linear kernel that the
catalogue lacks. Exits 2 if a release cannot be had.
"""

import argparse
import ast
import re
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from preflight.core.config.signatures import Signature
from preflight.core.names import EngineName
from preflight.knowledge.kernels import KernelCatalogue
from preflight.knowledge.signatures import shipped

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    import sre_parse

WHEELS = Path.home() / ".cache/preflight/wheels"
PLACEHOLDER = "\0"
SHORTEST_WORDS = 4
# The wheels are only read, so this machine's own platform and Python do not matter.
_TAGS = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 44))]
ANY_MACHINE = ["--python-version=3.12", *(f"--platform={tag}_x86_64" for tag in _TAGS)]
VLLM_KERNELS = "vllm/model_executor/kernels/linear/__init__.py"
_CUDA_LIST = re.compile(r"PlatformEnum\.CUDA: \[([^\]]*)\]")
_ADJACENT_LITERALS = re.compile(r"""["']\s*\n\s*(?:\+ )?f?["']""")


class Source:
    """The text of the string literals in a package's Python files."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files
        self._joined = {name: _ADJACENT_LITERALS.sub("", code) for name, code in files.items()}
        self._strings = cache(lambda name: list(_strings(self._files[name])))

    def find(self, text: str, pattern: str | None) -> str | None:
        """The first file with one string that holds the text, and every fixed part of the pattern."""
        parts = [text.strip(), *fixed_parts(pattern or "")]
        for name, code in self._joined.items():
            if parts[0] in code and any(all(part in string for part in parts) for string in self._strings(name)):
                return name
        return None


def fixed_parts(pattern: str) -> list[str]:
    """The runs of plain text outside the pattern's groups."""
    text = "".join(chr(value) if kind == sre_parse.LITERAL else PLACEHOLDER for kind, value in sre_parse.parse(pattern))
    return [part.strip() for part in text.split(PLACEHOLDER) if len(part.strip()) >= SHORTEST_WORDS]


def _strings(code: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError:  # written for a newer Python than this one
        yield " ".join(_ADJACENT_LITERALS.sub("", code).split())
        return
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp) and node not in docstrings:
            yield " ".join(_template(node).split())


def _template(node: ast.AST) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_template, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _template(node.left) + _template(node.right)
    return PLACEHOLDER


def download(requirement: str, folder: Path) -> Path:
    name, equals, version = requirement.partition("==")
    if not equals:
        raise LookupError(f"'{requirement}' is neither a wheel nor a release such as vllm==0.35.0")
    folder = folder / f"{name}-{version}"
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", *ANY_MACHINE]
        if subprocess.run([*pip, "--dest", str(folder), requirement], check=False).returncode:
            raise LookupError(f"pip could not download {requirement}")
    return next(folder.glob("*.whl"))


def signatures_of(package: str, version: str) -> list[Signature]:
    """The signatures whose source is a file of this package, and whose range covers this release."""
    return [
        signature
        for signature, _ in shipped()
        if signature.source.startswith(f"{package}/")
        and SpecifierSet(signature.versions or "").contains(version, prereleases=True)
    ]


def check_kernels(code: str, version: str) -> bool:
    """The log names a kernel by its class, so a renamed class changes no message. `code` is that of VLLM_KERNELS."""
    listed = " ".join(_CUDA_LIST.findall(re.sub(r"#.*", "", code)))
    names = sorted(set(re.findall(r"\w+Kernel\b", listed)))
    catalogue = KernelCatalogue(EngineName.VLLM, version)
    unknown = [name for name in names if not catalogue.knows("linear", name)]
    for name in unknown:
        print(f"vllm {version}: the catalogue lacks {name}; add it to preflight/engines/vllm/kernels.yaml")
    if not names:
        print(f"vllm {version}: {VLLM_KERNELS} no longer lists the kernels for CUDA")
    print(f"vllm {version}: {len(names)} linear kernels checked, {len(unknown)} unknown")
    return bool(names) and not unknown


def check(wheel: Path) -> bool:
    name, version, *_ = parse_wheel_filename(wheel.name)
    package = name.removesuffix("-python")
    if not (signatures := signatures_of(package, version.public)):
        raise LookupError(f"no signature has {name} {version} as its source")
    with zipfile.ZipFile(wheel) as archive:
        paths = [path for path in archive.namelist() if path.startswith(f"{package}/") and path.endswith(".py")]
        files = {path: archive.read(path).decode(errors="replace") for path in paths}
    source = Source(files)
    lost = [(each, text) for each in signatures for text in each.contains if not source.find(text, each.pattern)]
    for signature, text in lost:
        print(f"{name} {version}: no message fits '{text}'; it was in {signature.source}")
    print(f"{name} {version}: {len(signatures)} signatures checked, {len(lost)} messages reworded or gone")
    kernels_known = package != EngineName.VLLM or check_kernels(files.get(VLLM_KERNELS, ""), version.public)
    return kernels_known and not lost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("releases", nargs="+", metavar="RELEASE", help="NAME==VERSION, or the path of a wheel")
    parser.add_argument("--cache", type=Path, default=WHEELS, help="for downloads")
    options = parser.parse_args()
    try:
        wheels = (Path(each) if each.endswith(".whl") else download(each, options.cache) for each in options.releases)
        results = [check(wheel) for wheel in wheels]
    except (LookupError, OSError, InvalidWheelFilename, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
