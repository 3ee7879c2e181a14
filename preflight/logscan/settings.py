"""Reads settings from the line in which an engine logs its configuration, as the repr of a Python object or dict."""

import re
from collections.abc import Iterator

from preflight.core.config.signatures import Signature

_QUOTED = r"""'(?:[^'\\]|\\.){0,2000}'|"(?:[^"\\]|\\.){0,2000}\""""
_TOKEN = re.compile(rf"""\b(?P<key>\w+)=|['"](?P<item>\w+)['"]: |{_QUOTED}|(?P<open>[(\[{{])|(?P<close>[)\]}}])|\w+""")
_VALUE = re.compile(
    rf"(?P<text>{_QUOTED})|<\w+\.(?P<member>\w+):|\[(?P<list>[^\[\]()]{{0,200}})\]|(?P<word>[^\s,()\[\]{{}}]+)"
)


def read_settings(message: str, signature: Signature) -> dict[str, str]:
    """Only the settings that the signature names, since the line can hold secrets. Those set to None are left out."""
    names = {path: path.rpartition(".")[2] for path in signature.keys} | signature.rename
    return {
        names[path]: value
        for path, position in _keys(message)
        if path in names and (value := _value(message, position)) not in ("", "None")
    }


def _keys(message: str) -> Iterator[tuple[str, int]]:
    """Each key's dotted path, and where its value starts."""
    parents: list[str] = []
    key = ""
    for token in _TOKEN.finditer(message):
        if token.lastgroup in ("key", "item"):
            key = token[token.lastgroup]
            yield ".".join([*filter(None, parents[:8]), key]), token.end()
        elif token.lastgroup == "open":
            parents.append(key)
            key = ""
        elif token.lastgroup == "close" and parents:
            key = parents.pop()


def _value(message: str, position: int) -> str:
    if not (match := _VALUE.match(message, position)):
        return ""
    if match["text"]:
        return match["text"][1:-1]
    if match["list"] is not None:
        return ",".join(re.findall(r"[\w.-]+", match["list"]))
    return match["member"] or match["word"]
