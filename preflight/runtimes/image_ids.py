"""What `image inspect` does not show: an image's ID in other stores, and whether a registry has its digest."""

import json
import re
import subprocess
import tarfile
from contextlib import suppress
from typing import IO

from preflight.binaries.cache import cached
from preflight.core.errors import Unavailable
from preflight.core.facts.serving import ImageFacts
from preflight.core.model import Fact
from preflight.core.names import ContainerRuntime
from preflight.runtimes.images import call, qualified, repository_of, streaming
from preflight.runtimes.storage import registry_manifest


class SavedConfig(Fact):
    digest: str | None


def has_digest(image: ImageFacts, digest: str) -> bool:
    """An image can have several digests, such as those of its manifest and of its multi-platform index."""
    return digest in call(image.runtime, "image", "inspect", "--format", "{{json .RepoDigests}}", image.id).stdout


def is_in_registry(image: ImageFacts, *, offline: bool) -> bool:
    """Docker's classic store has a digest only after a pull or a push. The other stores give every image one."""
    if image.runtime is ContainerRuntime.DOCKER and image.config_digest == image.id:
        return True
    if offline or image.reference.startswith("localhost/"):  # Podman's name for what was built here
        return False
    reference = f"{repository_of(image.reference)}@{image.digest}"
    with suppress(Unavailable, ValueError):
        if image.runtime is ContainerRuntime.PODMAN:  # its `manifest inspect` refuses OCI images; the layers are here
            return call(image.runtime, "pull", qualified(reference)).returncode == 0
        return bool(registry_manifest(image.runtime, reference))
    return False


def with_config_digest(image: ImageFacts) -> ImageFacts:
    """The containerd store shows this digest only in `docker save`, which reads the whole image, so it is cached."""
    if image.config_digest:
        return image
    saved = cached(SavedConfig, image.id, lambda: _save(image), keep=lambda saved: bool(saved.digest))
    return image.model_copy(update={"config_digest": saved.digest})


def _save(image: ImageFacts) -> SavedConfig:
    with streaming(image.runtime, "save", image.id, stderr=subprocess.DEVNULL) as save:
        assert save.stdout
        return SavedConfig(digest=config_digest_in(save.stdout))


def config_digest_in(saved: IO[bytes]) -> str | None:
    """The archive's manifest.json names the config as `blobs/sha256/HASH` or `HASH.json`."""
    with (
        suppress(tarfile.TarError, ValueError, LookupError, TypeError),
        tarfile.open(fileobj=saved, mode="r|", bufsize=2**16) as archive,
    ):
        for member in archive:
            if member.name == "manifest.json" and (manifest := archive.extractfile(member)):
                (digits,) = re.findall("[0-9a-f]{64}", json.load(manifest)[0]["Config"])
                return f"sha256:{digits}"
    return None
