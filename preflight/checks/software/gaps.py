"""Tells real gaps from code that is meant for other GPUs."""

import re
from collections.abc import Sequence
from typing import Literal

from preflight.core.arch import Arch
from preflight.core.facts.binaries import Gap, Library
from preflight.core.facts.software import Software
from preflight.core.facts.targets import Target, capability_of
from preflight.core.findings import Evidence
from preflight.knowledge.software import role_of

# fatal: no code, and it is needed. lacking: no code, and it may be needed. foreign: made for other GPUs.
Standing = Literal["usable", "fatal", "lacking", "foreign"]
_WIDE_FAMILIES = 3
_NAMED_FOR = re.compile(r"(?<![a-z])sm_?(\d{2,3})(?!\d)")


def skips(targets: Sequence[str], arch: Arch) -> bool:
    """Whether code for these targets was evidently meant for GPUs at large, or for this one's close relative."""
    parsed, gpu = list(map(Target.parse, targets)), capability_of(arch)
    if all(gpu < target.capability for target in parsed):
        return False  # it needs newer hardware
    families = {target.capability[0] for target in parsed}
    portable = {target.capability[0] for target in parsed if not target.suffix}
    return gpu[0] in families or len(families) >= _WIDE_FAMILIES or len(portable) > 1


def real_gaps(library: Library, arch: Arch) -> list[Gap]:
    if role_of(library.path, arch).kind in ("unused", "vendor"):
        return []
    return [gap for gap in library.gaps if gap.arch == arch and not gap.empty and skips(gap.targets, arch)]


def is_thin(library: Library, arch: Arch) -> bool:
    """A core library built for one other GPU, which has a few usable modules only because some are PTX or special."""
    if role_of(library.path, arch).kind != "core":
        return False
    ordinary = [gap for gap in library.gaps if gap.arch == arch and not gap.empty and _portable(gap)]
    missing, usable = sum(gap.modules for gap in ordinary), library.coverage[arch]
    return missing > (usable.native + usable.jit if usable.native else 0)


def _portable(gap: Gap) -> bool:
    return not any(Target.parse(target).suffix for target in gap.targets)


def has_core(libraries: Sequence[Library], arch: Arch) -> bool:
    return any(role_of(library.path, arch).kind == "core" for library in libraries)


def has_engine_core(libraries: Sequence[Library], arch: Arch) -> bool:
    """PyTorch's library is a core library too, but says nothing of the engine's own kernels."""
    return has_core([library for library in libraries if not library.name.startswith("libtorch")], arch)


def standings(software: Software, arch: Arch) -> list[tuple[Library, Standing]]:
    """A library is judged by its company: beside an engine it is optional, and on its own it is all that there is."""
    read = [library for library in software.libraries if library.modules]
    beside_engine = software.stack is not None or has_core(software.libraries, arch)
    any_usable = any(arch not in library.unusable for library in read)

    def standing(library: Library) -> Standing:
        kind = role_of(library.path, arch).kind
        if kind == "unused":
            return "foreign"
        if arch not in library.unusable:
            return "usable"
        if kind == "core":
            return "fatal"
        if (beside_engine or any_usable) and _made_for_others(library, arch):
            return "foreign"
        return "lacking" if beside_engine else "fatal"

    return [(library, standing(library)) for library in read]


def _made_for_others(library: Library, arch: Arch) -> bool:
    if named := _NAMED_FOR.search(library.name.lower()):
        return int(named[1]) != int(arch[3:])
    targets = {target for gap in library.gaps if gap.arch == arch and not gap.empty for target in gap.targets}
    return all(Target.parse(target).suffix for target in targets) and not skips(sorted(targets), arch)


def title(gap: Gap) -> str:
    if gap.modules > 1:
        return f"{gap.modules} modules"
    return gap.source or (f"the module of {gap.kernels[0]}" if gap.kernels else "a module")


def evidence_of(library: Library, gap: Gap) -> Evidence:
    kernels = f"; kernels: {', '.join(gap.kernels)}" if gap.kernels else ""
    return Evidence(source=library.path, text=f"{title(gap)}: built for {', '.join(gap.targets)}{kernels}")
