"""The exception tree."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class PreflightError(Exception):
    """An error that is shown as a message, never as a traceback."""


class InputError(PreflightError):
    """Bad usage or a bad file. The command exits 2."""


class Unavailable(PreflightError):
    """A check lacks something that it needs, such as an image. It becomes a required `unknown` under `rule`."""

    def __init__(self, rule: str, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule
        self.fix = fix


class EngineFailed(PreflightError):
    """The engine of `api.serve` did not start, or its run was rejected."""


def parse(flag: str, convert: Callable[[str], T], text: str | None) -> T | None:
    """An option's value as an `EngineName`, a `Format` or the like; None if the option was not given."""
    try:
        return None if text is None else convert(text)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


def suggest(word: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt `word`: the nearest valid spelling, or else all of them."""
    names = list(valid)
    if nearest := get_close_matches(word.lower(), names, n=1, cutoff=0.6):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(names)}"
