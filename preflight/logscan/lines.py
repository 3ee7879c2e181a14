"""Splits a log line into its message and the prefixes that loggers and log collectors put before it."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from string import Template
from typing import NamedTuple

from preflight.core.names import EngineName
from preflight.core.util.text import printable
from preflight.knowledge.log_formats import FORMATS, of_all_engines

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d)?"
_LEVEL = r"(?P<level>DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)"
_NCCL_FUNCTION = r"(?:\(\S+\) )?"  # newer releases print the function after the file
MESSAGE_STARTS = of_all_engines("message_starts")

# The prefixes that are not an engine's. Prefixes can follow each other in any order.
_OTHER_PREFIXES = [
    r"\(pid=\d+[^)]{0,40}\)",  # Ray
    rf"\[{_STAMP}[^\]]{{0,40}}\]",
    rf"\[(?:\d\d-\d\d )?{_TIME}\]",
    # A launcher may pass on every line at the level INFO, so that level is dropped.
    rf"{_STAMP} - __main__ - INFO -",
    rf'{_STAMP} - [\w.]+ - INFO -(?= +(?:Traceback \(|File "|[\w.]+(?:Error|Exception)(?::|$)))',
    rf"{_STAMP} - (?:[\w.]+ - )?{_LEVEL} -(?: \S+:\d+ -)?",  # FlashInfer
    r"\d{1,4}:(?= )",  # a task's number, from srun --label
    r"\d{1,9}:(?=[^\d\s]|\d{4}-)",  # a line's number, from grep -n
    r"\[(?i:vllm|sglang|stderr|stdout)\]:?|E(?=  )",  # launchers, and pytest
    rf"\[?(?P<level>[IWEF])\d{{3,4}} {_TIME} (?:\d+ )?\S+:\d+\]",  # PyTorch
    rf"\S+:\d+:\d+ \[\d+\] (?:\S+ )?{_NCCL_FUNCTION}(?=NCCL (?P<level>INFO|WARN))",
    rf"(?:\S+ ){{0,3}}\S+\.(?:cc?|cu|h):\d+ {_NCCL_FUNCTION}(?=NCCL (?P<level>WARN))",  # with a shortened host name
    rf"{_LEVEL}:(?:[\w.]+:(?! ))?",  # uvicorn, logging
    rf"{_LEVEL}(?: \.\.\.(?= )|(?= +[A-Z][a-z]))",  # a prefix cut down to its level
    rf"(?:[A-Z]+ {_STAMP} )?\[severity: [A-Z]+\]",  # Google Cloud, where ERROR only means stderr
    r"\[(?:rank|default)?\d+\]:|\[pod/(?P<service>\S+)\]|\[\S+\.py:\d+\]|\[\d+,\d+\]<std\w+>:|[>|│] ",
    # journald, in any language
    rf"(?:\S+ +\d+ {_TIME}|{_STAMP}|\[ *\d+\.\d{{6}}\]) \S+ (?:systemd|(?P<service>[^\s\[]+))\[\d+\]:",
    rf"{_STAMP}(?: std(?:out|err) [FP](?= ))?",  # Docker, Kubernetes
    r"(?:[A-Z]+|(?P<service>[\w.-]+)) +\|(?= |$)(?! +(?:\d+|count) \|)",  # Compose, but not a row of vLLM's table
]


def _compile(*patterns: str) -> re.Pattern[str]:
    parts = {"TIME": _TIME, "STAMP": _STAMP, "LEVEL": _LEVEL, "MESSAGE_START": f"(?:{'|'.join(MESSAGE_STARTS)})"}
    return re.compile(Template("|".join(patterns)).safe_substitute(parts))


# Each prefix with the engine that it votes for, in the order in which they are tried.
_PREFIXES = [
    (_compile(rf"\s*(?:{pattern})"), engine)
    for patterns, engine in [
        (of_all_engines("nonvoting_prefixes"), None),
        *((log_format.prefixes, name) for name, log_format in FORMATS.items()),
        (_OTHER_PREFIXES, None),
    ]
    for pattern in patterns
]
# Behind a progress bar or an unknown prefix, these still mark where the message starts.
_BURIED = _compile(
    *of_all_engines("buried_prefixes"),
    rf"{_STAMP} - [A-Z]{{4,8}} - |(?<= )\[\d+\] \S+:\d+ {_NCCL_FUNCTION}NCCL WARN",
)
_BURIED_WITHIN = 400
_MOST_PREFIXES = 12
LONGEST_NAME = 200
_MOST_EXCEPTIONS = 8
_LOST_LINE_BREAK = _compile(*of_all_engines("lost_line_breaks"))
_CLIENT_HINTS = of_all_engines("client_hints")
_LONGEST_EXCERPT = 20_000
_FRAMES = re.compile(r'(?:.{0,60} exception: )?Traceback \(most recent call last\): +File "|File "[^"]+", line \d')
_EXCEPTION = re.compile(r"[\w.]*(?:\wError|Exception|OutOfResources): ")
_BEFORE_EXCEPTION = re.compile(rf" (?={_EXCEPTION.pattern})")
_NEW_MESSAGE = re.compile(rf'$|Traceback|File "|{_EXCEPTION.pattern}')
_MOST_WRAPPED = 4
_NEXT_FRAME = re.compile(rb'\n[^\n]*File \\?"')
_ELISION = re.compile(r"\n\W*(?:\.\.\.|…)(?!<\d)".encode())  # but not Python's own "...<5 lines>..."
_LONGEST_FRAME = 12  # lines; from 3.13 on, Python quotes a whole statement
_FRAME_BYTES = 400  # a frame's statement, and the line below it
_JSON_KEYS = ("log", "message", "MESSAGE", "msg")
_LEVELS = {"V": "D", "C": "E", "F": "E"}


class Line(NamedTuple):
    message: str
    level: str = ""  # D, I, W or E, where the line has one
    process: str = ""
    engine: EngineName | None = None
    indented: bool = False  # as the body of a traceback is
    service: str = ""  # as the prefix of Compose, kubectl or journald names it
    reach: int = 0  # for a traceback's frame: how many lines below it its exception can be
    elided: bool = False  # for a frame: the next lines were replaced by "..." when the traceback was quoted

    @property
    def may_warn(self) -> bool:
        """Whether this is a warning or an error, or comes from a logger that prints no level."""
        level_is_hidden = not self.level and self.engine is not None and not FORMATS[self.engine].prints_level
        return not self.indented and (self.level in ("W", "E") or level_is_hidden)


def split(raw: bytes) -> list[str]:
    """The pieces of a stored line: a JSON record can hold several lines, and a progress bar redraws one."""
    text = raw.decode("utf-8-sig", "replace").lstrip("\0")
    if text.startswith('{"'):
        text = _from_json(text)
    return text.replace("\r", "\n").split("\n")


def parse_pieces(raw: bytes, texts: Sequence[str], *, first: bool = False) -> Iterator[tuple[str, Line]]:
    """The pieces of a stored line that hold one of the `texts`. A log's `first` line may be a joined excerpt."""
    pieces = [piece for piece in split(raw) if piece]
    if first:
        pieces = [part for piece in pieces for part in _unjoin(piece)]
    service = ""
    if len(pieces) > 1:
        service = parse(pieces[0]).service  # a collector puts its prefix before the first piece only
        pieces = [piece for piece in dict.fromkeys(pieces) if any(text in piece for text in texts)]
    for piece in pieces:
        line = parse(piece)
        yield piece, line._replace(service=line.service or service) if service else line


