"""The engine's flags and variables, wherever a recipe gives them: in `args`, `env`, `command` or `runtime_args`."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from preflight.core.config.recipe import EngineEntry
from preflight.core.util.args import canonical, flag_groups, group_by_flag
from preflight.engines import ENGINES
from preflight.knowledge.remedies import EngineRemedies
from preflight.knowledge.secrets.arguments import ASSIGNMENT

_PASSED = re.compile(r"(?:-e[ =]?|--env[ =])([A-Za-z_]\w*)(?:=(.*))?", re.DOTALL)


def gathered(entry: EngineEntry) -> EngineEntry:
    """With every flag in `args` and every variable in `env`, at the value that the engine gets."""
    launcher, own_flags = _split_command(entry)
    found = [*map(_passed, group_by_flag(entry.runtime_args) if entry.image else ()), *_assignments(launcher)]
    env = entry.env | {each[1]: each[2] or "" for each in found if each}
    return entry.model_copy(update={"args": [*own_flags, *entry.args], "env": env})


def without(entry: EngineEntry, names: Collection[str]) -> EngineEntry:
    """`names` are flags, in their canonical spelling, and variables."""
    launcher, own_flags = _split_command(entry)
    words = zip(launcher, _assignments(launcher), strict=True)
    command = [word for word, found in words if not (found and found[1] in names)] + _without_flags(own_flags, names)
    groups = (
        group for group in group_by_flag(entry.runtime_args) if not (found := _passed(group)) or found[1] not in names
    )
    update = {
        "command": command or None,
        "args": _without_flags(entry.args, names),
        "env": {name: value for name, value in entry.env.items() if name not in names},
        "runtime_args": [word for group in groups for word in group],
    }
    return entry.model_copy(update=update)


def passed_over(entry: EngineEntry, inherited: Collection[str]) -> Iterator[tuple[str, str]]:
    """What may set flags or variables and cannot be changed, each with the reason. Values are left out."""
    launcher = [group for group in flag_groups(_split_command(entry)[0]) if not _is_module(entry, group[1])]
    passed = flag_groups(entry.runtime_args if entry.image else ())
    places = (
        ([name for name, _ in launcher], "flags of a wrapper in `command`; move any of the engine's to `args`"),
        ([name for name, words in passed if not _passed(words)], "of `runtime_args`, only -e and --env are searched"),
        (inherited, "inherited from your shell; only the recipe's variables are searched"),
    )
    yield from ((", ".join(dict.fromkeys(names)), why) for names, why in places if names)


def _split_command(entry: EngineEntry) -> tuple[list[str], list[str]]:
    """The words that start the engine, and its own flags: those after `python -m MODULE`, or from a known one on."""
    groups = group_by_flag(entry.command or ())
    known = (name for each in EngineRemedies.of(entry.name).candidates for name in (*each.add, *each.drop))
    patterns = [canonical(name) for name in known if name.startswith("--")]  # `-c` may be a shell's
    names = [canonical(group[0].partition("=")[0]) for group in groups]
    ends = [place + 1 for place, group in enumerate(groups) if _is_module(entry, group)]
    ends += [place for place, name in enumerate(names) if any(fnmatchcase(name, pattern) for pattern in patterns)]
    end = min(ends, default=len(groups))
    return [word for group in groups[:end] for word in group], [word for group in groups[end:] for word in group]


def _is_module(entry: EngineEntry, words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] == "-m" and words[1].partition(".")[0] == ENGINES[entry.name].python_package


def _assignments(words: Sequence[str]) -> Iterator[re.Match[str] | None]:
    """For each word, its name and value if it is one of those in `env A=1 B=2 PROGRAM`."""
    after_env = False
    for word in words:
        yield (found := ASSIGNMENT.fullmatch(word) if after_env else None)
        after_env = bool(found) or posixpath.basename(word) == "env"


def _passed(group: Sequence[str]) -> re.Match[str] | None:
    """The name and value of `-e NAME=value`, in any spelling."""
    return _PASSED.fullmatch(" ".join(group))


def _without_flags(args: Sequence[str], names: Collection[str]) -> list[str]:
    return [word for name, words in flag_groups(args) if name not in names for word in words]
