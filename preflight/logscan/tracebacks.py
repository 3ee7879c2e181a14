"""Tells the traceback of a user's own script from one that passes through an engine."""

import re

from preflight.logscan.lines import Line

_FRAME = re.compile(r'File "(?P<path>[^"]+)", line \d+, in (?P<function>\S+)$')
_RUNPY = re.compile(r"\brunpy\b")  # its frames come first under `python -m`
_INSTALLED = re.compile(r"-packages[/\\]")
# The engines, and the libraries in which their errors are raised.
_OF_AN_ENGINE = re.compile(
    r"(?:^|[/\\])(?:vllm|sglang|sgl_kernel|tensorrt_llm|llama_cpp|torch|triton|flashinfer|flash_attn|deep_gemm|ray)[/\\]"
)


class Traceback:
    """The frames of one traceback, from its head on."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.avoids_engine = False  # it has frames, and none is an engine's
        self.script: str | None = None  # the program at its top, if that is not an engine's or an installed one
        self._frames = 0

    def read(self, line: Line, *, engines_program: bool) -> None:
        if not (frame := _FRAME.match(line.message)) or _RUNPY.search(frame["path"]):
            return
        path, first = frame["path"], not self._frames
        if first and frame["function"] == "<module>" and not _INSTALLED.search(path):
            self.script = path
        in_engine = (
            engines_program or line.engine or line.process or (path != self.script and _OF_AN_ENGINE.search(path))
        )
        self.avoids_engine = (first or self.avoids_engine) and not (in_engine or line.elided)
        self._frames += 1
