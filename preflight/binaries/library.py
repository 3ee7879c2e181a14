"""Sets a library's modules against the GPUs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from preflight.binaries.blob import Blob
from preflight.binaries.fatbin import Module
from preflight.binaries.kernels import Contents, contents_of, toolkit_of
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Coverage, Gap, Library
from preflight.core.facts.targets import Target
from preflight.knowledge.cuda import numbers, tables
from preflight.knowledge.software import role_of

# Opening a module costs far more than reading its headers, so a long run of like gaps is named by its first ones.
MAX_NAMED = 64
_SAMPLE = 1
_MAX_SEARCHED = 16

Targets = tuple[Target, ...]
Groups = dict[Targets, list[Module]]


def survey(blob: Blob, path: str, modules: Sequence[Module], needed: Iterable[str], archs: Sequence[Arch]) -> Library:
    groups: Groups = defaultdict(list)
    for module in modules:
        groups[tuple(sorted({image.target for image in module}))].append(module)

    @cache
    def opened(module: Module) -> Contents:
        return contents_of(blob, module)

    def with_kernels(some: Groups) -> Iterator[Module]:
        """Linking with nvcc adds a module without kernels, and that must not count. Among many, it does not matter."""
        found = [module for group in some.values() for module in group]
        return (module for module in found if len(found) > _MAX_SEARCHED or not opened(module).empty)

    coverage, ptx, unusable, gaps = {}, {}, [], list[Gap]()
    for arch in archs:
        native, jit, missing = _split(groups, arch)
        coverage[arch] = Coverage(native=_count(native), jit=_count(jit), missing=_count(missing))
        if jit:
            ptx[arch] = "{}.{}".format(*max(_ptx_version(module, arch) for group in jit.values() for module in group))
        stranded = missing and not any(with_kernels(native))
        if stranded and len(list(with_kernels(missing))) > len(list(with_kernels(jit))):
            unusable.append(arch)
        role = role_of(path, arch)
        foreign = not native and not jit and role.kind != "core" and _count(missing) > _MAX_SEARCHED
        for targets, group, named in _to_name(missing, sample=foreign or role.kind in ("unused", "vendor")):
            names = _names(targets)
            gaps += [Gap(arch=arch, targets=names, **opened(module)._asdict()) for module in group[:named]]
            if rest := len(group[named:]):
                gaps.append(Gap(arch=arch, targets=names, modules=rest))
    return Library(
        path=path,
        modules=len(modules),
        targets=_names(set().union(*groups)),
        common_targets=_names(set.intersection(*map(set, groups))),
        cuda=toolkit_of(blob, modules) or _writer_of_ptx(modules) or _runtime(needed),
        coverage=coverage,
        ptx=ptx,
        unusable=tuple(unusable),
        gaps=tuple(gaps),
    )


def _split(groups: Groups, arch: Arch) -> tuple[Groups, Groups, Groups]:
    native: Groups = {}
    jit: Groups = {}
    missing: Groups = {}
    for targets, group in groups.items():
        usable = [target for target in targets if target.runs_on(arch)]
        (missing if not usable else jit if all(target.ptx for target in usable) else native)[targets] = group
    return native, jit, missing


def _to_name(missing: Groups, *, sample: bool) -> Iterator[tuple[Targets, list[Module], int]]:
    """Each group with how many of its modules to open. The widest come first: they are the likeliest real gaps."""
    left = MAX_NAMED
    for targets in sorted(missing, key=len, reverse=True):
        named = min(len(missing[targets]), left, _SAMPLE if sample else left)
        left -= named
        yield targets, missing[targets], named


def _count(groups: Groups) -> int:
    return sum(map(len, groups.values()))


def _names(targets: Iterable[Target]) -> tuple[str, ...]:
    return tuple(map(str, sorted(targets)))


def _ptx_version(module: Module, arch: Arch) -> tuple[int, int]:
    return min(image.version for image in module if image.target.runs_on(arch))


def _writer_of_ptx(modules: Iterable[Module]) -> str | None:
    newest = max((image.version for module in modules for image in module if image.target.ptx), default=None)
    return next((row.cuda for row in tables().toolkits if numbers(row.ptx) == newest), None)


def _runtime(needed: Iterable[str]) -> str | None:
    linked = (re.fullmatch(r"libcudart(?:-\w+)?\.so\.(\d\d)\b.*", name) for name in needed)
    return next((match[1] for match in linked if match), None)
