"""`preflight host` for eight GPUs, beside `preflight --version`: `python -m benchmarks.host`. It needs a C compiler.

The GPUs are the tests' stand-in, which answers at once. So this is Preflight's own time, without a real driver's.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.nvml import Nvml, server

RUNS = 9
ORDER = "gpus: {count: 8, edition: Server Edition, memory: 96 GB, link: Gen5 x16, power_limit: 600 W, ecc: on}"


def measure(arguments, env):
    """Seconds by the clock, and of CPU."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "preflight", *arguments], env=env, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | Nvml(Path(folder)).machine(*server())
        order = Path(folder, "order.yaml")
        order.write_text(ORDER)
        commands = {"--version": ["--version"], "host": ["host"], "host --order": ["host", "--order", order]}
        rounds = [{name: measure(arguments, env) for name, arguments in commands.items()} for _ in range(RUNS)]
    medians = {name: [statistics.median(times[name][kind] for times in rounds) for kind in (0, 1)] for name in commands}
    for name, (clock, cpu) in medians.items():
        ratio = clock / medians["--version"][0]
        print(f"{name:<13} {clock:.2f} s, {cpu:.2f} s of CPU, {ratio:.1f} x --version (medians of {RUNS})")


if __name__ == "__main__":
    main()
