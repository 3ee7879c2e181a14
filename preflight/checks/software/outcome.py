"""Sets predictions beside what the engine then did."""

import re
from collections.abc import Sequence

from preflight.core.findings import Finding, Status

# Each rule that predicts a crash, with the rules under which a log shows that crash.
_CRASHES = {
    "kernel-gap": {"no-kernel-image"},
    "no-kernel-image": {"no-kernel-image"},
    "torch-arch-unsupported": {"torch-arch-unsupported", "no-kernel-image"},
    "ptx-toolchain": {"ptx-toolchain"},
    "driver-too-old": {"driver-too-old", "driver-library-mismatch"},
    "driver-library-mismatch": {"driver-library-mismatch"},
    "illegal-instruction": {"illegal-instruction"},
    "missing-library": {"missing-library"},
    "cuda-mixed": {"missing-library"},
    "unsupported-model": {"unsupported-model"},
    "jit-tools": {"jit-compile-failed"},
    "cuda-toolkit-too-old": {"cuda-toolkit-too-old", "jit-compile-failed"},
    "tensorrt-engine": set(),
}
_SOURCE_FILE = re.compile(r"\w+\.cu\b")


def reconcile(predictions: list[Finding], observed: Sequence[Finding], *, served: bool) -> list[Finding]:
    """`served`: the engine started and answered every test request."""
    crashes = [found for found in observed if found.status is Status.FAIL and found not in predictions]
    open_ones = [
        found for found in predictions if found.rule in _CRASHES and found.status in (Status.WARN, Status.FAIL)
    ]
    ties = {id(found): tied for crash in crashes for found, tied in _ties(crash, open_ones)}
    return [
        ties.get(id(found)) or (_outlived(found) if served and found in open_ones else found) for found in predictions
    ]


def _ties(crash: Finding, predictions: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
    candidates = [found for found in predictions if crash.rule in _CRASHES[found.rule]]
    said = _text(crash)
    files = set(_SOURCE_FILE.findall(said))
    if named := [found for found in candidates if _names(found, files, said)]:
        return [(found, _tied(found, crash, "this is what crashed the engine")) for found in named]
    # The same error can come from any library, so a gap that the log does not name is only a suspect.
    suspects = [found for found in candidates if not (files and found.rule == "kernel-gap")]
    return [(found, _tied(found, crash, "this is a likely cause of the engine's crash")) for found in suspects]


def _text(found: Finding) -> str:
    return " ".join([found.message, found.cause or "", *(evidence.text for evidence in found.evidence)])


def _names(prediction: Finding, files: set[str], said: str) -> bool:
    text = _text(prediction)
    listed = [name for names in re.findall(r"kernels: ([\w:, ]+)", text) for name in names.split(", ")]
    kernels = {name.split()[0].rpartition("::")[2] for name in listed if name.strip()} - {"device_kernel"}
    words = set(re.findall(r"\w*_\w*", said))
    return not files.isdisjoint(_SOURCE_FILE.findall(text)) or not kernels.isdisjoint(words)


def _tied(prediction: Finding, crash: Finding, verdict: str) -> Finding:
    message = f"{verdict} ({crash.rule}): {prediction.message}"
    return prediction.model_copy(update={"message": message, "evidence": (*prediction.evidence, *crash.evidence[-1:])})


def _outlived(prediction: Finding) -> Finding:
    message = f"the engine answered every test request despite this: {prediction.message}"
    return prediction.model_copy(update={"status": Status.INFO, "required": False, "message": message})
