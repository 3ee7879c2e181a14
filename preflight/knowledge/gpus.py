"""The GPU with the most memory of each architecture."""

from preflight.core.arch import Arch
from preflight.core.model import Document
from preflight.knowledge import data


class LargestGpu(Document):
    name: str
    memory_gib: int
    shared: bool = False  # the host uses the same memory
    source: str


def largest_gpu(arch: Arch) -> LargestGpu | None:
    entry = data.load("knowledge/gpus.yaml").get(arch)
    return LargestGpu.model_validate(entry) if entry else None
