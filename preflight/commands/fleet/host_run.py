"""The controller's side of a fleet run on one host. It executes in an Ansible worker process."""

import os
import shutil
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from preflight.commands.fleet.agent import Message
from preflight.commands.fleet.connection import (
    TRANSFER_TIMEOUT_S,
    AgentClient,
    Connection,
    ConnectionLost,
    RequestFailed,
)
from preflight.commands.fleet.spool import HOST_LOG, FleetJob, HostError, HostState, SpoolDir
from preflight.core.util.text import excerpt
from preflight.report.store.folder import REPORT

T = TypeVar("T")
_WATCH_S = 5  # also the longest that Ctrl-C takes to reach a host
_RETRY_S = 3
_SHORT_RECONNECT_S = 20  # used when no results would be lost, and after Ctrl-C


def run_on_host(spool: SpoolDir, host: str, connection: Connection, host_var: Callable[[str], Any]) -> None:
    """`host_var` gives the host's inventory variables."""
    job = spool.read_job()
    if host in job.folders:  # a dynamic inventory may have grown since it was listed
        _HostRun(spool, job, host).run(connection, host_var)


class _HostRun:
    def __init__(self, spool: SpoolDir, job: FleetJob, host: str) -> None:
        self.spool, self.job = spool, job
        self.number, self.folder = list(job.folders).index(host), job.folders[host]
        self.state = HostState()

    def run(self, connection: Connection, host_var: Callable[[str], Any]) -> None:
        failure = None
        try:
            if not self._stopping():
                self._update(stage="connecting")
                failure = self._install_and_test(self._agent(connection, host_var))
        except ConnectionLost as error:
            what = "the connection was lost" if self.state.stage != "connecting" else "the host was not reached"
            failure = HostError(rule="fleet-unreachable", message=f"{what}: {error}")
        except (RequestFailed, OSError, zipfile.BadZipFile) as error:
            if self.state.remote_folder:
                failure = HostError(rule="fleet-no-report", message=f"the results could not be brought back: {error}")
            else:
                failure = HostError(rule="fleet-install", message=f"the harness could not be installed: {error}")
        self._update(done=True, error=failure)

    def _agent(self, connection: Connection, host_var: Callable[[str], Any]) -> AgentClient:
        try:
            python, env = str(host_var("ansible_python_interpreter") or "auto"), host_var("preflight_env") or {}
        except Exception as error:  # Ansible's, from a template or a vault
            raise RequestFailed(f"a variable of the inventory cannot be read: {excerpt(str(error))}") from None
        if not isinstance(env, Mapping):
            raise RequestFailed("preflight_env in the inventory must map names to values")
        common = {
            "run_id": f"{self.job.token}-{self.number}",
            "build": self.job.build,
            "env": {str(name): str(value) for name, value in env.items()},
        }
        return AgentClient(connection, "python3" if python.startswith("auto") else python, common)

    def _install_and_test(self, agent: AgentClient) -> HostError | None:
        opened = agent.request("open")
        remote = opened["folder"]
        self._update(stage="copying")
        for archive in [self.spool.inputs] if opened["installed"] else [self.spool.inputs, self.spool.software]:
            self._with_retries(lambda: agent.put(archive, f"{remote}/{archive.name}"))  # noqa: B023 (called at once)
        failure = None
        if not self._stopping():
            variables = {name: os.environ[name] for name in self.job.variables}
            self._update(remote_folder=remote, running=True)
            self._with_retries(lambda: agent.request("start", arguments=self.job.arguments, variables=variables))
            end = self._watch(agent)
            self._collect(agent, remote)
            failure = self._error_of(end)
        with suppress(ConnectionLost, RequestFailed):
            agent.request("close")
        return failure

    def _watch(self, agent: AgentClient) -> Message:
        while True:
            reply = self._with_retries(
                lambda: agent.request("watch", stop=self._stopping(), stage=self.state.stage, wait_s=_WATCH_S)
            )
            if "end" in reply:
                return dict(reply["end"])
            self._update(stage=reply["stage"])

    def _collect(self, agent: AgentClient, remote: str) -> None:
        self._update(stage="collecting", running=False)
        packed = self.spool.path / f"{self.number}.zip"
        self._with_retries(lambda: agent.request("pack", TRANSFER_TIMEOUT_S))
        self._with_retries(lambda: agent.fetch(f"{remote}/results.zip", packed))
        shutil.unpack_archive(packed, self.folder)
        packed.unlink()
        self._update(remote_folder=None)

    def _error_of(self, end: Message) -> HostError | None:
        if not end:
            message = "the run left no exit code: the host was restarted, or the run's processes were killed"
            return HostError(rule="fleet-no-report", message=message)
        if "code" not in end:  # stopped on request
            return None
        if end["step"] == "install":
            return HostError(
                rule="fleet-install", message=f"the harness could not be installed: {self._last_error_line()}"
            )
        if end["code"] in (0, 1, 3) and any(self.folder.rglob(REPORT)):  # Python also exits 1, after a traceback
            return None
        how = f"was killed by signal {-end['code']}" if end["code"] < 0 else f"ended with code {end['code']}"
        return HostError(rule="fleet-no-report", message=f"`preflight run` {how}: {self._last_error_line()}")

    def _last_error_line(self) -> str:
        lines = (self.folder / HOST_LOG).read_text(encoding="utf-8", errors="replace").strip().splitlines()
        errors = [line for line in lines if line.lower().startswith("error") and not line.endswith(":")]
        return excerpt((errors or lines or ["no output"])[-1])

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        """Retries while the connection is down. Requests may also fail while a host shuts down or boots."""
        since, stage = None, self.state.stage
        while True:
            try:
                result = attempt()
            except (ConnectionLost, RequestFailed) as error:
                since = since or time.monotonic()
                timeout_s = self.job.reconnect_timeout_s
                if not (isinstance(error, ConnectionLost) and self.state.remote_folder and not self._stopping()):
                    timeout_s = min(timeout_s, _SHORT_RECONNECT_S)
                if time.monotonic() - since >= timeout_s:
                    raise
                self._update(stage="reconnecting")
                time.sleep(_RETRY_S)
            else:
                self._update(stage=stage)
                return result

    def _stopping(self) -> bool:
        return self.spool.stop.exists() or not psutil.pid_exists(self.job.controller)

    def _update(self, **changes: object) -> None:
        if (state := self.state.model_copy(update=changes)) != self.state:
            self.state = state
            self.spool.write_state(self.number, state)
