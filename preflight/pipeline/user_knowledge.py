"""A user's own knowledge file, given with `--knowledge`."""

from pathlib import Path

from preflight.core.config.signatures import Signature
from preflight.core.facts.kernels import KernelEntry
from preflight.core.facts.matrix import MatrixRow
from preflight.core.model import Document
from preflight.recipe.document import read_document


class UserKnowledge(Document):
    """Entries that are tried before the shipped ones."""

    matrix: tuple[MatrixRow, ...] = ()
    signatures: tuple[Signature, ...] = ()
    kernels: tuple[KernelEntry, ...] = ()


def read_user_knowledge(path: Path | None) -> UserKnowledge:
    return read_document(path, UserKnowledge) if path else UserKnowledge.model_construct()
