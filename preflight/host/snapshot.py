"""Reads the snapshot that `host --save` wrote, or the same facts from the report of a GPU run."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from preflight.core.errors import InputError
from preflight.core.facts.host import Host
from preflight.core.report import SCHEMA
from preflight.core.util.jsonfile import read_json
from preflight.core.util.text import excerpt
from preflight.knowledge.cuda import driver_version

MAX_BYTES = 32 * 2**20


def read_snapshot(path: Path) -> Host:
    match read_json(path, "snapshot", MAX_BYTES):
        case {"schema": int(schema)} if schema > SCHEMA:
            why = f"this snapshot has schema {schema}, and needs a newer Preflight; this one reads {SCHEMA}"
        case {"schema": int(), "facts": {"host": host}} | {"schema": int(), "runs": [{"facts": {"host": host}}, *_]}:
            return _host(path, host)
        case {"schema": int(), "findings": list()}:
            why = "this lists no GPUs: none could be read when it was made"
        case _:
            why = "this is not a snapshot; `preflight host --save FILE` makes one"
    raise InputError(f"{path}: {why}")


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
