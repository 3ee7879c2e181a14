"""Whether two records are of one image. Each store has its own idea of an image's ID.

Podman and Docker's classic store use the digest of the image's config. Docker's containerd store uses that of its
manifest (moby's daemon/containerd/image_inspect.go), which differs if the same layers are compressed otherwise.
"""

from preflight.core.facts.serving import ImageFacts


def hashes_of(image: ImageFacts) -> set[str]:
    """Each hash that is known to stand for this image and no other."""
    return {name for name in (image.id, image.digest, image.config_digest, image.content_hash) if name}


def config_digest_of(image: ImageFacts) -> str | None:
    """An older report has neither hash. There the containerd store shows by an ID that is also the digest."""
    is_older = not image.config_digest and not image.content_hash
    return image.id if is_older and image.id != image.digest else image.config_digest


def same_image(one: ImageFacts, other: ImageFacts) -> bool | None:
    """None where the two stores' hashes leave it open."""
    if hashes_of(one) & hashes_of(other):
        return True
    if one.content_hash and other.content_hash:
        return False
    return False if bool(config_digest_of(one)) == bool(config_digest_of(other)) else None
