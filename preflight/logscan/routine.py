"""Reads the lines that only show that an engine is serving, which are nearly all of a busy log.

This is the reader's one shortcut, and it loses nothing:

- Such a line leaves no evidence, and a second one of the same service and signatures changes nothing until a line of
  another kind is read (see `Starts._serve`). So of a run of them, only the first of each kind is passed on.
- Neither the prefixes nor these signatures tell one digit from another. So lines of one shape, which differ only in
  their digits, are of one kind unless the digits are in the service's name. One of them is parsed for all.
"""

from operator import itemgetter
from typing import NamedTuple

import stringzilla

from preflight.logscan import lines
from preflight.logscan.matcher import Hit, Matcher

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_REMEMBERED = 4 << 20  # bytes of lines; forgetting them only costs time


class _Parsed(NamedTuple):
    kinds: tuple[int, ...]  # one for each piece of the line
    place: slice  # of the service's name, if that has a digit; otherwise empty
    name: bytes  # what this line has there


class Routine:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.texts = {text: matcher.texts[text].encode() for text in matcher.routine_texts()}
        self._by_shape: dict[bytes, _Parsed] = {}
        self._by_shape_and_name: dict[tuple[bytes, bytes], _Parsed] = {}
        self._remembered = 0
        self._kinds: dict[tuple[object, ...], int] = {}
        self._examples: list[tuple[lines.Line, list[Hit]]] = []  # one of each kind

    def texts_in(self, raw: bytes) -> set[int]:
        return {text for text, words in self.texts.items() if words in raw}

    def read(self, run: bytes) -> list[tuple[lines.Line, list[Hit]]]:
        """One line of each kind, in the order of their first places. `run` has lines with no texts but routine ones."""
        if self._remembered > _MOST_REMEMBERED:
            self._by_shape, self._by_shape_and_name, self._remembered = {}, {}, 0
        zeroed = stringzilla.translate(run, _ZEROS)
        shapes = zeroed.split(b"\n")
        routine = self._with_a_text(dict.fromkeys(shapes))
        if unknown := [shape for shape in routine if shape not in self._by_shape]:
            raws = dict(zip(shapes, run.split(b"\n"), strict=True))
            self._by_shape |= {shape: self._parse(raws[shape]) for shape in unknown}
        found = {shape: self._by_shape[shape] for shape in routine}
        names = {parsed.name for parsed in found.values()} - {b""}
        ordered = list(found.values()) if _have_no_twins(names, run, zeroed) else self._by_name(run, shapes, found)
        return [self._examples[kind] for kind in dict.fromkeys(kind for each in ordered for kind in each.kinds)]

    def _with_a_text(self, shapes: dict[bytes, None]) -> list[bytes]:
        together = b"\n".join(shapes)
        found = {shape for words in self.texts.values() if words in together for shape in shapes if words in shape}
        return list(filter(found.__contains__, shapes))

    def _by_name(self, run: bytes, shapes: list[bytes], found: dict[bytes, _Parsed]) -> list[_Parsed]:
        """For services such as llm-1 and llm-2, whose lines have the same shapes."""
        places = [parsed.place for parsed in found.values() if parsed.name]
        names_of = itemgetter(slice(min(place.start for place in places), max(place.stop for place in places)))
        raws = run.split(b"\n")
        distinct = dict(zip(zip(shapes, map(names_of, raws), strict=True), raws, strict=True))
        ordered = []
        for (shape, _), raw in distinct.items():
            if shape in found:
                key = (shape, raw[found[shape].place])
                if key not in self._by_shape_and_name:
                    self._by_shape_and_name[key] = self._parse(raw)
                ordered.append(self._by_shape_and_name[key])
        return ordered

    def _parse(self, raw: bytes) -> _Parsed:
        kinds, services = [], set()
        texts = self.texts_in(raw)
        for piece, line in lines.parse_pieces(raw, [self._matcher.texts[text] for text in texts]):
            if hits := list(self._matcher.hits(line.message, piece, texts, raised=False)):
                kind = (line.service, line.engine, line.level, *(id(hit.signature) for hit in hits))
                if kind not in self._kinds:
                    self._kinds[kind] = len(self._examples)
                    self._examples.append((line, hits))
                kinds.append(self._kinds[kind])
                services.add(line.service)
        self._remembered += len(raw)
        place = _place_of(services, raw)
        return _Parsed(tuple(kinds), place, raw[place])


def _have_no_twins(names: set[bytes], run: bytes, zeroed: bytes) -> bool:
    """Whether nothing in the run differs from one of the names in its digits alone."""
    return all(
        stringzilla.count(run, name, allowoverlap=True)
        == stringzilla.count(zeroed, name.translate(_ZEROS), allowoverlap=True)
        for name in names
    )


def _place_of(services: set[str], raw: bytes) -> slice:
    """A part of the line that holds every digit of the services' names."""
    names = [name.encode() for name in services if any(map(str.isdigit, name))]
    if not names:
        return slice(0, 0)
    if len(names) > 1 or names[0] not in raw:  # a colour or JSON's escape is in it
        return slice(0, len(raw))
    return slice(raw.find(names[0]), raw.rfind(names[0]) + len(names[0]))
