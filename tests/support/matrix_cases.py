"""Made-up jobs and checkpoints for the matrix and flag checks."""

from pathlib import Path

from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint, Part


def job(engine="vllm", version="0.35.0", arch="sm_120", args="", env=None, tests=None, model="example/model"):
    return Job(
        name="example",
        source=Path("example.yaml"),
        model={"id": model, "format": "bf16"},
        gpus=arch and {"arch": arch},
        engine={"name": engine, "version": version, "args": args, "env": env or {}},
        tests=tests or {},
    )


def checkpoint(*parts, **traits):
    """Each part is `component format activations [role]`."""
    keys = ("component", "format", "activations", "role")
    parsed = [Part(**dict(zip(keys, part.split(), strict=False))) for part in parts]
    formats = {part.format for part in parsed if part.format.quantized} or {parsed[0].format}
    moe = any(part.component == "experts" for part in parsed)
    return Checkpoint(formats=sorted(formats), moe=moe, parts=parsed, **traits)
