"""How far each model of GPU can be split with MIG."""

import re
from functools import cache

from preflight.knowledge import data


@cache
def slices_in(gpu_name: str) -> int | None:
    table: dict[str, int] = data.load("knowledge/mig.yaml")["slices"]
    matches = (int(count) for model, count in table.items() if re.search(rf"\b(?:{model})\b", gpu_name, re.IGNORECASE))
    return next(matches, None)
