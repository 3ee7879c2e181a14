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
_MAIN_REACH = 5  # lines from a traceback's head to the program's frame, past those of runpy
_CHAIN_GAP = 4  # lines from an exception to the traceback of one that it led to
_NEARBY = 200  # lines that a traceback may take
# An engine that is shutting down has none of these errors. They show a new start, which can fail before its banner.
_AT_A_START = (
    *("bad-argument", "missing-library", "model-not-loaded", "unsupported-model", "port-in-use"),
    *("no-gpu", "driver-too-old", "driver-library-mismatch"),
)
# A wrong call or name is no verdict on the options or a kernel's input. These are the rules that its place can give it.
_OF_A_BUG = {
    **dict.fromkeys(("TypeError", "NameError", "UnboundLocalError"), ("missing-library", "jit-compile-failed")),
    "AttributeError": ("missing-library", "jit-compile-failed", "unsupported-model", "model-not-loaded"),
}
_NUMBERS = re.compile(r"\b(?:0x)?[0-9a-f]*\d[0-9a-f]*\b|\d+")


@dataclass(frozen=True)
class Error:
    evidence: Evidence
    signature: Signature | None = None
    informative: bool = True  # False where it only says that something else went wrong
    aftermath: bool = False  # so the file that raised it says nothing of the cause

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
class _StartState:
    """One start of the engine."""

    serving: bool = False
    stopping: bool = False
    sure_stop: bool = False  # or else it may have been another program's
    unjudged: bool = False  # the stop was Preflight's own
    past_stop: bool = False  # and the engine has completed it, so an error may be that of a joined log
    death: Evidence | None = None
    open: dict[str, Error] = field(default_factory=dict)  # errors that the engine has not outlived so far
    fatal_shapes: dict[int, set[str]] = field(default_factory=dict)  # of the open ones, by their signature's id
    recovered: list[Error] = field(default_factory=list)  # the latest that it seemed to outlive
    explanations: dict[str, Error] = field(default_factory=dict)  # by the rule that they explain
    handled_until: int = 0  # the last line on which an error counts as caught
    chained_at: int = 0  # where a traceback would go on with the caught one
    frame: tuple[int, Signature] | None = None  # with the last line that its exception can be on
    traceback: Traceback | None = None  # the one whose exception is still to come
    outside: list[Error] = field(default_factory=list)  # the latest chain of exceptions without a frame of the engine
    uncaught: bool = False  # the latest traceback goes up to the engine's main program, so its exception ends it


