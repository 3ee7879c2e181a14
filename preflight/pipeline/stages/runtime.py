"""The stage that pulls a job's image, or finds its executable."""

import hashlib
import json
from pathlib import Path

from preflight.core.config.job import Job
from preflight.core.errors import Unavailable
from preflight.core.facts.images import hashes_of
from preflight.core.facts.serving import ImageFacts
from preflight.core.findings import Status
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.secrets import runtime_args_of
from preflight.pipeline.stages.launch import executable_of
from preflight.recipe.variables import expand
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Runtime
from preflight.runtimes.container import Container
from preflight.runtimes.image_ids import has_digest, with_config_digest
from preflight.runtimes.images import find_client, inspect_image, pull_image
from preflight.runtimes.process import ProcessRuntime, locate
from preflight.runtimes.storage import check_room_for


def open_runtime(builder: ReportBuilder, progress: Progress, *, offline: bool) -> Runtime:
    """Comes before the weights are downloaded, so that a missing engine is known at once."""
    job = builder.job
    if job.engine.image:
        fetch_image(builder, job.engine.image, progress, offline=offline)
    elif local_executable(job) is None:
        wanted = executable_of(job)[0]
        where = "is not an executable file" if "/" in wanted else "is not on PATH"
        fix = "install the engine, set `command` to its executable, or give an `image`"
        raise Unavailable("engine-missing", f"{ENGINES[job.engine.name].title} is not installed: {wanted} {where}", fix)
    return runtime_for(builder)


def runtime_for(builder: ReportBuilder) -> Runtime:
    image = builder.facts.image
    return Container(image, runtime_args_of(builder.job)) if image else ProcessRuntime()


def fetch_image(builder: ReportBuilder, reference: str, progress: Progress, *, offline: bool) -> ImageFacts:
    """An image that is already here is used as it is, as `docker run` would."""
    client = find_client(builder.job.engine.runtime)
    image = inspect_image(client, reference)
    if image is None:
        if offline:
            raise Unavailable("image", f"{client} does not have {reference}, and the run is offline")
        progress.stage(f"pulling {reference}")
        check_room_for(client, reference)
        image = pull_image(client, reference, lambda line: progress.detail(builder.redact(line)))
    if (pinned := builder.job.engine.image_id) and pinned not in hashes_of(image):
        progress.stage(f"identifying {reference}")  # the pin may be its ID in another kind of store
        image = image.model_copy(update={"digest": pinned}) if has_digest(image, pinned) else with_config_digest(image)
    builder.note(image=image)
    builder.add(finding("image", Status.PASS, f"{client} has {reference} as {image.digest or image.id}"))
    return image


def package_version(job: Job) -> str | None:
    """The version of the conda package that installed the local executable, unless the file has changed since."""
    package, executable = ENGINES[job.engine.name].conda_package, local_executable(job)
    if not package or not executable or job.engine.image:
        return None
    executable = executable.resolve()
    for path in executable.parent.parent.glob(f"conda-meta/{package}-[0-9]*.json"):
        try:
            meta = json.loads(path.read_bytes())
            digest = hashlib.sha256(executable.read_bytes()).hexdigest()
            files = meta["paths_data"]["paths"]
            if any(digest in (file.get("sha256_in_prefix"), file.get("sha256")) for file in files):
                return str(meta["version"])
        except (OSError, ValueError, KeyError):
            continue
    return None


def local_executable(job: Job) -> Path | None:
    return locate(executable_of(job)[0], expand(job.engine.env.get("PATH", "")))
