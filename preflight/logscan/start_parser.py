"""Turns the lines of one start of an engine into facts."""

import re
from collections import defaultdict
from contextlib import suppress

from preflight.core.arch import Arch
from preflight.core.config.signatures import OF_FRAMES, Signature
from preflight.core.facts.log import LogFacts
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.core.findings import Evidence
from preflight.core.names import EngineName
from preflight.core.util.secrets import Redactor
from preflight.core.util.text import excerpt
from preflight.logscan.choices import Choices
from preflight.logscan.errors import Error, ErrorTracker
from preflight.logscan.lines import Line
from preflight.logscan.matcher import Hit
from preflight.logscan.settings import read_settings
from preflight.logscan.startup import Startup

_EXCEPTION = re.compile(
    r"(?:(?:(?:\w+\.)*(?:\w+Error|\w*Exception)|[\w.]+\.(?:exc|errors)\.\w+)(?::|$)|what\(\):)(?P<text>.)?"
)
_PYTHON_WARNING = re.compile(r"(?:\S+:\d+: )?\w*Warning:|warn(?:ing)?:", re.IGNORECASE)
_UNLEVELLED = re.compile(
    r"[Ff]alling back|\b[Ff]allback to|^Fail(?:ed)? to|^(?:\S+ )?[Ee]rror:|^\[?WARN"
    r"|may be (?:degraded|affected)|is ignored|quantizes the activations of"
)
_TRACEBACK = "Traceback (most recent call last)"
_ENDS_A_START = ("ready", "serving", "stopping", "died")
_LOADING = ("load", "weights", "loaded")
_ONLY_IN_A_START = (*_LOADING, "progress", "table", "built", "ready")
_LONGEST_SETTING = 300
_BY_PREFIX = 2  # more than a signature's one vote, since engines copy each other's messages
_SURE = 1000  # votes for an engine that states its version or configuration


