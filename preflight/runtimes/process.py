"""An engine as a local process."""

import os
import shutil
import sys
from pathlib import Path

from preflight.core.errors import Unavailable
from preflight.runtimes.base import Command, Running, Runtime
from preflight.runtimes.output import Output


def locate(executable: str, search_path: str | None = None) -> Path | None:
    """Finds an executable on PATH, or beside this Python, where Preflight's extras install an engine."""
    folders = os.pathsep.join([search_path or os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    found = shutil.which(executable, path=folders)
    return Path(found).absolute() if found else None


class ProcessRuntime(Runtime):
    bind_host = "127.0.0.1"

    def invocation(self, command: Command) -> tuple[list[str], dict[str, str]]:
        # Prefer indices: SGLang 0.5.22 loses its custom all-reduce on UUIDs.
        gpus = command.gpus
        visible = ",".join(map(str, gpus.cuda_indices) if gpus.indices_are_valid else gpus.device_uuids)
        return list(command.argv), {**command.env, "CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": visible}

    def launch(self, command: Command, output: Output) -> Running:
        from preflight.runtimes.running_process import RunningProcess  # `plan` does without psutil

        argv, added = self.invocation(command)
        env = {**os.environ, **added}
        executable = locate(argv[0], env.get("PATH"))
        if executable is None:
            raise Unavailable("engine-missing", f"{argv[0]} is not installed, or cannot be executed")
        # Like activating the engine's environment: JIT compilation needs the ninja installed beside the engine.
        folders = env.get("PATH", os.defpath).split(os.pathsep)
        if str(executable.parent) not in folders:
            env["PATH"] = os.pathsep.join([str(executable.parent), *folders])
        return RunningProcess([str(executable), *argv[1:]], env, output)
