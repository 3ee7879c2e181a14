"""Detects the garbage that a broken kernel prints. Each function returns what is wrong, or None."""

import re

from preflight.core.util.text import excerpt

_RUN = re.compile(r"(.{1,12}?)\1{19,}", re.DOTALL)
# Rules, tables, indentation and numbers repeat in healthy text too, but not without end.
_LAYOUT = re.compile(r"[-=_*#~.,|:+/\s0-9\u2500-\u259f]+")
_LONGEST_LAYOUT = 240
_UNDECODABLE = re.compile("[\ufffd\ud800-\udfff]")
_LOOP_REPEATS, _LOOP_LENGTH, _LONGEST_PERIOD = 5, 120, 600

_OPENING = 32  # characters, which come before any model's end of text
_OPENING_RUN = re.compile(r"\s*(\S)\1{15,}|\s*([^\w\s])(?: \2){15,}")
# argmax picks token 0 from logits that are all NaN. Byte-level BPE spells it "!", and elsewhere it is invisible.
_TOKEN_ZERO_RUN = "!" * 32
_MAX_TOKENS_PER_CHARACTER = 16
_COUNT_START = re.compile(r"(?<!\d)1\W{1,5}2\W{1,5}3(?!\d)")
_COUNT_STEP = re.compile(r"\W{1,5}(?:and )?(\d+)")
_ELLIPSIS = re.compile(r"[,\s]*(?:\.\.\.|\u2026)")
_SURELY_VISIBLE = 16  # tokens; fewer may all be markup that the server's parser keeps back


def in_answer(text: str, thinking: str, *, prompt: str, cut: bool) -> str | None:
    """For a reply that was free to end. Healthy models think in circles at times, so a loop there is not garbage."""
    for part in (thinking, text):
        whole = part.rstrip("\ufffd") if cut and not part.endswith("\ufffd" * 4) else part  # a cut splits a character
        if "\ufffd" not in prompt and (found := _UNDECODABLE.search(whole)):
            return f"a replacement character in {_around(part, found.start())}"
        if run := _run(part):
            return run
    return _loop(text)


def in_forced(text: str, tokens: int) -> str | None:
    """For a reply that was forced to a length. Past its end of text a healthy model may print almost anything."""
    if not text.strip():
        return f"{tokens} tokens without any text" if tokens >= _SURELY_VISIBLE else None
    if len(text.strip()) * _MAX_TOKENS_PER_CHARACTER < tokens:
        return f"{tokens} tokens with no more text than {_around(text, 0)}"
    if run := _OPENING_RUN.match(text):
        return f"a run of {run[1] or run[2]!r} from the first token on: {_around(text, 0)}"
    if len(_UNDECODABLE.findall(text[:_OPENING])) >= 4:
        return f"replacement characters in {_around(text, 0)}"
    if _TOKEN_ZERO_RUN in text:
        return f"a run of '!': {_around(text, text.index(_TOKEN_ZERO_RUN))}"
    return None


def in_count(text: str, last: int, *, cut: bool) -> str | None:
    """For a reply that should count to `last`. A model may decline or abbreviate, but not skip or garble numbers."""
    problems = [_stray(text, start.end(), last, cut) for start in _COUNT_START.finditer(text)]
    return problems[0] if problems and all(problems) else None


def count_stops_short(text: str, last: int) -> bool:
    """Whether the text ends in the middle of the count. A weak model may do that too, so it is no fault."""
    start = _COUNT_START.search(text)
    return start is not None and str(last) not in text[start.end() :] and text.rstrip(" ,")[-1].isdigit()


def _stray(text: str, position: int, last: int, cut: bool) -> str | None:
    reached = 3
    while reached < last and (step := _COUNT_STEP.match(text, position)) and step[1] == str(reached + 1):
        reached, position = reached + 1, step.end()
    rest = text[position:]
    unfinished = cut and str(reached + 1).startswith(re.sub(r"\W|and", "", rest))
    if reached == last or unfinished or _ELLIPSIS.match(rest) or not rest.strip(" ,.\n"):
        return None
    return f"a count that goes astray after {reached}: {_around(text, position)}"


def _run(text: str) -> str | None:
    for run in _RUN.finditer(text):
        if len(run[0]) > _LONGEST_LAYOUT or not _LAYOUT.fullmatch(run[1]):
            return f"{run[1]!r} {len(run[0]) // len(run[1])} times in a row: {_around(text, run.start())}"
    return None


def _loop(text: str) -> str | None:
    """Only a loop that lasts to the end: healthy text may repeat itself for a while."""
    text = text.rstrip()
    for period in range(2, min(_LONGEST_PERIOD, len(text) // _LOOP_REPEATS) + 1):
        length = max(period * _LOOP_REPEATS, _LOOP_LENGTH)
        tail = text[-length:]
        if len(tail) == length and tail[period:] == tail[:-period] and not _LAYOUT.fullmatch(tail):
            return f'a loop over "{excerpt(tail[-period:], 80)}"'
    return None


def _around(text: str, position: int) -> str:
    return f'"{excerpt(text[max(0, position - 30) : position + 100], 80)}"'
