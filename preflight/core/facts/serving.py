"""What was started, and what it says it is."""

from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.model import Fact
from preflight.core.names import ContainerRuntime


class Identity(Fact):
    """What a running engine states about itself. None where it does not say."""

    version: str | None = None
    commit: str | None = None
    package_version: str | None = None  # from the metadata of the package that installed it
    model_path: str | None = None
    served_names: tuple[str, ...] = ()
    settings: dict[str, str] = {}  # by the keys of `LogFacts.settings`


class ImageFacts(Fact):
    reference: str
    runtime: ContainerRuntime
    id: str
    digest: str | None  # the registry's; a locally built image may have none
    entrypoint: tuple[str, ...] = ()
    user: str = ""
    config_digest: str | None = None  # the ID in Podman and Docker's classic store; elsewhere read only when needed
    content_hash: str | None = None  # of the layers and the settings, so it is the same in every store


class ModelFacts(Fact):
    id: str
    revision: str | None = None
    commit: str | None = None
    path: str | None = None


class LaunchFacts(Fact):
    command: tuple[str, ...]
    env: dict[str, str]  # what is added to the harness's own environment
    inherited: dict[str, str] = {}  # the variables of the harness's own that engines read
    # The settings in the engine's own config file. None without such a file, or if it was not read.
    config: dict[str, str] | None = None
    # Hashes of the hidden values, by variable, flag or `config KEY`. None in a report from before values were hidden.
    fingerprints: dict[str, str] | None = None


class EngineFacts(Identity):
    pinned: str
    url: str
    start_s: float | None = None  # None for a server that was already up


@dataclass
class LogTail:
    """What was seen of the log that came with `--url`, while it was followed."""

    lines_before: int = 0  # when the run began
    gained: bool = False  # it grew during the tests
    tied: bool = False  # after the tests, it showed Preflight's own requests
    gap: bool = False  # it was truncated, and lines may be lost


@dataclass(frozen=True)
class StartedEngine:
    """The engine that `api.serve` yields for the user's own requests."""

    url: str  # without /v1
    model: str  # the name that requests give
    api_key: str | None = field(repr=False)
    log: Path
