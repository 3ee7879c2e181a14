"""The log signatures that ship in the package."""

from functools import cache
from typing import Any

from preflight.core.config.signatures import SHIPPED, Signature
from preflight.core.names import EngineName
from preflight.knowledge import data

_LIBRARIES = ("autotuner", "cuda", "compilers", "deaths", "python", "nccl", "refusals", "origins")
_LATE = sorted(data.PACKAGE.glob("engines/*/late_signatures.yaml"))
# Each file, with the engine that its signatures vote for. Of two signatures with one meaning, the earlier wins.
FILES: dict[str, EngineName | None] = {
    **{f"engines/{engine}/signatures.yaml": engine for engine in EngineName},
    **{f"knowledge/signatures/{name}.yaml": None for name in _LIBRARIES},
    **{f"engines/{path.parent.name}/{path.name}": None for path in _LATE},
    "knowledge/signatures/quality.yaml": None,
}


def entries(file: str) -> list[dict[str, Any]]:
    """The keys of a group hold for each of its `lines`."""
    return [
        {key: value for key, value in group.items() if key != "lines"} | line
        for group in data.load(file)
        for line in group.get("lines", [{}])
    ]


@cache
def shipped() -> tuple[tuple[Signature, EngineName | None], ...]:
    """Each signature, with the engine that it votes for, if any."""
    return tuple(
        (Signature.model_validate(entry, context=SHIPPED), engine)
        for file, engine in FILES.items()
        for entry in entries(file)
    )
