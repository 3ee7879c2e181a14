"""Reads routine lines: those that only show that an engine is serving. They are nearly all of a busy log.

A line's shape is the line with every digit replaced by 0. A busy log has millions of lines and few shapes, so only one
line of each shape is parsed. This is the reader's only shortcut, and it loses nothing:

- A routine line leaves no evidence. Repeating one (same service, same signatures) changes nothing until a line that is
  not routine is read; see `Starts._read_routine`. So from a run of them, only the first of each kind is passed on.
- Neither the prefixes nor the routine signatures tell one digit from another. Service names do (llm-1, llm-2), so
  their columns are compared as well.
- A line can contain a search text only if its shape contains that text's shape. So a line needs no search if its shape
  contains only routine texts.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import filterfalse
from operator import itemgetter
from typing import Any, NamedTuple

import stringzilla

from preflight.logscan import lines
from preflight.logscan.matcher import Hit, Matcher
from preflight.logscan.prefilter import Candidate, Prefilter

_MOST_REMEMBERED = 4 << 20  # bytes of lines; forgetting them only costs time
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)

_Key = Any  # a line's shape, or the pair (its text in the columns of the service names, its shape)


class RoutineLines(NamedTuple):
    examples: dict[int, tuple[lines.Line, list[Hit]]]  # one line of each kind, in order of first appearance
    is_all: bool  # none of the other lines needs to be read
    line_breaks: int


class _Parsed(NamedTuple):
    kinds: tuple[int, ...]  # one for each routine piece of the line
    is_routine: bool


class Routine:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.texts = {text: matcher.texts[text].encode() for text in matcher.routine_texts()}
        self._levels = matcher.level_texts()
        self._prefilter = Prefilter({text: _shape(words.encode()) for text, words in enumerate(matcher.texts)})
        self._parsed: dict[_Key, _Parsed] = {}  # only of lines that contain a search text
        self._columns = slice(0, 0)  # they cover each service name with a digit in those lines
        self._remembered = 0
        self._kinds: dict[tuple[object, ...], int] = {}
        self._examples: list[tuple[lines.Line, list[Hit]]] = []  # one of each kind

    def texts_in(self, raw: bytes) -> set[int]:
        return {text for text, words in self.texts.items() if words in raw}

    def read(self, run: bytes) -> RoutineLines:
        if self._remembered > _MOST_REMEMBERED:
            self._parsed, self._columns, self._remembered = {}, slice(0, 0), 0
        while True:
            columns = self._columns
            distinct = dict.fromkeys(self._keys(run))
            if unknown := self._search(list(filterfalse(self._parsed.__contains__, distinct))):
                raws = dict(zip(self._keys(run), run.split(b"\n"), strict=False))
                self._parsed |= {key: self._parse(raws[key], texts) for key, texts in unknown.items()}
            if self._columns == columns:
                break
            self._parsed = {}  # a new service name has changed the keys
        found = dict.fromkeys(filter(None, map(self._parsed.get, distinct)))
        examples = {kind: self._examples[kind] for each in found for kind in each.kinds}
        return RoutineLines(examples, all(each.is_routine for each in found), stringzilla.count(run, b"\n"))

    def _keys(self, run: bytes) -> Iterator[_Key]:
        """One key for each line. Iterating over a BytesIO is faster than `split`."""
        shapes = BytesIO(_shape(run))
        return zip(map(itemgetter(self._columns), BytesIO(run)), shapes, strict=True) if self._columns.stop else shapes

    def _search(self, keys: list[_Key]) -> dict[_Key, set[int]]:
        """The search texts that a line with each key may contain."""
        first = self._prefilter.lines + 1
        found: dict[_Key, set[int]] = {}
        for part in self._prefilter.split(b"".join(map(itemgetter(1), keys) if self._columns.stop else keys)):
            if isinstance(part, Candidate):
                found.setdefault(keys[part.number - first], set()).update(part.texts)
        return found

    def _parse(self, raw: bytes, texts: set[int]) -> _Parsed:
        self._remembered += len(raw)
        routine, others = texts & self.texts.keys(), texts - self.texts.keys()
        if not routine:
            return _Parsed((), is_routine=False)
        kinds, is_routine = [], others <= self._levels
        for piece, line in lines.parse_pieces(raw, [self._matcher.texts[text] for text in texts]):
            if hits := list(self._matcher.hits(line.message, piece, routine, raised=False)):
                kind = (line.service, line.engine, line.level, *(id(hit.signature) for hit in hits))
                if kind not in self._kinds:
                    self._kinds[kind] = len(self._examples)
                    self._examples.append((line, hits))
                kinds.append(self._kinds[kind])
                self._widen_columns(line.service, raw)
            if others:  # llama.cpp logs some steps of a request as warnings
                is_routine &= bool(hits and line.engine and line.level)
        return _Parsed(tuple(kinds), is_routine)

    def _widen_columns(self, service: str, raw: bytes) -> None:
        if any(map(str.isdigit, service)):
            name = service.encode()
            # A colour code or a JSON escape can be in the middle of the name; then the whole line is compared.
            new = slice(raw.find(name), raw.rfind(name) + len(name)) if name in raw else slice(0, len(raw))
            old = self._columns if self._columns.stop else new
            self._columns = slice(min(old.start, new.start), max(old.stop, new.stop))


def _shape(text: bytes) -> bytes:
    shape: bytes = stringzilla.translate(text, _ZEROS)
    return shape
