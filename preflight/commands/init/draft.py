"""The recipe that `init` is building, and its YAML text."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from preflight.commands.init.shell import as_shell_text
from preflight.core.arch import Arch
from preflight.core.names import ContainerRuntime, EngineName, Format
from preflight.core.util.args import group_by_flag
from preflight.core.util.text import comma_list, excerpt

_PLAIN = re.compile(r"(?!(?:null|true|false|yes|no|on|off)$)[A-Za-z/][\w./@+-]*(?::[\w./@+-]+)*", re.I | re.ASCII)
_HINTS = """\
# expect:
#   min_output_tokens_per_s:  # from your contract; no floor is assumed
"""


@dataclass
class Draft:
    folder: Path = field(default_factory=Path.cwd)  # where the command runs
    from_command: bool = False  # or from a deployment; not from a model alone
    model: str = ""
    revision: str | None = None
    file: str | None = None
    formats: Sequence[Format] = ()
    on_cpu: bool = False
    arch: Arch | None = None
    count: int | None = None
    devices: list[str] = field(default_factory=list)
    memory_gib: int | None = None
    engine: EngineName | None = None
    version: str | None = None
    version_assumed: bool = False
    image: str | None = None
    runtime: ContainerRuntime | None = None
    runtime_args: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # what Preflight does by itself; names only, never values
    to_check: list[tuple[str, str]] = field(default_factory=list)  # the key, and what was assumed about it
    # What the deployment says beside its command.
    gpus_given: int | None = None  # how many GPUs the container gets
    files: dict[str, str] = field(default_factory=dict)  # those that it puts into the container itself, by path
    elsewhere: list[str] = field(default_factory=list)  # the container's folders that are mounted from a cluster
    built_as: str | None = None  # the tag that the image states for itself, also where it was pulled as `latest`
    unread_config: str | None = None
    model_override: str | None = None  # from --model
    if_unset: str = "only your shell knows {}; write the values into the command"  # a message about variables

    def ask_to_check(self, key: str, text: str) -> None:
        self.to_check.append((key, excerpt(as_shell_text(text), 400)))

    def note_missing(self, source: str) -> None:
        self.ask_to_check("env", f"{source} was not read, so its variables are missing")

    def note_dropped(self, settings: Iterable[str]) -> None:
        """For a deployment's settings that may change how the engine runs. Names only, never values."""
        if names := list(dict.fromkeys(settings)):
            self.ask_to_check("runtime_args", f"these settings were left out: {comma_list(names, 20)}")


def recipe_text(draft: Draft) -> str:
    names = excerpt(", ".join(dict.fromkeys(draft.left_out)), 1000)
    lines = [f"# Left out, since Preflight sees to them: {names}"] if names else []
    for indent, key, value in _keys(draft):
        lines += [f"{indent.replace('-', ' ')}# CHECK: {text}" for about, text in draft.to_check if about == key]
        if value is not None:
            lines.append(f"{indent}{key}:{value}")
    return "\n".join(lines) + "\n" + _HINTS


def _keys(draft: Draft) -> Iterator[tuple[str, str, str | None]]:
    """Each key with its indentation and the text after its colon, which is None for a key that is left out."""
    yield "", "schema", " 1"
    yield "", "model", ""
    for key, text in (("id", draft.model), ("revision", draft.revision), ("file", draft.file)):
        yield "  ", key, _value(text)
    yield "  ", "format", _value(draft.formats[0]) if len(draft.formats) == 1 else _list(draft.formats)
    yield "", "gpus", " none" if draft.on_cpu else ""
    if not draft.on_cpu:
        yield "  ", "arch", _value(draft.arch)
        yield "  ", "count", f" {draft.count}"
        yield "  ", "devices", _list(draft.devices)
        yield "  ", "memory_gib", f" {draft.memory_gib}" if draft.memory_gib else None
    yield "", "engines", ""
    yield "  - ", "name", _value(draft.engine)
    yield "    ", "version", _value(draft.version)
    yield "    ", "version_assumed", " true" if draft.version_assumed else None
    for key, text in (("image", draft.image), ("runtime", draft.runtime)):
        yield "    ", key, _value(text)
    yield "    ", "runtime_args", _arguments(draft.runtime_args)
    yield "    ", "command", _list(draft.command)
    yield "    ", "args", _arguments(draft.args)
    yield "    ", "env", "".join(f"\n      {_scalar(name)}: {_scalar(v)}" for name, v in draft.env.items()) or None


def _scalar(text: str) -> str:
    text = str(text)
    if _PLAIN.fullmatch(text):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()


def _value(text: str | None) -> str | None:
    return f" {_scalar(text)}" if text else None


def _list(items: Sequence[str]) -> str | None:
    return f" [{', '.join(map(_scalar, items))}]" if items else None


def _arguments(words: Sequence[str]) -> str | None:
    """One flag per line. A YAML block cannot hold unprintable characters, so those get a quoted string."""
    if not words or not all(word.isprintable() for word in words):
        return _value(shlex.join(words))
    return " |" + "".join(f"\n      {shlex.join(group)}" for group in group_by_flag(words))
