"""Tolerant access to a checkpoint's JSON, whose keys and types vary."""

import json
import re
from typing import Any

from preflight.checkpoint.hub.transfer import download
from preflight.checkpoint.store import Store
from preflight.core.errors import InputError
from preflight.core.util.text import byte_size

MAX_JSON_BYTES = 128 * 2**20
_WHOLE = re.compile(r"([1-9][0-9]{0,14})(?:\.0)?")


class JsonObject(dict[str, Any]):
    """Each getter takes the first of its keys that holds a value of its type."""

    def _first(self, kind: type, keys: tuple[str, ...]) -> Any:
        return next((value for key in keys if type(value := self.get(key)) is kind and value), kind())

    def number(self, *keys: str) -> int:
        """A positive integer, or 0. It may be written 128, 128.0 or "128"."""
        found = (_WHOLE.fullmatch(str(self.get(key))) for key in keys)
        return next((int(match[1]) for match in found if match), 0)

    def word(self, *keys: str) -> str:
        """A string, in lower case."""
        return str(self._first(str, keys)).lower()

    def sequence(self, *keys: str) -> list[Any]:
        return list(self._first(list, keys))

    def strings(self, *keys: str) -> list[str]:
        return [item for item in self.sequence(*keys) if isinstance(item, str)]

    def child(self, *keys: str) -> "JsonObject":
        return JsonObject(self._first(dict, keys))

    def children(self, key: str) -> dict[str, "JsonObject"]:
        return {name: JsonObject(value) for name, value in self.child(key).items() if isinstance(value, dict)}


def json_bytes(store: Store, name: str) -> bytes:
    if (size := store.size(name)) > MAX_JSON_BYTES:
        limit = byte_size(MAX_JSON_BYTES)
        raise InputError(f"{store.where(name)} has {byte_size(size)}; the limit for JSON is {limit}")
    if store.snapshot:
        download(store.snapshot, [name])
    return store.read(name, 0, store.size(name))


def read_json(store: Store, name: str) -> JsonObject:
    """A JSON file; empty if the checkpoint has no such file."""
    if name not in store.names:
        return JsonObject()
    where = store.where(name)
    try:
        value = json.loads(json_bytes(store, name))
    except UnicodeDecodeError:
        raise InputError(f"{where} is not JSON: it is binary, or text that is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{where}:{error.lineno}:{error.colno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{where} is not usable JSON: it nests too deeply or holds an endless number") from None
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold a JSON object, in braces")
    return JsonObject(value)
