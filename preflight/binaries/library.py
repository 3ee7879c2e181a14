"""Works out which of a library's modules run on each GPU."""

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
from preflight.knowledge.cuda import tables, version_key
from preflight.knowledge.software import role_of

# Opening a module costs far more than reading its headers, so only this many gaps get their kernels' names.
MAX_NAMED = 64
_MAX_SEARCHED = 16


def read_library(
    blob: Blob, path: str, modules: Sequence[Module], needed: Iterable[str], archs: Sequence[Arch]
) -> Library:
    groups: dict[tuple[Target, ...], list[Module]] = defaultdict(list)
    for module in modules:
        groups[tuple(sorted({image.target for image in module}))].append(module)

    @cache
    def opened(module: Module) -> Contents:
        return contents_of(blob, module)

    def with_kernels(some: Sequence[Module]) -> Iterator[Module]:
        """Leaves out the empty module that linking with nvcc adds. Among many modules it is not worth finding."""
        return (module for module in some if len(some) > _MAX_SEARCHED or not opened(module).empty)

    coverage, ptx, unusable, gaps = {}, {}, [], list[Gap]()
    for arch in archs:
        native, jit, missing = list[Module](), list[Module](), list[Module]()
        usable = {targets: [target for target in targets if target.runs_on(arch)] for targets in groups}
        for targets, runs in usable.items():
            (missing if not runs else jit if all(target.ptx for target in runs) else native).extend(groups[targets])
        coverage[arch] = Coverage(native=len(native), jit=len(jit), missing=len(missing))
        if jit:
            oldest = (min(image.version for image in module if image.target.runs_on(arch)) for module in jit)
            ptx[arch] = "{}.{}".format(*max(oldest))
        none_native = missing and not any(with_kernels(native))
        if none_native and len(list(with_kernels(missing))) > len(list(with_kernels(jit))):
            unusable.append(arch)
        role = role_of(path, arch)
        for_other_gpus = not native and not jit and role.kind != "core" and len(missing) > _MAX_SEARCHED
        most_per_group = 1 if for_other_gpus or role.kind in ("unused", "vendor") else MAX_NAMED
        left = MAX_NAMED
        # The modules with the most targets come first: they are the likeliest real gaps.
        for targets in sorted((targets for targets in groups if not usable[targets]), key=len, reverse=True):
            group, names = groups[targets], _names(targets)
            named = min(len(group), left, most_per_group)
            left -= named
            gaps += [Gap(arch=arch, targets=names, **opened(module)._asdict()) for module in group[:named]]
            if rest := len(group[named:]):
                gaps.append(Gap(arch=arch, targets=names, modules=rest))
    return Library(
        path=path,
        modules=len(modules),
        targets=_names(set().union(*groups)),
        common_targets=_names(set.intersection(*map(set, groups))),
        cuda=toolkit_of(blob, modules) or _toolkit_from_ptx(modules) or _linked_runtime(needed),
        coverage=coverage,
        ptx=ptx,
        unusable=tuple(unusable),
        gaps=tuple(gaps),
    )


def _names(targets: Iterable[Target]) -> tuple[str, ...]:
    return tuple(map(str, sorted(targets)))


def _toolkit_from_ptx(modules: Iterable[Module]) -> str | None:
    newest = max((image.version for module in modules for image in module if image.target.ptx), default=None)
    return next((row.cuda for row in tables().toolkits if version_key(row.ptx) == newest), None)


def _linked_runtime(needed: Iterable[str]) -> str | None:
    linked = (re.fullmatch(r"libcudart(?:-\w+)?\.so\.(\d\d)\b.*", name) for name in needed)
    return next((match[1] for match in linked if match), None)
