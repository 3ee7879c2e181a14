"""Checks the version and the model that a running engine reports against the recipe."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from preflight.core.config.job import Job
from preflight.core.facts.serving import Identity
from preflight.core.findings import Finding, Status
from preflight.core.names import is_hub_id
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding

_ONE_SERVER = "test one server, not a load balancer, and leave it unchanged until the run is over"
_CACHED_MODEL = re.compile(r"/models--([^/]+?)--([^/]+)/snapshots/([0-9a-f]{40})")


def check_version(job: Job, identity: Identity) -> Finding:
    engine, pin = ENGINES[job.engine.name], job.engine.version
    matches = engine.matches_pin(pin, identity)
    stated = f"{engine.title} {_stated(identity)}"
    if matches is None:
        fix = f'pin the commit: version: "{identity.commit}"' if identity.commit else None
        message = f"{stated}, so the pin {pin} cannot be checked"
        return finding("version-pin", Status.UNKNOWN, message, required=True, expected=pin, fix=fix)
    if matches:
        return finding("version-pin", Status.PASS, f"{stated}, as pinned", required=True)
    return finding("version-pin", Status.FAIL, f"{stated}, but the recipe pins {pin}", expected=pin)


def _stated(identity: Identity) -> str:
    if identity.version:
        return f"{identity.version} is running" + (f" (commit {identity.commit})" if identity.commit else "")
    known = [
        *([f"it states commit {identity.commit}"] if identity.commit else []),
        *([f"its package is version {identity.package_version}"] if identity.package_version else []),
    ]
    return "does not state its version" + (f"; {' and '.join(known)}" if known else "")


def choose_served_name(job: Job, identity: Identity) -> str:
    """Of several names (aliases, LoRA adapters), the recipe's own, or else the first."""
    names = identity.served_names
    return next((name for name in names if _base(name) == _base(job.model.id)), names[0] if names else job.model.id)


def check_served_model(job: Job, identity: Identity, commit: str | None, file: str | None) -> Finding:
    """For a server that we did not start. `commit` and `file` are those of the recipe's checkpoint, where known."""
    expected = file or job.model.id
    if not (path := identity.model_path):
        name = choose_served_name(job, identity) if identity.served_names else ""
        if _base(name) == _base(expected):
            return finding("served-model", Status.PASS, f"the server names its model {name}")
        said = f"calls its model {name}" if name else "names no model"
        return finding("served-model", Status.WARN, f"the server {said}, and does not say what it has loaded")
    same = _same_checkpoint(job, path, commit, file)
    if same is None:
        message = f"the server has loaded {path}, which does not show whether it is {expected}"
        return finding("served-model", Status.UNKNOWN, message, required=True)
    status = Status.PASS if same else Status.FAIL
    return finding("served-model", status, f"the server has loaded {path}", expected=None if same else expected)


def _same_checkpoint(job: Job, path: str, commit: str | None, file: str | None) -> bool | None:
    """None where the path could be any checkpoint, as /model in a container could."""
    if path.endswith(".gguf") and file:
        # llama.cpp's own downloads put the repository's name before the file's.
        return True if _base(path).endswith(_base(file)) else None if _base(path) == "model.gguf" else False
    if job.model_path is None and (cached := _CACHED_MODEL.search(path)):
        if f"{cached[1]}/{cached[2]}".lower() != job.model.id.lower():
            return False
        return True if commit in (None, cached[3]) else False if job.model.revision == commit else None
    if job.model_path is None and is_hub_id(path) and not path.startswith("models/"):
        return path.lower() == job.model.id.lower()  # several publishers use one name for different checkpoints
    return True if _base(path) == _base(str(job.model_path or job.model.id)) else None


def check_unchanged(before: Identity, after: Identity, model: str) -> Iterator[Finding]:
    """A server can be replaced, or load other weights, while it is tested. `model` is the name that requests gave."""
    names = model if model in after.served_names else ", ".join(after.served_names)
    stated = [
        ("version-pin", "version", before.version, after.version),
        ("version-pin", "commit", before.commit, after.commit),
        ("served-model", "model", before.model_path, after.model_path),
        ("served-model", "model's name", model if before.served_names else None, names),
        *(("effective-settings", key, value, after.settings.get(key)) for key, value in before.settings.items()),
    ]
    for rule, what, old, new in stated:
        if old and not new:
            message = f"the server stated {old} as its {what} before the tests, and states none after them"
            yield finding(rule, Status.UNKNOWN, message, required=True, expected=old, fix=_ONE_SERVER)
        elif old and old != new:
            message = f"the server's {what} was {old} before the tests, and is {new} after them"
            yield finding(rule, Status.FAIL, message, expected=old, fix=_ONE_SERVER)


def model_or_version(text: str) -> str:
    """A version without its prefix and local part; a path's last part, since vLLM may log a hub id as a snapshot."""
    cached = _CACHED_MODEL.search(text)
    return _base(cached[2] if cached else text).partition("+")[0].lstrip("vb")


def _base(path: str) -> str:
    return PurePosixPath(path).name.lower()
