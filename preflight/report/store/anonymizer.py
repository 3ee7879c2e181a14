"""Replaces whatever identifies a machine, network or person. Each value gets the same placeholder everywhere."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

from pydantic import BaseModel

from preflight.core.facts.serving import LaunchFacts
from preflight.core.runs import RunReport
from preflight.core.util.args import flags
from preflight.core.util.credentials import replaced
from preflight.core.util.secrets import Redactor
from preflight.core.util.text import printable
from preflight.engines import ENGINES
from preflight.knowledge.secrets.variables import engine_entries
from preflight.knowledge.secrets.vocabulary import is_vocabulary
from preflight.report.store.log_names import NAME, names_in
from preflight.report.store.text_fields import map_text_fields

M = TypeVar("M", bound=BaseModel)

_FLAGS = re.IGNORECASE | re.MULTILINE
_FIELDS = {"machine": "host", "hostname": "host", "serial": "serial", "user": "user"}
_FIELDS |= {"description": "order", "customer": "customer"}
# These names identify nobody, and a log would be unreadable without them.
_GENERIC_NAMES = {
    *("localhost", "host", "root", "user", "none", "null", "true", "false", "unknown", "n/a", "redacted", "error"),
    *("llama", "nvidia", "cuda", "gpu", "model", "engine", "server", "preflight"),
    *("systemd", "kernel", "sudo", "python", "python3", "docker", "podman", "bash"),
    *(name for engine in ENGINES.values() for name in (engine.name.value, engine.executable)),
}
_PUBLIC_DOMAINS = (
    *("github.com", "githubusercontent.com", "huggingface.co", "hf.co", "nvidia.com", "nvcr.io", "docker.io"),
    *("ghcr.io", "quay.io", "pytorch.org", "python.org", "pypi.org", "flashinfer.ai", "pydantic.dev"),
    *engine_entries("domains"),
)
_PUBLIC = re.compile(rf"(?:.+\.)?(?:{'|'.join(map(re.escape, _PUBLIC_DOMAINS))})")
_DOTTED = r"[A-Za-z0-9][\w-]{0,62}(?:\.[\w-]{1,63}){1,8}"
_SET_TO = r"""['"]?\s?[=:]\s?['"]?"""
# Patterns that reveal a name. Each runs only if the text, in lower case, contains its hint.
_NAME_PATTERNS = [
    (kind, hint, re.compile(pattern, _FLAGS))
    for kind, hint, pattern in [
        ("user", "home", r"/home\d?/([\w.@-]{1,64})"),
        ("user", "/users/", r"/users/([\w.@-]{1,64})"),
        ("user", "torchinductor_", r"torchinductor_([a-z][\w.-]{0,63})"),
        ("user", "name=", r"\b(?:user|log)name=([\w.-]{1,64})"),
        ("user", "user=", r"\buser=([\w.-]{1,64})"),
        ("host", "://", rf"\b(?!file|ipc|unix|inproc)[a-z][a-z0-9+]{{1,15}}://(?:[^\s/@]{{1,700}}@)?({NAME})"),
        ("host", "host", rf"(?:hostname{_SET_TO}|\bhost(?:=|': )'|--host[ =])({NAME})"),
        ("host", "_addr", rf"(?:master|dist_init)_addr{_SET_TO}({NAME})"),
        ("host", "socket", rf"(?:socket (?:on|has [a-z ]{{1,30}}to)|remote=) ?\[({NAME})\]:\d"),
        ("serial", "serial", r"serial(?:[ _]?(?:number|no))?[ '\"=:]{1,80}((?=[\w-]{0,39}\d)[\w-]{6,40})"),
    ]
]
_PROXY = re.compile(r"(?:no|https?|all)_proxy", re.IGNORECASE)
_NAMES_HOSTS = re.compile(r"(?:.*[-_.])?(?:addr|address|host|ip|domains|rpc)", re.IGNORECASE)  # a setting
_REGISTRY = re.compile(rf"({_DOTTED}|[\w-]+(?=:\d+/))(?::\d+)?/")
_HEX = "[0-9a-f]"
_QUAD = r"[1-9]\d{0,2}(?:\.(?:0|[1-9]\d{0,2})){3}"
_GPU_SERIAL = r"\d{13}"
_SHAPES = {
    "uuid": rf"(?<=GPU-|MIG-){_HEX}{{8}}[0-9a-f-]{{0,28}}|{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "mail": r"(?<![\w.+/-])[\w.+-]{1,64}@(?!sha256)[a-z][\w-]{0,62}(?:\.[a-z][\w-]{0,62}){1,8}",
    "mac": rf"(?<![0-9a-f:])(?:{_HEX}{{2}}:){{5,19}}{_HEX}{{2}}(?![\w:])",
    "ipv6": rf"(?<![0-9a-f]){_HEX}{{4}}(?::{_HEX}{{0,4}}){{2,8}}(?!\w)",
    # Not a pinned version, and not the time on llama.cpp's lines.
    "ipv4": rf"(?<!\d)(?<!\d\.)(?<![a-z\d]==)(?!\d+\.\d\d\.\d{{3}}\.\d{{3}} [DIWE] ){_QUAD}(?!\.?\d)",
    "serial": rf"(?<![\da-f])(?<!\d\.){_GPU_SERIAL}(?![\da-f])",
    "user": r"(?:(?<=/home/)|(?<=/users/))[\w.@-]{0,63}\w",
    "root": r"(?<![\w.])/root(?![\w.-])",
}
_START = r"(?:(?<![a-z0-9])|(?<=\\[nrt])|(?<=%2F))"
_DOMAIN = r"(?:(?:\.[a-z][a-z0-9-]*){2,}|\.(?:local|lan|internal|localdomain)\b)?"


class Anonymizer:
    """Call `learn` on every file first: a name that one file reveals may appear without context in another."""

    def __init__(self, redact: Callable[[str], str] | None = None) -> None:
        self._kinds: dict[str, str] = {}  # by name, in lower case
        self._in_prefixes: set[str] = set()  # names that are also words of a log, and are replaced nowhere else
        self._versions: set[str] = set()  # those that look like addresses
        self._numbers: dict[str, dict[str, int]] = {}
        self._pattern: re.Pattern[str] | None = None
        self._search: Callable[[str], object] = bool
        self._redact = redact or Redactor()

    def learn_run(self, run: RunReport) -> None:
        facts = run.facts
        map_text_fields(run, self._learn_field)
        for settings in (each.settings for each in (facts.log, facts.engine) if each):
            self.learn_name("host", settings.get("host", ""))
        if facts.stack:
            self._versions |= set(re.findall(r"\d+(?:\.\d+){3}", str(facts.stack.model_dump(exclude={"location"}))))
        images = [facts.image.reference if facts.image else None]
        images += [text for each in run.overrides if each.flag == "--image" for text in (each.recipe, each.used)]
        for image in filter(None, images):
            self.learn_image(image)
        for host in _hosts_in(facts.launch) if facts.launch else ():
            self.learn_name("host", host)

    def learn_image(self, reference: str) -> None:
        if registry := _REGISTRY.match(reference):
            self.learn_name("host", registry[1])

    def learn(self, text: str) -> None:
        plain = _without_escapes(text)
        lowered = plain.lower()
        for kind, hint, pattern in _NAME_PATTERNS:
            for name in dict.fromkeys(pattern.findall(plain)) if hint in lowered else ():
                self.learn_name(kind, name)
        for name in dict.fromkeys(plain[start:end].lower() for start, end in names_in(plain)):
            if not is_vocabulary(name):
                self.learn_name("host", name)
            elif name not in _GENERIC_NAMES and not name.isdecimal():
                self._in_prefixes.add(name)

    def text(self, text: str) -> str:
        """The pattern is slow, so it is tried once on each distinct word, and then only on lines that have a match."""
        if self._pattern is None:
            self._pattern = self._compile()
            self._search = lru_cache(maxsize=100_000)(self._pattern.search)
        pattern, plain = self._pattern, self._redact(_without_escapes(text))
        words = {word for word in set(plain.split()) if self._search(word)}
        phrases = [name for name in self._kinds if " " in name]

        def holds_any(line: str) -> bool:
            return not words.isdisjoint(line.split()) or any(phrase in line.lower() for phrase in phrases)

        lines = (pattern.sub(self._replace, line) if holds_any(line) else line for line in plain.split("\n"))
        return self._without_prefix_names("\n".join(lines))

    def model(self, model: M) -> M:
        rebuilt: M = map_text_fields(model, self._field)
        return rebuilt

    def _without_prefix_names(self, text: str) -> str:
        """A service may be called `marlin`, which elsewhere in the log is a kernel."""
        found = names_in(text) if self._in_prefixes else ()
        spans = [span for span in found if text[slice(*span)].lower() in self._in_prefixes]
        return replaced(text, spans, lambda span: self._placeholder("host", text[slice(*span)].lower()))

    def _learn_field(self, key: str, text: str) -> str:
        if key in _FIELDS:
            self.learn_name(_FIELDS[key], text)
        self.learn(text)
        return text

    def _field(self, key: str, text: str) -> str:
        """A field such as `hostname` is always replaced, even if its value is too short to search for elsewhere."""
        return self._placeholder(_FIELDS[key], text.lower()) if key in _FIELDS and text else self.text(text)

    def learn_name(self, kind: str, name: str) -> None:
        name = name.lower().strip(" .")
        if len(name) < (4 if kind == "serial" else 2) or name in _GENERIC_NAMES or _PUBLIC.fullmatch(name):
            return
        if re.fullmatch(_GPU_SERIAL if kind == "serial" else r"[\d.:]+", name):  # `_SHAPES` finds it, or it is a uid
            return
        if name not in self._kinds:
            self._kinds[name], self._pattern = kind, None
        if kind == "host" and name.count(".") >= 2:
            self.learn_name("domain", name.partition(".")[2])
        if kind == "host" and "." in name and _distinctive(short := name.partition(".")[0]):
            self.learn_name("host", short)

    def _compile(self) -> re.Pattern[str]:
        """One pattern for everything, so that a placeholder is never replaced again."""
        # A pod may be called vllm-0, which is also how vllm-0.35.0 starts.
        names = sorted(self._kinds, key=len, reverse=True)
        anywhere = _either(name for name in names if _distinctive(name))
        as_words = _either(name for name in names if not _distinctive(name))
        known = rf"(?P<name>(?:{anywhere})(?!\.\d+\.\d)|{_START}(?:{as_words})(?![a-z0-9]))(?P<domain>{_DOMAIN})"
        shapes = [f"(?P<{kind}>{shape})" for kind, shape in _SHAPES.items()]
        return re.compile("|".join([f"(?P<gpu>(?:GPU|MIG)-(?={_HEX}{{8}}))", *shapes, known]), _FLAGS)

    def _replace(self, match: re.Match[str]) -> str:
        found, kind = match[0], match.lastgroup
        if name := match["name"]:
            kind = self._kinds.get(name.lower(), "host")
            return self._placeholder(kind, name.lower()) + ("" if kind == "host" else match["domain"])
        if kind == "root":
            return "/home/" + self._placeholder("user", "root")
        if kind == "uuid":  # a recipe may name a GPU by the start of its UUID
            whole = next((uuid for uuid in self._numbers.get(kind, ()) if uuid.startswith(found.lower())), found)
            return f"{self._number(kind, whole.lower()):08}"
        if kind == "gpu" or (kind in ("ipv4", "ipv6") and (found in self._versions or not _is_address(found))):
            return found
        return self._placeholder(kind if kind in ("serial", "user") else "address", found.lower())

    def _placeholder(self, kind: str, name: str) -> str:
        return f"{kind}-{self._number(kind, name)}"

    def _number(self, kind: str, name: str) -> int:
        numbers = self._numbers.setdefault(kind, {})
        return numbers.setdefault(name, len(numbers) + 1)


def _hosts_in(launch: LaunchFacts) -> Iterator[str]:
    """Those that its variables, flags and config file name."""
    given = ((name, " ".join(values)) for name, values in flags(launch.command))
    for name, value in (*(launch.inherited | launch.env).items(), *given, *(launch.config or {}).items()):
        if _PROXY.fullmatch(name):
            yield from re.findall(_DOTTED, value)
        elif _NAMES_HOSTS.fullmatch(name):
            yield from re.findall(rf'(?:^|[ ,"])({NAME})(?=:\d|[ ,"]|$)', value)


def _without_escapes(text: str) -> str:
    """A colour code would hide where a name begins. Progress bars keep their carriage returns."""
    return "\r".join(map(printable, text.split("\r")))


def _distinctive(name: str) -> bool:
    """Whether the name is too unusual to be part of an ordinary word, such as `node07`."""
    return len(name) >= 5 and not name.isalpha()


def _either(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def _is_address(text: str) -> bool:
    """Not the loopback or the wildcard, which every machine has. A port may follow an IPv6 address."""
    for candidate in (text, text.rpartition(":")[0]):
        try:
            address = ipaddress.ip_address(candidate)
        except ValueError:
            continue
        return not (address.is_loopback or address.is_unspecified)
    return False
