"""Validates a YAML file against its model, with messages that name the line."""

import typing
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from preflight.core.errors import InputError, suggest
from preflight.core.model import Document
from preflight.core.util.credentials import is_secret_name
from preflight.core.util.text import excerpt
from preflight.knowledge.secrets.launch import without_assigned_values
from preflight.recipe.yamltree import Location, Tree, read_tree

D = TypeVar("D", bound=Document)
_MOST_ERRORS = 10
_SECTIONS = {"args", "env", "expect", "kernels", "matrix", "mounts", "signatures", "tests", "waivers"}
_SHAPES = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "date_from_datetime_parsing": "a date such as 2027-03-31",
    "date_from_datetime_inexact": "a date such as 2027-03-31",
}


def read_document(path: Path, model: type[D]) -> D:
    return validate(read_tree(path), model)


def validate(tree: Tree, model: type[D]) -> D:
    try:
        return model.model_validate(_without_blanks(tree.data), by_name=False, by_alias=True)
    except ValidationError as failure:
        errors = failure.errors()
    # A misspelt key is also a missing one, and the misspelling is the cause.
    misspelt = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    causes = [error for error in errors if not (error["type"] == "missing" and error["loc"][:-1] in misspelt)]
    lines = [f"{tree.where(error['loc'])}: {_describe(error, model)}" for error in causes[:_MOST_ERRORS]]
    raise InputError(without_assigned_values("\n".join(lines)))


@contextmanager
def errors_at(tree: Tree, *location: str | int) -> Iterator[None]:
    """Turns a ValueError into a message about this place in the file."""
    try:
        yield
    except ValueError as error:
        raise InputError(without_assigned_values(f"{tree.where(location)}: {key_path(location)}: {error}")) from None


def key_path(location: Location) -> str:
    """Such as `engines[0].image`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location if step != "[key]")
    return "".join(steps).lstrip(".")


def _without_blanks(data: Any) -> Any:
    """A section whose entries are all commented out is as if it were absent."""
    if isinstance(data, list):
        return [_without_blanks(item) for item in data]
    if isinstance(data, dict):
        return {key: _without_blanks(item) for key, item in data.items() if item is not None or key not in _SECTIONS}
    return data


def _describe(error: ErrorDetails, model: type[BaseModel]) -> str:
    location, kind = error["loc"], error["type"]
    inside = f" in {key_path(location[:-1])}" if len(location) > 1 else ""
    if kind == "extra_forbidden":
        key = str(location[-1])
        return f"unknown key '{excerpt(key, 60)}'{inside}; {suggest(key, _keys_at(model, location[:-1]))}"
    if kind == "missing":
        return f"missing key '{location[-1]}'{inside}"
    if kind in _SHAPES:
        problem = f"expected {_SHAPES[kind]}, found {_found(error['input'], location)}"
    else:
        problem = error["msg"].removeprefix("Value error, ").replace("Input should", "this should")
    return f"{key_path(location)}: {problem}" if location else problem


def _found(value: Any, location: Location) -> str:
    if isinstance(value, str):
        hidden = "env" in location or any(is_secret_name(str(step)) for step in location)
        return "text" if hidden else f"'{excerpt(value, 60)}'"
    return "nothing" if value is None else "a list" if isinstance(value, list) else "keys and values"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for index, step in enumerate(location):
        if step in fields and (inner := _model_in(fields[str(step)].annotation)):
            return _keys_at(inner, location[index + 1 :])
    return list(fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if not typing.get_origin(annotation):
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
