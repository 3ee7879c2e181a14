"""Paths in a recipe, which are relative to its file."""

import os
import re
from pathlib import Path

from preflight.core.names import is_hub_id
from preflight.core.util.paths import expanded
from preflight.recipe.variables import expand

_HUB_PAGE = re.compile(r"https?://")


def local_path(text: str, folder: Path) -> Path:
    """Absolute, with its symlinks kept: a virtual environment and the hub cache both depend on them."""
    return Path(os.path.abspath(folder / expanded(text)))  # noqa: PTH100


def model_path(model_id: str, folder: Path) -> Path | None:
    """The model's local path, or None if `model_id` is a hub id."""
    if _HUB_PAGE.match(model_id):
        raise ValueError("write the hub id alone, such as Qwen/Qwen3-8B, not its address")
    text = expand(model_id)
    path = local_path(text, folder)
    return None if is_hub_id(text) and not os.path.lexists(path) else path
