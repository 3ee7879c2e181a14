"""Collects a log's problems. Whether an error was a crash shows only in what the engine does next."""

import re
from dataclasses import dataclass, field

from preflight.core.config.signatures import Signature
from preflight.core.facts.log import MOST_WARNINGS, Problem
from preflight.core.findings import Evidence, Status
from preflight.core.util.text import excerpt
from preflight.logscan.tracebacks import Traceback

_MOST_EVIDENCE = 3
_TRACEBACK_REACH = 2  # lines from a message to the traceback that belongs to it
_CHAIN_GAP = 4  # lines from an exception to the traceback of the next one in its chain
_LONGEST_TRACEBACK = 200  # lines
# These errors never occur in a shutdown. So they show a new start, which can fail before it prints its banner.
_STARTUP_RULES = (
    *("bad-argument", "missing-library", "model-not-loaded", "unsupported-model", "port-in-use"),
    *("no-gpu", "driver-too-old", "driver-library-mismatch"),
)
# These exceptions are usually engine bugs, not bad options or kernel inputs, so a frame may assign only these rules.
_RULES_FOR_BUGS = {
    **dict.fromkeys(("TypeError", "NameError", "UnboundLocalError"), ("missing-library", "jit-compile-failed")),
    "AttributeError": ("missing-library", "jit-compile-failed", "unsupported-model", "model-not-loaded"),
}
_NUMBERS = re.compile(r"\b(?:0x)?[0-9a-f]*\d[0-9a-f]*\b|\d+")


@dataclass(frozen=True)
class Error:
    evidence: Evidence
    signature: Signature | None = None
    informative: bool = True  # False where it only says that something else went wrong
    aftermath: bool = False  # it follows from another error, so its frame says nothing about the cause

    @property
    def line(self) -> int:
        return self.evidence.line or 0

    @property
    def rule(self) -> str:
        return (self.signature and self.signature.rule) or "engine-crash"

    @property
    def severity(self) -> str:
        return self.signature.severity if self.signature else "cause"

    @property
    def is_guessed(self) -> bool:
        return self.signature is not None and self.signature.means == "guess"

    @property
    def vagueness(self) -> int:
        if self.signature and not self.signature.vague:
            return 0
        return 1 if self.informative else 2


@dataclass
class StartState:
    """The errors of one start of the engine, until they are judged."""

    serving: bool = False
    stopping: bool = False
    sure_stop: bool = False  # False if the stop may have been another program's
    stopped_by_preflight: bool = False  # errors of that shutdown are ignored
    past_stop: bool = False  # that shutdown is complete, so a further error may come from an appended log
    death: Evidence | None = None
    open: dict[str, Error] = field(default_factory=dict)  # errors that the engine has not recovered from so far
    fatal_shapes: dict[int, set[str]] = field(default_factory=dict)  # of the open errors, by their signature's id
    recovered: list[Error] = field(default_factory=list)  # the latest errors that it seemed to recover from
    explanations: dict[str, Error] = field(default_factory=dict)  # by the rule that they explain
    handled_until: int = 0  # the last line on which an error counts as caught
    chained_at: int = 0  # a traceback that starts on this line continues the chain of a caught exception
    frame: tuple[int, Signature] | None = None  # the latest `frame` match, with the last line its exception can be on
    traceback: Traceback | None = None  # the one whose exception is still to come
    outside: list[Error] = field(default_factory=list)  # the latest chain of exceptions without a frame of the engine

    @property
    def failing(self) -> bool:
        """Whether the next lines are likely to be the rest of an error that is already known."""
        return bool(self.open or self.death)


