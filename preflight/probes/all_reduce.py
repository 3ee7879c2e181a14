"""Runs the all-reduce script where the engine would run."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from preflight.core.errors import Unavailable
from preflight.core.facts.all_reduce import AllReduce, Attempt
from preflight.core.util.text import excerpt
from preflight.probes import all_reduce_script as script
from preflight.runtimes.base import Command, Runtime

_MARGIN_S = 60
# NCCL's src/transport/{p2p,shm,net}.cc log a line for each connection: "Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM".
_HOP = re.compile(r"NCCL INFO Channel [\d/]+ : (\d+)\[\w+\] -> (\d+)\[\w+\] (?:\[\w+\] )?via (P2P|SHM|NET)/")


def try_all_reduce(
    runtime: Runtime,
    python: str,
    engine: Command,
    timeout_s: float,
    redact: Callable[[str], str],
    *,
    p2p_off: bool,
    test_p2p: bool,
) -> AllReduce:
    """Uses the GPUs and the environment of the `engine` command. `p2p_off` says that this turns NCCL's P2P off.

    A failed attempt is repeated without P2P. With `test_p2p`, a successful one is repeated with P2P forced:
    by default NCCL uses it only below a PCIe switch, or between two GPUs on an AMD host (src/graph/paths.cc).
    """
    gpus = engine.gpus.uuids
    argv = [python, "-c", Path(script.__file__).read_text(encoding="utf-8"), "nccl", str(len(gpus)), str(timeout_s)]

    def attempt(**variables: str) -> Attempt:
        result = _attempt(runtime, replace(engine, argv=argv, env={**engine.env, **variables}, port=None), timeout_s)
        return result.model_copy(update={"detail": excerpt(redact(result.detail), 500)})

    first = attempt()
    if first.outcome == "right" and test_p2p and not first.used_only_p2p:
        # The 0 also outranks a 1 in the image or in /etc/nccl.conf.
        return AllReduce(gpus=gpus, attempt=first, forced_p2p=attempt(NCCL_P2P_LEVEL="SYS", NCCL_P2P_DISABLE="0"))
    repeat = first.outcome not in ("right", "unavailable") and not p2p_off
    return AllReduce(gpus=gpus, attempt=first, without_p2p=attempt(NCCL_P2P_DISABLE="1") if repeat else None)


def transports_in(log: str) -> dict[str, tuple[tuple[int, int], ...]]:
    hops: dict[str, set[tuple[int, int]]] = {}
    for sender, receiver, transport in _HOP.findall(log):
        hops.setdefault(transport, set()).add((int(sender), int(receiver)))
    return {transport: tuple(sorted(hops[transport])) for transport in sorted(hops)}


def _attempt(runtime: Runtime, command: Command, timeout_s: float) -> Attempt:
    try:
        done = runtime.run(command, script.IMPORT_TIMEOUT_S + timeout_s + _MARGIN_S, until=script.MARK)
    except Unavailable as error:
        return Attempt(outcome="unavailable", detail=str(error))
    for line in done.output.splitlines():
        if line.startswith(script.MARK):
            result = Attempt.model_validate_json(line.removeprefix(script.MARK))
            return result.model_copy(update={"transports": transports_in(done.output)})
    ending = "did not end" if done.exit_code is None else f"exited with code {done.exit_code}"
    last = done.output.strip().rpartition("\n")[2]
    return Attempt(outcome="unavailable", detail=f"{command.argv[0]} {ending}" + (f": {last}" if last else ""))
