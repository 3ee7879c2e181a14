"""The command that starts a job's engine."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from preflight.checkpoint.hub import snapshots
from preflight.core.config.job import Job
from preflight.core.facts.serving import LaunchFacts
from preflight.engines import ENGINES
from preflight.engines.base import Target
from preflight.knowledge.secrets.launch import hidden_launch, shown_value
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.secrets import given_variables, inherited_variables, secret_names
from preflight.recipe.variables import REFERENCE, with_secrets
from preflight.runtimes.base import Command, GpuSet, Runtime

_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


def executable_of(job: Job) -> list[str]:
    engine = ENGINES[job.engine.name]
    return job.engine.command or [(job.engine.image and engine.image_executable) or engine.executable]


def engine_command(
    job: Job, runtime: Runtime, model: Path, gpus: GpuSet, port: int, *, offline: bool, fill: Callable[[str], str]
) -> Command:
    """`fill` expands `${VAR}` in a value; `plan` passes one that leaves it."""
    engine, entry = ENGINES[job.engine.name], job.engine
    name = job.model_path.name if job.model_path else job.model.id
    if entry.image and model.is_dir():  # so that its relative symlinks resolve the same inside the container
        model = model.resolve()
    target = Target(str(model), name, runtime.bind_host, port, len(gpus.uuids))
    env = {**_ENVIRONMENT, **engine.environment}
    reads = [*model_paths(model), *map(Path, entry.mounts)] if entry.image else []
    if entry.image and snapshots.cache_folder().is_dir():
        # Mount the whole cache, because snapshots are symlinks into it. Read-only, so root leaves no files there.
        reads.append(snapshots.cache_folder())
        env["HF_HUB_CACHE"] = str(snapshots.cache_folder())
    if offline or entry.image:
        env["HF_HUB_OFFLINE"] = "1"
    if offline:
        env["FLASHINFER_NO_DOWNLOAD"] = "1"  # it would fetch the kernels that it lacks
    # SGLang sends its warm-up request to itself, and would send it through a proxy.
    exempt = "" if entry.image else os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
    env["no_proxy"] = env["NO_PROXY"] = exempt if exempt == "*" else f"127.0.0.1,localhost,0.0.0.0,{exempt}".rstrip(",")
    argv = engine.command_line(with_secrets(executable_of(job), fill), entry.args, target)
    argv[engine.args_within(entry.args)] = with_secrets(job.launch_args, fill)
    return Command(
        argv=argv,
        env=env | {name: fill(value) for name, value in given_variables(job).items()},
        secret_names=secret_names(job),
        gpus=gpus,
        port=port,
        reads=[path for path in dict.fromkeys(reads) if not any(other in path.parents for other in reads)],
    )


def note_launch(builder: ReportBuilder, runtime: Runtime, command: Command) -> None:
    argv, env = runtime.invocation(command)
    job = builder.job
    config = job.config.settings if job.config and job.config.flag[0] in job.launch_args else None
    launch = LaunchFacts(command=tuple(argv), env=env, inherited=inherited_variables(job, env), config=config)
    hidden = hidden_launch(launch, builder.redact, fingerprinted=builder.folder is not None)  # only runs are compared
    # `${VAR}` stays a reference.
    references = {name: text for name, text in job.engine.env.items() if name in env and REFERENCE.search(text)}
    shown = hidden.env | {name: shown_value(name, text) for name, text in references.items()}
    masked = {
        "command": tuple(map(builder.redact, hidden.command)),
        "env": {name: builder.redact(value) for name, value in shown.items()},
        "inherited": {name: builder.redact(value) for name, value in hidden.inherited.items()},
        "config": hidden.config and {key: builder.redact(value) for key, value in hidden.config.items()},
    }
    builder.note(launch=hidden.model_copy(update=masked))


def model_paths(model: Path) -> Iterator[Path]:
    """The model, and what its symlinks point to."""
    if not model.is_dir():
        stem = re.sub(r"-\d{5}(-of-\d{5}\.gguf)$", "-", model.name)
        yield from sorted(part for part in model.parent.glob("*.gguf") if part.name.startswith(stem)) or [model]
        return
    yield model
    for link in sorted(model.rglob("*")):
        if link.is_symlink() and link.exists():
            target = Path(os.path.normpath(link.parent / link.readlink()))
            yield target.parents[2] if target.parent.name == "blobs" and "models--" in str(target) else target
