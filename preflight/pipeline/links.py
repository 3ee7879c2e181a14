"""The stage that proves the links between an engine's cards, before the engine depends on them."""

import os
from collections.abc import Sequence
from dataclasses import replace

from preflight.checks.all_reduce import check_all_reduce, needs_p2p_test
from preflight.checks.p2p import nccl_p2p_is_off
from preflight.core.collective import AllReduce, Attempt
from preflight.core.findings import Finding
from preflight.engines import ENGINES
from preflight.pipeline.record import Record
from preflight.pipeline.runtime import local_executable
from preflight.probes.all_reduce import try_all_reduce
from preflight.report.progress import Progress
from preflight.runtimes.base import Command, Runtime


def check_links(record: Record, runtime: Runtime, commands: Sequence[Command], progress: Progress) -> None:
    """`commands` start the engine, or its replicas. A fault halts the run: the engine would hang until its time-out."""
    found = []
    for command in commands:
        if len(command.cards.uuids) > 1:
            judged = _check(record, runtime, command, progress)
            record.add(*judged)
            found += judged
    record.halt_on(found)


def _check(record: Record, runtime: Runtime, command: Command, progress: Progress) -> list[Finding]:
    job, host, cards = record.job, record.facts.host, command.cards.uuids
    assert host
    engine = ENGINES[job.engine.name]
    inherited = {} if job.engine.image else {k: v for k, v in os.environ.items() if k.startswith("NCCL_")}
    command = replace(command, env={**engine.nccl_defaults, **inherited, **command.env})
    p2p_off = nccl_p2p_is_off(command.env)
    if engine.has_pytorch and (python := _interpreter(record)):
        progress.stage(f"trying an all-reduce between {len(cards)} cards")
        timeout_s, test_p2p = job.tests.all_reduce_timeout_s, needs_p2p_test(job, host, cards, p2p_off=p2p_off)
        result = try_all_reduce(runtime, python, command, timeout_s, record.redact, p2p_off=p2p_off, test_p2p=test_p2p)
    else:
        why = "the engine's Python was not found" if engine.has_pytorch else f"{engine.title} has no PyTorch"
        result = AllReduce(gpus=cards, attempt=Attempt(outcome="unavailable", detail=why))
    record.note(all_reduce=(*(record.facts.all_reduce or ()), result))
    return check_all_reduce(result, host, job, p2p_off=p2p_off)


def _interpreter(record: Record) -> str | None:
    """Behind a wrapper script it is the image's, or the one beside the script; any other would prove nothing."""
    if record.facts.stack and record.facts.stack.python:
        return record.facts.stack.python
    if record.job.engine.image:
        return "python3"
    executable = local_executable(record.job)
    return str(python) if executable and (python := executable.with_name("python3")).exists() else None
