"""Reads engines/NAME/releases.yaml: the CUDA versions, kernel gaps and security advisories of an engine's releases."""

import re
from typing import Literal

from preflight.core.arch import Arch
from preflight.core.config.recipe import EngineEntry
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.core.util.release import is_within, release_of
from preflight.knowledge.cuda import toolkit_for
from preflight.knowledge.data import EngineFile


class VersionRange(Document):
    since: str | None = None  # included
    before: str | None = None  # not included
    source: str

    def covers(self, version: str) -> bool:
        release = release_of(version)
        return release is not None and is_within(release, self.since, self.before)


class PtxOnly(Document):
    """Libraries in which some or all modules hold only PTX for GPUs of a major version above `native_up_to`."""

    libraries: tuple[str, ...]
    version: str
    native_up_to: int


class Build(VersionRange):
    before: None = None  # an entry applies until the next one, and the last applies to every newer release
    cuda: str
    ptx: PtxOnly | None = None
    image: str | None = None  # the upstream image's repository, if that is known to be built on nvidia/cuda
    other_builds: str | None = None  # what to use instead if the driver is too old for this CUDA version


class KnownGap(VersionRange):
    arch: Arch
    file: str
    trait: Literal["gdn", "mla", "moe"]
    except_models: tuple[str, ...] = ()
    flags: tuple[str, ...]
    unless_env: dict[str, str] = {}
    hit_by: str
    fix: str


class Advisory(VersionRange):
    flag: str
    flaw: str
    fix: str


class Releases(EngineFile):
    file = "releases.yaml"
    builds: tuple[Build, ...]  # upstream's default builds
    gaps: tuple[KnownGap, ...] = ()  # the versions count only if the library cannot be read
    advisories: tuple[Advisory, ...] = ()


def default_build(engine: EngineName, version: str) -> Build | None:
    earlier = [build for build in Releases.of(engine).builds if build.covers(version)]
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
    toolkit = toolkit_for(cuda)
    ptx = default.ptx.model_copy(update={"version": toolkit.ptx}) if default and default.ptx and toolkit else None
    return Build(cuda=cuda, ptx=ptx, source="its name")
