"""`${VAR}` in a recipe. Nothing else of a shell's syntax has a meaning there."""

import json
import os
import re
from collections.abc import Callable, Sequence

from preflight.core.util.paths import cache_home
from preflight.knowledge.secrets.arguments import Secret, rewrite_secrets

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def referenced(text: str) -> list[str]:
    """The variables that `text` names. Raises ValueError for a form such as `${VAR:-default}`."""
    if "${" in REFERENCE.sub("", text):
        raise ValueError("only the plain form ${NAME} is understood")
    return REFERENCE.findall(text)


def _value_of(name: str) -> str:
    if name == "PREFLIGHT_CACHE":
        return str(cache_home())
    if name not in os.environ:
        raise ValueError(f"the environment variable {name} is not set")
    return os.environ[name]


def expand(text: str) -> str:
    return REFERENCE.sub(lambda match: _value_of(match[1]), text)


def with_secrets(words: Sequence[str], fill: Callable[[str], str] = expand) -> list[str]:
    """Expands `${VAR}` only where a secret belongs, such as after --api-key. A shell script expands its own."""

    def filled(secret: Secret, text: str) -> str:
        if secret.place == "json":
            return REFERENCE.sub(lambda match: json.dumps(fill(match[0]), ensure_ascii=False)[1:-1], text)
        return text if secret.place == "script" else fill(text)

    return rewrite_secrets(words, filled)
