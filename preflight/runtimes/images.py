"""Finds Docker or Podman, and an image in it."""

import hashlib
import json
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from preflight.core.errors import Unavailable
from preflight.core.facts.serving import ImageFacts
from preflight.core.names import ContainerRuntime
from preflight.core.util.text import excerpt

CLIENT_TIMEOUT_S = 60
PULL_TIMEOUT_S = 6 * 3600
_STREAM_TIMEOUT_S = 3600
_SETTINGS = ("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels", "Volumes", "ExposedPorts", "StopSignal")
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def call(client: ContainerRuntime, *args: str, timeout_s: float = CLIENT_TIMEOUT_S) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [client.value, *args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout_s,
            start_new_session=True,  # a second Ctrl-C must not cut short the removal of a container
        )
    except subprocess.TimeoutExpired:
        raise Unavailable("container-runtime", f"`{client} {args[0]}` gave no answer in {timeout_s:.0f} s") from None
    except OSError as error:
        raise Unavailable("container-runtime", f"{client} cannot be executed: {error.strerror}") from None


@contextmanager
def streaming(client: ContainerRuntime, *args: str, stderr: IO[bytes] | int) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a command that writes an image to standard output. It is killed after an hour, or when the block ends."""
    argv = [client.value, *args]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr) as process:
        timer = threading.Timer(_STREAM_TIMEOUT_S, process.kill)
        timer.start()
        try:
            yield process
        finally:
            timer.cancel()
            process.kill()


def find_client(wanted: ContainerRuntime | None) -> ContainerRuntime:
    reasons = []
    for client in [wanted] if wanted else list(ContainerRuntime):
        if not shutil.which(client.value):
            reasons.append(f"{client} is not installed")
            continue
        answer = call(client, "version")
        if answer.returncode:
            reasons.append(f"{client} says: {excerpt(answer.stderr)}")
        elif client is ContainerRuntime.DOCKER and answer.stdout.split()[:2] == ["Client:", "Podman"]:
            return ContainerRuntime.PODMAN  # the podman-docker package, whose `docker` ignores --gpus
        else:
            return client
    raise Unavailable("container-runtime", f"no container can be started: {'; '.join(reasons)}")


def inspect_image(client: ContainerRuntime, reference: str) -> ImageFacts | None:
    answer = call(client, "image", "inspect", reference)
    if answer.returncode:
        return None
    image = json.loads(answer.stdout)[0]
    config = image.get("Config") or {}
    image_id = "sha256:" + image["Id"].removeprefix("sha256:")
    # Docker's containerd store. Older releases have no Descriptor, but list the ID among the digests.
    id_is_manifest = image.get("Descriptor") or any(name.endswith(image_id) for name in image.get("RepoDigests") or ())
    return ImageFacts(
        reference=reference,
        runtime=client,
        id=image_id,
        digest=_digest(reference, image),
        entrypoint=config.get("Entrypoint") or (),
        user=config.get("User") or "",
        config_digest=None if id_is_manifest else image_id,
        content_hash=_content_hash(image),
    )


def _content_hash(image: dict[str, Any]) -> str | None:
    """Hashes the unpacked layers' digests and the settings, less the empty ones, which the stores show differently."""
    layers, config = (image.get("RootFS") or {}).get("Layers"), image.get("Config") or {}
    content = json.dumps([layers, {key: config[key] for key in _SETTINGS if config.get(key)}], sort_keys=True)
    return f"sha256:{hashlib.sha256(content.encode()).hexdigest()}" if layers else None


def image_variables(image: ImageFacts) -> dict[str, str]:
    answer = call(image.runtime, "image", "inspect", "--format", "{{json .Config}}", image.id)
    if answer.returncode:
        raise Unavailable("container-runtime", f"cannot inspect {image.reference}: {excerpt(answer.stderr)}")
    config = json.loads(answer.stdout) or {}
    pairs = (entry.partition("=") for entry in config.get("Env") or ())
    return {"PATH": _DEFAULT_PATH, "PWD": config.get("WorkingDir") or "/"} | {name: value for name, _, value in pairs}


def _digest(reference: str, image: dict[str, list[str]]) -> str | None:
    """An image has a digest for each repository that it came from; prefer the recipe's."""
    if "@" in reference:
        return reference.partition("@")[2]
    repository = repository_of(reference)
    digests = sorted(image.get("RepoDigests") or [], key=lambda name: f"{repository}@" not in name)
    return digests[0].partition("@")[2] if digests else None


def repository_of(reference: str) -> str:
    """An image reference without its tag and digest."""
    head, slash, tail = reference.partition("@")[0].rpartition("/")
    return head + slash + tail.partition(":")[0]


def pull_image(client: ContainerRuntime, reference: str, progress: Callable[[str], None]) -> ImageFacts:
    """Both clients keep the layers that are complete, so a second pull continues the first."""
    last: deque[str] = deque(maxlen=2)
    with subprocess.Popen(
        [client.value, "pull", qualified(reference) if client is ContainerRuntime.PODMAN else reference],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as pull:
        assert pull.stdout
        timer = threading.Timer(PULL_TIMEOUT_S, pull.kill)
        timer.start()
        try:
            for line in pull.stdout:
                last.append(line)
                progress(line)
            pull.wait()
        finally:
            timer.cancel()
            pull.terminate()
    if pull.returncode or not (image := inspect_image(client, reference)):
        stderr = excerpt(" ".join(last), 500)
        if "no space left" in stderr.lower():
            raise Unavailable("disk-space", f"no room for {reference}: {stderr}", f"free space in {client}'s storage")
        raise Unavailable("image", f"cannot pull {reference}: {stderr}")
    return image


def qualified(reference: str) -> str:
    """Adds Docker's default registry to a short name, which Podman would refuse or ask about."""
    first, slash, _ = reference.partition("/")
    names_registry = slash and ("." in first or ":" in first or first == "localhost")
    return reference if names_registry else f"docker.io/{reference}"
