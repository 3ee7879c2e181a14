"""Whether a recipe pins what it runs, and whether the image, model and packages match the pins."""

from collections.abc import Iterator
from dataclasses import dataclass

from preflight.core.config.job import Job
from preflight.core.config.pins import PACKAGE_TITLES, is_commit, is_image_digest, package_versions
from preflight.core.facts.images import config_digest_of, hashes_of
from preflight.core.facts.serving import ImageFacts
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding


@dataclass(frozen=True)
class _Pin:
    component: str
    title: str
    pinned: str
    found: str | None  # None where it could not be read
    fix_if_unread: str = "let Preflight start the engine's own executable or image so that it can be read"


def check_pins(job: Job, facts: Facts, *, attached: bool = False) -> list[Finding]:
    """With `attached` (--url), the image and packages cannot be read, and `served-model` checks the model."""
    pins = list(_pins(job, facts))
    if attached:
        unseen = [pin for pin in pins if pin.component != "model"]
        return [_unmet(pin).model_copy(update={"required": False}) for pin in unseen]
    matching = [pin for pin in pins if pin.found and pin.found.lower() == pin.pinned.lower()]
    message = f"as pinned: {', '.join(f'{pin.title} {pin.pinned[:19]}' for pin in matching)}"
    passed = [finding("pin", Status.PASS, message, required=True)] if matching else []
    return [*passed, *(_unmet(pin) for pin in pins if pin not in matching), *_unpinned(job, facts)]


def _pins(job: Job, facts: Facts) -> Iterator[_Pin]:
    entry, image = job.engine, facts.image
    if entry.image and "@" in entry.image:
        yield _Pin("image", "the image", entry.image.partition("@")[2], image.digest if image else None)
    elif entry.image and is_image_digest(entry.image):
        yield _id_pin(f"sha256:{entry.image.removeprefix('sha256:')}", image)
    if entry.image_id:
        yield _id_pin(entry.image_id, image)
    if job.model_path is None and is_commit(job.model.revision):
        yield _Pin("model", "the model", job.model.revision, facts.model.commit if facts.model else None)
    found = package_versions(facts.stack) if facts.stack else {}
    for package, version in entry.packages.items():
        yield _Pin(package, PACKAGE_TITLES[package], version, found.get(package))


def _id_pin(pinned: str, image: ImageFacts | None) -> _Pin:
    """`preflight pin` writes the digest of the image's config, so only that digest can prove a mismatch."""
    if image is None:
        return _Pin("image", "the image", pinned, None)
    found = pinned if pinned in hashes_of(image) else config_digest_of(image)
    fix = "see that `docker save` works for it: Docker's containerd store shows the ID of the other stores only there"
    return _Pin("image", "the image", pinned, found, fix)


def _unmet(pin: _Pin) -> Finding:
    if pin.found is None:
        message = f"{pin.title} is pinned to {pin.pinned}, and what is there could not be read"
        return finding("pin", Status.UNKNOWN, message, required=True, component=pin.component, fix=pin.fix_if_unread)
    message = f"{pin.title} has drifted: it is {pin.found}, but the recipe pins {pin.pinned}"
    return finding("pin", Status.FAIL, message, component=pin.component, expected=pin.pinned)


def _unpinned(job: Job, facts: Facts) -> Iterator[Finding]:
    entry = job.engine
    if entry.image and not is_image_digest(entry.image) and not entry.image_id:
        now = f"; today it is {facts.image.digest or facts.image.id}" if facts.image else ""
        tried = any(override.flag == "--image" and override.recipe != entry.image for override in job.overrides)
        fix = f"to keep this image, run `preflight pin RECIPE --image {entry.image}`" if tried else None
        yield finding("unpinned", Status.WARN, f"the tag {entry.image} can move{now}", component="image", fix=fix)
    if job.model_path is None and not is_commit(job.model.revision):
        now = f"; today it is {facts.model.commit}" if facts.model and facts.model.commit else ""
        message = f"the revision '{job.model.revision}' of {job.model.id} is not a whole commit, so it can move{now}"
        yield finding("unpinned", Status.WARN, message, component="model")
