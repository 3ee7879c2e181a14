"""The largest cards, and the options of checkpoints that engines refuse."""

from preflight.core.arch import Arch
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.knowledge import data
from preflight.knowledge.versions import Span


class Card(Document):
    name: str
    memory_gib: int
    shared: bool = False
    source: str


class Quirk(Document):
    engine: EngineName
    versions: Span
    certain: bool = False
    fixed: bool = False
    problem: str
    source: str

    def covers(self, version: str) -> bool:
        """A release newer than the data keeps the problem, unless it is known to be fixed."""
        standing = self.versions.classify(version)
        return standing == "covered" or (standing == "newer" and not self.fixed)


def largest_gpu(arch: Arch) -> Card | None:
    entry = data.load("knowledge/gpus.yaml").get(arch)
    return Card.model_validate(entry) if entry else None


def quirk(name: str) -> Quirk:
    return Quirk.model_validate(data.load("knowledge/quirks.yaml")[name])
