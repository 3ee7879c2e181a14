"""Paths that users name, and Preflight's cache folder."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expands `~` as a shell does. `Path.expanduser` would raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_home() -> Path:
    chosen = os.environ.get("PREFLIGHT_CACHE")
    return expanded(chosen or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "preflight")).absolute()
