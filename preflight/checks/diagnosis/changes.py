"""The changes that apply to a recipe, the likeliest cure first."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from preflight.checks.diagnosis.faults import CONSEQUENCES
from preflight.checks.diagnosis.settings import gathered, without
from preflight.core.config.job import Job
from preflight.core.config.recipe import EngineEntry
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.names import Format
from preflight.core.util.args import amount, canonical, flag_groups, flags, value_of
from preflight.core.util.credentials import is_secret_name
from preflight.core.util.release import is_within, release_of
from preflight.core.util.secrets import MASK
from preflight.core.util.text import joined
from preflight.engines import ENGINES
from preflight.knowledge import versions
from preflight.knowledge.remedies import Candidate, EngineRemedies, symptoms
from preflight.knowledge.secrets.arguments import rewrite_secrets
from preflight.knowledge.secrets.launch import shown_value

_LEADING_DEFAULTS = 2  # of the engine's defaults, so many come before the recipe's other settings
_FP8 = {Format.FP8, Format.FP8_ROWWISE, Format.FP8_BLOCK}
_OWN_PRICE = "the engine's default applies, so whatever the recipe wanted of this setting is lost"


@dataclass(frozen=True)
class Change:
    text: str  # such as "remove --kv-cache-dtype fp8", without secrets
    drop: frozenset[str]  # the recipe's flags, in their canonical spelling, and its variables
    add: tuple[tuple[str, str], ...] = ()  # flags and variables, with their values
    price: str = _OWN_PRICE
    source: str | None = None
    gives_up: tuple[str, ...] = ()

    @property
    def names(self) -> frozenset[str]:
        """Two changes that share a name cannot be made together."""
        return self.drop | {name for name, _ in self.add}

    def is_named_in(self, text: str) -> bool:
        spellings = (re.escape(name).replace(r"\-", "[-_]") for name in self.names)
        return any(re.search(rf"(?<![\w-]){spelling}(?![\w-])", text) for spelling in spellings)


def changed(job: Job, changes: Iterable[Change]) -> Job:
    entry = job.engine
    for change in changes:
        entry = without(entry, change.drop)
        args = [word for name, value in change.add if name.startswith("-") for word in (name, value) if word]
        env = {name: value for name, value in change.add if not name.startswith("-")}
        entry = entry.model_copy(update={"args": entry.args + args, "env": entry.env | env})
    return job.model_copy(update={"engine": entry})


def changes_for(job: Job, checkpoint: Checkpoint | None, seen: Collection[str]) -> list[Change]:
    """`seen` are the rules and tests that failed. Each of the recipe's own settings is a suspect, known or not."""
    job = _gathered(job)
    known = list(_known(job, checkpoint, seen))
    spoken_for = {
        name
        for candidate in EngineRemedies.of(job.engine.name).candidates
        if not (candidate.add or candidate.env) and _applies(candidate, job, checkpoint)
        for name in _own_matching(job.engine, candidate.drop)
    }
    # A switch whose opposite is a candidate needs no trial of its own.
    spoken_for |= {name for _, change in known for name in change.drop if _is_opposite(name, change)}
    own = [_change(job.engine, {name}) for name in _removable(job) if name not in spoken_for]
    paths = [change for change in own if re.match(r"[/~]|\$\{", job.engine.env.get(min(change.drop), ""))]
    likely = [change for rank, change in known if rank is not None and change.add][:_LEADING_DEFAULTS]
    suspects = [change for rank, change in known if not change.add or not change.drop.isdisjoint(spoken_for)]
    rest = [change for _, change in known]
    first = [*suspects, *likely, *(each for each in own if each not in paths)]
    first.sort(key=lambda change: any(test in seen for test in change.gives_up))  # better a cure that keeps the feature
    return list(dict.fromkeys([*first, *rest, *paths]))


def likely_changes(job: Job, checkpoint: Checkpoint | None, seen: Collection[str]) -> list[Change]:
    """Only those that are known to cure such a fault."""
    return [change for rank, change in _known(_gathered(job), checkpoint, seen) if rank is not None]


def _gathered(job: Job) -> Job:
    return job.model_copy(update={"engine": gathered(job.engine)})


