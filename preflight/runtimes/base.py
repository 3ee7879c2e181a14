"""The interface between a run and where its engine executes: a local process or a container."""

import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.arch import Arch
from preflight.core.facts.host import Gpu, Host
from preflight.knowledge.secrets.launch import build_redactor
from preflight.runtimes.output import Output

STOP_GRACE_S = 10  # between SIGTERM and SIGKILL


@dataclass(frozen=True)
class GpuSet:
    """The GPUs that a command may use."""

    arch: Arch | None = None
    cuda_indices: tuple[int, ...] = ()
    uuids: tuple[str, ...] = ()
    mig_uuids: Mapping[str, str] = field(default_factory=dict)  # the MIG instance of each GPU that has MIG on
    indices_are_valid: bool = True  # False if MIG or a lost GPU may make CUDA's numbers differ from the GPUs'

    @classmethod
    def of(cls, arch: Arch, host: Host, gpus: Sequence[Gpu]) -> "GpuSet":
        instances = {len(gpu.mig_devices or ()) if gpu.mig else None for gpu in host.gpus}
        return cls(
            arch,
            tuple(map(host.cuda_index, gpus)),
            tuple(gpu.uuid for gpu in gpus),
            mig_uuids={gpu.uuid: gpu.mig_devices[0].uuid for gpu in gpus if gpu.mig_devices},
            indices_are_valid=(instances <= {None} or instances == {1}) and not host.has_lost_gpu,
        )

    @property
    def device_uuids(self) -> list[str]:
        """The UUIDs by which CUDA and the container toolkit know these GPUs."""
        return [self.mig_uuids.get(uuid, uuid) for uuid in self.uuids]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    secret_names: frozenset[str] = frozenset()  # variables whose values must stay off every command line
    gpus: GpuSet = GpuSet()
    port: int | None = None  # to be reachable on the host's loopback
    reads: Sequence[Path] = ()  # the host's files and folders that it needs


@dataclass(frozen=True)
class Completed:
    exit_code: int | None  # None if it had to be stopped
    output: str


class Running(ABC):
    @abstractmethod
    def exit_code(self) -> int | None:
        """None while it runs; 128 + N after signal N."""

    @abstractmethod
    def process_id(self) -> int | None:
        """The host's process from which all of the engine's descend."""

    @abstractmethod
    def stop(self) -> list[str]:
        """Stops it and every process that it started. Returns a description of each one that survived."""


class Runtime(ABC):
    bind_host: str

    @abstractmethod
    def invocation(self, command: Command) -> tuple[list[str], dict[str, str]]:
        """The host's command line for `command`, and the variables that are added to the harness's own."""

    @abstractmethod
    def launch(self, command: Command, output: Output) -> Running: ...

    def run(self, command: Command, timeout_s: float, until: str | None = None) -> Completed:
        """Runs a command in the engine's environment until it exits, or prints a line that starts with `until`.

        That line is a result for the caller to parse, and is the only one whose secrets are not masked.
        """
        redact = build_redactor((name, command.env[name]) for name in command.secret_names)

        def masked(text: str) -> str:
            return "\n".join(line if until and line.startswith(until) else redact(line) for line in text.split("\n"))

        with tempfile.TemporaryDirectory(prefix="preflight-") as folder:
            log = Path(folder, "output")
            with Output(log, masked) as output:
                running = self.launch(command, output)
                try:
                    deadline = time.monotonic() + timeout_s
                    while (code := running.exit_code()) is None and time.monotonic() < deadline:
                        if until and output.latest.startswith(until):
                            break
                        time.sleep(0.02)
                finally:
                    running.stop()
            return Completed(code, log.read_text(errors="replace"))
