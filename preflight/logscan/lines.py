"""A line of a log, without what collectors and loggers put in front of the message."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from preflight.core.names import EngineName
from preflight.core.util.text import printable

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_STAMP = rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d)?"
_LEVEL = r"(?P<level>DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL)"
_VLLM_PROCESS = (
    r"\((?P<process>[\w:.-]+(?: rank=\d+| TP\d+)?(?= pid=)|(?:APIServer|EngineCore|Worker)\w*)(?: pid=[^)]{1,50})?\)"
)
_VLLM = rf"{_LEVEL} \d\d-\d\d {_TIME}(?: \[?[^\s\]]+:\d+\])?"
_FLASHINFER = rf"{_STAMP} - (?:[\w.]+ - )?{_LEVEL} -(?: \S+:\d+ -)?"
_NCCL_FUNCTION = r"(?:\(\S+\) )?"  # newer releases name it behind the file
# How llama.cpp's messages begin.
LLAMACPP_PARTS = ("srv  ", "slot ", "cmn  ", "spec ", "llama_", "ggml_", "gguf_", "common_", "load_")
# What follows a launcher's time in brackets, which looks like SGLang's own.
_NOT_SGLANG = r"\s*\(\S+ pid=| (?:[A-Z]+ \d\d-|[a-z_]+: |\d+[-.]\d\d[-.]|\[TRT|\[\d\d/|(?:[DIWE] )?(?:srv|slot|cmn) )"

# Each prefix, and the engine that it points to. They can follow each other in any order.
_PREFIXES = [
    (re.compile(rf"\s*(?:{pattern})"), engine)
    for pattern, engine in [
        (_VLLM_PROCESS, None),  # Ray has it too
        (r"\(pid=\d+[^)]{0,40}\)", None),  # Ray
        (r"\[(?P<process>(?:APIServer|EngineCore|Worker)\w*)\]", None),
        (_VLLM, EngineName.VLLM),
        (rf"{_LEVEL} \[?[\w./]+\.py:\d+\]", None),  # vLLM's, quoted without its time
        (r"\w+\.py:\d+(?= +[A-Z])", None),  # and without its level
        (rf"\[(?:{_TIME} )?(?P<process>(?: ?[DTPE]P\d+)+)\]", EngineName.SGLANG),  # and SGLang's
        (rf"\[{_STAMP}\] {_LEVEL} \S+:\d+:", None),
        (rf"\[{_STAMP}(?P<process>(?: [A-Z_]+\d+)*)\](?!{_NOT_SGLANG})", EngineName.SGLANG),
        (rf"\[{_STAMP}[^\]]{{0,40}}\]", None),
        (rf"\[(?:\d\d-\d\d )?{_TIME}\]", None),
        (rf"{_STAMP} - __main__ - INFO -", None),  # a launcher that passes on every line at this level
        (rf'{_STAMP} - [\w.]+ - INFO -(?= +(?:Traceback \(|File "|[\w.]+(?:Error|Exception)(?::|$)))', None),  # or may
        (_FLASHINFER, None),
        (rf"(?:\[[\d/]+-{_TIME}\] )?\[TRT-LLM\](?: ?\[(?:(?P<level>[VDIWEF])|[\w ]{{2,24}})\])*", EngineName.TRTLLM),
        (rf"\[[\d/]+-{_TIME}\](?: \[TRT\])? \[(?P<level>[VIWEF])\]", None),  # TensorRT
        (rf"\[TensorRT-LLM\]\[{_LEVEL}\](?:\[\d+\])?", None),  # FlashInfer's bundled kernels have it too
        (r"\d+\.\d\d\.\d{3}\.\d{3} (?P<level>[DIWE])(?= |$)", EngineName.LLAMACPP),
        (rf"(?P<level>[DIWE])(?= (?:{'|'.join(LLAMACPP_PARTS)}))", EngineName.LLAMACPP),  # with --no-log-timestamps
        (r"\d{1,4}:(?= )", None),  # a task's number, from srun --label
        (r"\d{1,9}:(?=[^\d\s]|\d{4}-)", None),  # a line's number, from grep -n
        (r"\[\d{4,5}\](?= )", None),  # the port of a model behind llama.cpp's router
        (r"\[(?i:vllm|sglang|stderr|stdout)\]:?|E(?=  )", None),  # launchers, and pytest
        (rf"\[?(?P<level>[IWEF])\d{{3,4}} {_TIME} (?:\d+ )?\S+:\d+\]", None),  # PyTorch
        (rf"\S+:\d+:\d+ \[\d+\] (?:\S+ )?{_NCCL_FUNCTION}(?=NCCL (?P<level>INFO|WARN))", None),
        (rf"(?:\S+ ){{0,3}}\S+\.(?:cc?|cu|h):\d+ {_NCCL_FUNCTION}(?=NCCL (?P<level>WARN))", None),  # its host shortened
        (rf"{_LEVEL}:(?:[\w.]+:(?! ))?", None),  # uvicorn, logging
        (rf"{_LEVEL}(?: \.\.\.(?= )|(?= +[A-Z][a-z]))", None),  # a prefix cut down to its level
        (rf"(?:[A-Z]+ {_STAMP} )?\[severity: [A-Z]+\]", None),  # Google Cloud's, where ERROR only means stderr
        (r"\[(?:rank|default)?\d+\]:|\[pod/(?P<service>\S+)\]|\[\S+\.py:\d+\]|\[\d+,\d+\]<std\w+>:|[>|│] ", None),
        (
            rf"(?:\S+ +\d+ {_TIME}|{_STAMP}|\[ *\d+\.\d{{6}}\]) \S+ (?:systemd|(?P<service>[^\s\[]+))\[\d+\]:",
            None,
        ),  # journald, in any language
        (rf"{_STAMP}(?: std(?:out|err) [FP](?= ))?", None),  # Docker, Kubernetes
        (
            r"(?:[A-Z]+|(?P<service>[\w.-]+)) +\|(?= |$)(?! +(?:\d+|count) \|)",
            None,
        ),  # compose, but not a row of vLLM's table
    ]
]
# Behind a progress bar or a prefix that is not known here, these still mark where the message starts.
_BURIED = re.compile(
    rf"\([\w:.-]+ pid=\d+\)|[A-Z]{{4,8}} \d\d-\d\d {_TIME} |{_STAMP} - [A-Z]{{4,8}} - "
    rf"|(?:{_LEVEL} )?\[[\w.]+\.py:\d+\] |(?<= )\[\d+\] \S+:\d+ {_NCCL_FUNCTION}NCCL WARN"
)
_BURIED_WITHIN = 400
_MOST_PREFIXES = 12
_LONGEST_NAME = 200
_EXITED = re.compile(rf"(\S{{1,{_LONGEST_NAME}}}) exited with code \d")
_MOST_EXCEPTIONS = 8
_NEXT_LINE = re.compile(
    rf" (?=\([\w:.-]+ pid=\d+\) |\[{_STAMP}(?: [A-Z]+\d+)*\] )|(?<![)|\]]) (?=[A-Z]{{4,8}} \d\d-\d\d {_TIME} )"
)
_CLIENTS_TEXT = re.compile(r"prompt: |obj=|Generated response ")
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
    reach: int = 0  # of a traceback's frame: the lines below it that can hold its exception
    elided: bool = False  # of a frame: whoever quoted the traceback left out what follows it

    @property
    def may_warn(self) -> bool:
        """Whether a logger wrote this as a warning or an error. SGLang's does not show the level."""
        return not self.indented and (self.level in ("W", "E") or (not self.level and self.engine is EngineName.SGLANG))