def _known(job: Job, checkpoint: Checkpoint | None, seen: Collection[str]) -> Iterator[tuple[int | None, Change]]:
    """The data's changes that apply, each with the place of the fault in its `cures`; the nearest first."""
    ranked, args = [], job.engine.args
    for candidate in EngineRemedies.of(job.engine.name).candidates:
        own = candidate.lowers and (amount(args, *candidate.add) or amount(args, *candidate.drop))
        if own and symptoms().covers(["memory"], seen) and own <= float(min(candidate.add.values())):
            candidate = candidate.lowered(own)
        rank = next((place for place, name in enumerate(candidate.cures) if symptoms().covers([name], seen)), None)
        suits = not symptoms().covers(candidate.never_for, seen) and (rank is not None or not candidate.only_then)
        if suits and _applies(candidate, job, checkpoint):
            ranked.append((rank, candidate))
    for rank, candidate in sorted(ranked, key=lambda pair: _order(pair[0], pair[1], seen)):
        add = {**candidate.add, **candidate.env}
        yield rank, _change(job.engine, _own_matching(job.engine, [*candidate.drop, *add]), candidate)


def _order(rank: int | None, candidate: Candidate, seen: Collection[str]) -> int:
    """A match with a narrow symptom beats one with a crash or garbage, which almost any change may cure."""
    is_silent = set(seen) == {"engine-start"}  # as when it hangs, and the log names no cause
    narrow = [
        name for name in candidate.cures if name not in ("crash", "garbage", *(() if is_silent else CONSEQUENCES))
    ]
    is_first_choice = symptoms().covers(narrow[:1], seen) and candidate.cures[0] == narrow[0]
    return 3 if rank is None else 0 if is_first_choice else 1 if symptoms().covers(narrow, seen) else 2


def _applies(candidate: Candidate, job: Job, checkpoint: Checkpoint | None) -> bool:
    entry = job.engine
    release = release_of(entry.version) or release_of(versions.newest(entry.name))
    if (release and not is_within(release, candidate.since, candidate.before)) or not all(
        need in _traits(job, checkpoint) for need in candidate.needs
    ):
        return False
    if not (candidate.add or candidate.env):
        return bool(_own_matching(entry, candidate.drop))
    for flag, value in candidate.add.items():
        if candidate.replaces and (value_of(entry.args, flag) or "auto") not in candidate.replaces:
            return False
        if candidate.lowers and 0 < amount(entry.args, flag, *candidate.drop) <= float(value):
            return False
    given = {name: " ".join(values).lower() for name, values in flags(entry.args)} | entry.env
    return any(given.get(name) != value.lower() for name, value in {**candidate.add, **candidate.env}.items())


def _traits(job: Job, checkpoint: Checkpoint | None) -> set[str]:
    sizes = ENGINES[job.engine.name].effective_sizes(job.engine.args, job.gpus.count if job.gpus else 0)
    formats = set(job.model.format)
    traits = {
        "gpu": job.gpus is not None,
        "several gpus": max(sizes.values()) > 1,
        "experts": bool(checkpoint and checkpoint.moe),
        "a declared kv format": bool(checkpoint and checkpoint.kv_cache),
        "16 bit": formats <= {Format.BF16, Format.FP16},
        "fp8": bool(formats & _FP8),
        "nvfp4": Format.NVFP4 in formats,
    }
    return {name for name, holds in traits.items() if holds}


def _own_matching(entry: EngineEntry, patterns: Iterable[str]) -> set[str]:
    spelled = [canonical(pattern) if pattern.startswith("-") else pattern for pattern in patterns]
    names = (*(name for name, _ in flags(entry.args)), *entry.env)
    return {name for name in names if any(fnmatchcase(name, pattern) for pattern in spelled)}


def _removable(job: Job) -> list[str]:
    entry, engine = job.engine, ENGINES[job.engine.name]
    kept = _own_matching(entry, (*symptoms().keep, *EngineRemedies.of(entry.name).keep, *engine.key_flags))
    names = [name for name, words in flag_groups(entry.args) if not engine.parallel_sizes(words)]
    names += [name for name, value in entry.env.items() if not is_secret_name(name) or shown_value(name, value) != MASK]
    return [name for name in dict.fromkeys(names) if name not in kept]


def _is_opposite(name: str, change: Change) -> bool:
    return f"--no-{name.removeprefix('--')}" in dict(change.add)


def _change(entry: EngineEntry, drop: set[str], candidate: Candidate | None = None) -> Change:
    masked = rewrite_secrets(entry.args, lambda *_: MASK)
    steps = {
        "remove": [" ".join(words) for name, words in flag_groups(masked) if name in drop],
        "unset": [name for name in entry.env if name in drop and not (candidate and name in candidate.env)],
        "add": [f"{name} {value}".strip() for name, value in candidate.add.items()] if candidate else [],
        "set": [f"{name}={value}" for name, value in candidate.env.items()] if candidate else [],
    }
    text = joined([f"{verb} {' '.join(words)}" for verb, words in steps.items() if words])
    if candidate is None:
        return Change(text, frozenset(drop))
    add = (*candidate.add.items(), *candidate.env.items())
    return Change(text, frozenset(drop), add, candidate.price, candidate.source, candidate.gives_up)
