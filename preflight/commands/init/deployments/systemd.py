"""The command of a systemd service, or of a Podman Quadlet (a unit with a [Container] section)."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from preflight.commands.init.deployments.service import container_command
from preflight.commands.init.deployments.variables import read_variables
from preflight.commands.init.draft import Draft
from preflight.commands.init.shell import ShellCommand, decoded, split, unknown
from preflight.core.errors import InputError
from preflight.core.util.args import is_on
from preflight.recipe.paths import local_path
from preflight.recipe.yamltree import read_content

_Section = dict[str, list[str]]
_QUADLET_OPTIONS = {
    **{key: f"--{key.lower()}" for key in ("Volume", "Mount", "Tmpfs", "Ulimit", "Memory")},
    "AddDevice": "--device",
    "ShmSize": "--shm-size",
    "GroupAdd": "--group-add",
    "WorkingDir": "--workdir",
}
# A Quadlet's other keys that are read, and those that do not change how the engine runs.
_ACCOUNTED_FOR = re.compile(
    r"Image|Exec|Entrypoint|Environment(?:File)?|PodmanArgs|Network(?:Alias)?|ContainerName|HostName|\w+Port|Label"
    r"|Annotation|AutoUpdate|Pull|Notify|Timezone|SecurityLabelDisable|(?:Health|Log|Stop)\w+"
)
# A service's limits, but for those that nearly every unit raises.
_RESOURCE_KEYS = re.compile(r"(?!Limit(?:NOFILE|NPROC|CORE)|.*Accounting)(?:Limit|CPU|NUMA|Memory|Allowed|Nice|Device)")


def read_unit(text: str, path: Path | None, draft: Draft) -> ShellCommand:
    """`text` may be the output of `systemctl cat`, which has the drop-ins too."""
    drop_ins = sorted(path.with_name(f"{path.name}.d").glob("*.conf")) if path else []
    text = "\n".join([text, *(decoded(read_content(each), str(each)) for each in drop_ins)])
    sections = _sections(text, _specifiers(path))
    service, container = sections["Service"], sections["Container"]
    draft.if_unset = "no value was found for {}; add Environment= lines, or start the unit and give its PID to --from"
    folder = local_path(_last(service, "WorkingDirectory").lstrip("-") or "/", Path("/"))
    env, is_whole = _variables(service, folder, draft)
    dropped = [key for key in container if key not in _QUADLET_OPTIONS and not _ACCOUNTED_FOR.fullmatch(key)]
    draft.note_dropped(dropped + [key for key in service if _RESOURCE_KEYS.match(key)])
    if container:
        return _quadlet(container, env, is_whole, path.parent if path else Path.cwd(), draft)
    if len(service["ExecStart"]) != 1:
        raise InputError(f"the unit has {len(service['ExecStart'])} ExecStart commands, and a recipe needs one")
    if service["ExecStartPre"]:
        draft.ask_to_check("engines", "the unit's ExecStartPre was left out, with whatever it sets up")
    line = service["ExecStart"][0]
    prefixes = line[: len(line) - len(line.lstrip("@-:+!"))]
    words = split(line.removeprefix(prefixes))
    if "@" in prefixes:  # the second word is the process's name
        del words[1:2]
    return ShellCommand(words if ":" in prefixes else list(_expanded(words, env, is_whole)), env, folder)


def _specifiers(path: Path | None) -> dict[str, str]:
    known = {"%": "%", "h": str(Path.home())}
    if path:
        instance = path.stem.partition("@")[2]
        known |= {"n": path.name, "N": path.stem} | (
            {"i": instance, "I": instance.replace("-", "/")} if instance else {}
        )
    return known


def _sections(text: str, specifiers: Mapping[str, str]) -> dict[str, _Section]:
    """Each key's values in order. An empty value resets the list."""
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"^[ \t]*[#;].*\n?", "", text, flags=re.MULTILINE))
    text = re.sub("%([%A-Za-z])", lambda match: specifiers.get(match[1], unknown(match[0])), text)
    sections: dict[str, _Section] = defaultdict(lambda: defaultdict(list))
    section = sections["Service"]
    for line in map(str.strip, text.split("\n")):
        key, equals, value = map(str.strip, line.partition("="))
        if re.fullmatch(r"\[[\w-]+\]", line):
            section = sections[line[1:-1]]
        elif line.startswith("-"):
            raise InputError("a line starts with a flag; end the line before it with a backslash")
        elif equals:
            section[key] = [*section[key], value] if value else []
    return sections


def _last(section: _Section, key: str) -> str:
    return section[key][-1] if section[key] else ""


def _variables(section: _Section, folder: Path, draft: Draft) -> tuple[dict[str, str], bool]:
    """Also whether every file was read. A file beats Environment=, wherever it stands."""
    pairs = (word.partition("=") for line in section["Environment"] for word in split(line))
    env, is_whole = {name: value for name, equals, value in pairs if equals}, True
    for name in section["EnvironmentFile"]:
        if "\0" not in name and os.access(path := local_path(name.lstrip("-"), folder), os.R_OK):
            env |= {key: value for key, value, _ in read_variables(path)}
        else:
            is_whole = False
            draft.note_missing(name.lstrip("-"))
    return env, is_whole


def _expanded(words: list[str], env: Mapping[str, str], is_whole: bool) -> Iterator[str]:
    """`$NAME` counts only as a whole word, and is split. `${NAME}` counts anywhere, and is not."""
    known = {"HOME": str(Path.home()), **env}
    for word in words:
        if name := re.fullmatch(r"\$(\w+)", word):
            yield from split(known.get(name[1], "" if is_whole else unknown(name[1])))
        else:
            yield re.sub(r"\$\$|\$\{(\w+)\}", lambda at: known.get(at[1], unknown(at[1])) if at[1] else "$", word)


def _quadlet(section: _Section, outer: Mapping[str, str], is_whole: bool, folder: Path, draft: Draft) -> ShellCommand:
    options = [(flag, value) for key, flag in _QUADLET_OPTIONS.items() for value in section[key]]
    options += [("--network", "host")] if "host" in section["Network"] else []
    options += [("--security-opt", "label=disable")] if is_on(_last(section, "SecurityLabelDisable")) else []
    entrypoint = split(_last(section, "Entrypoint")) or None
    env, _ = _variables(section, folder, draft)
    words = container_command(
        _last(section, "Image"), options, env, entrypoint, split(_last(section, "Exec")), folder
    ).words
    words[:2] = ["podman", "run", *split(" ".join(section["PodmanArgs"]))]
    return ShellCommand(list(_expanded(words, outer, is_whole)), dict(outer), folder)
