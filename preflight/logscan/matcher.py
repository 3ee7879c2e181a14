"""Which signatures a line matches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, get_args

from preflight.core.config.signatures import OF_FRAMES, Meaning, Signature
from preflight.core.facts.log import END_MARK, STOP_MARK
from preflight.core.names import EngineName
from preflight.knowledge.signatures import shipped
from preflight.logscan.lines import LLAMACPP_PARTS

# llama.cpp's level: behind its time, after a colour, in JSON, and at the start of a line.
_LLAMACPP_WARNS = (" W ", "mW ", '"level":"warn"', *(f"W {part}" for part in LLAMACPP_PARTS))
# What makes a line worth a look although no signature may know it: exceptions, and the levels of the loggers.
_ALARMING = (
    *("Error", "Exception", "Traceback (most", '", line ', "what():", ".exc.", ".errors.", STOP_MARK, END_MARK),
    *("WARN", "Warning", "warning", "warn:", "ERROR", "CRITICAL", "error:", ":W0", ":W1", " E "),
    *(f"[{level}{then}" for level in "WE" for then in "] 0123456789"),  # a text of two letters slows the whole search
    *("mE ", '"level":"error"', *(f"E {part}" for part in LLAMACPP_PARTS), *_LLAMACPP_WARNS),
    *("alling back", "allback", "Failed to", "Fail to"),  # SGLang prints no level
    *("may be degraded", "may be affected", "is ignored", "quantizes the activations of"),
)
_FINAL = ("harmless", "settings", "downgrade", "problem", "guess", "aftermath")  # no signature is tried after these
_RANK = {meaning: rank for rank, meaning in enumerate(get_args(Meaning))}
_SOURCE_CODE = re.compile(r"""File "|raise |assert |return |(?:logger|_?warnings)\.\w+\(""")  # quoted by a traceback
_GOES_ON = re.compile(  # the words of a notice, which an exception's text seldom has
    r"(?i)fall(?:ing|s)? ?back|warn|disabl|skip|ignor|\b(?:using|enabling|setting|overriding|defaulting)\b"
    r"|^use |\b(?:will|uses|keeps|retaining|retrying)\b|to import|verified on|runs on the|communicator is not"
)
_WRAPPER = re.compile(  # an exception that quotes another
    r"(?:Exception: Capture [\w ]{0,30}graph failed: |RuntimeError: Worker failed with error ')"
    r"(?=(?P<name>\w+Error: )?)"
)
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
        holders: defaultdict[str, list[int]] = defaultdict(list, {text: [] for text in _ALARMING})
        for index, (signature, _) in enumerate(self._entries):
            for text in signature.contains:
                holders[text].append(index)
        self._holders = list(holders.values())
        self.texts = list(holders)

    def routine_texts(self) -> list[int]:
        """The texts that can only show that an engine is serving, whatever digits their line has."""
        return [
            text
            for text, holders in enumerate(self._holders)
            if self.texts[text] not in _ALARMING and all(_is_routine(self._entries[index][0]) for index in holders)
        ]

    def level_texts(self) -> set[int]:
        """The texts that only show a warning's level, which means nothing in a line that a signature knows."""
        return {text for text, words in enumerate(self.texts) if words in _LLAMACPP_WARNS and not self._holders[text]}

    def hits(
        self, message: str, whole: str, texts: Iterable[int], *, raised: bool, may_warn: bool = False
    ) -> Iterator[Hit]:
        """`whole` is the line with its prefixes, and `texts` are those that the sieve saw.

        A message that may have been `raised` also matches the problems that expect an exception's name before it.
        """
        as_exception = _as_exception(message, raised=raised)
        quoted = _SOURCE_CODE.match(message)
        for index in sorted({index for text in texts if self.texts[text] in whole for index in self._holders[text]}):
            signature, engine = self._entries[index]
            if quoted and signature.means not in (*OF_FRAMES, "fact"):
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

    def explain(self, exception: str) -> list[Hit]:
        """The rule of an exception that the sieve has not seen as a whole."""
        hits = self.hits(exception, exception, range(len(self.texts)), raised=False)
        return [hit for hit in hits if hit.signature.means in ("problem", "guess")]


def _is_routine(signature: Signature) -> bool:
    records = signature.arch or signature.cuda_graphs is not None or "(?P<" in (signature.pattern or "")
    digits = re.search(r"\d", "".join((*signature.contains, signature.pattern or "")))
    return signature.means == "serving" and not (records or digits or signature.only_warnings)


def _as_exception(message: str, *, raised: bool) -> str | None:
    """The exception that a message quotes, or that it may be the text of, with a name before it."""
    if wrapper := _WRAPPER.match(message):
        return message[wrapper.end() :] if wrapper["name"] else f"Error: {message[wrapper.end() :]}"
    return f"Error: {message}" if raised and not _GOES_ON.search(message, 0, _SEARCHED) else None
