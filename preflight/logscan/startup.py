"""Tells whether an engine finished starting."""

from preflight.core.names import EngineName
from preflight.knowledge.log_formats import FORMATS, of_all_engines
from preflight.logscan.matcher import Hit

_SERVER_PROCESSES, _CORE_PROCESSES = of_all_engines("server_processes"), of_all_engines("core_processes")


class Startup:
    def __init__(self) -> None:
        self._finished = False
        self._listening = False  # the web server is up
        self._is_server = False
        self._built = False
        self._has_unnamed_parent = False  # a script that embeds the engine logs without a process name
        self._built_by_child = False

    def note(self, hit: Hit, process: str) -> None:
        signature, means = hit.signature, hit.signature.means
        self._built |= signature.finished or means == "built"
        self._finished |= signature.finished or (means in ("ready", "serving") and not signature.vague)
        self._listening |= means == "ready"
        if means == "serving":
            self._is_server |= hit.engine is None  # the web server's line
        else:
            is_banner = means == "start" and hit.engine is not None and FORMATS[hit.engine].banner_is_server
            self._is_server |= means == "ready" or is_banner or process.lower().startswith(_SERVER_PROCESSES)
        self._has_unnamed_parent |= means == "progress" and not process
        self._built_by_child |= means == "built" and process.startswith(_CORE_PROCESSES)

    @property
    def is_embedded(self) -> bool:
        """The engine was built, and nothing shows a server around it."""
        return self._built and not self._is_server

    def finished(self, engine: EngineName | None) -> bool:
        embedded = self._built_by_child and self._has_unnamed_parent and not self._is_server
        return self._finished or embedded or (self._listening and not self.is_warming_up(engine))

    def is_warming_up(self, engine: EngineName | None) -> bool:
        return engine is not None and FORMATS[engine].listens_before_warmup and self._listening and not self._finished
