"""Resolves an engine's entry to today's image digest and installed versions."""

from packaging.version import InvalidVersion, Version

from preflight.checks.recipe.pins import check_pins
from preflight.core.config.job import Job
from preflight.core.config.pins import is_image_digest, package_versions
from preflight.core.config.recipe import EngineEntry
from preflight.core.errors import Unavailable
from preflight.core.facts.serving import Identity, ImageFacts
from preflight.core.facts.software import Stack
from preflight.core.findings import Status
from preflight.engines import ENGINES
from preflight.engines.base import stated_version
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import python_packages
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.stages.runtime import fetch_image
from preflight.pipeline.stages.software import examine_software
from preflight.recipe.editing import Value
from preflight.recipe.overrides import version_in_tag
from preflight.report.terminal.progress import Progress
from preflight.runtimes.image_ids import is_in_registry, with_config_digest
from preflight.runtimes.images import inspect_image


def resolve_engine(
    builder: ReportBuilder, written: EngineEntry, progress: Progress, *, update: bool, offline: bool
) -> dict[str, Value]:
    """The keys to set together; empty if a pin has drifted. `written` is the entry before the flags were applied."""
    job, entry = builder.job, builder.job.engine
    repinning = update or _is_given(job, "--image")
    pins: dict[str, Value] = {}
    if entry.image:
        reference = _tag_of(entry.image) if update and not _is_given(job, "--image") else entry.image
        image = _pinnable(fetch_image(builder, reference, progress, offline=offline), progress, offline=offline)
        builder.note(image=image)
        pins = {"image": image.reference, "image_id": _image_id(image)}
    if stack := _read_stack(builder, progress, needed=bool(written.packages)):
        pins["packages"] = {str(name): version for name, version in package_versions(stack).items()}
    drift = [found for found in check_pins(job, builder.facts) if found.blocks and found.component != "model"]
    if drift and not repinning:
        builder.add(*drift)
        return {}
    pins["version"] = _version(job, written, stack, repinning=repinning)
    if written.version_assumed and (not entry.version_assumed or (stack and entry.name in stack.engines)):
        pins["version_assumed"] = None
    return pins


def _is_given(job: Job, flag: str) -> bool:
    return any(override.flag == flag for override in job.overrides)


def _tag_of(image: str) -> str:
    """Drops the digest, unless there is no tag: the bare name would mean `latest`."""
    name = image.partition("@")[0]
    return name if ":" in name.rpartition("/")[2] else image


def _pinnable(image: ImageFacts, progress: Progress, *, offline: bool) -> ImageFacts:
    """Refers to the image by digest if another machine could pull that. One built or renamed here keeps its tag."""
    if is_image_digest(image.reference):
        return image
    named = inspect_image(image.runtime, f"{image.reference}@{image.digest}") if image.digest else None
    if named and named.id == image.id and is_in_registry(image, offline=offline):
        return image.model_copy(update={"reference": named.reference})
    progress.stage(f"identifying {image.reference}")
    return with_config_digest(image)


def _image_id(image: ImageFacts) -> str | None:
    """An ID that is valid in every image store; None if the reference already is a digest."""
    return None if is_image_digest(image.reference) else image.config_digest or image.content_hash or image.id


def _read_stack(builder: ReportBuilder, progress: Progress, *, needed: bool) -> Stack | None:
    """None for an engine without such packages, like llama.cpp."""
    job = builder.job
    if job.engine.name not in python_packages() and not needed:
        return None
    arch = job.gpus.arch if job.gpus else None  # as in a run, which can then reuse the cached scan
    found = examine_software(builder, progress, image=builder.facts.image, arch=arch, driver=None, planning=False)
    if builder.facts.stack is None:
        message = "the versions of FlashInfer and DeepGEMM cannot be read"
        why = next((each.message for each in found if each.rule == "gpu-code"), None)
        fix = "set `command` to the engine's own executable, and pin where it is installed"
        if needed:
            raise Unavailable("pin", f"{message}, so the engine's pins stay as they are: {why}", fix)
        builder.add(finding("unpinned", Status.WARN, message, component="packages", cause=why, fix=fix))
    return builder.facts.stack


def _version(job: Job, written: EngineEntry, stack: Stack | None, *, repinning: bool) -> str:
    """A recipe whose version contradicts its image could never be accepted."""
    entry, engine = job.engine, ENGINES[job.engine.name]
    may_change = repinning and not _is_given(job, "--engine-version")
    installed = _release(stack.engines.get(entry.name)) if stack else None
    if installed and not engine.matches_pin(entry.version, Identity(version=installed)):
        if may_change:
            return Version(installed).public
        message = f"{entry.image or 'its environment'} has {engine.title} {installed}, not {entry.version}"
        raise Unavailable("version-pin", message, "correct the version, or take this one with --update")
    if installed or not may_change or not entry.image:
        return entry.version
    tagged = version_in_tag(entry.name, entry.image)
    if entry.image.partition("@")[0] == (written.image or "").partition("@")[0]:
        return tagged or entry.version
    if not tagged:
        message = f"neither the files nor the tag of {entry.image} show its version"
        raise Unavailable("version-pin", message, "give it with --engine-version")
    return tagged


def _release(version: str | None) -> str | None:
    try:
        return stated_version(version) and str(Version(version or ""))
    except InvalidVersion:
        return None
