"""What `preflight fleet` and Ansible's workers tell each other, through files in a private temporary folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from preflight.core.model import Fact
from preflight.report.store.folder import write_atomically

SPOOL_VARIABLE = "PREFLIGHT_FLEET_SPOOL"
HOST_LOG = "host.log"


class FleetJob(Fact):
    """What every host is to do. It names secrets, and never holds them."""

    token: str  # random, so that no folder of an earlier fleet run can be taken for this one's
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
    """How far one host has come."""

    stage: str = "queued"
    done: bool = False
    trouble: HostError | None = None
    running: bool = False  # the run was started, and not seen to end
    left_at: str | None = None  # the run's folder on the host, from its start until its results are here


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

    def write_job(self, fleet_job: FleetJob) -> None:
        write_atomically(self.path / "mission.json", fleet_job.model_dump_json())

    def fleet_job(self) -> FleetJob:
        return FleetJob.model_validate_json((self.path / "mission.json").read_bytes())

    def write_state(self, number: int, state: HostState) -> None:
        write_atomically(self.path / f"{number}.json", state.model_dump_json())

    def state(self, number: int) -> HostState:
        path = self.path / f"{number}.json"
        return HostState.model_validate_json(path.read_bytes()) if path.exists() else HostState()
