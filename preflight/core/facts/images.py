"""Whether two records are of one image. Each store computes an image's ID differently.

Podman and Docker's classic store use the digest of the image's config. Docker's containerd store uses that of its
manifest (moby's daemon/containerd/image_inspect.go), which differs if the same layers are compressed differently.
"""

from preflight.core.facts.serving import ImageFacts


def hashes_of(image: ImageFacts) -> set[str]:
    """Every hash that is known to identify this image."""
    return {name for name in (image.id, image.digest, image.config_digest, image.content_hash) if name}


def config_digest_of(image: ImageFacts) -> str | None:
    """An older report has neither hash. Its ID is the config's, unless it equals the digest, as in containerd."""
    is_older = not image.config_digest and not image.content_hash
    return image.id if is_older and image.id != image.digest else image.config_digest


def same_image(one: ImageFacts, other: ImageFacts) -> bool | None:
    """None if the images come from different stores and their hashes cannot tell."""
    if hashes_of(one) & hashes_of(other):
        return True
    if one.content_hash and other.content_hash:
        return False
    return False if bool(config_digest_of(one)) == bool(config_digest_of(other)) else None
