"""Pins: the digests, commits and package versions that keep a recipe reproducible."""

import re
from typing import Literal

from preflight.core.facts.software import Stack

Package = Literal["flashinfer", "deepgemm"]
PACKAGE_TITLES: dict[Package, str] = {"flashinfer": "FlashInfer", "deepgemm": "DeepGEMM"}
ABSENT = "none"


def package_versions(stack: Stack) -> dict[Package, str]:
    flashinfer = stack.flashinfer.version if stack.flashinfer else ABSENT
    return {"flashinfer": flashinfer, "deepgemm": stack.deepgemm or ABSENT}


def is_commit(revision: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{40}", revision) is not None


def is_image_digest(image: str) -> bool:
    """Whether this reference is a digest or an ID, which no push can move."""
    return re.fullmatch("(?:.+@)?(?:sha256:)?[0-9a-f]{64}", image) is not None
