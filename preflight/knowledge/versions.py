"""Whether an engine's version is among the releases that the shipped data was read from."""

from typing import Literal

from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.core.util.release import release_of
from preflight.knowledge import data

Coverage = Literal["covered", "newer", "older", "unreadable"]
ANY_VERSION = "any"


class Span(Document):
    oldest: str
    newest: str  # `0.35` includes 0.35.1

    def __str__(self) -> str:
        return f"{self.oldest} to {self.newest}"

    def classify(self, version: str) -> Coverage:
        if (release := release_of(version)) is None:
            return "unreadable"
        if release < (release_of(self.oldest) or ()):
            return "older"
        last = tuple(map(int, self.newest.split(".")))
        return "newer" if release[: len(last)] > last else "covered"


def span(engine: EngineName) -> Span | None:
    """None for an engine whose rows hold for every build."""
    versions = data.load(f"engines/{engine}/matrix.yaml").get("versions")
    return Span.model_validate(versions) if versions else None


def newest(engine: EngineName) -> str:
    known = span(engine)
    return known.newest if known else ANY_VERSION


def classify(engine: EngineName, version: str) -> Coverage:
    known = span(engine)
    return known.classify(version) if known else "covered"