class ErrorTracker:
    def __init__(self) -> None:
        self.state = StartState()
        self.crashed = False
        self.more_warnings = False
        self.gone = False  # the launcher says that the engine has stopped
        self._problems: dict[tuple[str, str], Problem] = {}
        self._warnings: dict[str, Evidence] = {}

    def degraded(self, signature: Signature, evidence: Evidence) -> None:
        if self.state.stopped_by_preflight:
            return
        self._note_explanation(Error(evidence, signature))
        self._record(signature, Status.INFO if signature.severity == "info" else Status.WARN, [evidence])

    def warn(self, evidence: Evidence) -> None:
        if self.more_warnings or self.state.stopped_by_preflight or (shape := _shape(evidence)) in self._warnings:
            return
        if len(self._warnings) < MOST_WARNINGS:
            self._warnings[shape] = evidence
        else:
            self.more_warnings = True

    def frame(self, signature: Signature, line: int, reach: int) -> None:
        if line > self.state.handled_until:
            self._detect_restart(signature)
        self.state.frame = (line + reach, signature)

    def traceback(self, line: int) -> None:
        state = self.state
        state.traceback = Traceback(line)
        if state.outside and line - state.outside[-1].line > _CHAIN_GAP:
            state.outside = []
        if line == state.chained_at or (state.handled_until and line - state.handled_until <= _TRACEBACK_REACH):
            state.handled_until = line + _LONGEST_TRACEBACK

    def error(self, error: Error, *, caught: bool = False, exception: bool = False) -> None:
        if error.signature and not caught and error.line > self.state.handled_until:
            self._detect_restart(error.signature)
        state = self.state
        if exception and state.traceback and state.traceback.uncaught and not caught and not state.stopping:
            state.death = state.death or error.evidence
        error = self._classify_by_frame(error) if exception else error
        self._note_explanation(error)
        caught = caught or (error.line <= state.handled_until and not state.death)
        if exception:
            if state.traceback and state.traceback.avoids_engine:
                state.outside.append(error)
            state.traceback, state.frame = None, None
            state.handled_until, state.chained_at = 0, error.line + _CHAIN_GAP if caught else 0
        appended = state.past_stop and error.informative and (exception or not error.vagueness)
        if state.stopping and not state.death and not appended:
            if error.signature:
                self.warn(error.evidence)
        elif caught and error.severity != "fatal":
            self._recover([error])
        elif error.severity != "fatal" or self._may_be_quoted(error):
            state.open.setdefault(_shape(error.evidence), error)

    def is_from_script(self, error: Error, *, started: bool) -> bool:
        """Whether this exception comes from a user's own script, and so says nothing about the engine.

        A fault on the GPU can surface anywhere. Before the engine has `started`, so can a missing package or model.
        """
        traceback = self.state.traceback
        if not (traceback and traceback.script and traceback.avoids_engine):
            return False
        error = self._classify_by_frame(error)
        return error.severity == "cause" and (started or error.rule == "engine-crash" or error.is_guessed)

    def script_failed(self, error: Error, *, embeds_engine: bool) -> None:
        """A script's error is listed but not judged. If the script embeds the engine, the engine stops with it."""
        state = self.state
        chain = {each.line for each in state.outside if each.severity == "cause"}
        state.open = {shape: each for shape, each in state.open.items() if each.informative and each.line not in chain}
        state.traceback, state.frame, state.outside = None, None, []
        self.warn(error.evidence)
        if embeds_engine:
            self.stopping(sure=False)

    def mark(self, *, shutdown: bool) -> None:
        """Preflight's mark before (`shutdown`) or after it stops the engine. Errors between the two are ignored."""
        if shutdown or not self.state.stopped_by_preflight:
            self._close()
        self.state = StartState(stopping=shutdown, sure_stop=shutdown, stopped_by_preflight=shutdown)
        self.gone = True

    def died(self, evidence: Evidence) -> None:
        state = self.state
        if not state.stopping or any(error.informative for error in state.open.values()):
            state.death = state.death or evidence

    def progress(self, *, serving: bool = False) -> None:
        state, self.gone = self.state, False
        if state.death or (state.past_stop and not serving):  # an appended log's error must stay open
            return
        state.serving |= serving
        state.stopping &= state.sure_stop
        state.handled_until, state.frame = 0, None
        if state.traceback:
            state.traceback.uncaught = False
        if state.open:
            self._recover([error for error in state.open.values() if error.severity != "fatal"])
            state.open = {shape: error for shape, error in state.open.items() if error.severity == "fatal"}

    def stopping(self, *, sure: bool) -> None:
        state = self.state
        state.stopping = True
        state.sure_stop |= sure
        state.open = {shape: error for shape, error in state.open.items() if error.informative}

    def stopped(self, *, sure: bool) -> None:
        """A process that was told to stop has exited, so the next error belongs to another process."""
        self.gone |= sure or self.state.stopping
        if self.state.stopping and not self.state.past_stop:
            self._close()

    def cut_short(self, last: Evidence) -> None:
        if not self.state.failing:
            message = "the engine restarted while it was loading and logged no error, as when it is killed"
            fix = 'Look for "Out of memory" in the kernel\'s log, and for a time limit on the start.'
            self._merge(Problem(rule="engine-crash", status=Status.WARN, message=message, fix=fix, evidence=(last,)))

    def restart(self, *, serving: bool = False) -> None:
        """The engine starts or has started, perhaps for the second time."""
        if self.state.death or self.state.stopping or (self.state.serving and not serving):
            self._close()
        self.progress(serving=serving)

    def finish(self, *, warming_up: bool) -> tuple[tuple[Problem, ...], tuple[Evidence, ...]]:
        """The problems, and the warnings that no signature knows."""
        self.state.serving &= not warming_up
        self._close()
        failed = {problem.rule for problem in self._problems.values() if problem.status is Status.FAIL}
        problems = [p for p in self._problems.values() if p.status is Status.FAIL or p.rule not in failed]
        quoted = {evidence.line for problem in problems for evidence in problem.evidence}
        warnings = [evidence for evidence in self._warnings.values() if evidence.line not in quoted]
        return tuple(problems), tuple(sorted(warnings, key=lambda evidence: evidence.line or 0))

    def _classify_by_frame(self, error: Error) -> Error:
        """An exception that no signature knows gets the rule of its innermost frame."""
        frame = self.state.frame
        unsure = not error.aftermath and (not error.signature or error.is_guessed)
        if not (unsure and frame and error.line <= frame[0]):
            return error
        allowed = _RULES_FOR_BUGS.get(error.evidence.text.partition(":")[0])
        return Error(error.evidence, frame[1]) if allowed is None or frame[1].rule in allowed else error

    def _may_be_quoted(self, fatal: Error) -> bool:
        """The engine never recovers from a fatal error, so only each signature's first few distinct ones matter."""
        shapes = self.state.fatal_shapes.setdefault(id(fatal.signature), set())
        if len(shapes) >= _MOST_EVIDENCE:
            return False
        shapes.add(_shape(fatal.evidence))
        return True

    def _detect_restart(self, signature: Signature) -> None:
        # A stop can interrupt a download or the loading of an adapter, which gives a vague model-not-loaded.
        unsure = signature.means == "guess" or (signature.vague and signature.rule == "model-not-loaded")
        if self.state.stopping and signature.rule in _STARTUP_RULES and not unsure:
            self._close()

    def _close(self) -> None:
        """Decides whether the open errors were a crash, and begins a new state."""
        state = self.state
        errors = list(state.open.values())
        if state.death and not state.serving and not any(error.informative for error in errors):
            # Other ranks go on for a moment after one has failed.
            errors += [error for error in state.recovered if (state.death.line or 0) - error.line < _LONGEST_TRACEBACK]
        if state.death:
            self._crash([Error(state.death, informative=False), *errors])
        elif any(error.severity != "cause" for error in errors) or (errors and not state.serving):
            self._crash(errors)
        else:
            self._recover(errors)  # one request's failure
        self.state = StartState()

    def _crash(self, errors: list[Error]) -> None:
        self.crashed = True
        root = min(errors, key=lambda error: (error.vagueness, error.line))
        alike = [error for error in errors if error.rule == root.rule and error.informative and error is not root]
        quoted = [root, *alike]
        if root.rule in self.state.explanations:
            root = self.state.explanations[root.rule]
            quoted.insert(0, root)
        evidence = [error.evidence for error in quoted]
        if root.signature:
            self._record(root.signature, Status.FAIL, evidence)
        else:
            opening = "the engine crashed" if root.informative else "the engine died"
            message = f"{opening}: {excerpt(root.evidence.text, 160)}"
            self._merge(Problem(rule=root.rule, status=Status.FAIL, message=message, evidence=tuple(evidence)))
        for error in errors:
            accounted = error.rule == root.rule or error.rule in self.state.explanations
            if error.signature and error.severity == "fatal" and not accounted and not error.vagueness:
                self._record(error.signature, Status.FAIL, [error.evidence])

    def _recover(self, errors: list[Error]) -> None:
        if self.state.stopped_by_preflight:
            return
        if informative := [error for error in errors if error.informative]:
            self.state.recovered = informative
        for error in informative:
            if error.signature and error.severity == "error":
                self._record(error.signature, Status.WARN, [error.evidence])
            else:
                self.warn(error.evidence)

    def _note_explanation(self, error: Error) -> None:
        for rule in error.signature.explains if error.signature else ():
            self.state.explanations.setdefault(rule, error)

    def _record(self, signature: Signature, status: Status, evidence: list[Evidence]) -> None:
        described = {key: getattr(signature, key) for key in ("rule", "message", "fix", "asked_by")}
        self._merge(Problem(**described, status=status, evidence=tuple(evidence)))

    def _merge(self, problem: Problem) -> None:
        """Keeps one problem for each rule, status and `asked_by`, with a few distinct lines as its evidence."""
        variant = problem.message if problem.status is Status.INFO else f"{problem.status}{problem.asked_by}"
        key = (problem.rule, variant)
        first = self._problems.get(key, problem)
        if first is problem or len(first.evidence) < _MOST_EVIDENCE:
            distinct: dict[str, Evidence] = {}
            for evidence in (*first.evidence, *problem.evidence):
                distinct.setdefault(_shape(evidence), evidence)
            self._problems[key] = first.model_copy(update={"evidence": tuple(distinct.values())[:_MOST_EVIDENCE]})


def _shape(evidence: Evidence) -> str:
    """The line without its numbers, so that all ranks' copies of it are equal."""
    return _NUMBERS.sub("", evidence.text)
