"""Runs one of this package's `_worker` modules in a separate process."""

import subprocess
import sys
import tempfile
from pathlib import Path

LOAD_BEGINS, LOAD_ENDS, SAMPLE_NOW = b"[", b"]", b"."  # requests to the telemetry worker


class Worker(subprocess.Popen[bytes]):
    def __init__(self, module: str) -> None:
        """Runs the module's `main` from this copy of Preflight, even if the working directory holds another."""
        program = f"import sys; sys.path[0] = sys.argv[1]; from preflight.host.{module} import main; main()"
        self.stderr_file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        super().__init__(
            [sys.executable, "-c", program, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr_file,
            start_new_session=True,  # so that only the parent gets Ctrl-C
        )

    def exit_reason(self) -> str:
        code = self.wait()
        self.stderr_file.seek(0)
        last_line = self.stderr_file.read().decode(errors="replace").strip().rpartition("\n")[2]
        return last_line or f"it ended with code {code}"
