"""Opens what `host --save` wrote. The report of a run on GPUs holds the same facts, and will do as well."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from preflight.core.errors import InputError
from preflight.core.facts.host import Host
from preflight.core.report import SCHEMA
from preflight.core.util.text import byte_size, excerpt
from preflight.knowledge.cuda import driver_version

MAX_BYTES = 32 * 2**20


def read_snapshot(path: Path) -> Host:
    match _load(path):
        case {"schema": int(schema)} if schema > SCHEMA:
            why = f"this snapshot has schema {schema}, and needs a newer Preflight; this one reads {SCHEMA}"
        case {"schema": int(), "facts": {"host": host}} | {"schema": int(), "runs": [{"facts": {"host": host}}, *_]}:
            return _host(path, host)
        case {"schema": int(), "findings": list()}:
            why = "this lists no GPUs: none could be read when it was made"
        case _:
            why = "this is not a snapshot; `preflight host --save FILE` makes one"
    raise InputError(f"{path}: {why}")


def _load(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: this is larger than {byte_size(MAX_BYTES)}, so it is not a snapshot")
        return json.loads(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not a snapshot, or a damaged one: {excerpt(str(error))}") from None


def _host(path: Path, facts: Any) -> Host:
    try:
        host = Host.model_validate(facts)
        driver_version(host.driver)
    except ValidationError as error:
        first = error.errors()[0]
        why = f"{'.'.join(map(str, ('host', *first['loc'])))}: {first['msg']}"
    except ValueError as error:
        why = str(error)
    else:
        return host
    raise InputError(f"{path}: this snapshot is damaged: {excerpt(why)}")
