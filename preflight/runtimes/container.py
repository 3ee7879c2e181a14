"""An engine in a Docker or Podman container. docs/running.md gives the reason for each flag."""

import csv
import io
import re
import resource
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from preflight.core.errors import Unavailable
from preflight.core.facts.serving import ImageFacts
from preflight.core.names import ContainerRuntime
from preflight.core.util.args import has_flag, value_of
from preflight.core.util.text import excerpt
from preflight.runtimes.base import Command, GpuSet, Running, Runtime
from preflight.runtimes.images import call
from preflight.runtimes.output import Output

SHARED_MEMORY = "32g"
_CAP_SYS_RESOURCE = 24
_EXPORT_TIMEOUT_S = 3600
_T = TypeVar("_T")
_JIT_HOME = "/root/.cache"
# The JIT caches that do not lie under ~/.cache by themselves.
_JIT_VARIABLES = {
    "TRITON_CACHE_DIR": f"{_JIT_HOME}/triton",
    "TORCHINDUCTOR_CACHE_DIR": f"{_JIT_HOME}/inductor",
    "CUDA_CACHE_PATH": f"{_JIT_HOME}/cuda",
}


class Container(Runtime):
    def __init__(self, image: ImageFacts, extra_args: Sequence[str] = ()) -> None:
        self.image = image
        self._extra_args = extra_args
        # Inside a network of its own, any address will do: the port is published on the host's loopback only.
        self._own_network = value_of(extra_args, "--network", "--net") != "host"
        self.bind_host = "0.0.0.0" if self._own_network else "127.0.0.1"
        self._name = f"preflight-{uuid.uuid4().hex[:12]}"

    def invocation(self, command: Command) -> tuple[list[str], dict[str, str]]:
        client = self.image.runtime
        argv = [client.value, "run", "--rm", "--name", self._name, "--pull", "never"]
        argv += _gpu_flags(client, command.gpus)
        if not has_flag(self._extra_args, "--ipc", "--shm-size"):
            argv += ["--shm-size", SHARED_MEMORY]
        argv += _limit_flags(client)
        if command.port and self._own_network:
            argv += ["--publish", f"127.0.0.1:{command.port}:{command.port}"]
        for path in command.reads:
            argv += ["--mount", _csv("type=bind", f"source={path}", f"target={path}", "readonly")]
        env = dict(command.env)
        if not command.gpus.uuids:  # where NVIDIA's runtime is the default one, a CUDA image would get every card
            env["NVIDIA_VISIBLE_DEVICES"] = "void"
        if self.image.user.partition(":")[0] in ("", "0", "root"):
            argv += ["--volume", f"{self._jit_volume(command.gpus)}:{_JIT_HOME}"]
            env = _JIT_VARIABLES | env
        for name, value in env.items():
            argv += ["--env", name if name in command.secret_names else f"{name}={value}"]
        # NVIDIA's images set their library path in this script, which then executes its arguments.
        wrapper = [word for word in self.image.entrypoint[:1] if word.endswith("/nvidia_entrypoint.sh")]
        entrypoint, *arguments = [*wrapper, *command.argv]
        argv += [*self._extra_args, "--entrypoint", entrypoint, self.image.id, *arguments]
        return argv, {name: command.env[name] for name in sorted(command.secret_names)}

    def _jit_volume(self, cards: GpuSet) -> str:
        digest = (self.image.digest or self.image.id).partition("sha256:")[2][:16] or "DIGEST"
        return f"preflight-jit-{digest}-{cards.arch or 'cpu'}"

    def launch(self, command: Command, output: Output) -> Running:
        from preflight.runtimes.running_container import RunningContainer  # `plan` does without psutil

        return RunningContainer(self.image.runtime, self._name, *self.invocation(command), output)

    def read_files(self, read: Callable[[IO[bytes]], _T], damaged: type[Exception]) -> _T:
        """What `read` makes of the image's files, as a tar stream; it raises `damaged` for one that breaks off."""
        client = self.image.runtime
        with (
            self._created() as name,
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                [client.value, "export", name], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
            ) as export,
        ):
            assert export.stdout
            timer = threading.Timer(_EXPORT_TIMEOUT_S, export.kill)
            timer.start()
            try:
                result = read(export.stdout)
                export.communicate()
                if not export.returncode:
                    return result
                why = f"`{client} export` exited with {export.returncode}"
            except damaged as error:
                why = str(error)
            finally:
                timer.cancel()
                export.kill()
            errors.seek(0)
            said = excerpt(errors.read(4096).decode(errors="replace"))
            raise Unavailable("container-runtime", f"cannot read the files of {self.image.reference}: {said or why}")

    @contextmanager
    def _created(self) -> Iterator[str]:
        """The name of a container that is never started: the only way to an image's files."""
        from preflight.runtimes.pidfiles import Entry

        client, name = self.image.runtime, f"{self._name}-files"
        entry = Entry(Path.cwd())
        entry.save(container=(client.value, name))
        try:
            answer = call(client, "create", "--name", name, "--pull", "never", "--entrypoint", "none", self.image.id)
            if answer.returncode:
                raise Unavailable("container-runtime", f"cannot open the image: {excerpt(answer.stderr)}")
            yield name
        finally:
            call(client, "rm", "--force", "--volumes", name)
            entry.remove()


def _gpu_flags(client: ContainerRuntime, cards: GpuSet) -> list[str]:
    if client is ContainerRuntime.DOCKER:
        # Docker reads the value as CSV, so the quotes are part of it.
        return ["--gpus", f'"device={",".join(cards.device_uuids)}"'] if cards.uuids else []
    devices = [word for name in cards.device_uuids for word in ("--device", f"nvidia.com/gpu={name}")]
    return [*devices, "--security-opt", "label=disable"]


def _limit_flags(client: ContainerRuntime) -> list[str]:
    """Unlimited locked memory. But Podman has no daemon, and cannot give more than this process may have."""
    status = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())
    if client is ContainerRuntime.DOCKER or (status and int(status[1], 16) >> _CAP_SYS_RESOURCE & 1):
        return ["--ulimit", "memlock=-1:-1"]
    # One --ulimit discards the defaults in containers.conf, and Podman's own are out of reach too.
    kinds = {"memlock": resource.RLIMIT_MEMLOCK, "nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    ceilings = {name: resource.getrlimit(kind)[1] for name, kind in kinds.items()}
    most_processes = int(Path("/proc/sys/kernel/pid_max").read_text())  # Podman lowers its own limit to this
    if not 0 <= ceilings["nproc"] <= most_processes:
        ceilings["nproc"] = most_processes
    return [word for name, most in ceilings.items() for word in ("--ulimit", f"{name}={most}:{most}")]


def _csv(*fields: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()
