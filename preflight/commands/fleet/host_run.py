"""One host's part in a fleet run, from the controller's side. It runs in one of Ansible's workers."""

import os
import shutil
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from preflight.commands.fleet.agent import Message
from preflight.commands.fleet.connection import TRANSFER_TIMEOUT_S, Connection, Link, Lost, Refused
from preflight.commands.fleet.spool import HOST_LOG, FleetJob, HostError, HostState, SpoolDir
from preflight.core.util.text import excerpt
from preflight.report.store.folder import REPORT

T = TypeVar("T")
_WATCH_S = 5  # also the longest that Ctrl-C takes to reach a host
_RETRY_S = 3
_SHORT_PATIENCE_S = 20  # while no run is at stake, or after Ctrl-C


def visit(spool: SpoolDir, host: str, connection: Connection, setting: Callable[[str], Any]) -> None:
    """`setting` gives the host's inventory variables."""
    fleet_job = spool.fleet_job()
    if host in fleet_job.folders:  # a dynamic inventory may have grown since it was listed
        _Visit(spool, fleet_job, host).make(connection, setting)


class _Visit:
    def __init__(self, spool: SpoolDir, fleet_job: FleetJob, host: str) -> None:
        self.spool, self.fleet_job = spool, fleet_job
        self.number, self.folder = list(fleet_job.folders).index(host), fleet_job.folders[host]
        self.state = HostState()

    def make(self, connection: Connection, setting: Callable[[str], Any]) -> None:
        trouble = None
        try:
            if not self._stopping():
                self._note(stage="connecting")
                trouble = self._run(self._link(connection, setting))
        except Lost as error:
            what = "the connection was lost" if self.state.stage != "connecting" else "the host was not reached"
            trouble = HostError(rule="fleet-unreachable", message=f"{what}: {error}")
        except (Refused, OSError, zipfile.BadZipFile) as error:
            if self.state.left_at:
                trouble = HostError(rule="fleet-no-report", message=f"the results could not be brought back: {error}")
            else:
                trouble = HostError(rule="fleet-install", message=f"the harness could not be installed: {error}")
        self._note(done=True, trouble=trouble)

    def _link(self, connection: Connection, setting: Callable[[str], Any]) -> Link:
        try:
            python, env = str(setting("ansible_python_interpreter") or "auto"), setting("preflight_env") or {}
        except Exception as error:  # Ansible's, from a template or a vault
            raise Refused(f"a variable of the inventory cannot be read: {excerpt(str(error))}") from None
        if not isinstance(env, Mapping):
            raise Refused("preflight_env in the inventory must map names to values")
        common = {
            "visit": f"{self.fleet_job.token}-{self.number}",
            "build": self.fleet_job.build,
            "env": {str(name): str(value) for name, value in env.items()},
        }
        return Link(connection, "python3" if python.startswith("auto") else python, common)

    def _run(self, link: Link) -> HostError | None:
        opened = link.ask("open")
        remote = opened["folder"]
        self._note(stage="copying")
        for parcel in [self.spool.inputs] if opened["installed"] else [self.spool.inputs, self.spool.software]:
            self._persist(lambda: link.put(parcel, f"{remote}/{parcel.name}"))  # noqa: B023 (called at once)
        trouble = None
        if not self._stopping():
            variables = {name: os.environ[name] for name in self.fleet_job.variables}
            self._note(left_at=remote, running=True)
            self._persist(lambda: link.ask("start", arguments=self.fleet_job.arguments, variables=variables))
            end = self._watch(link)
            self._collect(link, remote)
            trouble = self._trouble(end)
        with suppress(Lost, Refused):
            link.ask("close")
        return trouble

    def _watch(self, link: Link) -> Message:
        while True:
            reply = self._persist(
                lambda: link.ask("watch", stop=self._stopping(), stage=self.state.stage, wait_s=_WATCH_S)
            )
            if "end" in reply:
                return dict(reply["end"])
            self._note(stage=reply["stage"])

    def _collect(self, link: Link, remote: str) -> None:
        self._note(stage="collecting", running=False)
        packed = self.spool.path / f"{self.number}.zip"
        self._persist(lambda: link.ask("pack", TRANSFER_TIMEOUT_S))
        self._persist(lambda: link.fetch(f"{remote}/results.zip", packed))
        shutil.unpack_archive(packed, self.folder)
        packed.unlink()
        self._note(left_at=None)

    def _trouble(self, end: Message) -> HostError | None:
        if not end:
            message = "the run ended without a word: the host was restarted, or the run's processes were killed"
            return HostError(rule="fleet-no-report", message=message)
        if "code" not in end:  # stopped on request
            return None
        if end["step"] == "install":
            return HostError(rule="fleet-install", message=f"the harness could not be installed: {self._last_words()}")
        if end["code"] in (0, 1, 3) and any(self.folder.rglob(REPORT)):  # Python also exits 1, after a traceback
            return None
        how = f"was killed by signal {-end['code']}" if end["code"] < 0 else f"ended with code {end['code']}"
        return HostError(rule="fleet-no-report", message=f"`preflight run` {how}: {self._last_words()}")

    def _last_words(self) -> str:
        lines = (self.folder / HOST_LOG).read_text(encoding="utf-8", errors="replace").strip().splitlines()
        errors = [line for line in lines if line.lower().startswith("error") and not line.endswith(":")]
        return excerpt((errors or lines or ["no output"])[-1])

    def _persist(self, attempt: Callable[[], T]) -> T:
        """Tries again while the connection is down. A host that is shutting down or starting may also refuse."""
        since, stage = None, self.state.stage
        while True:
            try:
                result = attempt()
            except (Lost, Refused) as error:
                since = since or time.monotonic()
                at_stake = isinstance(error, Lost) and self.state.left_at and not self._stopping()
                reconnect_timeout_s = (
                    self.fleet_job.reconnect_timeout_s
                    if at_stake
                    else min(self.fleet_job.reconnect_timeout_s, _SHORT_PATIENCE_S)
                )
                if time.monotonic() - since >= reconnect_timeout_s:
                    raise
                self._note(stage="reconnecting")
                time.sleep(_RETRY_S)
            else:
                self._note(stage=stage)
                return result

    def _stopping(self) -> bool:
        return self.spool.stop.exists() or not psutil.pid_exists(self.fleet_job.controller)

    def _note(self, **changes: object) -> None:
        if (state := self.state.model_copy(update=changes)) != self.state:
            self.state = state
            self.spool.write_state(self.number, state)
