"""The list of shipped recipes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from preflight.core.config.recipe import Recipe
from preflight.report.terminal.console import plain, print_table

HEADINGS = ("recipe", "format", "GPUs", "engines")


def row_of(name: str, recipe: Recipe) -> tuple[str, str, str, str]:
    gpus = f"{recipe.gpus.count} x {recipe.gpus.arch}" if recipe.gpus else "none"
    return name, ", ".join(recipe.model.format), gpus, ", ".join(entry.name for entry in recipe.engines)


def summary_of(path: Path, recipe: Recipe) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "description": True,
        "model": True,
        "gpus": {"arch", "count", "memory_gib"},
        "engines": {"__all__": {"name", "version", "image"}},
    }
    return {"name": path.stem, "path": str(path), **recipe.model_dump(mode="json", include=keys)}


def print_recipes(console: Console, recipes: Mapping[str, Recipe]) -> None:
    print_table(console, HEADINGS, [row_of(name, recipe) for name, recipe in recipes.items()])
    console.print()
    console.print(plain("`preflight recipes NAME` prints one, with its source and whether it has been run."))
