"""The order: the machine that was sold."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from preflight.core.config.fields import Text, readable_schema
from preflight.core.facts.host import Link
from preflight.core.model import Document
from preflight.core.util.text import excerpt

SCHEMA = 1
_NUMBER = r"([0-9]{1,7}(?:\.[0-9]+)?)"
_LINK = re.compile(r"(?:(?:gen(?:eration)?)?([1-7])(?:\.0)?)?(?:x(1|2|4|8|16))?")
_SWITCH = {"enabled": True, "enable": True, "disabled": False, "disable": False}


def _memory(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(rf"{_NUMBER}\s*(?:(g|m)(?:i?b)?)?(?:\s+(?:gddr|hbm|lpddr)\w+)?", value.strip().lower())
    if not match:
        raise ValueError(f"'{excerpt(value, 60)}' is not one GPU's memory; write it like 96 GB")
    return float(match[1]) / (1024 if match[2] == "m" else 1)


def _power(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(rf"{_NUMBER}\s*(?:w|watts?)?", value.strip().lower())):
        raise ValueError(f"'{excerpt(value, 60)}' is not one GPU's power limit; write it like 600 W")
    return float(match[1])


def _link(value: Any) -> Any:
    """Text as people type it, or the two numbers as a report holds them."""
    if isinstance(value, dict) and set(value) <= {"generation", "width"}:
        value = "".join(
            f"{mark}{value[key]}" for key, mark in (("generation", "gen"), ("width", "x")) if value.get(key)
        )
    if value is None or isinstance(value, Link):
        return value
    text = re.sub(r"\b(\d+)(?:x\b(?!\s*\d)|\s*lanes?)", r"x\1", str(value).lower())
    text = re.sub(r"pci[\s-]*e(?:xpress)?|[\s,/@()_-]", "", text.replace("\u00d7", "x"))
    match = _LINK.fullmatch(re.sub(r"^(x\d+)(gen.*)", r"\2\1", text))
    if not match or not text or text.isdecimal():  # a bare 4 could be either
        raise ValueError(f"'{excerpt(str(value), 60)}' is not a PCIe link; write it like Gen5 x16")
    return Link(generation=match[1] and int(match[1]), width=match[2] and int(match[2]))


def _switch(value: Any) -> Any:
    return _SWITCH.get(value.lower(), value) if isinstance(value, str) else value


def _count(value: Any) -> Any:
    return value.strip(" xX\u00d7") if isinstance(value, str) else value


class OrderLine(Document):
    """GPUs of one kind. What is left out is not checked."""

    count: Annotated[int, Field(ge=1, le=64), BeforeValidator(_count)]
    edition: Annotated[Text, Field(max_length=200)] | None = None
    memory: Annotated[float, Field(ge=1, le=2048), BeforeValidator(_memory)] | None = None  # GB, as on the data sheet
    link: Annotated[Link | None, BeforeValidator(_link)] = None
    power_limit: Annotated[float, Field(ge=10, le=5000), BeforeValidator(_power)] | None = None  # watts
    ecc: Annotated[bool, BeforeValidator(_switch)] | None = None

    def __str__(self) -> str:
        parts = (
            f"{self.count} x {self.edition or 'GPU'}",
            self.memory and f"{self.memory:g} GB",
            self.link and str(self.link),
            self.power_limit and f"{self.power_limit:g} W",
            self.ecc is not None and f"ECC {'on' if self.ecc else 'off'}",
        )
        return ", ".join(part for part in parts if isinstance(part, str))


class Order(Document):
    schema_: Annotated[int, readable_schema(SCHEMA)] = Field(default=SCHEMA, alias="schema")
    description: Text | None = None  # such as the customer and the order's number
    gpus: tuple[OrderLine, ...] = Field(max_length=64)

    @field_validator("gpus")
    @classmethod
    def _not_empty(cls, lines: tuple[OrderLine, ...]) -> tuple[OrderLine, ...]:
        if not lines:
            raise ValueError("name at least one kind of GPU")
        return lines

    def __str__(self) -> str:
        return " and ".join(map(str, self.gpus))
