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

# fatal: the library has no code for the GPU, and is needed. lacking: it has none, and may be needed.
# mostly_missing: a core library that is usable, but only in a few of its modules.
Support = Literal["usable", "mostly_missing", "fatal", "lacking", "for_other_gpus"]
_WIDE_FAMILIES = 3
_NAMED_FOR = re.compile(r"(?<![a-z])sm_?(\d{2,3})(?!\d)")


def should_cover(targets: Sequence[str], arch: Arch) -> bool:
    """Whether code with these targets was meant for this GPU too: it covers many families, or the GPU's own."""
    parsed, gpu = list(map(Target.parse, targets)), capability_of(arch)
    if all(gpu < target.capability for target in parsed):
        return False  # it needs newer hardware
    families = {target.capability[0] for target in parsed}
    portable = {target.capability[0] for target in parsed if not target.suffix}
    return gpu[0] in families or len(families) >= _WIDE_FAMILIES or len(portable) > 1


def real_gaps(library: Library, arch: Arch) -> list[Gap]:
    if role_of(library.path, arch).kind in ("unused", "vendor"):
        return []
    return [gap for gap in library.gaps_on(arch) if should_cover(gap.targets, arch)]


def _is_mostly_missing(library: Library, arch: Arch) -> bool:
    """Whether it was built for another GPU, and a few modules are usable only as PTX or as special cases."""
    ordinary = [gap for gap in library.gaps_on(arch) if not any(Target.parse(name).suffix for name in gap.targets)]
    missing, usable = sum(gap.modules for gap in ordinary), library.coverage[arch]
    return missing > (usable.native + usable.jit if usable.native else 0)


def is_core(library: Library, arch: Arch) -> bool:
    return role_of(library.path, arch).kind == "core"


def has_core(libraries: Sequence[Library], arch: Arch) -> bool:
    return any(is_core(library, arch) for library in libraries)


def has_engine_core(libraries: Sequence[Library], arch: Arch) -> bool:
    """PyTorch's library is a core library too, but says nothing of the engine's own kernels."""
    return has_core([library for library in libraries if not library.name.startswith("libtorch")], arch)


def classify(software: Software, arch: Arch) -> list[tuple[Library, Support]]:
    """A library other than a core one is optional beside an engine, but required if it is checked on its own."""
    read = [library for library in software.libraries if library.modules]
    beside_engine = software.stack is not None or has_core(software.libraries, arch)
    any_usable = any(arch not in library.unusable for library in read)

    def support(library: Library) -> Support:
        kind = role_of(library.path, arch).kind
        if kind == "unused":
            return "for_other_gpus"
        if arch not in library.unusable:
            return "mostly_missing" if kind == "core" and _is_mostly_missing(library, arch) else "usable"
        if kind == "core":
            return "fatal"
        if (beside_engine or any_usable) and _made_for_others(library, arch):
            return "for_other_gpus"
        return "lacking" if beside_engine else "fatal"

    return [(library, support(library)) for library in read]


def _made_for_others(library: Library, arch: Arch) -> bool:
    if named := _NAMED_FOR.search(library.name.lower()):
        return int(named[1]) != int(arch[3:])
    targets = {target for gap in library.gaps_on(arch) for target in gap.targets}
    return all(Target.parse(target).suffix for target in targets) and not should_cover(sorted(targets), arch)


def describe_gap(gap: Gap) -> str:
    if gap.modules > 1:
        return f"{gap.modules} modules"
    return gap.source or (f"the module of {gap.kernels[0]}" if gap.kernels else "a module")


def evidence_of(library: Library, gap: Gap) -> Evidence:
    kernels = f"; kernels: {', '.join(gap.kernels)}" if gap.kernels else ""
    return Evidence(source=library.path, text=f"{describe_gap(gap)}: built for {', '.join(gap.targets)}{kernels}")
