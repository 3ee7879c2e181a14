"""Which environment variables are known to be harmless."""

import re
from functools import cache
from typing import Any

from preflight.core.names import EngineName
from preflight.core.util.credentials import credentials_in, is_secret_name
from preflight.knowledge.data import load

_FORMS = {
    "count": r"(?i:true|false|yes|no|on|off|y|n|auto)|-?\d{1,2}(?:\.\d{1,2})?",
    "number": r"-?\d+(?:\.\d+)?(?:e\d+)?[A-Za-z]{0,3}",
    "words": r"[\w.,:;=^+|/ {}-]+",
    "paths": r"[/~.][^\n=]*",
    "text": r"(?s:(?!\$\{).*)",
}
_FROM_OUTSIDE = re.compile(r"\$\{\w+\}(?:(?::|:\$\{\w+\})?/[\w.-]*)+")  # such as ${HOME}/cache


def engine_entries(key: str) -> list[Any]:
    """The entries under `key` in every engine's secrets.yaml."""
    return [entry for engine in EngineName for entry in load(f"engines/{engine}/secrets.yaml").get(key, ())]


def is_harmless(name: str, value: str) -> bool:
    """Whether the value may be shown. `value` is as a recipe spells it, and may hold `${VAR}`."""
    if not value:
        return True
    if is_secret_name(name) and not _is_switch(name, value):
        return False
    if any(credentials_in(value)):
        return False
    if _FROM_OUTSIDE.fullmatch(value):
        return True
    return any(values.fullmatch(value) and names.fullmatch(name) for names, values in _table())


def _is_switch(name: str, value: str) -> bool:
    """Such as HF_HUB_DISABLE_IMPLICIT_TOKEN=1."""
    is_named_so = re.search(r"_(?:USE|ENABLE|DISABLE|ALLOW|STRICT|SKIP)_", name)
    return value.lower() in ("true", "false") or bool(is_named_so and value in ("0", "1"))


@cache
def _table() -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
    data = load("knowledge/secrets/variables.yaml")
    family = "{" + ",".join(data["families"] + engine_entries("families")) + "}"
    as_regex = str.maketrans({"{": "(?:", "}": ")", ",": "|", "*": r"\w*"})
    return [
        (
            re.compile("|".join(name.replace("{family}", family).translate(as_regex) for name in entry["names"])),
            re.compile(_FORMS[entry["values"]]),
        )
        for entry in data["harmless"] + engine_entries("harmless")
    ]