class ErrorTracker:
    def __init__(self) -> None:
        self.crashed = False
        self.more_warnings = False
        self._gone = False  # the launcher says that the engine has stopped
        self._problems: dict[tuple[str, str], Problem] = {}
        self._warnings: dict[str, Evidence] = {}
        self._life = _StartState()

    @property
    def failing(self) -> bool:
        """Whether the lines now are likely to be the rest of an error that is already known."""
        return bool(self._life.open or self._life.death)

    @property
    def shut_down(self) -> bool:
        return self._life.stopping or self._gone

    @property
    def told_to_stop(self) -> bool:
        return self._life.sure_stop

    @property
    def unjudged(self) -> bool:
        return self._life.unjudged

    @property
    def open_traceback(self) -> Traceback | None:
        return self._life.traceback

    def degraded(self, signature: Signature, evidence: Evidence) -> None:
        if self._life.unjudged:
            return
        self._explain(Error(evidence, signature))
        self._record(signature, Status.INFO if signature.severity == "info" else Status.WARN, [evidence])

    def warn(self, evidence: Evidence) -> None:
        if self.more_warnings or self._life.unjudged or (shape := _shape(evidence)) in self._warnings:
            return
        if len(self._warnings) < MOST_WARNINGS:
            self._warnings[shape] = evidence
        else:
            self.more_warnings = True

    def frame(self, signature: Signature, line: int, reach: int) -> None:
        if line > self._life.handled_until:
            self._start_again(signature)
        self._life.frame = (line + reach, signature)

    def main_frame(self, line: int) -> None:
        life = self._life
        life.uncaught |= life.traceback is not None and line - life.traceback.line <= _MAIN_REACH

    def client_frame(self) -> None:
        self._life.uncaught = False

    def handled(self, line: int) -> None:
        """The error on this line, or in a traceback right below it, was caught."""
        self._life.handled_until = line

    def traceback(self, line: int) -> None:
        life = self._life
        life.traceback, life.uncaught = Traceback(line), False
        if life.outside and line - life.outside[-1].line > _CHAIN_GAP:
            life.outside = []
        if line == life.chained_at or (life.handled_until and line - life.handled_until <= _TRACEBACK_REACH):
            life.handled_until = line + _NEARBY

    def error(self, error: Error, *, caught: bool = False, exception: bool = False) -> None:
        if error.signature and not caught and error.line > self._life.handled_until:
            self._start_again(error.signature)
        life = self._life
        if exception and life.uncaught and not caught and not life.stopping:
            life.death = life.death or error.evidence
        error = self._by_its_frame(error) if exception else error
        self._explain(error)
        caught = caught or (error.line <= life.handled_until and not life.death)
        if exception:
            if life.traceback and life.traceback.avoids_engine:
                life.outside.append(error)
            life.traceback, life.uncaught, life.frame = None, False, None
            life.handled_until, life.chained_at = 0, error.line + _CHAIN_GAP if caught else 0
        joined = life.past_stop and error.informative and (exception or not error.vagueness)
        if life.stopping and not life.death and not joined:
            if error.signature:
                self.warn(error.evidence)
        elif caught and error.severity != "fatal":
            self._outlive([error])
        elif error.severity != "fatal" or self._may_be_quoted(error):
            life.open.setdefault(_shape(error.evidence), error)

    def is_of_a_script(self, error: Error, *, started: bool) -> bool:
        """Whether this exception ends a user's own script, and says nothing of the engine.

        A fault on the GPU can surface anywhere. Before the engine has `started`, so can a missing package or model.
        """
        traceback = self._life.traceback
        if not (traceback and traceback.script and traceback.avoids_engine):
            return False
        error = self._by_its_frame(error)
        return error.severity == "cause" and (started or error.rule == "engine-crash" or error.is_guessed)

    def script_failed(self, error: Error, *, embeds_engine: bool) -> None:
        """Its error is only listed. An engine that the script embeds ends with it."""
        life = self._life
        chain = {each.line for each in life.outside if each.severity == "cause"}
        life.open = {shape: each for shape, each in life.open.items() if each.informative and each.line not in chain}
        life.traceback, life.frame, life.outside = None, None, []
        self.warn(error.evidence)
        if embeds_engine:
            self.stopping(sure=False)

    def mark(self, *, shutdown: bool) -> None:
        """Of a `shutdown` by Preflight nothing is judged or listed."""
        if shutdown or not self._life.unjudged:
            self._settle()
        self._life = _StartState(stopping=shutdown, sure_stop=shutdown, unjudged=shutdown)
        self._gone = True

    def shutdown_ended(self) -> None:
        """Errors count again, unless the mark of the shutdown's end follows them. Not every log has that mark."""
        self._life.past_stop = self._life.unjudged

    def died(self, evidence: Evidence) -> None:
        life = self._life
        if not life.stopping or any(error.informative for error in life.open.values()):
            life.death = life.death or evidence

    def progress(self, *, serving: bool = False) -> None:
        life, self._gone = self._life, False
        if life.death or (life.past_stop and not serving):  # or else a later start would outlive a joined log's error
            return
        life.serving |= serving
        life.stopping &= life.sure_stop
        life.handled_until, life.uncaught, life.frame = 0, False, None
        if life.open:
            self._outlive([error for error in life.open.values() if error.severity != "fatal"])
            life.open = {shape: error for shape, error in life.open.items() if error.severity == "fatal"}

    def stopping(self, *, sure: bool) -> None:
        life = self._life
        life.stopping = True
        life.sure_stop |= sure
        life.open = {shape: error for shape, error in life.open.items() if error.informative}

    def stopped(self, *, sure: bool) -> None:
        """A process that was told to stop is gone, so the next error is another's."""
        self._gone |= sure or self._life.stopping
        if self._life.stopping and not self._life.past_stop:
            self._settle()

    def cut_short(self, last: Evidence) -> None:
        if not self.failing:
            message = "a start broke off without a word, as when the engine is killed, and another followed"
            fix = 'Look for "Out of memory" in the kernel\'s log, and for a time limit on the start.'
            self._merge(Problem(rule="engine-crash", status=Status.WARN, message=message, fix=fix, evidence=(last,)))

    def restart(self, *, serving: bool = False) -> None:
        """The engine starts or has started, perhaps for the second time."""
        if self._life.death or self._life.stopping or (self._life.serving and not serving):
            self._settle()
        self.progress(serving=serving)

    def finish(self, *, warming_up: bool) -> tuple[tuple[Problem, ...], tuple[Evidence, ...]]:
        """The problems, and the warnings that no signature knows."""
        self._life.serving &= not warming_up
        self._settle()
        failed = {problem.rule for problem in self._problems.values() if problem.status is Status.FAIL}
        problems = [p for p in self._problems.values() if p.status is Status.FAIL or p.rule not in failed]
        quoted = {evidence.line for problem in problems for evidence in problem.evidence}
        warnings = [evidence for evidence in self._warnings.values() if evidence.line not in quoted]
        return tuple(problems), tuple(sorted(warnings, key=lambda evidence: evidence.line or 0))

    def _by_its_frame(self, error: Error) -> Error:
        """An exception that no signature knows gets the rule of its innermost frame."""
        frame = self._life.frame
        unsure = not error.aftermath and (not error.signature or error.is_guessed)
        if unsure and frame and error.line <= frame[0] and _is_due_to(error, frame[1]):
            return Error(error.evidence, frame[1])
        return error

    def _may_be_quoted(self, fatal: Error) -> bool:
        """A fatal error is never outlived, so only the first few that differ of each signature can matter."""
        shapes = self._life.fatal_shapes.setdefault(id(fatal.signature), set())
        if len(shapes) >= _MOST_EVIDENCE:
            return False
        shapes.add(_shape(fatal.evidence))
        return True

    def _start_again(self, signature: Signature) -> None:
        # A download or the loading of an adapter that a stop cuts short fails vaguely.
        unsure = signature.means == "guess" or (signature.vague and signature.rule == "model-not-loaded")
        if self._life.stopping and signature.rule in _AT_A_START and not unsure:
            self._settle()

    def _settle(self) -> None:
        life = self._life
        errors = list(life.open.values())
        if life.death and not life.serving and not any(error.informative for error in errors):
            # Other ranks go on for a moment after one has failed.
            errors += [error for error in life.recovered if (life.death.line or 0) - error.line < _NEARBY]
        if life.death:
            self._crash([Error(life.death, informative=False), *errors])
        elif any(error.severity != "cause" for error in errors) or (errors and not life.serving):
            self._crash(errors)
        else:
            self._outlive(errors)  # one request's failure
        self._life = _StartState()

    def _crash(self, errors: list[Error]) -> None:
        self.crashed = True
        root = min(errors, key=lambda error: (error.vagueness, error.line))
        alike = [error for error in errors if error.rule == root.rule and error.informative and error is not root]
        quoted = [root, *alike]
        if root.rule in self._life.explanations:
            root = self._life.explanations[root.rule]
            quoted.insert(0, root)
        evidence = [error.evidence for error in quoted]
        if root.signature:
            self._record(root.signature, Status.FAIL, evidence)
        else:
            opening = "the engine crashed" if root.informative else "the engine died"
            message = f"{opening}: {excerpt(root.evidence.text, 160)}"
            self._merge(Problem(rule=root.rule, status=Status.FAIL, message=message, evidence=tuple(evidence)))
        for error in errors:
            accounted = error.rule == root.rule or error.rule in self._life.explanations
            if error.signature and error.severity == "fatal" and not accounted and not error.vagueness:
                self._record(error.signature, Status.FAIL, [error.evidence])

    def _outlive(self, errors: list[Error]) -> None:
        if self._life.unjudged:
            return
        if informative := [error for error in errors if error.informative]:
            self._life.recovered = informative
        for error in informative:
            if error.signature and error.severity == "error":
                self._record(error.signature, Status.WARN, [error.evidence])
            else:
                self.warn(error.evidence)

    def _explain(self, error: Error) -> None:
        for rule in error.signature.explains if error.signature else ():
            self._life.explanations.setdefault(rule, error)

    def _record(self, signature: Signature, status: Status, evidence: list[Evidence]) -> None:
        self._merge(
            Problem(
                rule=signature.rule or "",
                status=status,
                message=signature.message or "",
                fix=signature.fix,
                asked_by=signature.asked_by,
                evidence=tuple(evidence),
            )
        )

    def _merge(self, problem: Problem) -> None:
        """One problem for each rule and status, with a few lines that differ. What may be asked for stays apart."""
        key = (
            problem.rule,
            problem.message if problem.status is Status.INFO else f"{problem.status}{problem.asked_by}",
        )
        first = self._problems.get(key, problem)
        if first is problem or len(first.evidence) < _MOST_EVIDENCE:
            distinct: dict[str, Evidence] = {}
            for evidence in (*first.evidence, *problem.evidence):
                distinct.setdefault(_shape(evidence), evidence)
            self._problems[key] = first.model_copy(update={"evidence": tuple(distinct.values())[:_MOST_EVIDENCE]})


def _is_due_to(error: Error, frame: Signature) -> bool:
    rules = _OF_A_BUG.get(error.evidence.text.partition(":")[0])
    return rules is None or frame.rule in rules


def _shape(evidence: Evidence) -> str:
    """What the ranks' copies of one line have in common."""
    return _NUMBERS.sub("", evidence.text)