def split(raw: bytes) -> list[str]:
    """The pieces of a stored line: a JSON record can hold several lines, and a progress bar redraws one."""
    text = raw.decode("utf-8-sig", "replace").lstrip("\0")
    if text.startswith('{"'):
        text = _unwrap(text)
    return text.replace("\r", "\n").split("\n")


def parse_pieces(raw: bytes, texts: Sequence[str], *, first: bool = False) -> Iterator[tuple[str, Line]]:
    """The pieces of a stored line that hold one of the `texts`. A log's `first` line may be several joined ones."""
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
    """The lines of an excerpt whose line breaks became spaces. What a client wrote is never cut into lines."""
    if len(text) > _LONGEST_EXCERPT or _CLIENTS_TEXT.search(text):
        return [text]
    return _NEXT_LINE.split(text)


def parse(text: str) -> Line:
    text = printable(text)
    line = _peel(text)
    if line.level or _EXCEPTION.match(line.message):
        return line
    if buried := _BURIED.search(line.message, 1, _BURIED_WITHIN):
        inner = _peel(line.message[buried.start() :])
        return inner._replace(process=inner.process or line.process, service=line.service)
    return line


def exited_service(line: Line) -> str | None:
    """The container whose end Compose reports."""
    return exited[1] if not line.level and (exited := _EXITED.match(line.message)) else None


def unfold(line: Line) -> list[Line]:
    """The frames and the exceptions of a traceback that has lost its line breaks."""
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
    """An exception with the rest of its text, if that goes on in the `following` lines."""
    if not (_EXCEPTION.match(line.message) or line.message.startswith("what():")):
        return None
    stored = following.removesuffix(b"\n").split(b"\n")[1:]
    after = (parse(split(raw)[0]) for raw in stored[:_MOST_WRAPPED])
    rest = [each.message for each in takewhile(lambda each: _goes_on(line, each), after)]
    return line._replace(message=" ".join([line.message, *rest])) if rest else None


def _goes_on(line: Line, following: Line) -> bool:
    return (
        following.level in ("", line.level)
        and following.process in ("", line.process)
        and following.service in ("", line.service)
        and following.engine in (None, line.engine)
        and not _NEW_MESSAGE.match(following.message)
    )


def _peel(text: str) -> Line:
    position, level, process, service, engine = 0, "", "", "", None
    for _ in range(_MOST_PREFIXES):
        for prefix, points_to in _PREFIXES:
            if (match := prefix.match(text, position)) and match.end() > position:
                groups = match.groupdict()
                position = match.end()
                if not (level or process or engine):  # behind the engine's own prefix, it would be a table's row
                    service = groups.get("service") or service
                level = level or (groups.get("level") or "")[:1]
                process = groups.get("process") or process
                engine = engine or points_to
                break
        else:
            break
    indented = text.startswith("   ", position) and not text.endswith(":", 0, position)
    message = " ".join(text[position:].split()).removesuffix(" │")
    return Line(message, _LEVELS.get(level, level), process, engine, indented, service[:_LONGEST_NAME])


def _unwrap(text: str) -> str:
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
