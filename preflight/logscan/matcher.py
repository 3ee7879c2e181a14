"""Which signatures a line matches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, get_args

from preflight.core.config.signatures import FRAME_MEANINGS, Meaning, Signature
from preflight.core.facts.log import END_MARK, STOP_MARK
from preflight.core.names import EngineName
from preflight.knowledge.log_formats import of_all_engines
from preflight.knowledge.signatures import shipped
from preflight.logscan.lines import MESSAGE_STARTS

_WARNING_LEVELS = (*of_all_engines("warning_levels"), *(f"W {start}" for start in MESSAGE_STARTS))
# A line with one of these texts is read even if no signature knows it: exceptions, and the loggers' levels.
_ALARMING = (
    *("Error", "Exception", "Traceback (most", '", line ', "what():", ".exc.", ".errors.", STOP_MARK, END_MARK),
    *("WARN", "Warning", "warning", "warn:", "ERROR", "CRITICAL", "error:", ":W0", ":W1"),
    *(f"[{level}{then}" for level in "WE" for then in "] 0123456789"),  # a text of two letters slows the whole search
    *(*of_all_engines("error_levels"), *(f"E {start}" for start in MESSAGE_STARTS), *_WARNING_LEVELS),
    *("alling back", "allback", "Failed to", "Fail to", *of_all_engines("warning_words")),
)
_FINAL = ("harmless", "settings", "downgrade", "problem", "guess", "aftermath")  # no signature is tried after these
_RANK = {meaning: rank for rank, meaning in enumerate(get_args(Meaning))}
_SOURCE_CODE = re.compile(r"""File "|raise |assert |return |(?:logger|_?warnings)\.\w+\(""")  # quoted by a traceback
_NOTICE = re.compile(  # the words of a notice, which an exception's text seldom has
    r"(?i)fall(?:ing|s)? ?back|warn|disabl|skip|ignor|\b(?:using|enabling|setting|overriding|defaulting)\b"
    r"|^use |\b(?:will|uses|keeps|retaining|retrying)\b|to import|verified on|runs on the|communicator is not"
)
_WRAPPER = re.compile(rf"(?:{'|'.join(of_all_engines('wrappers'))})(?=(?P<name>\w+Error: )?)")
_SEARCHED = 8192  # characters of a message that a pattern sees
_compiled = cache(re.compile)


class Hit(NamedTuple):
    signature: Signature
    engine: EngineName | None
    groups: dict[str, str]
    rest: str  # the message after what the pattern matched


class Matcher:
    def __init__(self, extra: Sequence[Signature]) -> None:
        known = sorted(shipped(), key=lambda entry: (_RANK[entry[0].means], entry[0].vague))
        self._entries = [*((signature, None) for signature in extra), *known]
        users: defaultdict[str, list[int]] = defaultdict(list, {text: [] for text in _ALARMING})
        for index, (signature, _) in enumerate(self._entries):
            for text in signature.contains:
                users[text].append(index)
        self._users = list(users.values())  # for each text, the entries that search for it
        self.texts = list(users)

    def routine_texts(self) -> list[int]:
        """The texts that only routine signatures use; see routine.py."""
        return [
            text
            for text, users in enumerate(self._users)
            if self.texts[text] not in _ALARMING and all(_is_routine(self._entries[index][0]) for index in users)
        ]

    def level_texts(self) -> set[int]:
        """The texts that only mark a line as a warning. That is irrelevant once a signature matches the line."""
        return {text for text, words in enumerate(self.texts) if words in _WARNING_LEVELS and not self._users[text]}

    def hits(
        self, message: str, whole: str, texts: Iterable[int], *, raised: bool, may_warn: bool = False
    ) -> Iterator[Hit]:
        """`whole` is the line with its prefixes, and `texts` are those that the prefilter found in it.

        A message that may have been `raised` is also tried as "Error: MESSAGE", for patterns that expect a name.
        """
        as_exception = _as_exception(message, raised=raised)
        quoted = _SOURCE_CODE.match(message)
        for index in sorted({index for text in texts if self.texts[text] in whole for index in self._users[text]}):
            signature, engine = self._entries[index]
            if quoted and signature.means not in (*FRAME_MEANINGS, "fact"):
                continue
            if signature.only_warnings and not may_warn:
                continue
            pattern = _compiled(signature.pattern or "")
            match = pattern.search(message, 0, _SEARCHED)
            if not match and as_exception and signature.means == "problem":
                match = pattern.search(as_exception, 0, _SEARCHED)
            if match:
                groups = {name: text for name, text in match.groupdict().items() if text}
                yield Hit(signature, engine, groups, match.string[match.end() :])
                if signature.means in _FINAL:
                    return

    def has_meaning(self, text: str) -> bool:
        hits = self.hits(text, text, range(len(self.texts)), raised=False)
        return any(hit.signature.means != "fact" for hit in hits)

    def exception_hits(self, exception: str) -> list[Hit]:
        """Matches an exception that was joined from several lines, which the prefilter saw only one by one."""
        hits = self.hits(exception, exception, range(len(self.texts)), raised=False)
        return [hit for hit in hits if hit.signature.means in ("problem", "guess")]


def _is_routine(signature: Signature) -> bool:
    records = signature.arch or signature.cuda_graphs is not None or "(?P<" in (signature.pattern or "")
    digits = re.search(r"\d", "".join((*signature.contains, signature.pattern or "")))
    return signature.means == "serving" and not (records or digits or signature.only_warnings)


def _as_exception(message: str, *, raised: bool) -> str | None:
    """As "SomeError: text", the exception that a message quotes or that it may have been raised as."""
    if wrapper := _WRAPPER.match(message):
        return message[wrapper.end() :] if wrapper["name"] else f"Error: {message[wrapper.end() :]}"
    return f"Error: {message}" if raised and not _NOTICE.search(message, 0, _SEARCHED) else None
