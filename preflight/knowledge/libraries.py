"""Which libraries an engine has, and what each means to it."""

import re
from functools import cache
from typing import Literal

from preflight.core.arch import Arch
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.knowledge import data


class Layout(Document):
    package: str
    libraries: tuple[str, ...]


class Role(Document):
    match: tuple[str, ...]
    on: tuple[int, ...] = ()
    kind: Literal["core", "extra", "idle", "vendor"]
    serves: tuple[str, ...] = ()
    why: str | None = None
    avoid: str | None = None  # how to serve without it
    rule: str = "no-kernel-image"


class _Libraries(Document):
    layouts: dict[EngineName, Layout]
    roles: tuple[Role, ...]
    cpu_flags: dict[str, str]


@cache
def _libraries() -> _Libraries:
    return _Libraries.model_validate(data.load("knowledge/libraries.yaml"))


def layouts() -> dict[EngineName, Layout]:
    """Of the engines that are Python packages."""
    return _libraries().layouts


def cpu_flags() -> dict[str, str]:
    return _libraries().cpu_flags


@cache
def role_of(path: str, arch: Arch) -> Role:
    for role in _libraries().roles:
        if (not role.on or arch.capability[0] in role.on) and re.search(f"/(?:{'|'.join(role.match)})$", f"/{path}"):
            return role
    return Role.model_construct(match=(), kind="extra")
