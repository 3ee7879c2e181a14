"""A log signature: one kind of line, and what it means."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from preflight.core.arch import Arch
from preflight.core.config.fields import OneOrMore
from preflight.core.model import Document
from preflight.core.names import Format

# In the order in which they are tried on a line. docs/logs.md explains each.
Meaning = Literal[
    "harmless",
    "settings",
    "fact",
    "main",
    "client",
    "frame",
    "died",
    "handled",
    "start",
    "load",
    "draft",
    "weights",
    "loaded",
    "table",
    "progress",
    "built",
    "serving",
    "ready",
    "stopping",
    "stopped",
    "dismissed",
    "exited",
    "choice",
    "downgrade",
    "problem",
    "guess",
    "aftermath",
]
OF_FRAMES = ("main", "client", "frame")  # the meanings of a traceback's frames
# From the gravest. fatal: always fails. error: fails, or warns if the engine carries on. cause: counts only if the
# engine dies of it.
Severity = Literal["fatal", "error", "cause", "warn", "info"]

SHIPPED = {"shipped": True}  # a validation context: the tests check these entries, so that no start has to

_Texts = Annotated[tuple[str, ...], OneOrMore]
_GROUP = re.compile(r"component|name|format|activations|modules|kv_cache|version|arch|tokens|(?:set|add)_\w+")
_RULED = ("problem", "frame", "guess", "exited")
_NEEDS = {"choice": ("component", "name"), **dict.fromkeys(_RULED, ("rule", "message"))}
_SHORTEST_TEXT = 3


class Signature(Document):
    """A named group of `pattern` takes the place of the key of that name."""

    contains: _Texts = Field(min_length=1, description="Exact text in the line, or several of which one is enough.")
    pattern: str | None = Field(None, description="A regular expression that the message must match as well.")
    means: Meaning = "problem"
    source: str
    versions: str | None = Field(None, description="The releases of the source that print it, such as >=0.30,<0.35.")

    # choice, downgrade
    component: str | None = None
    name: str | None = None
    format: Format | None = None
    or_format: Format | None = Field(None, description="A second format for which a downgrade has the same words.")
    activations: str | None = None
    emulated: bool = False
    explicit: bool = False
    unproven: _Texts = Field((), description="Names in a list that count only once another line proves them.")
    before_weights: bool = Field(False, description="Printed only while a model is built, before its weights load.")
    settles_auto: bool = Field(False, description="Counts only where the component's setting is auto.")

    # problem, frame, guess, exited
    rule: str | None = Field(None, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    severity: Severity = "warn"
    message: str | None = None
    fix: str | None = None
    vague: bool = Field(False, description="A closer error of the same crash is the better cause.")
    explains: _Texts = Field((), description="The rules of later errors that follow from this one.")
    asked_by: _Texts = Field((), description="Options that ask for this, as --flag or --flag=value.")

    # settings
    keys: _Texts = Field((), description="Dotted paths. The last part is the setting's name, unless renamed.")
    rename: dict[str, str] = {}
    chooses: dict[str, str] = Field({}, description="Components, and the setting that stands in if no line names one.")

    # any
    arch: Arch | None = None
    cuda_graphs: bool | None = None
    only_warnings: bool = Field(
        False, description="Counts only at the level WARNING or above, or behind SGLang's prefix, which has no level."
    )
    finished: bool = Field(False, description="Only an engine that has finished its start prints this line.")
    ends_shutdown: bool = Field(False, description="The engine's last word when it was told to stop.")

    @field_validator("contains")
    @classmethod
    def _searchable(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        if any(len(text) < _SHORTEST_TEXT or not text.isprintable() for text in texts):
            raise ValueError(f"give at least {_SHORTEST_TEXT} printable characters from one line")
        return texts

    @field_validator("pattern")
    @classmethod
    def _regular_expression(cls, pattern: str | None, info: ValidationInfo) -> str | None:
        if pattern is None or info.context == SHIPPED:
            return pattern
        try:
            groups = re.compile(pattern).groupindex
        except (re.error, OverflowError) as error:
            raise ValueError(f"this is not a regular expression: {error}") from None
        if unknown := [group for group in groups if not _GROUP.fullmatch(group)]:
            raise ValueError(f"the group '{unknown[0]}' has no meaning; the names are {_GROUP.pattern}")
        return pattern

    @field_validator("versions")
    @classmethod
    def _version_range(cls, versions: str | None, info: ValidationInfo) -> str | None:
        if versions is not None and info.context != SHIPPED:
            from packaging.specifiers import InvalidSpecifier, SpecifierSet

            try:
                SpecifierSet(versions)
            except InvalidSpecifier:
                raise ValueError(f"'{versions}' is not a version range; write it like >=0.30,<0.35") from None
        return versions

    @model_validator(mode="after")
    def _complete(self) -> Any:
        for key in _NEEDS.get(self.means, ()):
            if getattr(self, key) is None and f"(?P<{key}>" not in (self.pattern or ""):
                raise ValueError(f"a signature that means '{self.means}' needs '{key}'")
        return self
