"""Says what was taken from an engine's own config file."""

from collections.abc import Iterator

from preflight.core.config.job import Job
from preflight.core.findings import Finding, Status
from preflight.core.util.args import flags, has_flag
from preflight.core.util.text import comma_list, counted, printable
from preflight.knowledge.catalogue import finding
from preflight.knowledge.config_file import ConfigFormat


def check_config_file(job: Job) -> Iterator[Finding]:
    known, config = ConfigFormat.of(job.engine.name), job.config
    for flag in () if known.takes_equals else known.flags:
        if any(word.startswith(f"{flag}=") for word in job.engine.args):
            message = f"the engine ignores the file of {flag}=FILE"
            yield finding("config-file", Status.WARN, message, fix=f"write {flag} FILE, with a space")
    if not config:
        return
    if config.overruled_size and job.gpus:
        message = (
            f"{config.path} sets a tensor-parallel size of {config.overruled_size}, "
            f"but gpus.count replaces it with {job.gpus.count}"
        )
        yield finding("config-file", Status.WARN, message)
    for key in config.ignored:
        if not has_flag(job.engine.args, f"--no-{key}", f"--{key}"):
            message = f"the engine ignores `{key}: false` in {config.path}"
            yield finding("config-file", Status.WARN, message, fix=f"add --no-{key} to `args`")
    unknown = f"; the effect of {printable(comma_list(config.unknown))} is not predicted" if config.unknown else ""
    count = counted(len(list(flags(config.words))), "setting")
    yield finding("config-file", Status.INFO, f"{count} of {config.path} counted as flags{unknown}")
