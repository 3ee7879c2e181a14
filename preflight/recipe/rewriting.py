"""Saves a recipe with some values changed, and nothing else."""

import copy
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from preflight.core.config.recipe import Recipe
from preflight.core.errors import InputError
from preflight.recipe.document import validate
from preflight.recipe.editing import Value, with_value
from preflight.recipe.yamltree import Location, Tree, read_tree


@dataclass(frozen=True)
class Edit:
    location: Location
    value: Value
    after: str  # the key that it follows, if it is new


def check_writable(path: Path) -> None:
    real = path.resolve()
    if not os.access(real.parent, os.W_OK) or (real.exists() and not (real.is_file() and os.access(real, os.W_OK))):
        raise InputError(f"{path}: this file or its folder cannot be written; pin a copy of your own")


def rewrite(tree: Tree, edits: Sequence[Edit], target: Path) -> None:
    """`tree` is the recipe as it was read. `target` is replaced atomically."""
    target = target.resolve()  # a symlink stays one
    try:
        with tempfile.TemporaryDirectory(prefix=".preflight-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            shutil.copyfile(tree.path, draft)
            if read_tree(draft).data != tree.data:
                raise InputError(f"{tree.path}: the file was changed meanwhile, and is left as it is; pin it again")
            _edit(draft, tree, edits)
            if target.exists():
                with suppress(PermissionError):
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from None


def _edit(draft: Path, tree: Tree, edits: Sequence[Edit]) -> None:
    content, wanted = draft.read_bytes(), copy.deepcopy(tree.data)
    encoding = str(yaml.reader.Reader(content).encoding)  # a byte-order mark stays in the text
    text = content.decode(encoding)
    try:
        for edit in edits:
            _parent(wanted, edit.location)[edit.location[-1]] = edit.value
            # An alias may have brought the value already.
            if _parent(read_tree(draft).data, edit.location).get(edit.location[-1]) != edit.value:
                text = with_value(text, edit.location, edit.value, edit.after)
                with draft.open("wb") as file:
                    file.write(text.encode(encoding))
                    file.flush()
                    os.fsync(file.fileno())
        is_exact = validate(read_tree(draft), Recipe) == validate(Tree(tree.path, wanted), Recipe)
    except (LookupError, InputError):
        is_exact = False
    if not is_exact:
        values = "; ".join(f"{edit.location[-1]}: {edit.value}" for edit in edits if edit.value)
        raise InputError(
            f"{tree.path}: the pins cannot be set without changing something else, as through a YAML alias, so the "
            f"file is left as it is. Spell out the shared values and pin it again, or set by hand: {values}"
        )


def _parent(data: Any, location: Location) -> Any:
    for step in location[:-1]:
        data = data[step]
    return data
