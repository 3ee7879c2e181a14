"""Each engine's own all-reduce kernels, which use peer-to-peer (P2P) traffic without NCCL."""

from functools import cache

from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.knowledge import data


class CustomAllReduce(Document):
    source: str
    advice: str  # how to turn it off
    off_flag: str | None = None
    most_pcie_gpus: int | None = None  # a larger group needs NVLink for it
    subgroup_flags: tuple[str, ...] = ()  # they make smaller groups, each with an all-reduce of its own
    variables: tuple[str, ...] = ()  # each turns on another all-reduce over P2P, which `off_flag` leaves on


@cache
def custom_all_reduce(engine: EngineName) -> CustomAllReduce | None:
    entry = data.load("knowledge/p2p.yaml").get(engine.value)
    return CustomAllReduce.model_validate(entry) if entry else None
