"""Tells whether one start of an engine got to its end."""

from preflight.core.names import EngineName
from preflight.core.signatures import Signature


class Startup:
    def __init__(self) -> None:
        self._finished = False
        self._listening = False  # the web server is up
        self._is_server = False
        self._has_unnamed_parent = False  # vLLM's processes have names in the log, but a script that embeds it has none
        self._built_by_child = False

    def note(self, signature: Signature, process: str) -> None:
        means = signature.means
        self._finished |= signature.finished or (means in ("ready", "serving") and not signature.vague)
        self._listening |= means == "ready"
        self._is_server |= means in ("start", "ready") or process.lower().startswith("apiserver")
        self._has_unnamed_parent |= means == "progress" and not process
        self._built_by_child |= means == "built" and process.startswith("EngineCore")

    @property
    def is_server(self) -> bool:
        """False for an engine that a script embeds, and where the log does not say."""
        return self._is_server

    def finished(self, engine: EngineName | None) -> bool:
        embedded = self._built_by_child and self._has_unnamed_parent and not self._is_server
        return self._finished or embedded or (self._listening and not self.is_warming_up(engine))

    def is_warming_up(self, engine: EngineName | None) -> bool:
        """SGLang listens first, and warms up afterwards."""
        return engine is EngineName.SGLANG and self._listening and not self._finished
