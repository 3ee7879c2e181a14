"""A container as `docker inspect` or `podman inspect` prints it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from preflight.commands.init.deployments.inspected_options import options_of
from preflight.commands.init.deployments.service import Service, container_command, text_at, texts_at
from preflight.commands.init.draft import Draft
from preflight.commands.init.shell import ShellCommand
from preflight.core.errors import InputError
from preflight.core.util.text import comma_list

_FROM_THE_RUNTIME = ("HOME", "HOSTNAME", "TERM", "container", "PATH")
# What CUDA's base images and the engines' Dockerfiles set.
_FROM_AN_IMAGE = re.compile(
    r"(?:NV|UV|PIP|NVIDIA_REQUIRE)_\w+|\w+_(?:VERSION|ARCH_LIST|BUILD_\w+|IMAGE_TAG)|NVARCH|CUDA_HOME|VLLM_USAGE_SOURCE"
    r"|NVIDIA_(?:PRODUCT_NAME|DRIVER_CAPABILITIES|BUILD_ID)|(?:LD_)?LIBRARY_PATH|DEBIAN_FRONTEND|LANG|LANGUAGE|LC_ALL"
)


def services(containers: Sequence[Any]) -> Iterator[Service]:
    for container in containers:
        if "RepoTags" in container:
            raise InputError("this describes an image, which has no flags; inspect the container")
        name, image = text_at(container, "Name").lstrip("/"), text_at(container, "Config", "Image")
        yield Service(name, image, " ".join(words_of(container)), partial(command_of, container))


def words_of(container: Any) -> list[str]:
    if not isinstance(container["Config"].get("Entrypoint"), str):
        return texts_at(container, "Config", "Entrypoint") + texts_at(container, "Config", "Cmd")
    # Podman 4 joins the entrypoint's words. Its `Args` repeat a lone `Path`, and under --init they start with `--`.
    path, args = text_at(container, "Path"), texts_at(container, "Args")
    return args[1:] if path.endswith("init") and args[:1] == ["--"] else [path] if args == [path] else [path, *args]


def variables_of(container: Any) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in texts_at(container, "Config", "Env"))


def command_of(container: Any, draft: Draft, image: Any = None, process: ShellCommand | None = None) -> ShellCommand:
    """`image` is the image's own description, and `process` the engine's process in the container, if at hand."""
    env = {name: value for name, value in variables_of(container).items() if name not in _FROM_THE_RUNTIME}
    env |= process.env if process else {}
    draft.built_as = next((value for name, value in env.items() if name.endswith("_IMAGE_TAG")), None)
    if image:
        env = {name: value for name, value in env.items() if variables_of(image).get(name) != value}
    elif dropped := list(filter(_FROM_AN_IMAGE.fullmatch, env)):
        env = {name: value for name, value in env.items() if name not in dropped}
        draft.ask_to_check("env", f"these were taken for the image's own, and left out: {comma_list(dropped, 12)}")
    options = options_of(container, draft)
    folder = (
        str(process.folder) if process and process.folder.is_absolute() else text_at(container, "Config", "WorkingDir")
    )
    for flag, value, key in (
        ("--workdir", folder, "WorkingDir"),
        ("--user", text_at(container, "Config", "User"), "User"),
    ):
        options += [(flag, value)] if value not in ("", "/", text_at(image, "Config", key)) else []
    words = process.words if process else words_of(container)
    command = container_command(text_at(container, "Config", "Image"), options, env, words, [], Path.cwd())
    command.words[0] = "podman" if "OCIRuntime" in container else "docker"
    return command
