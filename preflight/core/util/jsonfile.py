"""Reads a JSON file that a user names."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

from preflight.core.errors import InputError
from preflight.core.util.text import byte_size, excerpt


def read_json(path: Path, noun: str, max_bytes: int, hint: str = "") -> Any:
    """Errors call the file a `noun`, such as "report". `hint` is added to the error for a file that is not JSON."""
    try:
        with path.open("rb") as file:  # it may be a pipe, which has no size
            content = b"".join(islice(iter(lambda: file.read(2**20), b""), max_bytes // 2**20 + 1))
        if len(content) > max_bytes:
            raise InputError(f"{path}: this is larger than {byte_size(max_bytes)}, so it is not a {noun}")
        return json.loads(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not a {noun}, or a damaged one: {excerpt(str(error))}{hint}") from None
