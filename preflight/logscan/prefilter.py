"""Finds every line that holds one of many texts, without running Python code for each of the other lines."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import hyperscan
import stringzilla

WINDOW = 64 << 10  # a longer line is read in windows of this size, around the texts in it
LOOK_AHEAD = 2048
_LOOK_BACK = 4096  # how much of such a line is read in front of a text


class Candidate(NamedTuple):
    number: int
    raw: bytes
    texts: set[int]  # the ids of the search texts in it
    following: bytes  # the next LOOK_AHEAD bytes of the log


class Prefilter:
    """Searches the consecutive blocks of one log."""

    def __init__(self, texts: Mapping[int, bytes]) -> None:
        self._database = _compile(tuple(texts.items()))
        self._scratch = hyperscan.Scratch(self._database)  # threads share the database, but each needs its own scratch
        self.lines = 0

    def split(self, block: bytes, ahead: bytes = b"") -> Iterator[Candidate | bytes]:
        """The whole block in order: a Candidate for each line with a search text, and the lines between as bytes."""
        counted = line_start = next_line = stop = 0
        found = None
        for end, text in self._hits(block):
            if found and end <= stop:
                found.texts.add(text)
                continue
            if found:
                yield found
            if end > next_line:
                line_start = block.rfind(b"\n", 0, end) + 1
                if line_start > next_line:
                    yield block[next_line:line_start]
                next_line = block.find(b"\n", end) + 1 or len(block) + 1
                self.lines += block.count(b"\n", counted, end)
                counted = end
            start = line_start if end - line_start <= WINDOW // 2 else end - _LOOK_BACK
            stop = min(next_line - 1, start + WINDOW)
            following = block[stop : stop + LOOK_AHEAD]
            following += ahead[: LOOK_AHEAD - len(following)]
            found = Candidate(self.lines + 1, block[start:stop], {text}, following)
        if found:
            yield found
        if next_line < len(block):
            yield block[next_line:]
        self.lines += stringzilla.count(block, b"\n", counted)

    def _hits(self, block: bytes) -> list[tuple[int, int]]:
        """Where each text ends, and which it is."""
        hits: list[tuple[int, int]] = []
        self._database.scan(
            block, match_event_handler=lambda text, _s, end, _f, _c: hits.append((end, text)), scratch=self._scratch
        )
        return sorted(hits)


@lru_cache(maxsize=4)
def _compile(texts: tuple[tuple[int, bytes], ...]) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(expressions=[text for _, text in texts], ids=[id for id, _ in texts], flags=0, literal=True)
    return database


def with_what_follows(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each block, and the LOOK_AHEAD bytes after it."""
    held: deque[bytes] = deque()

    def first() -> tuple[bytes, bytes]:
        return held.popleft(), b"".join(block[:LOOK_AHEAD] for block in held)[:LOOK_AHEAD]

    for block in blocks:
        held.append(block)
        while sum(map(len, held)) - len(held[0]) >= LOOK_AHEAD:
            yield first()
    while held:
        yield first()
