"""Reads an engine's own `--config` file into the job's `args`, so that every check sees what the engine will."""

import json
import math
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from preflight.core.config.job import EngineConfig, Job
from preflight.core.errors import InputError
from preflight.core.names import EngineName
from preflight.core.util.args import canonical, flags, group_by_flag, has_flag, value_of
from preflight.core.util.credentials import shapes_in
from preflight.engines import ENGINES
from preflight.knowledge.config_file import ConfigFormat, leaves
from preflight.recipe.paths import local_path
from preflight.recipe.volumes import VOLUME_FLAGS, Volume, holder_of
from preflight.recipe.yamltree import read_content, read_documents


class ConfigFlag(NamedTuple):
    words: list[str]  # as typed
    path: str
    others: list[str]  # the rest of the arguments


def find_config(engine: EngineName, args: Sequence[str]) -> ConfigFlag | None:
    """The flag that makes the engine read a file."""
    known = ConfigFormat.of(engine)
    for index, word in reversed(list(enumerate(args))):
        flag, equals, value = word.partition("=")
        if flag in known.flags and (known.takes_equals if equals else args[index + 1 :]):
            end = index + (1 if equals else 2)
            return ConfigFlag(list(args[index:end]), value or args[end - 1], [*args[:index], *args[end:]])
    return None


def read_settings(path: Path, content: bytes) -> dict[Any, Any]:
    """With the types that the engines' own YAML reader gives. Raises InputError."""
    read_documents(path, content, repeated_keys=True)  # for its limits and its messages
    try:
        settings = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError):  # the message would quote the file
        settings = ""
    if not isinstance(settings, dict | None):
        raise InputError(f"{path}: an engine's config file must be one YAML document of keys and values")
    return settings or {}


def with_config(job: Job) -> Job:
    """A file that is not on this machine, such as one inside the image, stays unread."""
    entry, engine, known = job.engine, ENGINES[job.engine.name], ConfigFormat.of(job.engine.name)
    if not (found := find_config(entry.name, entry.args)) or not (path := _on_host(job, found.path)):
        return job
    settings = read_settings(path, read_content(path))
    words, unknown = known.as_flags(settings)
    replaced = ("--host", "--port", *engine.model_flags)  # Preflight's own flags beat these
    words = [word for group in group_by_flag(words) if not has_flag(group, *replaced) for word in group]
    typed, file_wins = found.others, known.file_wins(entry.version)
    if file_wins is None:
        unknown += _conflicts(job, words, typed)
    sizes, overruled = engine.parallel_sizes(words), None
    misfits = job.gpus and math.prod(sizes.values()) != job.gpus.count and "tensor" in sizes
    if job.gpus and misfits and file_wins is False and not engine.parallel_sizes(typed):  # `count` is then the size
        typed, overruled = [*typed, engine.parallel_flags["tensor"][0], str(job.gpus.count)], sizes["tensor"]
    is_elsewhere = not entry.image and not os.path.lexists(found.path)  # beside the recipe
    flag = [found.words[0].partition("=")[0], str(path)] if is_elsewhere else found.words
    # The flag stays in `args` while the file has settings that the checks cannot see.
    args = [*(typed + words if file_wins else words + typed), *(flag if unknown else ())]
    config = EngineConfig(
        path=path,
        flag=flag,
        words=words,
        settings={
            str(key): value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)
            for key, value in leaves(settings if known.keys else {_as_name(str(k)): v for k, v in settings.items()})
        },
        is_only_flags=not known.keys,
        unknown=unknown,
        ignored=known.ignored(settings),
        overruled_size=overruled,
    )
    return job.model_copy(update={"engine": entry.model_copy(update={"args": args}), "config": config})


def _as_name(key: str) -> str:
    """In a flag's canonical spelling, except for a credential, which would no longer be recognised."""
    return key if any(shapes_in(key)) else canonical(key)


def _conflicts(job: Job, words: list[str], typed: list[str]) -> list[str]:
    """The settings to which the file and the flags give different values."""
    sizes = ENGINES[job.engine.name].parallel_sizes
    given = dict(flags(typed))
    differing = [flag for flag, values in flags(words) if given.get(flag, values) != values]
    return differing + [f"{kind} size" for kind, size in sizes(words).items() if sizes(typed).get(kind, size) != size]


def _on_host(job: Job, text: str) -> Path | None:
    """A local engine starts in the working folder. A container sees its volumes, `mounts` and the model."""
    entry = job.engine
    if entry.image:
        inner = posixpath.normpath(posixpath.join(value_of(entry.runtime_args, "-w", "--workdir") or "", text))
        mounted = [*filter(None, [job.model_path]), *(local_path(each, job.source.parent) for each in entry.mounts)]
        volumes = [Volume(str(path), str(path), []) for path in mounted]
        volumes += [
            Volume.of(flag, given[0]) for flag, given in flags(entry.runtime_args) if flag in VOLUME_FLAGS and given
        ]
        holder = holder_of(inner, volumes)
        places = [holder and holder.on_host(inner)]
    else:
        places = [text, str(job.source.parent / text)]
    readable = (place for place in places if place and os.path.isfile(place) and os.access(place, os.R_OK))  # noqa: PTH113
    return next((Path(place).absolute() for place in readable), None)
