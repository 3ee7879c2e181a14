"""Reads an engine's log, of any size, in one pass."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from preflight.core.config.signatures import Severity, Signature
from preflight.core.facts.log import LogFacts, Start, summary
from preflight.core.names import EngineName
from preflight.logscan import lines
from preflight.logscan.blocks import blocks
from preflight.logscan.foreign import ForeignPrefix
from preflight.logscan.matcher import Hit, Matcher
from preflight.logscan.prefilter import LOOK_AHEAD, Candidate, Prefilter, with_what_follows
from preflight.logscan.routine import Routine, RoutineLines
from preflight.logscan.source import name_of, open_log
from preflight.logscan.starts import Starts

_SMALL_BLOCK = 8 << 10


def scan_log(path: Path, *, engine: EngineName | None = None, extra: Sequence[Signature] = ()) -> LogFacts:
    return summary(scan_starts(path, engine=engine, extra=extra))


def scan_starts(
    path: Path, *, engine: EngineName | None = None, extra: Sequence[Signature] = (), one_run: bool = False
) -> list[Start]:
    """`Path("-")` is standard input. The signatures in `extra` are tried before the shipped ones.

    The log of `one_run` has no start after the stop mark, so reading ends there.
    """
    matcher = Matcher(extra)
    routine = Routine(matcher)
    prefilter = Prefilter(
        {text: words.encode() for text, words in enumerate(matcher.texts) if text not in routine.texts}
    )
    starts, foreign = Starts(name_of(path), engine), ForeignPrefix(matcher.has_meaning)
    served: set[int] = set()  # the kinds of routine lines since the last other line
    with open_log(path) as stream:
        log = with_what_follows(blocks(stream, name_of(path)))
        for part in (part for block, ahead in log for part in _parts(block, ahead, prefilter, routine)):
            if isinstance(part, RoutineLines):
                for kind, (line, hits) in part.examples.items():
                    if kind not in served:
                        starts.read(prefilter.lines + 1, line, hits)
                served.update(part.examples)
                continue
            served.clear()
            part.texts.update(routine.texts_in(part.raw))
            read_candidate(part, matcher, foreign, starts)
            if one_run and starts.has_stop_mark:
                return starts.finish(part.number - 1)
    return starts.finish(prefilter.lines)


def _parts(block: bytes, ahead: bytes, prefilter: Prefilter, routine: Routine) -> Iterator[Candidate | RoutineLines]:
    """A block with more than routine lines is halved, so that a rare warning does not slow the lines around it."""
    if prefilter.lines and (served := routine.read(block)).is_all:  # the first line may be several joined ones
        yield served
        prefilter.lines += served.line_breaks
    elif len(block) > _SMALL_BLOCK and (middle := block.find(b"\n", len(block) // 2, -1) + 1):
        yield from _parts(block[:middle], block[middle : middle + LOOK_AHEAD] + ahead, prefilter, routine)
        yield from _parts(block[middle:], ahead, prefilter, routine)
    else:
        yield from (routine.read(part) if isinstance(part, bytes) else part for part in prefilter.split(block, ahead))


def strip_prefix(line: str) -> str:
    """An engine's message alone. Of a line that a progress bar has redrawn, the last state."""
    return lines.parse(line.rstrip().rpartition("\r")[2]).message


def read_candidate(candidate: Candidate, matcher: Matcher, foreign: ForeignPrefix, starts: Starts) -> None:
    texts = [matcher.texts[text] for text in candidate.texts]
    for piece, parsed in lines.parse_pieces(candidate.raw, texts, first=candidate.number == 1):
        parts = lines.unfold(foreign.strip(parsed))
        for line in parts:
            whole = piece if len(parts) == 1 else line.message
            raised = _is_raised(line, piece, candidate.number)
            hits = list(matcher.hits(line.message, whole, candidate.texts, raised=raised, may_warn=line.may_warn))
            if _is_unexplained(hits) and (joined := lines.rejoin(line, candidate.following)):
                hits = _closer(hits, matcher.explain(joined.message))
            if line.message.startswith('File "') or any(hit.signature.means == "frame" for hit in hits):
                line = lines.as_frame(line, candidate.following)
            starts.read(candidate.number, line, hits)


def _is_unexplained(hits: list[Hit]) -> bool:
    return all(hit.signature.means in ("fact", "guess") or _is_vague(hit) for hit in hits)


def _is_vague(hit: Hit) -> bool:
    return hit.signature.means == "problem" and hit.signature.vague


def _closer(hits: list[Hit], of_the_whole: list[Hit]) -> list[Hit]:
    """An exception's further lines can name its cause. They never make it less grave."""
    if not (vague := next((hit.signature for hit in hits if _is_vague(hit)), None)):
        return of_the_whole or hits
    for hit in of_the_whole:
        if (close := hit.signature).means == "problem" and not close.vague and close.severity not in ("warn", "info"):
            severity = min(vague.severity, close.severity, key=get_args(Severity).index)
            return [hit._replace(signature=close.model_copy(update={"severity": severity}))]
    return hits


def _is_raised(line: lines.Line, piece: str, number: int) -> bool:
    """Whether this may be an exception's text without its name: logged as an error, or quoted as an excerpt's start."""
    if line.level == "E":
        return not line.indented
    return number == 1 and line.message == piece.strip()
