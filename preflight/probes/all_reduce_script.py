"""A real all-reduce. The engine's own Python runs this text, so it uses nothing of Preflight.

Arguments: BACKEND RANKS TIMEOUT_S. It prints the lines in which NCCL names its transports, then MARK and one JSON
object with the fields of `core.facts.all_reduce.Attempt`.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from datetime import timedelta
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

MARK = "preflight-all-reduce: "
IMPORT_TIMEOUT_S = 600  # a slow import from a cold disk must not count as a hang
# NCCL picks its protocol by the size. The last one is also timed.
SIZES = {"nccl": (2**12, 2**20, 2**27), "gloo": (2**12, 2**20)}
CHECKED_ROUNDS, TIMED_ROUNDS = 3, 10
PERIOD = 65521  # a prime, so a block in the wrong place shows; 64 such terms still sum exactly in float32


def reduce_and_check(backend: str, rank: int, ranks: int, store: str, pipe: Connection) -> dict[str, Any]:
    try:
        import torch
        import torch.distributed as dist
    except Exception as error:
        return {"outcome": "unavailable", "detail": f"PyTorch cannot be imported: {error}"}
    on_gpu = backend == "nccl"
    if not dist.is_available() or (on_gpu and not dist.is_nccl_available()):
        return {"outcome": "unavailable", "detail": f"PyTorch {torch.__version__} was built without {backend.upper()}"}
    nccl = ".".join(map(str, torch.cuda.nccl.version())) if on_gpu else None
    pipe.send({"backend": backend, "torch": str(torch.__version__), "nccl": nccl})
    torch.set_num_threads(1)
    device = torch.device("cuda", rank) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    # PyTorch's own time-out must not come before ours, which tells a hang from an error.
    dist.init_process_group(backend, f"file://{store}", timedelta(days=2), world_size=ranks, rank=rank)

    for size in SIZES[backend]:
        indices = torch.arange(size // 4, device=device, dtype=torch.int32)
        for round_ in range(CHECKED_ROUNDS):
            pattern = ((indices + round_ * 7919) % PERIOD).float()  # new each round, so stale data shows too
            values = pattern + (rank + 1)
            dist.all_reduce(values)
            if wrong := int((values != pattern * ranks + ranks * (ranks + 1) // 2).sum()):
                detail = f"{wrong:,} of {size // 4:,} sums were wrong on rank {rank}"
                return {"outcome": "wrong-data", "detail": detail}

    dist.all_reduce(values.zero_())  # a barrier, so that the ranks start together
    values[0].item()  # waits for the device
    began = time.perf_counter()
    for _ in range(TIMED_ROUNDS):
        dist.all_reduce(values)
    values[0].item()
    rate = size * TIMED_ROUNDS / (time.perf_counter() - began) * 2 * (ranks - 1) / ranks
    return {"outcome": "right", "message_bytes": size, "bus_gb_per_s": round(rate / 1e9, 3)}


def run_rank(backend: str, rank: int, ranks: int, folder: str, pipe: Connection) -> None:
    os.environ["LOCAL_RANK"] = str(rank)  # PyTorch 2.15 binds NCCL to this GPU, whatever `set_device` said
    # NCCL flushes each line only to a file of its own, and every rank is killed in the end.
    os.environ.update(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT", NCCL_DEBUG_FILE=f"{folder}/{rank}.log")
    try:
        pipe.send(reduce_and_check(backend, rank, ranks, f"{folder}/store", pipe))
    except Exception as error:
        pipe.send({"outcome": "error", "detail": f"rank {rank}: {type(error).__name__}: {error}"})
    pipe.recv()  # a rank that left would break the connections of those still at work


def supervise(pipes: list[Connection], timeout_s: float) -> dict[str, Any]:
    versions: dict[str, Any] = {}
    results: list[dict[str, Any]] = []
    importing, deadline = len(pipes), time.monotonic() + IMPORT_TIMEOUT_S
    while len(results) < len(pipes):
        ready = wait(pipes, max(0.0, deadline - time.monotonic()))
        if not ready and importing:
            return {"outcome": "unavailable", "detail": f"PyTorch was not imported within {IMPORT_TIMEOUT_S} s"}
        if not ready:
            detail = f"{len(pipes) - len(results)} of {len(pipes)} ranks had not finished after {timeout_s:g} s"
            return {**versions, "outcome": "hang", "detail": detail}
        rank = next(rank for rank, pipe in enumerate(pipes) if pipe in ready)
        try:
            message = pipes[rank].recv()
        except (EOFError, OSError):
            message = {"outcome": "error", "detail": f"rank {rank} died"}
        if "outcome" not in message:
            versions, importing = message, importing - 1
            if not importing:
                deadline = time.monotonic() + timeout_s
        elif message["outcome"] == "right":
            results.append(message)
        else:
            return {**versions, **message}
    return {**versions, **min(results, key=lambda result: result["bus_gb_per_s"])}


def main(backend: str, ranks: int, timeout_s: float) -> None:
    sys.path[:] = filter(None, sys.path)  # the working folder is not the engine's
    forking = multiprocessing.get_context("fork")  # safe, since only the ranks import PyTorch
    pipes, workers = [], []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for rank in range(ranks):
            parent_end, child_end = forking.Pipe()
            workers.append(forking.Process(target=run_rank, args=(backend, rank, ranks, folder, child_end)))
            workers[-1].start()
            child_end.close()
            pipes.append(parent_end)
        try:
            result = supervise(pipes, timeout_s)
        finally:
            for worker in workers:
                worker.kill()
        for log in Path(folder).glob("*.log"):
            sys.stdout.buffer.writelines(line for line in log.read_bytes().splitlines(True) if b" via " in line)
    print(f"\n{MARK}{json.dumps(result)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
