"""Puts `${VAR}` in place of the secrets that a recipe spells out, so that it can be shared and still be run."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from preflight.core.util.credentials import is_placeholder
from preflight.knowledge.secrets.arguments import Secret, rewrite_secrets
from preflight.knowledge.secrets.launch import shown_value


class References:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        """`taken` are the variables that the recipe already refers to."""
        self._taken = set(taken)
        self._values: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        """The variables that must now be set."""
        return list(self._values)

    def variable(self, name: str, value: str) -> str:
        return value if shown_value(name, value) == value else self._refer(name, value)

    def words(self, words: Sequence[str]) -> list[str]:
        return rewrite_secrets(words, self._in_word)

    def _in_word(self, secret: Secret, text: str) -> str:
        if secret.place == "variable":
            return self.variable(secret.name, text)
        if is_placeholder(text):
            return text
        # The first part of a dotted flag, and then the key: KV_TRANSFER_CONFIG_PASSWORD.
        parts = (secret.owner.partition(".")[0], secret.name.rpartition(".")[2])
        name = secret.name if secret.place == "script" else "_".join(dict.fromkeys(parts))
        return self._refer("_".join(re.findall(r"[A-Za-z0-9]+", name)).upper(), text)

    def _refer(self, name: str, value: str) -> str:
        candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
        free = next(each for each in candidates if each not in self._taken and self._values.get(each, value) == value)
        self._values[free] = value
        return f"${{{free}}}"
