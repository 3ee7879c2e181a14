"""Checks that Docker's or Podman's store has room for an image before it is pulled."""

import json
import platform
import re
import shutil
from contextlib import suppress
from typing import Any

from preflight.core.errors import Unavailable
from preflight.core.names import ContainerRuntime
from preflight.core.util.text import byte_size
from preflight.runtimes.images import call, qualified, repository_of

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3})(:\d+)?/")
_CONTAINERD = "/var/lib/containerd"  # with Docker's containerd image store, the layers go here


def check_room_for(client: ContainerRuntime, reference: str) -> None:
    """Raises Unavailable if even the compressed layers do not fit. An unknown size passes."""
    needed, room = _compressed_bytes(client, reference), _most_free_space(client)
    if needed and room and needed > room[0]:
        free, folder = room
        message = f"{reference} has {byte_size(needed)} before it is unpacked; {folder} has {byte_size(free)} free"
        fix = f"free space there; if an image that is here shares its layers, `{client} pull` it by hand"
        raise Unavailable("disk-space", message, fix)


def _compressed_bytes(client: ContainerRuntime, reference: str) -> int | None:
    with suppress(Unavailable, ValueError, LookupError, TypeError):
        manifest = registry_manifest(client, reference)
        if "layers" not in manifest:  # a list, with a manifest for each platform
            ours = _ARCHITECTURES[platform.machine()]
            digests = [item["digest"] for item in manifest["manifests"] if item["platform"]["architecture"] == ours]
            manifest = registry_manifest(client, f"{repository_of(reference)}@{digests[0]}")
        return sum(int(layer["size"]) for layer in manifest["layers"])
    return None


def registry_manifest(client: ContainerRuntime, reference: str) -> Any:
    # Docker's daemon pulls from loopback without TLS; its client must be told to.
    plain = client is ContainerRuntime.DOCKER and _LOOPBACK.match(reference)
    return json.loads(call(client, "manifest", "inspect", *["--insecure"] * bool(plain), qualified(reference)).stdout)


def _most_free_space(client: ContainerRuntime) -> tuple[int, str] | None:
    with suppress(Unavailable, OSError, ValueError, LookupError, TypeError):
        info = json.loads(call(client, "info", "--format", "{{json .}}").stdout)
        folders = [info["DockerRootDir"] if client is ContainerRuntime.DOCKER else info["store"]["graphRoot"]]
        if "io.containerd.snapshotter" in str(info.get("DriverStatus")):
            folders.append(_CONTAINERD)
        return max((shutil.disk_usage(folder).free, folder) for folder in folders)
    return None
