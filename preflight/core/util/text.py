"""Formats untrusted text, sizes, counts and lists for display."""

import re
from collections.abc import Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control characters but for tab and newline, direction overrides, and the surrogates of undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without colours and other escape sequences, and with every other control character spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], _ESCAPES.sub("", text))


def excerpt(text: str, limit: int = 300) -> str:
    """One printable line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 8].replace("\r", " ")).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def byte_size(count: float) -> str:
    for unit, size in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} bytes"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def joined(words: Sequence[str], last: str = "and") -> str:
    """Such as `a, b and c`."""
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def first_few(words: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    return joined([*words[:most], f"{len(words) - most} more"] if len(words) > most else words)


def comma_list(words: Sequence[str], most: int = 6) -> str:
    """Such as `a, b, c`. Of more than `most` words, the last ones are only counted."""
    return ", ".join(words) if len(words) <= most else first_few(words, most - 1)
