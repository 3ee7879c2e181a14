"""Reads an engine's log, of any size, in one pass."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from preflight.core.config.signatures import Severity, Signature
from preflight.core.facts.log import Start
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


def scan_starts(
    path: Path, *, engine: EngineName | None = None, extra: Sequence[Signature] = (), one_run: bool = False
) -> list[Start]:
    """`Path("-")` is standard input. The signatures in `extra` are tried before the shipped ones.

    With `one_run` the log is a run's own, which has no start after the stop mark, so reading ends there.
    """
    matcher = Matcher(extra)
    routine = Routine(matcher)
    prefilter = Prefilter(
        {text: words.encode() for text, words in enumerate(matcher.texts) if text not in routine.texts}
    )
    starts, foreign = Starts(name_of(path), engine), ForeignPrefix(matcher.has_meaning)
    seen: set[int] = set()  # the kinds of routine lines since the last line that was not routine
    with open_log(path) as stream:
        log = with_what_follows(blocks(stream, name_of(path)))
        for part in (part for block, ahead in log for part in _parts(block, ahead, prefilter, routine)):
            if isinstance(part, RoutineLines):
                for kind, (line, hits) in part.examples.items():
                    if kind not in seen:
                        starts.read(prefilter.lines + 1, line, hits)
                seen.update(part.examples)
                continue
            seen.clear()
            part.texts.update(routine.texts_in(part.raw))
            read_candidate(part, matcher, foreign, starts)
            if one_run and starts.has_stop_mark:
                return starts.finish(part.number - 1)
    return starts.finish(prefilter.lines)


def _parts(block: bytes, ahead: bytes, prefilter: Prefilter, routine: Routine) -> Iterator[Candidate | RoutineLines]:
    """A block that is not all routine lines is halved, so that a rare warning does not slow the lines around it."""
    if prefilter.lines and (run := routine.read(block)).is_all:  # line 1 may be a joined excerpt
        yield run
        prefilter.lines += run.line_breaks
    elif len(block) > _SMALL_BLOCK and (middle := block.find(b"\n", len(block) // 2, -1) + 1):
        yield from _parts(block[:middle], block[middle : middle + LOOK_AHEAD] + ahead, prefilter, routine)
        yield from _parts(block[middle:], ahead, prefilter, routine)
    else:
        yield from (routine.read(part) if isinstance(part, bytes) else part for part in prefilter.split(block, ahead))


def strip_prefix(line: str) -> str:
    """The message without its prefixes. If a progress bar has redrawn the line, its last state."""
    return lines.parse(line.rstrip().rpartition("\r")[2]).message


def read_candidate(candidate: Candidate, matcher: Matcher, foreign: ForeignPrefix, starts: Starts) -> None:
    texts = [matcher.texts[text] for text in candidate.texts]
    for piece, parsed in lines.parse_pieces(candidate.raw, texts, first=candidate.number == 1):
        parts = lines.unfold(foreign.strip(parsed))
        for line in parts:
            whole = piece if len(parts) == 1 else line.message
            raised = _is_raised(line, piece, candidate.number)
            hits = list(matcher.hits(line.message, whole, candidate.texts, raised=raised, may_warn=line.may_warn))
            unexplained = all(hit.signature.means in ("fact", "guess") or _is_vague(hit) for hit in hits)
            if unexplained and (joined := lines.rejoin(line, candidate.following)):
                hits = _more_specific(hits, matcher.exception_hits(joined.message))
            if line.message.startswith('File "') or any(hit.signature.means == "frame" for hit in hits):
                line = lines.as_frame(line, candidate.following)
            starts.read(candidate.number, line, hits)


def _is_vague(hit: Hit) -> bool:
    return hit.signature.means == "problem" and hit.signature.vague


def _more_specific(hits: list[Hit], joined_hits: list[Hit]) -> list[Hit]:
    """An exception's later lines can give it a more specific rule, but never a lower severity."""
    if not (vague := next((hit.signature for hit in hits if _is_vague(hit)), None)):
        return joined_hits or hits
    for hit in joined_hits:
        new = hit.signature
        if new.means == "problem" and not new.vague and new.severity not in ("warn", "info"):
            severity = min(vague.severity, new.severity, key=get_args(Severity).index)
            return [hit._replace(signature=new.model_copy(update={"severity": severity}))]
    return hits


def _is_raised(line: lines.Line, piece: str, number: int) -> bool:
    """Whether this may be an exception's text without its name: it is logged as an error, or starts an excerpt."""
    if line.level == "E":
        return not line.indented
    return number == 1 and line.message == piece.strip()
