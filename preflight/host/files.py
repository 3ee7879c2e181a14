"""Paths in /sys, /proc and /dev. In tests, PREFLIGHT_HOST_ROOT puts a fake tree in their place."""

import os
from pathlib import Path


def made_up_root() -> str | None:
    return os.environ.get("PREFLIGHT_HOST_ROOT") or None


def kernel_path(path: str) -> Path:
    return Path(made_up_root() or "/", path.lstrip("/"))


def text_of(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip() or None
    except OSError:
        return None