def _unjoin(text: str) -> list[str]:
    """The lines of an excerpt whose line breaks became spaces. A logged prompt is never split."""
    if len(text) > _LONGEST_EXCERPT or any(hint in text for hint in _CLIENT_HINTS):
        return [text]
    return _LOST_LINE_BREAK.split(text)


def parse(text: str) -> Line:
    text = printable(text)
    line = _strip_prefixes(text)
    if line.level or _EXCEPTION.match(line.message):
        return line
    if buried := _BURIED.search(line.message, 1, _BURIED_WITHIN):
        inner = _strip_prefixes(line.message[buried.start() :])
        return inner._replace(process=inner.process or line.process, service=line.service)
    return line


def unfold(line: Line) -> list[Line]:
    """Splits a traceback that has lost its line breaks into its frames and its exceptions."""
    if not _FRAMES.match(line.message):
        return [line]
    return [line._replace(message=part) for part in _BEFORE_EXCEPTION.split(line.message, _MOST_EXCEPTIONS)]


def as_frame(line: Line, following: bytes) -> Line:
    """An exception is raised in its innermost frame, so a frame reaches as far as the next one."""
    rest = _NEXT_FRAME.split(following, 1)[0]
    return line._replace(
        reach=min(rest.count(b"\n"), _LONGEST_FRAME), elided=bool(_ELISION.search(rest, 0, _FRAME_BYTES))
    )


def rejoin(line: Line, following: bytes) -> Line | None:
    """Joins an exception to the rest of its text. None unless that text continues in the `following` lines."""
    if not (_EXCEPTION.match(line.message) or line.message.startswith("what():")):
        return None
    stored = following.removesuffix(b"\n").split(b"\n")[1:]
    after = (parse(split(raw)[0]) for raw in stored[:_MOST_WRAPPED])
    rest = [each.message for each in takewhile(lambda each: _continues(line, each), after)]
    return line._replace(message=" ".join([line.message, *rest])) if rest else None


def _continues(line: Line, following: Line) -> bool:
    return (
        following.level in ("", line.level)
        and following.process in ("", line.process)
        and following.service in ("", line.service)
        and following.engine in (None, line.engine)
        and not _NEW_MESSAGE.match(following.message)
    )


def _strip_prefixes(text: str) -> Line:
    position, level, process, service, engine = 0, "", "", "", None
    for _ in range(_MOST_PREFIXES):
        for prefix, votes_for in _PREFIXES:
            if (match := prefix.match(text, position)) and match.end() > position:
                groups = match.groupdict()
                position = match.end()
                if not (level or process or engine):  # after the engine's prefix, "name |" is a row of a table
                    service = groups.get("service") or service
                level = level or (groups.get("level") or "")[:1]
                process = groups.get("process") or process
                engine = engine or votes_for
                break
        else:
            break
    indented = text.startswith("   ", position) and not text.endswith(":", 0, position)
    message = " ".join(text[position:].split()).removesuffix(" │")
    return Line(message, _LEVELS.get(level, level), process, engine, indented, service[:LONGEST_NAME])


def _from_json(text: str) -> str:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return text
    message = next((record[key] for key in _JSON_KEYS if isinstance(record.get(key), str)), None)
    if message is None:
        return text
    level = record.get("levelname") or record.get("level")
    if not level:
        return str(message)
    return "\n".join(f"{str(level).upper()}: {part}" for part in message.rstrip().split("\n"))
