"""How long reading a large log takes, and how much memory. docs/logs.md has the figures.

    python benchmarks/logs.py [--megabytes 200]

An ordinary log is held against grep's time. A flooded one, in which every line must be parsed, is read at two sizes,
and its time must grow in proportion. The logs are made up, in the engines' formats. Exits 1 if a target is missed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

GREP = ["grep", "-ciE", "fallback|marlin|w4a16|weight-only"]
SCAN = """
import pathlib, sys
from preflight.logscan.scanner import scan_log
facts = scan_log(pathlib.Path(sys.argv[1]))
assert facts.problems[-1].rule == "illegal-memory-access", "the crash at the end was missed"
assert facts.problems[-1].evidence[0].line == facts.lines, "another line was taken for the crash"
"""
MOST_TIMES_GREP = 10
MOST_TIMES_GREP_OF_REPLICAS = 15  # their names differ only in digits, which takes a second pass
MOST_MEGABYTES = 150
FLOOD_SHARE = 0.02  # of an ordinary log's size
GROWTH = 4  # from the smaller flooded log to the larger
MOST_GROWTH = 1.5 * GROWTH  # of the time; a square would be 16
RUNS = 3
CRASH = "RuntimeError: CUDA error: an illegal memory access was encountered"

rng = random.Random(0)


class Cost(NamedTuple):
    seconds: float  # of the CPU
    megabytes: float


def clock() -> str:
    return f"{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"


def words(count: int) -> str:
    return " ".join("".join(rng.choices("ghijklmnopqrstuvwxyz", k=rng.randrange(2, 10))) for _ in range(count))


def vllm(level: str, message: str) -> str:
    return (
        f"(Worker_TP{rng.randrange(8)} pid=4{rng.randrange(99):02}) {level} 12-25 {clock()} [worker.py:210] {message}\n"
    )


def request() -> str:
    return f'INFO:     127.0.0.1:{rng.randrange(30000, 60000)} - "POST /v1/chat/completions HTTP/1.1" 200 OK\n'


def serving() -> str:
    if rng.random() < 0.8:
        return request()
    rates = f"{rng.uniform(0, 9000):.1f} tokens/s, Avg generation throughput: {rng.uniform(0, 900):.1f} tokens/s"
    return vllm("INFO", f"Engine 000: Avg prompt throughput: {rates}, Running: {rng.randrange(64)} reqs")


def under_compose() -> str:
    line = serving()
    return f"llm-1  | {'(APIServer pid=1) ' if line.startswith('INFO:') else ''}{line}"


def replicas() -> str:
    return under_compose().replace("llm-1", f"llm-{rng.randrange(1, 5)}")


def batches() -> str:
    load = f"token usage: {rng.random():.2f}, #running-req: {rng.randrange(200)}, #queue-req: {rng.randrange(20)}"
    decode = (
        f"Decode batch, #token: {rng.randrange(10**5)}, {load}, gen throughput (token/s): {rng.uniform(0, 5000):.2f}"
    )
    prefill = f"Prefill batch, #new-seq: {rng.randrange(9)}, #new-token: {rng.randrange(8192)}, {load}"
    return f"[2026-12-25 {clock()}] {rng.choice([decode, prefill, request().strip()])}\n"


def prompts() -> str:
    name = f"chatcmpl-{rng.getrandbits(128):032x}"
    prompt = f"{words(rng.randrange(20, 200))} {rng.choice(['', CRASH, 'WARNING: falling back to Marlin'])}"
    received = vllm("INFO", f"Received request {name}: prompt: '{prompt}', params: SamplingParams(n=1)")
    return received + vllm("INFO", f"Added request {name}.") + request()


def warnings() -> str:
    return vllm("WARNING", f"Something unheard of: {words(8)}")


def handled_errors() -> str:
    frames = '  File "/opt/vllm/entrypoints/serving.py", line 9, in create\n    check(request)\n' * 3
    error = f"ValueError: no field {words(1)}"
    return f"ERROR:    Exception in ASGI application\nTraceback (most recent call last):\n{frames}{error}\n{request()}"


def matches() -> str:
    return rng.choice(
        [
            vllm("INFO", "Using MarlinNvFp4LinearKernel for NVFP4 GEMM"),
            vllm("INFO", "Using 'MARLIN' NvFp4 MoE backend out of potential backends: ['VLLM_CUTLASS', 'MARLIN']."),
            vllm("WARNING", "Your GPU does not have native support for FP4 computation. Weight-only FP4 will be used."),
            vllm(
                "WARNING", f"[Autotuner]: Skipping tactic <Runner at {rng.getrandbits(48):#014x}> {rng.randrange(99)}"
            ),
            vllm("ERROR", f"ValueError: request {rng.getrandbits(128):032x} has {rng.randrange(10**6)} tokens"),
        ]
    )


ORDINARY = {
    "vLLM's requests and throughput": serving,
    "the same under Compose": under_compose,
    "the same from four replicas": replicas,
    "SGLang's requests and batches": batches,
    "logged prompts": prompts,
}
FLOODED = {
    "unknown warnings, all different": warnings,
    "handled errors of requests": handled_errors,
    "lines that match signatures": matches,
    "the same in one line": lambda: matches().strip(),
}


def write(path: Path, make: Callable[[], str], megabytes: float) -> None:
    """Up to 20 MB are made and then repeated, which is more than the scanner remembers."""
    size = int(megabytes * 1e6)
    with path.open("w+b") as file:
        while file.tell() < min(size, 20_000_000):
            file.write(make().encode())
        made = file.tell()
        while file.tell() < size:
            file.flush()
            for offset in range(0, made, 1 << 20):  # a child's peak memory counts that of this process
                file.write(os.pread(file.fileno(), min(1 << 20, made - offset), offset))
        file.write(f"\n{CRASH}\n".encode())


def cost(command: list[str]) -> Cost:
    # grep stops at the first match if its output goes to /dev/null.
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status and command[0] != "grep":
        sys.exit("the scan failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def scan(path: Path) -> Cost:
    return cost([sys.executable, "-c", SCAN, str(path)])


def ordinary(path: Path, megabytes: float) -> bool:
    print("| Ordinary log | MB | grep, s | Scan, s | Times grep | Memory, MB |\n|---|---|---|---|---|---|")
    met = True
    for name, make in ORDINARY.items():
        write(path, make, megabytes)
        greps, scans = zip(*((cost([*GREP, str(path)]), scan(path)) for _ in range(RUNS)), strict=True)
        grep, (seconds, memory) = min(greps).seconds, min(scans)
        print(
            f"| {name} | {megabytes} | {grep:.2f} | {seconds:.2f} | {seconds / grep:.1f} | {memory:.0f} |", flush=True
        )
        most = MOST_TIMES_GREP_OF_REPLICAS if make is replicas else MOST_TIMES_GREP
        met &= seconds <= most * grep and memory <= MOST_MEGABYTES
    return met


def flooded(path: Path, megabytes: float) -> bool:
    sizes = (0, megabytes, GROWTH * megabytes)
    print(f"| Flooded log | {sizes[1]:g} MB, s | {sizes[2]:g} MB, s | Growth | Memory, MB |\n|---|---|---|---|---|")
    met = True
    for name, make in FLOODED.items():
        costs = []
        for size in sizes:
            write(path, make, size)
            costs.append(min(scan(path) for _ in range(RUNS)))
        empty, small, large = costs
        growth = (large.seconds - empty.seconds) / (small.seconds - empty.seconds)
        print(
            f"| {name} | {small.seconds:.1f} | {large.seconds:.1f} | {growth:.1f} | {large.megabytes:.0f} |", flush=True
        )
        met &= growth <= MOST_GROWTH and large.megabytes <= MOST_MEGABYTES
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=200)
    size = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "engine.log"
        # An installed package is byte-compiled; a checkout may not be.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = folder
        met = ordinary(path, size)
        print()
        met &= flooded(path, FLOOD_SHARE * size)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
