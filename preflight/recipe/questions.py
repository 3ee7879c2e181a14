"""A recipe's questions, where they are in a file of their own."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from preflight.core.config.slo import Question, Tests
from preflight.core.errors import InputError
from preflight.core.util.text import byte_size
from preflight.recipe import yamltree
from preflight.recipe.document import validate
from preflight.recipe.files import open_file, refuse_unless_text
from preflight.recipe.paths import local_path
from preflight.recipe.question_table import table_rows

MAX_BYTES = 16 * 2**20
MAX_QUESTIONS = 10_000
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[\[\]{"]|\Z)')
_SHAPE = 'each line must be one object, such as {"prompt": "What is the capital of France?", "expect": "Paris"}'


def with_questions(tests: Tests, folder: Path) -> Tests:
    """The same tests with the file's questions inline, after the recipe's own."""
    if tests.answers_file is None:
        return tests
    path = local_path(tests.answers_file, folder)
    questions = [*(tests.answers or []), *read_questions(path)]
    text = sum(len(question.prompt) + len(question.expect or question.regex or "") for question in questions)
    # Beyond these limits, the recipe that a run saves could not be read again.
    if len(questions) > yamltree.MAX_QUESTIONS or text > yamltree.MAX_QUESTION_TEXT:
        limits = f"{yamltree.MAX_QUESTIONS:,} questions and {byte_size(yamltree.MAX_QUESTION_TEXT)} of text"
        raise InputError(f"{path}: too large together with the recipe's own questions: the limits are {limits}")
    return tests.model_copy(update={"answers": questions, "answers_file": None})


def read_questions(path: Path) -> list[Question]:
    """From JSONL or CSV, whatever the file's name."""
    text = _read(path)
    entries = _json_lines(path, text) if _JSON_START.match(text) else table_rows(path, text)
    first = list(islice(entries, MAX_QUESTIONS + 1))
    if not first:
        raise InputError(f"{path}: there is no question in this file; it needs CSV rows under a header, or JSONL")
    if len(first) > MAX_QUESTIONS:
        raise InputError(f"{path}: too many questions: the limit is {MAX_QUESTIONS:,}")
    return [validate(yamltree.Tree(path, entry, {(): line}), Question) for line, entry in first]


def _read(path: Path) -> str:
    with open_file(path) as file:
        content = file.read(MAX_BYTES + 1)
    refuse_unless_text(path, content, "a CSV or JSONL file", takes_csv=True)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: too large: the limit is {byte_size(MAX_BYTES)}")
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f'{path}:{line}: not UTF-8 text; save the file as UTF-8 (in Excel, "CSV UTF-8")') from None


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    lines = enumerate(text.split("\n"), 1)
    return ((number, _json_entry(path, number, line)) for number, line in lines if line.strip())


def _json_entry(path: Path, number: int, line: str) -> Any:
    try:
        entry = json.loads(line, parse_int=str, parse_float=str)  # `"expect": 3.10` means that text
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{number}: broken JSON at column {error.colno} ({error.msg}); {_SHAPE}") from None
    except RecursionError:
        entry = None
    if not isinstance(entry, dict) or any(isinstance(value, list | dict | bool) for value in entry.values()):
        raise InputError(f"{path}:{number}: {_SHAPE}, whose values are text")
    return entry
