"""Masks secrets in text, such as an engine's log, and tells whether a hidden value has changed."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from preflight.core.util.args import canonical
from preflight.core.util.credentials import credentials_in, replaced

MASK = "[redacted]"
SHORT_BELOW = 8  # characters
_FINGERPRINT_BYTES = 2


@lru_cache  # the old reports of a fleet have the same values
def fingerprint(name: str, value: str) -> str:
    """A short hash of a secret. It must be equal on every machine, so the only salt is the name.

    scrypt makes each guess slow, and 16 bits cannot confirm a guess: one wrong guess in 65,536 matches too.
    """
    secret, salt = (text.encode(errors="surrogatepass") for text in (value, f"preflight launch {name}"))
    return hashlib.scrypt(secret, salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=_FINGERPRINT_BYTES).hex()


class Redactor:
    """Masks anything that is printed the way a credential is, and the values that it is given.

    `secrets` are masked wherever they occur. `variables` are pairs of a name and a value, masked only side by side.
    """

    def __init__(self, secrets: Iterable[str] = (), variables: Iterable[tuple[str, str]] = ()) -> None:
        patterns = {text: _anywhere(text) for secret in secrets for text in _spellings(secret)}
        self._known = [(text, re.compile(pattern)) for text, pattern in patterns.items()]
        self._known += [(name, _beside(name, text)) for name, value in variables for text in _spellings(value)]

    def __call__(self, text: str) -> str:
        known = (match.span(1) for hint, pattern in self._known if hint in text for match in pattern.finditer(text))
        return replaced(text, [*known, *credentials_in(text)], lambda _: MASK)


def _spellings(secret: str) -> set[str]:
    """Engines print values as Python reprs, as JSON, escaped twice, in URLs, a line at a time, and as flags."""
    in_json = json.dumps(secret)[1:-1]
    escaped = [spell(text)[1:-1] for spell in (repr, json.dumps) for text in (secret, in_json)]
    in_url = quote(secret, safe="", errors="surrogatepass")
    return {text for text in (*secret.splitlines(), *escaped, in_url, canonical(secret)) if text.strip()}


def _anywhere(secret: str) -> str:
    """A pattern for a secret. A short one must stand alone, or masking would damage the log before it is checked."""
    if len(secret) >= SHORT_BELOW:
        return f"({re.escape(secret)})"
    if secret.isalpha():  # such as "test": only where it appears as a value
        return rf"""(?:\A|(?<=['"=])|(?<=key )|(?<=Bearer ))({secret})(?![^'"\s,)])(?! \w)"""
    return rf"(?<![\w.])({re.escape(secret)})(?!\w|\.\w)"


def _beside(name: str, value: str) -> re.Pattern[str]:
    """As in NAME=value, 'NAME': 'value', NAME: 'old' -> 'value' and NCCL's "NAME set by environment to value"."""
    between = r"""\\*['"]?(?:: '[^'\n]*' -> | ?[=:,] ?| set (?:by environment )?to | is | )\\*['"]?"""
    return re.compile(rf"(?<!\w){re.escape(name)}{between}({re.escape(value)})(?!\w)")
