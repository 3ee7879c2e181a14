"""Keeps apart the services in a log, such as Compose's containers, and each start of their engines."""

from preflight.core.facts.log import END_MARK, MOST_WARNINGS, STOP_MARK, LogFacts, Start
from preflight.core.names import EngineName
from preflight.logscan.lines import Line, exited_service
from preflight.logscan.matcher import Hit
from preflight.logscan.start_parser import StartParser


class _Service:
    def __init__(self, name: str, source: str) -> None:
        self.name, self._source = name, source
        self.reading, self._line = StartParser(source), 1
        self._earlier: dict[str, Start] = {}
        self._was_engine = False

    @property
    def is_engine(self) -> bool:
        return self._was_engine or self.reading.names_an_engine

    def read(self, number: int, line: Line, hits: list[Hit], engine: EngineName | None) -> None:
        if self.reading.is_followed_by(line, hits):
            self.reading.supersede()
            self._was_engine = self.is_engine
            self._keep(self._start(engine, number - 1, latest=False))
            self.reading, self._line = StartParser(self._source), number
        self.reading.read(number, line, hits)

    def starts(self, engine: EngineName | None, lines: int, *, judged: bool) -> list[Start]:
        return [*self._earlier.values(), self._start(engine, lines, latest=judged)]

    def _keep(self, start: Start) -> None:
        """The first start of a loop stands for all, but for their warnings."""
        first = self._earlier.get(gist := _gist(start.log), start)
        warnings = {each.text: each for each in (*first.log.warnings, *start.log.warnings)}
        more = first.log.more_warnings or start.log.more_warnings or len(warnings) > MOST_WARNINGS
        update = {"warnings": tuple(warnings.values())[:MOST_WARNINGS], "more_warnings": more}
        self._earlier[gist] = first._replace(log=first.log.model_copy(update=update))

    def _start(self, engine: EngineName | None, lines: int, *, latest: bool) -> Start:
        return Start(self.reading.facts(engine, lines), self.name, self._line, latest)


class Starts:
    def __init__(self, source: str, engine: EngineName | None) -> None:
        self._source, self._engine = source, engine
        self.has_stop_mark = False
        self._services: dict[str, _Service] = {}
        self._last_engine: _Service | None = None

    def read(self, number: int, line: Line, hits: list[Hit]) -> None:
        if hits and all(hit.signature.means == "serving" for hit in hits):
            self._read_routine(number, line, hits)
            return
        service = self._service_of(line)
        if not hits and line.message.endswith((STOP_MARK, END_MARK)):  # a logged prompt has a hit
            self.has_stop_mark = True
            for each in [service] if line.service else self._services.values():
                each.reading.mark(shutdown=line.message.endswith(STOP_MARK))
            return
        service.read(number, line, hits, self._engine)
        if service.is_engine:
            self._last_engine = service
        stop = next((hit.signature for hit in hits if hit.signature.means == "stopping"), None)
        if stop and not line.service:  # their launcher stops them all
            for other in self._services.values():
                other.reading.stop(sure=not stop.vague)

    def finish(self, lines: int) -> list[Start]:
        services = list(self._services.values()) or [self._named("")]
        engines = [service for service in services if service.is_engine]
        starts = [
            start if service in engines or not engines else _beside_the_engine(start)
            for service in services
            for start in service.starts(self._engine, lines, judged=service in (engines or services))
        ]
        archs = {start.log.arch for start in starts} - {None}
        if len(archs) == 1:  # one line about the GPU holds for the machine
            starts = [start._replace(log=start.log.model_copy(update={"arch": next(iter(archs))})) for start in starts]
        return starts

    def _read_routine(self, number: int, line: Line, hits: list[Hit]) -> None:
        """In a run of such lines, repeating an earlier one must change nothing, since `Routine` leaves repeats out."""
        service = self._named(line.service)
        was_engine = service.is_engine
        service.reading.read(number, line, hits)
        if service.is_engine and not was_engine:
            self._last_engine = service

    def _service_of(self, line: Line) -> _Service:
        plain = self._services.get("")
        if exited := exited_service(line):  # Compose may put the project's name in front
            known = [name for name in self._services if name and exited.endswith((f"-{name}", f"_{name}"))]
            if exited in self._services or not (known or (plain and plain.is_engine)):
                return self._named(exited)
            return self._named(max(known, key=len, default=""))
        if line.service:
            return self._named(line.service)
        return plain if plain and plain.is_engine else self._last_engine or self._named("")

    def _named(self, name: str) -> _Service:
        if name not in self._services:
            self._services[name] = _Service(name, self._source)
        return self._services[name]


def _gist(log: LogFacts) -> str:
    """What the starts of a loop have in common."""
    kernels = {"__all__": {"evidence"}}
    varying = {"lines": True, "warnings": True, "more_warnings": True, "kv_cache_tokens": True}
    return log.model_dump_json(exclude={**varying, "choices": kernels, "downgrades": kernels, "problems": kernels})


def _beside_the_engine(start: Start) -> Start:
    """Another program's crash is only listed. An error that a rule knows may be an engine's that got no further."""
    log = start.log
    kept = tuple(problem for problem in log.problems if problem.rule != "engine-crash")
    listed = (problem.evidence[0] for problem in log.problems if problem.rule == "engine-crash")
    update = {"problems": kept, "warnings": (*log.warnings, *listed), "crashed": log.crashed and bool(kept)}
    return start._replace(log=log.model_copy(update=update))
