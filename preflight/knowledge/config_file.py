"""How an engine turns its own `--config` file into settings."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from preflight.core.facts.matrix import Version
from preflight.core.util.args import canonical
from preflight.core.util.credentials import is_secret_name
from preflight.core.util.release import is_prerelease, is_within, release_of
from preflight.knowledge.data import EngineFile


class ConfigFormat(EngineFile):
    file = "config_file.yaml"
    source: str
    flags: tuple[str, ...] = ()  # they name the file
    takes_equals: bool = False  # it also reads the file of `--config=FILE`
    stays_on: tuple[str, ...] = ()  # `KEY: false` leaves a flag out, which does not turn these off
    # For an engine whose file has keys of its own: the flag that each stands for. `KEY=VALUE` stands for a switch.
    keys: dict[str, str] = {}
    neutral: tuple[str, ...] = ()  # keys and sections that change nothing that the checks predict
    file_wins_before: Version | None = None  # otherwise a flag beats the file

    def as_flags(self, settings: Mapping[Any, Any]) -> tuple[list[str], list[str]]:
        """The flags that the file stands for, and its keys whose effect is not known."""
        if not self.keys:
            return [word for key, value in settings.items() for word in self._flag(f"--{key}", value)], []
        words, unknown = [], []
        for key, value in leaves(settings):
            if switch := self.keys.get(f"{key}={value}"):
                words.append(switch)
            elif key in self.keys:
                words += [] if value is None else self._flag(self.keys[key], value)
            elif key not in self.neutral and key.partition(".")[0] not in self.neutral:
                unknown.append(key)
        return words, unknown

    def ignored(self, settings: Mapping[Any, Any]) -> list[str]:
        """The keys that the file fails to turn off."""
        return [key for key, value in settings.items() if value is False and canonical(f"--{key}") in self.stays_on]

    def file_wins(self, version: str) -> bool | None:
        """None for a candidate of the release that changed the order."""
        if not self.file_wins_before or not (release := release_of(version)):
            return False
        if is_prerelease(version) and release == release_of(self.file_wins_before):
            return None
        return is_within(release, None, self.file_wins_before)

    def _flag(self, flag: str, value: object) -> list[str]:
        if isinstance(value, bool):
            return [flag] if value else []
        if isinstance(value, list):
            return [flag, *map(str, value)] if value else []
        return [flag, json.dumps(value, default=str) if isinstance(value, dict) else str(value)]


def leaves(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """A section with a secret's name is one leaf, since its keys may be the secrets."""
    for key, value in settings.items():
        if isinstance(value, dict) and not is_secret_name(str(key)):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
