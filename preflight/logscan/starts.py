"""Splits a log by service, such as a Compose container, and each service's lines by start of its engine."""

import re

from preflight.core.facts.log import END_MARK, MOST_WARNINGS, STOP_MARK, LogFacts, Start
from preflight.core.names import EngineName
from preflight.logscan.lines import LONGEST_NAME, Line
from preflight.logscan.matcher import Hit
from preflight.logscan.start_parser import StartParser

_EXITED = re.compile(rf"(\S{{1,{LONGEST_NAME}}}) exited with code \d")  # Compose, about a container


class _Service:
    def __init__(self, name: str, source: str, engine: EngineName | None) -> None:
        self.name, self._source, self._engine = name, source, engine
        self.parser, self._line = StartParser(source), 1
        self.earlier: dict[str, Start] = {}  # by their fingerprint
        self._was_engine = False

    @property
    def is_engine(self) -> bool:
        return self._was_engine or self.parser.names_an_engine

    def read(self, number: int, line: Line, hits: list[Hit]) -> None:
        if self.parser.is_followed_by(line, hits):
            self.parser.supersede()
            self._was_engine = self.is_engine
            self._keep(self.start(number - 1, latest=False))
            self.parser, self._line = StartParser(self._source), number
        self.parser.read(number, line, hits)

    def _keep(self, start: Start) -> None:
        """Of the equal starts of a crash loop only the first is kept, with the warnings of all."""
        first = self.earlier.get(key := _fingerprint(start.log), start)
        warnings = {each.text: each for each in (*first.log.warnings, *start.log.warnings)}
        more = first.log.more_warnings or start.log.more_warnings or len(warnings) > MOST_WARNINGS
        update = {"warnings": tuple(warnings.values())[:MOST_WARNINGS], "more_warnings": more}
        self.earlier[key] = first._replace(log=first.log.model_copy(update=update))

    def start(self, lines: int, *, latest: bool) -> Start:
        return Start(self.parser.facts(self._engine, lines), self.name, self._line, latest)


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
        if not hits and line.message.endswith((STOP_MARK, END_MARK)):  # a prompt that quotes a mark has a hit
            self.has_stop_mark = True
            for each in [service] if line.service else self._services.values():
                each.parser.mark(shutdown=line.message.endswith(STOP_MARK))
            return
        service.read(number, line, hits)
        if service.is_engine:
            self._last_engine = service
        stop = next((hit.signature for hit in hits if hit.signature.means == "stopping"), None)
        if stop and not line.service:  # the launcher stops every service
            for other in self._services.values():
                other.parser.stop(sure=not stop.vague)

    def finish(self, lines: int) -> list[Start]:
        services = list(self._services.values()) or [self._named("")]
        engines = [service for service in services if service.is_engine]
        starts = [
            start if service in engines or not engines else _without_crashes(start)
            for service in services
            for start in (*service.earlier.values(), service.start(lines, latest=service in (engines or services)))
        ]
        archs = {start.log.arch for start in starts} - {None}
        if len(archs) == 1:  # one line about the GPU holds for the machine
            starts = [start._replace(log=start.log.model_copy(update={"arch": next(iter(archs))})) for start in starts]
        return starts

    def _read_routine(self, number: int, line: Line, hits: list[Hit]) -> None:
        """Repeating a routine line must change nothing, since `Routine` leaves out repeats."""
        service = self._named(line.service)
        was_engine = service.is_engine
        service.parser.read(number, line, hits)
        if service.is_engine and not was_engine:
            self._last_engine = service

    def _service_of(self, line: Line) -> _Service:
        plain = self._services.get("")
        if not line.level and (match := _EXITED.match(line.message)):
            exited = match[1]  # Compose may put the project's name in front
            known = [name for name in self._services if name and exited.endswith((f"-{name}", f"_{name}"))]
            if exited in self._services or not (known or (plain and plain.is_engine)):
                return self._named(exited)
            return self._named(max(known, key=len, default=""))
        if line.service:
            return self._named(line.service)
        return plain if plain and plain.is_engine else self._last_engine or self._named("")

    def _named(self, name: str) -> _Service:
        if name not in self._services:
            self._services[name] = _Service(name, self._source, self._engine)
        return self._services[name]


def _fingerprint(log: LogFacts) -> str:
    """Equal for the starts of a crash loop: their facts without line numbers, warnings and cache size."""
    varying = dict.fromkeys(("lines", "warnings", "more_warnings", "kv_cache_tokens"), True)
    evidence = {key: {"__all__": {"evidence"}} for key in ("choices", "downgrades", "problems")}
    return log.model_dump_json(exclude={**varying, **evidence})


def _without_crashes(start: Start) -> Start:
    """A crash of a service that is no engine is only listed. A known error stays: an engine may have failed early."""
    log = start.log
    kept = tuple(problem for problem in log.problems if problem.rule != "engine-crash")
    listed = (problem.evidence[0] for problem in log.problems if problem.rule == "engine-crash")
    update = {"problems": kept, "warnings": (*log.warnings, *listed), "crashed": log.crashed and bool(kept)}
    return start._replace(log=log.model_copy(update=update))
