"""Turns the lines of one start of an engine into facts."""

import re
from collections import defaultdict
from contextlib import suppress

from preflight.core.arch import Arch
from preflight.core.config.signatures import FRAME_MEANINGS
from preflight.core.facts.log import LogFacts
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.core.findings import Evidence
from preflight.core.names import EngineName
from preflight.core.util.secrets import Redactor
from preflight.core.util.text import excerpt
from preflight.knowledge.log_formats import FORMATS, of_all_engines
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
_WARNING_WORDS = re.compile(
    r"[Ff]alling back|\b[Ff]allback to|^Fail(?:ed)? to|^(?:\S+ )?[Ee]rror:|^\[?WARN|"
    + "|".join(map(re.escape, of_all_engines("warning_words")))
)
_DRAFT_SETTINGS = of_all_engines("draft_settings")
_TRACEBACK = "Traceback (most recent call last)"
_ENDS_A_START = ("ready", "serving", "stopping", "died")
_LOADING = ("load", "weights", "loaded")
_ONLY_IN_A_START = (*_LOADING, "progress", "table", "built", "ready")
_LONGEST_SETTING = 300
_PREFIX_VOTES = 2  # a signature has only one vote, since engines copy each other's messages
_SURE_VOTES = 1000  # for a line in which an engine states its version or configuration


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
        self._over = False  # the engine became ready, was stopped or died
        self._seen: set[str] = set()  # the meanings of the lines so far
        self._dismissed: set[str] = set()  # the names of the processes that are expected to exit
        self._loading: Evidence | None = None  # the latest line about the model's weights
        self._configs: dict[tuple[str, ...], dict[str, str]] = {}  # by process and signature

    @property
    def names_an_engine(self) -> bool:
        return bool(self._votes)

    def is_followed_by(self, line: Line, hits: list[Hit]) -> bool:
        """Whether this line begins another start. A start may repeat its configuration, but not change it."""
        state = self._errors.state
        if state.stopped_by_preflight and line.engine and self._votes and line.engine not in self._votes:
            return True
        for hit in hits:
            means = hit.signature.means
            # An engine that is told to stop while it starts may still take some steps of that start.
            late = means in _ONLY_IN_A_START and state.sure_stop
            if late and (self._startup.finished(self._engine) or (means == "ready" and state.stopped_by_preflight)):
                return True
            if self._over and (means in ("start", "settings") or "version" in hit.groups):
                return True
            if means == "settings" and (key := (line.process, *hit.signature.contains)) in self._configs:
                return bool(self._loading) or self._configs[key] != read_settings(hit.rest, hit.signature)
        return False

    def supersede(self) -> None:
        """Another start follows this one."""
        if self._loading and not self._ended:
            self._errors.cut_short(self._loading)

    def stop(self, *, sure: bool) -> None:
        self._over = True
        self._errors.stopping(sure=sure)

    def mark(self, *, shutdown: bool) -> None:
        self._over = True
        self._errors.mark(shutdown=shutdown)

    def read(self, number: int, line: Line, hits: list[Hit]) -> None:
        evidence = Evidence(source=self._source, line=number, text=self._redacted(line.message))
        if line.engine:
            self._votes[line.engine][("prefix", *(id(hit.signature) for hit in hits))] = _PREFIX_VOTES
        meanings: list[str] = [hit.signature.means for hit in hits]
        if traceback := self._errors.state.traceback:
            traceback.read(number, line, meanings)
        for hit in hits:
            self._note_facts(hit)
            self._apply(hit, line, evidence)
        if all(means in ("fact", *FRAME_MEANINGS) for means in meanings):
            self._unknown(line, evidence)

    def facts(self, engine: EngineName | None, lines: int) -> LogFacts:
        stopped = self._errors.state.stopping or self._errors.gone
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
            downgrades=tuple(self._choices.downgrades.values()),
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
        return any(key in self._settings for key in _DRAFT_SETTINGS)

    @property
    def _ended(self) -> bool:
        """A script that embeds the engine is never ready, so it is enough that the engine was built."""
        return self._over or "built" in self._seen

    def _redacted(self, text: str) -> str:
        return excerpt(self._redact(text[:1000]))

    def _note_facts(self, hit: Hit) -> None:
        signature, groups = hit.signature, hit.groups
        if hit.engine:
            is_sure = "version" in groups or signature.means == "settings"
            self._votes[hit.engine]["signature", id(signature)] = _SURE_VOTES if is_sure else 1
        if signature.cuda_graphs is not None:
            self._cuda_graphs = signature.cuda_graphs
        if signature.arch:
            self._archs.add(signature.arch)
        for name, text in groups.items():
            with suppress(ValueError):  # the line has something else in the place of a number
                self._note_group(name, text, hit.engine)

    def _note_group(self, name: str, text: str, engine: EngineName | None) -> None:
        if name == "version":
            self._versions[engine] = (FORMATS[engine].version_prefix if engine else "") + self._redacted(text)
        elif name == "arch":
            self._archs.add(Arch(text.replace(", ", ".")))
        elif name == "tokens":
            self._tokens = int(text.replace(",", ""))
        elif name.startswith("set_"):
            self._settings[name[4:]] = self._redacted(text)
        elif name.startswith("add_"):
            known = filter(None, self._settings.get(name[4:], "").split(","))
            self._settings[name[4:]] = ",".join(dict.fromkeys([*known, self._redacted(text)]))[:_LONGEST_SETTING]

    def _apply(self, hit: Hit, line: Line, evidence: Evidence) -> None:
        choices, errors, signature, means = self._choices, self._errors, hit.signature, hit.signature.means
        self._over |= signature.finished or (means in _ENDS_A_START and line.level != "D")
        if means in _LOADING or signature.component in WEIGHT_LAYERS:
            self._loading = evidence
        self._seen.add(means)
        self._startup.note(hit, line.process)
        if signature.ends_shutdown:  # errors count again, since a log may lack Preflight's second mark
            errors.state.past_stop = errors.state.stopped_by_preflight
        if means in ("start", "settings", "ready"):
            choices.restart()
            errors.restart(serving=means == "ready")
        if means in ("load", "draft", "loaded", "choice", "progress", "built", "serving"):
            errors.progress(serving=means == "serving")
        match means:
            case "settings":
                self._configure(hit, line.process, evidence)
            case "start":
                self._dismissed.clear()
            case "load" | "draft":
                choices.begin_load(line.process, draft=means == "draft")
            case "weights" if self._speculative:
                choices.expect_draft(line.process)
            case "loaded":
                choices.end_load(line.process)
            case "table":
                choices.begin_table(hit.groups.get("name", ""), speculative=self._speculative)
            case "choice":
                choices.choose(hit, line.process, evidence)
            case "downgrade":
                choices.downgrade(hit, line.process, evidence)
            case "exited" if self._seen.intersection(_LOADING) and not self._ended:
                errors.error(Error(evidence, signature, informative=False))
            case "frame":
                errors.frame(signature, evidence.line or 0, line.reach)
            case "handled":
                errors.state.handled_until = evidence.line or 0
            case "stopping":
                errors.stopping(sure=not signature.vague)
            case "stopped":
                errors.stopped(sure=not signature.vague)
            case "dismissed":
                self._dismissed.add(hit.groups.get("name", ""))
            case "died" if hit.groups.get("name") in self._dismissed:
                self._dismissed.remove(hit.groups["name"])
            case "died" if line.level != "D":
                errors.died(evidence)
            case "aftermath":
                self._error(Error(evidence, informative=False, aftermath=True), line)
            case "guess":
                self._error(Error(evidence, signature), line)
            case "problem" if signature.severity not in ("warn", "info"):
                self._error(Error(evidence, signature), line)
            case "problem" if _EXCEPTION.match(line.message):  # some options turn a warning into an exception
                self._error(Error(evidence), line)
            case "problem":
                errors.degraded(signature, evidence)

    def _configure(self, hit: Hit, process: str, evidence: Evidence) -> None:
        config = self._configs[(process, *hit.signature.contains)] = read_settings(hit.rest, hit.signature)
        settings = {name: self._redacted(value) for name, value in config.items()}
        self._settings |= settings
        for component, name in hit.signature.chooses.items():
            if name in settings:
                quoted = evidence.model_copy(update={"text": f"{name}={settings[name]}"})
                self._choices.configure(component, settings[name], quoted)

    def _error(self, error: Error, line: Line) -> None:
        """An error below the level ERROR was caught by whatever logged it."""
        if line.level not in ("D", "I"):
            caught = line.level == "W" and not line.message.startswith("NCCL WARN")
            caught |= bool(_PYTHON_WARNING.match(line.message))
            exception = bool(_EXCEPTION.match(line.message))
            if exception and not caught and self._errors.is_from_script(error, started=self._ended):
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
        elif _is_warning(line) and (line.level == "W" or not self._errors.state.failing):
            self._errors.warn(evidence)


def _is_warning(line: Line) -> bool:
    if line.level == "D" or line.indented or not line.message:
        return False
    return line.level in ("W", "E") or bool(_PYTHON_WARNING.match(line.message) or _WARNING_WORDS.search(line.message))
