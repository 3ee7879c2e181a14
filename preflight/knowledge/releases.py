"""What is known of the engines' releases: their CUDA versions, their gaps and their advisories."""

import re
from functools import cache
from typing import Literal

from preflight.core.arch import Arch
from preflight.core.config.recipe import EngineEntry
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.core.util.release import is_within, release_of
from preflight.knowledge import data
from preflight.knowledge.cuda import paired


class Releases(Document):
    engine: EngineName
    since: str | None = None
    before: str | None = None
    source: str

    def covers(self, engine: EngineName, version: str) -> bool:
        release = release_of(version)
        return engine is self.engine and release is not None and is_within(release, self.since, self.before)


class PtxOnly(Document):
    libraries: tuple[str, ...]
    version: str
    native_up_to: int


class Build(Releases):
    before: None = None  # so that no newer release is left without a build
    cuda: str
    ptx: PtxOnly | None = None
    image: str | None = None  # the upstream image's repository, if that is known to be built on nvidia/cuda
    other_builds: str | None = None  # the way out for a driver below the floor


class KnownGap(Releases):
    arch: Arch
    file: str
    trait: Literal["gdn", "mla", "moe"]
    except_models: tuple[str, ...] = ()
    flags: tuple[str, ...]
    unless_env: dict[str, str] = {}
    hit_by: str
    fix: str


class Advisory(Releases):
    flag: str
    flaw: str
    fix: str


class Known(Document):
    builds: tuple[Build, ...]
    gaps: tuple[KnownGap, ...]
    advisories: tuple[Advisory, ...]


@cache
def known() -> Known:
    return Known.model_validate(data.load("knowledge/releases.yaml"))


def default_build(engine: EngineName, version: str) -> Build | None:
    earlier = [build for build in known().builds if build.covers(engine, version)]
    return max(earlier, key=lambda build: release_of(build.since or "") or (), default=None)


def build_of(entry: EngineEntry) -> Build | None:
    """The default build, unless the version or the image's tag names a CUDA version, as `0.32.0+cu129` does."""
    default = default_build(entry.name, entry.version)
    named = re.search(r"[-+_.:]cu(?:da)?(1\d)\.?(\d)?(?!\d)", f"{entry.version} {entry.image or ''}")
    if not named:
        return default
    cuda = ".".join(filter(None, named.groups()))
    if default and default.cuda.startswith(cuda):
        return default
    # The same sources, compiled by another toolkit, leave the same modules as PTX.
    toolkit = paired(cuda)
    ptx = default.ptx.model_copy(update={"version": toolkit.ptx}) if default and default.ptx and toolkit else None
    return Build(engine=entry.name, cuda=cuda, ptx=ptx, source="its name")
