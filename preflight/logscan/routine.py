"""Reads the lines that only show that an engine is serving, which are nearly all of a busy log.

This is the reader's one shortcut, and it loses nothing:

- Such a line leaves no evidence, and a second one of the same service and signatures changes nothing until a line of
  another kind is read (see `Starts._serve`). So of a run of them, only the first of each kind is passed on.
- Neither the prefixes nor these signatures tell one digit from another. So one line is parsed for all of its shape.
  Shapes keep the digits in the columns of a service's name, which tell llm-1 from llm-2.
- A line can hold a text only if its shape holds the text's shape. So lines whose shapes hold no other texts than
  routine ones need no search.
"""

from itertools import filterfalse
from typing import NamedTuple

from preflight.logscan import lines
from preflight.logscan.matcher import Hit, Matcher
from preflight.logscan.prefilter import Candidate, Prefilter
from preflight.logscan.shapes import shapes_of, zeroed

_MOST_REMEMBERED = 4 << 20  # bytes of lines; forgetting them only costs time


class Served(NamedTuple):
    examples: dict[int, tuple[lines.Line, list[Hit]]]  # a routine line of each kind, in the order of their first places
    is_all: bool  # no other line can matter
    line_breaks: int


class _Parsed(NamedTuple):
    kinds: tuple[int, ...]  # one for each routine piece of the line
    is_routine: bool


class Routine:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.texts = {text: matcher.texts[text].encode() for text in matcher.routine_texts()}
        self._levels = matcher.level_texts()
        self._sieve = Prefilter({text: zeroed(words.encode()) for text, words in enumerate(matcher.texts)})
        self._by_shape: dict[bytes, _Parsed] = {}  # of the shapes that hold a text
        self._kept = range(0)  # the columns of every name with a digit in those shapes
        self._remembered = 0
        self._kinds: dict[tuple[object, ...], int] = {}
        self._examples: list[tuple[lines.Line, list[Hit]]] = []  # one of each kind

    def texts_in(self, raw: bytes) -> set[int]:
        return {text for text, words in self.texts.items() if words in raw}

    def read(self, run: bytes) -> Served:
        if self._remembered > _MOST_REMEMBERED:
            self._by_shape, self._kept, self._remembered = {}, range(0), 0
        while True:
            kept = self._kept
            shapes = shapes_of(run, kept)
            distinct = dict.fromkeys(shapes)
            if unknown := self._with_a_text(list(filterfalse(self._by_shape.__contains__, distinct))):
                raws = dict(zip(shapes, run.split(b"\n"), strict=True))
                self._by_shape |= {shape: self._parse(raws[shape], texts) for shape, texts in unknown.items()}
            if self._kept == kept:
                break
            self._by_shape = {}
        found = dict.fromkeys(filter(None, map(self._by_shape.get, distinct)))
        examples = {kind: self._examples[kind] for each in found for kind in each.kinds}
        return Served(examples, all(each.is_routine for each in found), len(shapes) - 1)

    def _with_a_text(self, shapes: list[bytes]) -> dict[bytes, set[int]]:
        """The texts that a line of each shape may hold."""
        first = self._sieve.lines + 1
        found: dict[bytes, set[int]] = {}
        for part in self._sieve.sift(zeroed(b"\n".join(shapes))):
            if isinstance(part, Candidate):
                found.setdefault(shapes[part.number - first], set()).update(part.texts)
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
                self._keep_digits_of(line.service, raw)
            if others:  # llama.cpp logs some steps of a request as warnings
                is_routine &= bool(hits and line.engine and line.level)
        return _Parsed(tuple(kinds), is_routine)

    def _keep_digits_of(self, service: str, raw: bytes) -> None:
        if any(map(str.isdigit, service)):
            name = service.encode()
            # A colour or JSON's escape can be in the middle of the name.
            place = range(raw.find(name), raw.rfind(name) + len(name)) if name in raw else range(len(raw))
            kept = self._kept or place
            self._kept = range(min(kept.start, place.start), max(kept.stop, place.stop))
