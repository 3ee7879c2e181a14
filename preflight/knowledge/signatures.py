"""The log signatures that ship in the package."""

from functools import cache
from typing import Any

from preflight.core.config.signatures import SHIPPED, Signature
from preflight.core.names import EngineName
from preflight.knowledge import data

# The order counts: of two signatures with one meaning, the earlier wins.
_LIBRARIES = ("autotuner", "cuda", "compilers", "deaths", "python", "nccl", "refusals", "origins", "quality")
FILES: dict[str, EngineName | None] = {
    **{f"engines/{engine}/signatures.yaml": engine for engine in EngineName},
    **{f"knowledge/signatures/{name}.yaml": None for name in _LIBRARIES},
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
    """Each signature, with the engine that prints it; None for those of libraries."""
    return tuple(
        (Signature.model_validate(entry, context=SHIPPED), engine)
        for file, engine in FILES.items()
        for entry in entries(file)
    )
