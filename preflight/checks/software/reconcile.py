"""Updates each predicted crash with what the engine then did."""

import re
from collections.abc import Iterator, Sequence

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
    alarms = [found for found in predictions if found.rule in _CRASHES and found.status in (Status.WARN, Status.FAIL)]
    linked = dict(pair for crash in crashes for pair in _link(crash, alarms))
    return [linked.get(id(each)) or (_disproved(each) if served and each in alarms else each) for each in predictions]


def _link(crash: Finding, predictions: Sequence[Finding]) -> Iterator[tuple[int, Finding]]:
    """Each prediction that may explain the crash: its id, and a copy that says so and quotes the log."""
    candidates = [found for found in predictions if crash.rule in _CRASHES[found.rule]]
    logged = _text(crash)
    files = set(_SOURCE_FILE.findall(logged))
    named = [found for found in candidates if _is_named(found, files, logged)]
    # The same error can come from any library, so a gap that the log does not name is only a suspect.
    suspects = [found for found in candidates if not (files and found.rule == "kernel-gap")]
    verdict = "this is what crashed the engine" if named else "this is a likely cause of the engine's crash"
    for found in named or suspects:
        message, evidence = f"{verdict} ({crash.rule}): {found.message}", (*found.evidence, *crash.evidence[-1:])
        yield id(found), found.model_copy(update={"message": message, "evidence": evidence})


def _text(found: Finding) -> str:
    return " ".join([found.message, found.cause or "", *(evidence.text for evidence in found.evidence)])


def _is_named(prediction: Finding, files: set[str], logged: str) -> bool:
    """Whether the log names the source file or a kernel of the prediction."""
    text = _text(prediction)
    listed = [name for names in re.findall(r"kernels: ([\w:, ]+)", text) for name in names.split(", ")]
    kernels = {name.split()[0].rpartition("::")[2] for name in listed if name.strip()} - {"device_kernel"}
    words = set(re.findall(r"\w*_\w*", logged))
    return not files.isdisjoint(_SOURCE_FILE.findall(text)) or not kernels.isdisjoint(words)


def _disproved(prediction: Finding) -> Finding:
    message = f"the engine answered every test request despite this: {prediction.message}"
    return prediction.model_copy(update={"status": Status.INFO, "required": False, "message": message})
