"""Learns an unknown prefix, such as a launcher's, from what stands before `File "...` or `Traceback` in a line."""

import re
from collections.abc import Callable

from preflight.logscan.lines import Line, parse

_FRAME = re.compile(r'(\S.{0,199}?) ?File "[^"]+", line \d+, in \S+$')
# Words before "Traceback" are the engine's message, not a prefix.
_HEAD = re.compile(r"(.{0,199}[^a-zA-Z\s:]:?) ?Traceback \(most recent call last\):$")
_NO_PREFIX = re.compile(r"\w(?:Error|Exception)\b|Traceback")  # several ranks' tracebacks, run together in one line
_COMPILE_ID = re.compile(r"\[\d+/\d+[_\d]*\]")  # marks errors that Dynamo caught; one that it raises is printed again
_DIGITS = re.compile(r"\d+")


class ForeignPrefix:
    def __init__(self, has_meaning: Callable[[str], bool]) -> None:
        """Text that `has_meaning` is no prefix, but a message that lacks its line break."""
        self._has_meaning = has_meaning
        self._prefix: re.Pattern[str] | None = None

    def strip(self, line: Line) -> Line:
        """Removes the prefix that was learnt last. A level in it is dropped, since it may be a launcher's."""
        if (line.engine and line.level) or _COMPILE_ID.match(line.message):  # the engine's own prefix is the last
            return line
        if shown := _FRAME.match(line.message) or _HEAD.match(line.message):
            self._learn(shown[1])
        if not (found := self._prefix and self._prefix.match(line.message)):
            return line
        inner = parse(line.message[found.end() :])
        return line._replace(message=inner.message, level=line.level or inner.level)

    def _learn(self, text: str) -> None:
        if not ((self._prefix and self._prefix.fullmatch(text)) or _NO_PREFIX.search(text) or self._has_meaning(text)):
            self._prefix = re.compile(r"\d+".join(map(re.escape, _DIGITS.split(text))))
