"""A private temporary folder through which `preflight fleet` and Ansible's workers exchange files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from preflight.core.model import Fact
from preflight.report.store.folder import write_atomically

SPOOL_VARIABLE = "PREFLIGHT_FLEET_SPOOL"
HOST_LOG = "host.log"


class FleetJob(Fact):
    """What every host must do. It holds the names of secret variables, never their values."""

    token: str  # random, so that an earlier fleet run's folder on a host is never reused
    controller: int  # the process id of `preflight fleet`
    folders: dict[str, Path]  # for each inventory name, where its results go
    build: str  # identifies the harness's code
    arguments: tuple[str, ...]  # of `preflight run`
    variables: tuple[str, ...]  # to pass on from the controller's environment
    reconnect_timeout_s: float = 1800  # for a lost host, which may be rebooting


class HostError(Fact):
    rule: Literal["fleet-unreachable", "fleet-install", "fleet-no-report"]
    message: str


class HostState(Fact):
    """The progress of one host."""

    stage: str = "queued"
    done: bool = False
    error: HostError | None = None
    running: bool = False  # the run was started, and not seen to end
    remote_folder: str | None = None  # the run's folder on the host, until its results have been fetched


@dataclass(frozen=True)
class SpoolDir:
    path: Path

    @property
    def software(self) -> Path:
        return self.path / "software.zip"

    @property
    def inputs(self) -> Path:
        return self.path / "inputs.zip"

    @property
    def stop(self) -> Path:
        """Exists once the user has interrupted."""
        return self.path / "stop"

    def write_job(self, job: FleetJob) -> None:
        write_atomically(self.path / "job.json", job.model_dump_json())

    def read_job(self) -> FleetJob:
        return FleetJob.model_validate_json((self.path / "job.json").read_bytes())

    def write_state(self, number: int, state: HostState) -> None:
        write_atomically(self.path / f"{number}.json", state.model_dump_json())

    def state(self, number: int) -> HostState:
        path = self.path / f"{number}.json"
        return HostState.model_validate_json(path.read_bytes()) if path.exists() else HostState()
