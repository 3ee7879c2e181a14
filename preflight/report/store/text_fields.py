"""Changes the free texts of a report, at any depth."""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from preflight.core.arch import Arch

_KEPT_FIELDS = {"rule", "Manifest.machine"}  # the latter is such as x86_64


def map_text_fields(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """`change` gets a field's name and text. Closed sets of words stay, or a host called `error` would spoil them."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=dict(_changed_fields(value, change)))
    if isinstance(value, tuple | list):
        return type(value)(map_text_fields(item, change) for item in value)
    if isinstance(value, dict):
        return {map_text_fields(name, change): map_text_fields(item, change) for name, item in value.items()}
    return change(key, value) if isinstance(value, str) and not isinstance(value, Enum | Arch) else value


def _changed_fields(model: BaseModel, change: Callable[[str, str], str]) -> Iterator[tuple[str, Any]]:
    for key, field in type(model).model_fields.items():
        if not ({key, f"{type(model).__name__}.{key}"} & _KEPT_FIELDS or _is_closed(field.annotation)):
            yield key, map_text_fields(getattr(model, key), change, key)


def _is_closed(annotation: Any) -> bool:
    return get_origin(annotation) is Literal or any(map(_is_closed, get_args(annotation)))
