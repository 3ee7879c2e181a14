"""`preflight fleet`: sends the harness and the recipes out, follows the hosts, and joins what comes back."""

import math
import os
import re
import secrets
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

from preflight.commands.fleet.ansible import Ansible, error_summary, without_source_lines
from preflight.commands.fleet.inputs import pack_inputs, variables_for
from preflight.commands.fleet.results import Results
from preflight.commands.fleet.software import pack_software
from preflight.commands.fleet.spool import FleetJob, HostState, SpoolDir
from preflight.core.config.job import Job
from preflight.core.facts.fleet import FleetReport
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.pipeline import interrupts
from preflight.pipeline.secrets import redactor_for
from preflight.report.store.folder import new_folder, time_stamp, write_atomically
from preflight.report.terminal.progress import Progress

STOP_TIMEOUT_S = 300  # for the hosts to stop their engines and send their results, after Ctrl-C
_TICK_S = 0.2
_UNANNOUNCED_STAGES = ("queued", "connecting", "copying", "starting", "collecting")


@dataclass(frozen=True)
class FleetOptions:
    out: Path
    forks: int
    strict: bool = False
    offline: bool = False
    wheels: Path | None = None
    flags: Sequence[str] = ()  # of `preflight run`
    files: Mapping[str, Path] = field(default_factory=dict)  # the file of each such flag, such as `order`


def run_fleet(ansible: Ansible, jobs: Sequence[Job], options: FleetOptions, progress: Progress) -> FleetReport:
    hosts = ansible.hosts()
    with tempfile.TemporaryDirectory(prefix="preflight-fleet-") as private, interrupts.handled():
        spool = SpoolDir(Path(private))
        build = pack_software(spool.software, options.wheels)
        arguments = (*options.flags, *pack_inputs(spool.inputs, jobs, options.files))
        folder = new_folder(options.out / "fleet", time_stamp())
        folders = {host: new_folder(folder / "hosts", _folder_name(host)) for host in hosts}
        fleet_job = FleetJob(
            token=f"{folder.name}-{secrets.token_hex(6)}",
            controller=os.getpid(),
            folders={host: path.absolute() for host, path in folders.items()},
            build=build,
            arguments=arguments,
            variables=tuple(variables_for(jobs, offline=options.offline)),
        )
        spool.write_job(fleet_job)
        redact = _redactor(jobs)
        results = Results(folder, folders, jobs, redact, strict=options.strict)
        results.save_unfinished()
        progress.heading(f"{counted(len(hosts), 'host')}, at most {options.forks} at a time")
        if fleet_job.variables:
            progress.stage(f"passing on {', '.join(fleet_job.variables)}")
        output = _run_playbook(ansible, spool, options.forks, _StatusDisplay(spool, hosts, progress, redact))
        with interrupts.deferred():
            with suppress(OSError):  # a full disk is reported with the results
                write_atomically(folder / "ansible.log", redact(output))
            stopped = spool.stop.exists()
            states = {host: spool.state(number) for number, host in enumerate(hosts)}
            return results.save(states, _unfinished(redact(output), stopped), interrupted=stopped)


def _folder_name(host: str) -> str:
    return re.sub(r"[^\w.-]|^[.-]", "_", host, flags=re.ASCII)[:100] or "_"


def _redactor(jobs: Sequence[Job]) -> Callable[[str], str]:
    redactors = [redactor_for(job) for job in jobs]
    return lambda text: reduce(lambda masked, redact: redact(masked), redactors, text)


def _unfinished(output: str, stopped: bool) -> Finding:
    """The finding for a host that did not finish."""
    if stopped:
        return finding("not-run", Status.UNKNOWN, "the fleet run was interrupted", required=True)
    message = f"Ansible did not finish with this host: {error_summary(output)}"
    return finding("fleet-no-report", Status.UNKNOWN, message, required=True, fix="read ansible.log")


class _StatusDisplay:
    """Shows each host's progress."""

    def __init__(self, spool: SpoolDir, hosts: Sequence[str], progress: Progress, redact: Callable[[str], str]) -> None:
        self.progress, self._spool, self._redact = progress, spool, redact
        self._shown = dict.fromkeys(hosts, HostState())

    def update(self) -> None:
        for number, (host, shown) in enumerate(self._shown.items()):
            self._shown[host] = state = shown if shown.done else self._spool.state(number)
            if state.done and not shown.done:
                ending = "not started" if state.stage == "queued" else "done"
                self.progress.stage(f"{host}: {self._redact(state.error.message) if state.error else ending}")
            elif state.stage != shown.stage and state.stage not in _UNANNOUNCED_STAGES:
                self.progress.stage(f"{host}: {state.stage}")
        stages = Counter("done" if state.done else state.stage for state in self._shown.values())
        self.progress.detail(", ".join(f"{count} {stage}" for stage, count in sorted(stages.items())))


def _run_playbook(ansible: Ansible, spool: SpoolDir, forks: int, display: _StatusDisplay) -> str:
    """Returns Ansible's output."""
    log = spool.path / "ansible.log"
    with log.open("wb") as file, ansible.start_playbook(spool, forks, file) as process:
        try:
            _follow(process, display, math.inf)
        except KeyboardInterrupt:
            display.progress.heading("interrupted: stopping the hosts' engines and collecting what they have")
        finally:
            if process.poll() is None:
                spool.stop.touch()
                _follow(process, display, time.monotonic() + STOP_TIMEOUT_S)
                process.terminate()
    return without_source_lines(log.read_text(encoding="utf-8", errors="replace"))


def _follow(process: "subprocess.Popen[bytes]", display: _StatusDisplay, deadline: float) -> None:
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(_TICK_S)
        display.update()
    display.update()
