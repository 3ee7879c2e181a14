"""Places on this machine: the ones that users name, and where Preflight keeps things between runs."""

import os
from pathlib import Path


def expanded(place: str | os.PathLike[str]) -> Path:
    """With `~` as a shell reads it. `Path.expanduser` raises for a user that it does not know."""
    return Path(os.path.expanduser(place))  # noqa: PTH111


def cache_home() -> Path:
    chosen = os.environ.get("PREFLIGHT_CACHE")
    return expanded(chosen or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "preflight")).absolute()
