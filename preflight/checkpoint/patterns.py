"""Lists of modules as configs write them: names, globs and `re:` patterns."""

import re
import threading
import warnings
from collections.abc import Iterable
from fnmatch import translate
from itertools import accumulate

from preflight.checkpoint.layers import strip_root
from preflight.core.errors import InputError
from preflight.core.util.text import excerpt

_FILTERS = threading.Lock()  # two threads in catch_warnings would restore each other's filters
_IN_EXPERTS = re.compile(r"(.*\.experts)(?:\.\d+)?(\..+)?")


def is_literal(pattern: str) -> bool:
    return not pattern.startswith("re:") and not re.search(r"[*?\[]", pattern)


def as_name(pattern: str) -> str:
    """The words of a pattern, joined like a module's name."""
    return ".".join(re.findall(r"\w+", re.sub(r"^re:|\\[dwb]|\[[^]]*\]", " ", pattern)))


class Patterns:
    """With `exact`, a name matches only that module. Otherwise `mlp` also matches `layers.0.mlp.up_proj`."""

    def __init__(self, patterns: Iterable[str], *, exact: bool = False) -> None:
        self.written = [pattern for pattern in patterns if pattern]
        self._exact = exact
        self._anchored: set[str] = set()
        self._unanchored: set[str] = set()
        self._expressions: list[re.Pattern[str]] = []
        globs = []
        for pattern in self.written:
            name = pattern.removesuffix(".weight").rstrip(".")
            if pattern.startswith("re:"):
                self._expressions.append(_compile(pattern))
            elif not is_literal(name):
                globs.append(strip_root(name))
            elif exact or strip_root(name) != name or name.startswith("layers."):
                self._anchored.add(strip_root(name))
            else:
                self._unanchored.add(name.lstrip("."))
        self._globs = _compile("re:" + "|".join(map(translate, globs))) if globs else None
        # Engines take a bare word as a substring; but "gate" means the router and not gate_proj.
        self._words = [name for name in self._unanchored if "." not in name and name not in ("gate", "")]
        self._known: dict[str, bool] = {}

    def match(self, name: str) -> bool:
        if name not in self._known:
            self._known[name] = bool(self.written) and any(map(self._match, _spellings(name)))
        return self._known[name]

    def _match(self, name: str) -> bool:
        short = strip_root(name)
        if any(pattern.match(name) or pattern.match(f"model.{short}") for pattern in self._expressions):
            return True
        steps = short.split(".")
        parents = [short] if self._exact else list(accumulate(steps, "{}.{}".format))
        if not self._anchored.isdisjoint(parents):
            return True
        if self._globs and any(map(self._globs.match, (name, *parents))):
            return True
        return bool(self._unanchored) and (
            any(word in name for word in self._words)
            or any(
                parent.split(".", start)[-1] in self._unanchored for parent in parents for start in range(len(steps))
            )
        )


def _spellings(name: str) -> Iterable[str]:
    """A config may name one expert's projection, that of all experts, or the experts as a whole."""
    if not (match := _IN_EXPERTS.fullmatch(name)):
        return (name,)
    leaf = match[2] or ".down_proj"
    return dict.fromkeys((name, f"{match[1]}.0{leaf}", match[1] + leaf, match[1]))


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        with _FILTERS, warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            return re.compile(pattern.removeprefix("re:"))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"the quantization config has a broken pattern, '{excerpt(pattern, 80)}': {error}") from None
