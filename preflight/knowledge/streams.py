"""The known quirks of the engines' streams."""

import re
from typing import Literal

from preflight.core.names import EngineName
from preflight.knowledge import data
from preflight.knowledge.releases import VersionRange

Quirk = Literal[
    "ends_turn_early",  # `ignore_eos` does not take the model past the end of its turn
    "logprobs_break_streams",  # a reply with log-probabilities breaks if it ends on the model's second end token
    "placeholder_logprobs",  # -9999 also stands for a log-probability that the engine did not return
]


class _Entry(VersionRange):
    engine: EngineName
    quirk: Quirk
    model: str = ""  # a regular expression for the model's type or name


def stream_quirks(engine: EngineName, version: str, model: str) -> frozenset[Quirk]:
    """`model` is the checkpoint's model type, or its name where the checkpoint was not read."""
    entries = map(_Entry.model_validate, data.load("knowledge/streams.yaml")["quirks"])
    return frozenset(
        entry.quirk
        for entry in entries
        if entry.engine is engine and entry.covers(version) and re.search(entry.model, model, re.IGNORECASE)
    )
