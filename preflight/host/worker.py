"""Runs one of this package's modules as a process of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

LOAD_BEGINS, LOAD_ENDS, SAMPLE_NOW = b"[", b"]", b"."  # requests to the sampler


class Worker(subprocess.Popen[bytes]):
    def __init__(self, module: str) -> None:
        """Runs its `main`, from this copy of Preflight whatever the working directory holds."""
        program = f"import sys; sys.path[0] = sys.argv[1]; from preflight.host.{module} import main; main()"
        self.stderr_file = tempfile.TemporaryFile()  # noqa: SIM115 (whoever reads the child closes it)
        super().__init__(
            [sys.executable, "-c", program, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr_file,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def exit_reason(self) -> str:
        code = self.wait()
        self.stderr_file.seek(0)
        last_line = self.stderr_file.read().decode(errors="replace").strip().rpartition("\n")[2]
        return last_line or f"it ended with code {code}"
