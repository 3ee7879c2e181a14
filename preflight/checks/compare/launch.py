"""How the engine was started, and the configuration that it then echoed."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from preflight.checks.compare.rows import Result, Values, known_rows, text_row, text_rows
from preflight.core.facts.compare import Section
from preflight.core.facts.serving import LaunchFacts
from preflight.core.findings import Status
from preflight.core.names import EngineName
from preflight.core.runs import RunReport
from preflight.core.util.args import canonical, flags, has_flag
from preflight.core.util.secrets import MASK
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.knowledge.config_file import ConfigFormat
from preflight.knowledge.secrets.arguments import VARIABLE_FLAGS, rewrite_secrets
from preflight.knowledge.secrets.launch import IN_CONFIG, hidden_launch
from preflight.knowledge.secrets.variables import is_harmless

# These differ from run to run, or follow from the model, the GPUs or --offline, and so would hide the real changes.
_OUR_FLAGS = ("--alias", "--served-model-name")
_OUR_CONTAINER_FLAGS = ("--name", "--publish", "--volume", "--mount", "--gpus", "--device", "--entrypoint")
_OUR_VARIABLES = (
    *("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES", "no_proxy", "NO_PROXY"),
    *("HF_HUB_CACHE", "HF_HUB_OFFLINE", "FLASHINFER_NO_DOWNLOAD"),
)
# Shown elsewhere: among the pins, the kernels and the capacity.
_OTHER_SETTINGS = ("model", "model_path", "model_class", "kv_cache_dtype", "kv_cache_gib")
_OUR_SETTINGS = ("host", "port", "served_model_name")
_CONFIG_TITLE = "Config file"
_HIDDEN_CHANGE = {"judgement": "changed", "change": "a hidden value changed"}


def compare_launch(old: RunReport, new: RunReport) -> Section:
    if old.engine is not new.engine:
        return Section(title="Launch", rows=())
    before, after = (run.facts.launch and hidden_launch(run.facts.launch) for run in (old, new))
    rows = {row.name: row for row in text_rows(_launch(old, before), _launch(new, after))}
    rows |= {
        name: row.model_copy(update={"judgement": "incomparable", "change": "one run does not show it"})
        for name, row in rows.items()
        if _may_hide(before, name, row.old, row.new) or _may_hide(after, name, row.new, row.old)
    }
    for name in (name for name in _changed_secrets(before, after) if not name.startswith(IN_CONFIG)):
        row = rows.get(name) or rows.get(f"container {name}") or text_row(name, MASK, MASK)
        rows[row.name] = row.model_copy(update=_HIDDEN_CHANGE)
    return Section(title="Launch", rows=tuple(rows.values()))


def compare_config(old: RunReport, new: RunReport) -> Result:
    """The settings in the engine's own config file."""
    if old.engine is not new.engine or not (old.facts.launch and new.facts.launch):
        return Result(Section(title=_CONFIG_TITLE, rows=()))
    before, after = _config(old.engine, old.facts.launch), _config(new.engine, new.facts.launch)
    if before is None or after is None:
        which = "runs have" if before is after else "old run has" if before is None else "new run has"
        why = f"the {which} no record of the settings in the engine's config file"
        remark = finding("incomparable", Status.INFO, why, component="config file", fix="")
        return Result(Section(title=_CONFIG_TITLE, rows=(), note=f"Not compared: {why}."), remarks=[remark])
    hidden = _changed_secrets(old.facts.launch, new.facts.launch)
    rows = (
        row.model_copy(update=_HIDDEN_CHANGE) if IN_CONFIG + row.name in hidden else row
        for row in text_rows(before, after)
    )
    return Result(Section(title=_CONFIG_TITLE, rows=tuple(rows)))


def _config(name: EngineName, launch: LaunchFacts) -> Values | None:
    """None if there is a file, but the report is of an earlier release or the file was inside the image."""
    if launch.config is None:
        return None if has_flag(launch.command, *ConfigFormat.of(name).flags) else {}
    return {key: value or '""' for key, value in launch.config.items() if canonical(f"--{key}") not in _our_flags(name)}


def _our_flags(name: EngineName) -> list[str]:
    return list(map(canonical, (*_OUR_FLAGS, *ENGINES[name].address_flags, *ENGINES[name].model_flags)))


def compare_settings(old: RunReport, new: RunReport) -> Section:
    """Compares only the settings that both runs logged, since releases differ in what they print."""
    rows = known_rows(_settings(old), _settings(new))
    return Section(title="Engine settings", rows=tuple(row for row in rows if row.old and row.new))


def _may_hide(launch: LaunchFacts | None, name: str, masked: str | None, shown: str | None) -> bool:
    """Whether the mask may hide the other run's value. An old report may have masked `1` because a key was `1`."""
    if not (launch and masked and shown) or masked == shown or name in (launch.fingerprints or {}):
        return False
    return fnmatchcase(shown, "*".join(map(glob.escape, masked.split(MASK))))


def _changed_secrets(old: LaunchFacts | None, new: LaunchFacts | None) -> list[str]:
    before, after = ((launch and launch.fingerprints) or {} for launch in (old, new))
    return [name for name in before if after.get(name, before[name]) != before[name]]


def _launch(run: RunReport, launch: LaunchFacts | None) -> Values | None:
    """Every hidden value becomes the mask, even `${VAR}`. Only its fingerprint shows whether it has changed."""
    image, engine = run.facts.image, ENGINES[run.engine]
    if launch is None:
        return None
    container: Sequence[str] = ()
    words = rewrite_secrets(launch.command, lambda *_: MASK)
    if image and image.id in words:
        container, words = words[: words.index(image.id)], words[words.index(image.id) + 1 :]
    # What comes before the executable is a launcher, such as `numactl -m 0`.
    end = next((index + 1 for index, word in enumerate(words) if word.rpartition("/")[2] == engine.executable), 0)
    given = (value.partition("=") for name, values in flags(container) if name in VARIABLE_FLAGS for value in values)
    variables = launch.inherited | {name: value for name, _, value in given} | launch.env
    variables = {
        name: value if is_harmless(name, value) and MASK not in value else MASK for name, value in variables.items()
    }
    runtime_flags = _flags(container, (*_OUR_CONTAINER_FLAGS, *VARIABLE_FLAGS))
    return {
        **_flags(words[end:], _our_flags(run.engine)),
        **{name: value or '""' for name, value in variables.items() if name not in _OUR_VARIABLES},
        **{f"container {name}": value for name, value in runtime_flags.items()},
        "command": " ".join(words[:end] or (() if container else words[:1])) or None,
    }


def _flags(words: Sequence[str], left_out: Sequence[str]) -> dict[str, str]:
    found: dict[str, list[str]] = defaultdict(list)
    for name, values in flags(words):
        if name not in map(canonical, left_out):
            found[name] += values
    return {name: " ".join(values) or "on" for name, values in found.items()}


def _settings(run: RunReport) -> Values:
    if not (log := run.facts.log):
        return {}
    graphs = None if log.cuda_graphs is None else "on" if log.cuda_graphs else "off"
    left_out = (*_OTHER_SETTINGS, *_OUR_SETTINGS)
    return {"CUDA graphs": graphs} | {key: value for key, value in log.settings.items() if key not in left_out}
