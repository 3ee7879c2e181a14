"""Tells whether one start of an engine got to its end."""

from preflight.core.names import EngineName
from preflight.logscan.matcher import Hit


class Startup:
    def __init__(self) -> None:
        self._finished = False
        self._listening = False  # the web server is up
        self._is_server = False
        self._built = False
        self._has_unnamed_parent = False  # vLLM's processes have names in the log, but a script that embeds it has none
        self._built_by_child = False

    def note(self, hit: Hit, process: str) -> None:
        signature, means = hit.signature, hit.signature.means
        self._built |= signature.finished or means == "built"
        self._finished |= signature.finished or (means in ("ready", "serving") and not signature.vague)
        self._listening |= means == "ready"
        if means == "serving":
            self._is_server |= hit.engine is None  # the web server's line
        else:
            self._is_server |= means == "ready" or (means == "start" and hit.engine is EngineName.VLLM)
            self._is_server |= process.lower().startswith("apiserver")
        self._has_unnamed_parent |= means == "progress" and not process
        self._built_by_child |= means == "built" and process.startswith("EngineCore")

    @property
    def is_embedded(self) -> bool:
        """The engine was built, and nothing shows a server around it."""
        return self._built and not self._is_server

    def finished(self, engine: EngineName | None) -> bool:
        embedded = self._built_by_child and self._has_unnamed_parent and not self._is_server
        return self._finished or embedded or (self._listening and not self.is_warming_up(engine))

    def is_warming_up(self, engine: EngineName | None) -> bool:
        """SGLang listens first, and warms up afterwards."""
        return engine is EngineName.SGLANG and self._listening and not self._finished
