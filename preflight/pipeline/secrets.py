"""Which of a job's values are secret."""

import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress

from preflight.core.config.job import Job
from preflight.core.findings import Finding, Status
from preflight.core.util.args import flags, values_of
from preflight.core.util.credentials import is_secret_name
from preflight.core.util.secrets import SHORT_BELOW, Redactor
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.knowledge.secrets.arguments import find_secrets, rewrite_secrets, text_of
from preflight.knowledge.secrets.launch import build_redactor, hidden_settings, hidden_values
from preflight.knowledge.secrets.variables import is_harmless
from preflight.recipe.variables import REFERENCE, expand, with_secrets

_JSON_KEY = re.compile(r"""(?<=[{,])\s*(?:"[^"]*"|'[^']*')\s*:""")
_LIBRARY_PREFIXES = ("NCCL_", "FLASHINFER_", "TRITON_", "CUDA_", "PYTORCH_")
READ_BY_ENGINES = (*_LIBRARY_PREFIXES, *(prefix for engine in ENGINES.values() for prefix in engine.variable_prefixes))


def redactor_for(job: Job, api_key: str | None = None) -> Redactor:
    keys = [("--api-key", key) for key in (api_key, api_key_of(job)) if key]
    return build_redactor([*_hidden_values(job), *keys], _public_text(job))


def given_variables(job: Job) -> dict[str, str]:
    """The recipe's `env`, and the hidden values of `-e NAME=value` in its `runtime_args`."""
    words = job.engine.runtime_args if job.engine.image else []
    passed = [secret for secret in find_secrets(words) if secret.is_passed_to_a_container]
    return job.engine.env | {secret.name: text_of(secret, words) for secret in passed}


def runtime_args_of(job: Job) -> list[str]:
    """A hidden `-e NAME=value` becomes `-e NAME`, for which the container's client reads its own environment."""
    words = with_secrets(job.engine.runtime_args, _expanded_if_set)
    for secret in find_secrets(job.engine.runtime_args):
        if secret.is_passed_to_a_container:
            words[secret.word] = words[secret.word][: secret.start - 1]
    return words


def inherited_variables(job: Job, given: Container[str]) -> dict[str, str]:
    """This process's variables that a local engine reads, except those that `given` overrides."""
    names = () if job.engine.image else sorted(os.environ)
    return {name: os.environ[name] for name in names if name.startswith(READ_BY_ENGINES) and name not in given}


def secret_names(job: Job) -> frozenset[str]:
    """The recipe's variables whose values must not appear on a command line."""
    variables = given_variables(job).items()
    return frozenset(name for name, value in variables if not is_harmless(name, value) or REFERENCE.search(value))


def api_key_of(job: Job) -> str | None:
    """The API key that the recipe configures for the engine."""
    variable = ENGINES[job.engine.name].api_key_variable or ""
    inherited = None if job.engine.image else os.environ.get(variable)
    given = values_of(job.engine.args, "--api-key")
    with suppress(ValueError):  # an unset variable; only `--url` gets here with one
        if key := expand(given[0] if given else given_variables(job).get(variable, "")) or inherited:
            return ENGINES[job.engine.name].first_key(key)
    return None


def check_references(job: Job) -> Iterator[Finding]:
    for name in dict.fromkeys(REFERENCE.findall(" ".join(with_secrets(job.engine.args, lambda _: "")))):
        yield finding("variable-in-args", Status.WARN, f"${{{name}}} in args reaches the engine as it is typed")


def _hidden_values(job: Job) -> Iterator[tuple[str, str]]:
    entry = job.engine
    variables = inherited_variables(job, ()) | {name: _expanded_if_set(text) for name, text in entry.env.items()}
    yield from hidden_values(variables)
    yield from hidden_settings(job.config.settings if job.config else {})
    in_words = list(hidden_values({}, entry.command or (), entry.args, entry.runtime_args))
    yield from ((name, _expanded_if_set(text)) for name, text in in_words)
    for name, text in (*entry.env.items(), *in_words):  # each `${VAR}` by itself, too
        if not is_harmless(name, _expanded_if_set(text)):
            yield from ((name, os.environ.get(source, "")) for source in REFERENCE.findall(text))
    yield from (
        (name, value) for name, value in os.environ.items() if is_secret_name(name) and len(value) >= SHORT_BELOW
    )


def _public_text(job: Job) -> str:
    """Text that must stay unmasked, because the engine logs it and checks read it. Names and keys are no part of it."""
    args = flags(rewrite_secrets(job.engine.args, lambda *_: ""))
    values = (_JSON_KEY.sub("", value) for _, given in args for value in given)
    return " ".join([job.model.id, str(job.model_path or ""), job.engine.version, *values])


def _expanded_if_set(text: str) -> str:
    """`plan` and `--url` do not need the variables that a recipe refers to."""
    try:
        return expand(text)
    except ValueError:
        return text