class StartParser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._redact = Redactor()
        self._choices = Choices()
        self._errors = ErrorTracker()
        # Each kind of line votes once, however often it comes.
        self._votes: defaultdict[EngineName, dict[tuple[object, ...], int]] = defaultdict(dict)
        self._versions: dict[EngineName | None, str] = {}
        self._archs: set[Arch] = set()
        self._settings: dict[str, str] = {}
        self._tokens: int | None = None
        self._cuda_graphs: bool | None = None
        self._startup = Startup()
        self._over = False  # the start has come to an end, good or bad
        self._seen: set[str] = set()  # the meanings of the lines so far
        self._dismissed: set[str] = set()  # the names of the processes whose end is no death
        self._loading: Evidence | None = None  # the latest line about the model's weights
        self._echoes: dict[tuple[str, ...], dict[str, str]] = {}  # by their process and their text

    @property
    def names_an_engine(self) -> bool:
        return bool(self._votes)

    def is_followed_by(self, line: Line, hits: list[Hit]) -> bool:
        """Whether this line opens another start. One start has several such lines, but only one configuration."""
        if self._errors.unjudged and line.engine and self._votes and line.engine not in self._votes:
            return True
        for hit in hits:
            means = hit.signature.means
            if means in _ONLY_IN_A_START and self._errors.told_to_stop and self._cannot_go_on_with(means):
                return True
            if self._over and (means in ("start", "settings") or "version" in hit.groups):
                return True
            if means == "settings" and (echo := self._echoes.get((line.process, *hit.signature.contains))) is not None:
                return bool(self._loading) or echo != read_settings(hit.rest, hit.signature)
        return False

    def supersede(self) -> None:
        """Another start follows this one."""
        if self._loading and not self._ended:
            self._errors.cut_short(self._loading)

    def stop(self, *, sure: bool) -> None:
        self._over = True
        self._errors.stopping(sure=sure)

    def mark(self, *, shutdown: bool) -> None:
        """Preflight's own line before the `shutdown`, or after it."""
        self._over = True
        self._errors.mark(shutdown=shutdown)

    def read(self, number: int, line: Line, hits: list[Hit]) -> None:
        evidence = Evidence(source=self._source, line=number, text=self._safe(line.message))
        if line.engine:
            self._votes[line.engine][("prefix", *(id(hit.signature) for hit in hits))] = _BY_PREFIX
        if traceback := self._errors.open_traceback:
            traceback.read(line, engines_program=any(hit.signature.means == "main" for hit in hits))
        for hit in hits:
            self._note_facts(hit)
            self._follow(hit, line, evidence)
        if all(hit.signature.means in ("fact", *OF_FRAMES) for hit in hits):
            self._unknown(line, evidence)

    def facts(self, engine: EngineName | None, lines: int) -> LogFacts:
        stopped = self._errors.shut_down
        engine = engine or self._engine
        problems, warnings = self._errors.finish(warming_up=self._startup.is_warming_up(engine))
        return LogFacts(
            engine=engine,
            version=self._versions.get(engine) or self._versions.get(None),
            arch=next(iter(self._archs)) if len(self._archs) == 1 else None,
            lines=lines,
            ready=self._startup.finished(engine),
            crashed=self._errors.crashed,
            stopped=stopped,
            choices=self._choices.choices,
            downgrades=self._choices.downgrades,
            settings=self._settings,
            kv_cache_tokens=self._tokens,
            cuda_graphs=self._cuda_graphs,
            problems=problems,
            warnings=warnings,
            more_warnings=self._errors.more_warnings,
        )

    @property
    def _engine(self) -> EngineName | None:
        return max(self._votes, key=lambda engine: sum(self._votes[engine].values()), default=None)

    @property
    def _speculative(self) -> bool:
        return "speculative_config" in self._settings

    @property
    def _ended(self) -> bool:
        """A script that embeds the engine is never ready, so it is enough that the engine was built."""
        return self._over or "built" in self._seen

    def _cannot_go_on_with(self, means: str) -> bool:
        """An engine that is told to stop in the middle of its start may still take some steps of it."""
        return self._startup.finished(self._engine) or (means == "ready" and self._errors.unjudged)

    def _safe(self, text: str) -> str:
        return excerpt(self._redact(text[:1000]))

    def _note_facts(self, hit: Hit) -> None:
        signature, groups = hit.signature, hit.groups
        if hit.engine:
            self._votes[hit.engine]["signature", id(signature)] = (
                _SURE if "version" in groups or signature.means == "settings" else 1
            )
        if signature.cuda_graphs is not None:
            self._cuda_graphs = signature.cuda_graphs
        if signature.arch:
            self._archs.add(signature.arch)
        for name, text in groups.items():
            with suppress(ValueError):  # the line has something else in the place of a number
                self._note_group(name, text, hit.engine)

    def _note_group(self, name: str, text: str, engine: EngineName | None) -> None:
        if name == "version":
            self._versions[engine] = f"b{text}" if engine is EngineName.LLAMACPP else self._safe(text)
        elif name == "arch":
            self._archs.add(Arch(text.replace(", ", ".")))
        elif name == "tokens":
            self._tokens = int(text.replace(",", ""))
        elif name.startswith("set_"):
            self._settings[name[4:]] = self._safe(text)
        elif name.startswith("add_"):
            known = filter(None, self._settings.get(name[4:], "").split(","))
            self._settings[name[4:]] = ",".join(dict.fromkeys([*known, self._safe(text)]))[:_LONGEST_SETTING]

    def _follow(self, hit: Hit, line: Line, evidence: Evidence) -> None:
        choices, errors = self._choices, self._errors
        self._over |= hit.signature.means in _ENDS_A_START and line.level != "D"
        if hit.signature.means in _LOADING or hit.signature.component in WEIGHT_LAYERS:
            self._loading = evidence
        self._over |= hit.signature.finished
        self._seen.add(hit.signature.means)
        self._startup.note(hit, line.process)
        if hit.signature.ends_shutdown:
            errors.shutdown_ended()
        match hit.signature.means:
            case "settings":
                self._configure(hit, line.process, evidence)
            case "start":
                self._dismissed.clear()
                self._restart()
            case "ready":
                self._restart(serving=True)
            case "load" | "draft":
                choices.begin_load(line.process, draft=hit.signature.means == "draft")
                errors.progress()
            case "weights" if self._speculative:
                choices.expect_draft(line.process)
            case "loaded":
                choices.end_load(line.process)
                errors.progress()
            case "table":
                choices.begin_table(hit.groups.get("name", ""), speculative=self._speculative)
            case "choice":
                choices.choose(hit, line.process, evidence)
                errors.progress()
            case "downgrade":
                choices.downgrade(hit, line.process, evidence)
            case "progress" | "built" | "serving":
                errors.progress(serving=hit.signature.means == "serving")
            case "exited" if self._seen.intersection(_LOADING) and not self._ended:
                errors.error(Error(evidence, hit.signature, informative=False))
            case "main":
                errors.main_frame(evidence.line or 0)
            case "client":
                errors.client_frame()
            case "frame":
                errors.frame(hit.signature, evidence.line or 0, line.reach)
            case "handled":
                errors.handled(evidence.line or 0)
            case "stopping":
                errors.stopping(sure=not hit.signature.vague)
            case "stopped":
                errors.stopped(sure=not hit.signature.vague)
            case "dismissed":
                self._dismissed.add(hit.groups.get("name", ""))
            case "died" if hit.groups.get("name") in self._dismissed:
                self._dismissed.remove(hit.groups["name"])
            case "died" if line.level != "D":
                errors.died(evidence)
            case "aftermath":
                self._error(Error(evidence, informative=False, aftermath=True), line)
            case "guess":
                self._error(Error(evidence, hit.signature), line)
            case "problem":
                self._problem(hit.signature, line, evidence)

    def _problem(self, signature: Signature, line: Line, evidence: Evidence) -> None:
        if signature.severity not in ("warn", "info"):
            self._error(Error(evidence, signature), line)
        elif _EXCEPTION.match(line.message):  # under some options the engine raises what it otherwise warns of
            self._error(Error(evidence), line)
        else:
            self._errors.degraded(signature, evidence)

    def _restart(self, *, serving: bool = False) -> None:
        self._choices.restart()
        self._errors.restart(serving=serving)

    def _configure(self, hit: Hit, process: str, evidence: Evidence) -> None:
        self._restart()
        echo = self._echoes[(process, *hit.signature.contains)] = read_settings(hit.rest, hit.signature)
        settings = {name: self._safe(value) for name, value in echo.items()}
        self._settings |= settings
        for component, name in hit.signature.chooses.items():
            if name in settings:
                quoted = evidence.model_copy(update={"text": f"{name}={settings[name]}"})
                self._choices.configure(component, settings[name], quoted)

    def _error(self, error: Error, line: Line) -> None:
        """An error below the level ERROR was caught by whatever logged it."""
        if line.level not in ("D", "I"):
            caught = line.level == "W" and not line.message.startswith("NCCL WARN")
            caught = caught or bool(_PYTHON_WARNING.match(line.message))
            exception = bool(_EXCEPTION.match(line.message))
            if exception and not caught and self._errors.is_of_a_script(error, started=self._ended):
                self._errors.script_failed(error, embeds_engine=self._startup.is_embedded)
            else:
                self._errors.error(error, caught=caught, exception=exception)

    def _unknown(self, line: Line, evidence: Evidence) -> None:
        message = line.message
        if exception := _EXCEPTION.match(message):
            self._error(Error(evidence, informative=bool(exception["text"])), line)
        elif message.startswith(_TRACEBACK):
            self._errors.traceback(evidence.line or 0)
            self._error(Error(evidence, informative=False), line)
        elif _is_warning(line) and (line.level == "W" or not self._errors.failing):
            self._errors.warn(evidence)


def _is_warning(line: Line) -> bool:
    if line.level == "D" or line.indented or not line.message:
        return False
    return line.level in ("W", "E") or bool(_PYTHON_WARNING.match(line.message) or _UNLEVELLED.search(line.message))
