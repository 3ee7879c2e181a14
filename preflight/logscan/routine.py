"""Reads the lines that only show that an engine is serving, which are nearly all of a busy log.

This is the reader's one shortcut, and it loses nothing:

- Such a line leaves no evidence, and a second one of the same service and signatures changes nothing until a line of
  another kind is read (see `Starts._serve`). So of a run of them, only the first of each kind is passed on.
- Neither the prefixes nor these signatures tell one digit from another. So lines that differ only in their digits are
  of one kind, unless the digits are in the service's name, and one of them is parsed for all.
"""

from collections.abc import Iterable
from typing import NamedTuple

from preflight.logscan import lines
from preflight.logscan.matcher import Hit, Matcher

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_REMEMBERED = 4 << 20  # bytes of lines; forgetting them only costs time


class _Parsed(NamedTuple):
    kinds: tuple[int, ...]
    name: slice | None  # where the line has a service's name with a digit in it


class Routine:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.texts = {text: matcher.texts[text].encode() for text in matcher.routine_texts()}
        self._parsed: dict[tuple[bytes, bytes], _Parsed] = {}  # by a line's shape, and the name in it
        self._remembered = 0
        self._kinds: dict[tuple[object, ...], int] = {}
        self._examples: list[tuple[lines.Line, list[Hit]]] = []  # one of each kind

    def texts_in(self, raw: bytes) -> set[int]:
        return {text for text, words in self.texts.items() if words in raw}

    def read(self, run: bytes) -> list[tuple[lines.Line, list[Hit]]]:
        """One line of each kind, in the order of their first places. `run` has lines with no texts but routine ones."""
        if self._remembered > _MOST_REMEMBERED:
            self._parsed, self._remembered = {}, 0
        shapes = run.translate(_ZEROS).split(b"\n")
        routine = self._with_a_text(dict.fromkeys(shapes))
        if unknown := [shape for shape in routine if (shape, b"") not in self._parsed]:
            examples = dict(zip(shapes, run.split(b"\n"), strict=True))
            for shape in unknown:
                self._remember(shape, b"", examples[shape])
        parsed = [self._parsed[shape, b""] for shape in routine]
        if names := [each.name for each in parsed if each.name]:
            place = slice(min(name.start for name in names), max(name.stop for name in names))
            parsed = self._by_name(run, shapes, set(routine), place)
        return [self._examples[kind] for kind in dict.fromkeys(kind for each in parsed for kind in each.kinds)]

    def _with_a_text(self, shapes: dict[bytes, None]) -> list[bytes]:
        together = b"\n".join(shapes)
        found = {shape for words in self.texts.values() if words in together for shape in shapes if words in shape}
        return list(filter(found.__contains__, shapes))

    def _by_name(self, run: bytes, shapes: list[bytes], routine: set[bytes], place: slice) -> list[_Parsed]:
        raws = run.split(b"\n")
        examples = dict(zip(zip(shapes, [raw[place] for raw in raws], strict=True), raws, strict=True))
        parsed = []
        for (shape, _), raw in examples.items():
            if shape in routine:
                name = raw[self._parsed[shape, b""].name or slice(0)]
                parsed.append(self._parsed.get((shape, name)) or self._remember(shape, name, raw))
        return parsed

    def _remember(self, shape: bytes, name: bytes, raw: bytes) -> _Parsed:
        kinds, services = [], []
        texts = self.texts_in(raw)
        for piece, line in lines.parse_pieces(raw, [self._matcher.texts[text] for text in texts]):
            if hits := list(self._matcher.hits(line.message, piece, texts, raised=False)):
                kind = (line.service, line.engine, line.level, *(id(hit.signature) for hit in hits))
                if kind not in self._kinds:
                    self._kinds[kind] = len(self._examples)
                    self._examples.append((line, hits))
                kinds.append(self._kinds[kind])
                services.append(line.service.encode())
        self._remembered += len(shape)
        parsed = self._parsed[shape, name] = _Parsed(tuple(kinds), _place_of(services, raw))
        return parsed


def _place_of(services: Iterable[bytes], raw: bytes) -> slice | None:
    """A part of the line that holds every digit of the services' names."""
    names = {name for name in services if any(map(str.isdigit, name.decode()))}
    if not names:
        return None
    name = names.pop()
    if names or name not in raw:
        return slice(0, len(raw))
    return slice(raw.find(name), raw.rfind(name) + len(name))
