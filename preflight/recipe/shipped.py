"""The shipped recipes, and finding a recipe by path or by name."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from preflight.core.config.recipe import EngineEntry, Recipe
from preflight.core.errors import InputError, suggest
from preflight.core.names import EngineName, is_hub_id
from preflight.core.util.paths import expanded
from preflight.core.util.release import release_of
from preflight.knowledge.data import PACKAGE
from preflight.recipe.document import read_document

_SUFFIXES = (".yaml", ".yml")


def shipped_folder() -> Path:
    """A wheel has the recipes inside the package, and a checkout beside it."""
    return PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent / "recipes"


def shipped_files() -> list[Path]:
    return sorted(shipped_folder().glob("*.yaml"), key=lambda path: path.stem)


@cache
def read_recipe(path: Path) -> Recipe:
    return read_document(path, Recipe)


def newest_entry(engine: EngineName) -> EngineEntry:
    """The newest release of this engine that a shipped recipe pins, with its image and nothing else."""
    entries = [entry for path in shipped_files() for entry in read_recipe(path).engines if entry.name is engine]
    newest = max(entries, key=lambda entry: release_of(entry.version) or ())
    return EngineEntry(name=engine, version=newest.version, image=newest.image)


def find_shipped(name: str) -> Path:
    files = {path.stem: path for path in shipped_files()}
    if path := files.get(name.lower().removesuffix(".yaml")):
        return path
    raise InputError(f"{name}: no such recipe; {_nearest(name, files)}")


def _nearest(text: str, names: Iterable[str]) -> str:
    """Suggests every name that contains `text`, or else the closest spelling."""
    names = list(names)
    longer = [name for name in names if text and text.lower() in name.lower()]
    if longer:
        return f"did you mean {' or '.join(map(repr, longer))}?"
    return suggest(text, names)


def find_recipe(text: str) -> Path:
    """A file, or else the name of a recipe in ./recipes or of a shipped one."""
    path = expanded(text)
    try:
        if path.exists() and not path.is_dir():
            return path
        is_name = path.name == text
        folders = [Path(), Path("recipes"), shipped_folder()] if is_name else [path.parent]
        files = [file for folder in folders for suffix in _SUFFIXES for file in sorted(folder.glob(f"*{suffix}"))]
    except OSError as error:
        raise InputError(f"{text}: {error.strerror}") from None
    for file in files:
        if path.name.lower() in (file.name.lower(), file.stem.lower()):
            return file
    problem = "this is a folder, not a recipe" if path.is_dir() else "no such recipe"
    names = dict.fromkeys(file.stem if is_name else str(file) for file in files)
    if not names and is_hub_id(text) and path.suffix not in _SUFFIXES and not path.parent.is_dir():
        problem += f"; if it is a model, `preflight init {text}` writes one"
    raise InputError(f"{text}: {problem}" + (f"; {_nearest(text, names)}" if names else ""))
