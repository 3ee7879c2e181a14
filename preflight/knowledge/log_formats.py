"""How each engine lays out its log, from `engines/NAME/log.yaml`. What a line means is left to the signatures."""

from typing import Any

from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.knowledge import data


class LogFormat(Document):
    """A pattern is a regular expression that may use $TIME, $STAMP (date and time), $LEVEL and $MESSAGE_START."""

    prefixes: list[str] = []  # patterns of what the logger writes before a message; each votes for the engine
    nonvoting_prefixes: list[str] = []  # tried first; other programs may print them too
    buried_prefixes: list[str] = []  # patterns that find a prefix behind a progress bar or an unknown prefix
    lost_line_breaks: list[str] = []  # patterns of a space that was a line break, in an excerpt pasted as one line
    message_starts: list[str] = []  # how messages begin, for a logger whose prefix can be just W or E
    warning_levels: list[str] = []  # how the level of a warning is written, if not as WARN or [W]
    error_levels: list[str] = []
    prints_level: bool = True
    warning_words: list[str] = []  # they mark a warning in a line without a level
    wrappers: list[str] = []  # patterns of an exception that goes on to quote another
    client_text: list[tuple[str, str]] = []  # a text, and the pattern after it, that start a logged prompt or answer
    client_hints: list[str] = []  # an excerpt with one of these may hold a prompt, so it is never split into lines
    server_processes: list[str] = []  # how the names of the web server's processes start, in lower case
    core_processes: list[str] = []  # how the names of the child processes that build the engine start
    banner_is_server: bool = False  # a script that embeds the engine prints no `start` line
    listens_before_warmup: bool = False
    draft_settings: list[str] = []  # logged settings which show that a draft model loads after the main one
    version_prefix: str = ""


FORMATS = {engine: LogFormat.model_validate(data.load(f"engines/{engine}/log.yaml")) for engine in EngineName}


def of_all_engines(field: str) -> tuple[Any, ...]:
    """The engines' lists under this key, joined. A line is read before its engine is known."""
    return tuple(entry for log_format in FORMATS.values() for entry in getattr(log_format, field))
