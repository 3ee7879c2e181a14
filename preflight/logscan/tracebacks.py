"""Tells from a traceback's frames whether it is a user's script's or the engine's, and whether it was caught."""

import re

from preflight.logscan.lines import Line

_FRAME = re.compile(r'File "(?P<path>[^"]+)", line \d+, in (?P<function>\S+)$')
_RUNPY = re.compile(r"\brunpy\b")  # its frames come first under `python -m`
_INSTALLED = re.compile(r"-packages[/\\]")
_MAIN_REACH = 5  # lines from "Traceback" to the frame of the engine's entry point, past runpy's frames
# The packages of the engines, and of the libraries in which their errors are raised.
_ENGINE_PATH = re.compile(
    r"(?:^|[/\\])(?:vllm|sglang|sgl_kernel|tensorrt_llm|llama_cpp|torch|triton|flashinfer|flash_attn|deep_gemm|ray)[/\\]"
)


class Traceback:
    def __init__(self, line: int) -> None:
        self.line = line
        self.avoids_engine = False  # it has frames, and none is an engine's
        self.script: str | None = None  # the path of the outermost frame, if that is not in an installed package
        self.uncaught = False  # it goes up to the engine's entry point, so its exception ends the engine
        self._frames = 0

    def read(self, number: int, line: Line, meanings: list[str]) -> None:
        is_main = "main" in meanings
        self.uncaught = (self.uncaught or (is_main and number - self.line <= _MAIN_REACH)) and "client" not in meanings
        if not (frame := _FRAME.match(line.message)) or _RUNPY.search(frame["path"]):
            return
        path, first = frame["path"], not self._frames
        if first and frame["function"] == "<module>" and not _INSTALLED.search(path):
            self.script = path
        in_engine = is_main or line.engine or line.process or (path != self.script and _ENGINE_PATH.search(path))
        self.avoids_engine = (first or self.avoids_engine) and not (in_engine or line.elided)
        self._frames += 1
