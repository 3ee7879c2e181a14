"""Questions in a CSV file, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from preflight.core.errors import InputError
from preflight.core.util.text import excerpt

_DELIMITERS = ",;\t|"
_HEADER_LINES = 50  # a title and notes may stand above the header
# Each key of a question, with the headings that stand for it. The first that a file has is taken.
_HEADINGS = {
    "prompt": ("prompt", "question", "query", "input"),
    "expect": ("expect", "expected", "expectedanswer", "correctanswer", "expectedoutput", "answer"),
    "regex": ("regex", "regexp", "regularexpression", "pattern"),
}
_QUOTING = 'put double quotes around a cell that holds a delimiter, a line break or a ", and write each " in it twice'

Row = tuple[int, dict[str, str]]  # the line that it starts on, and its filled cells by key


def table_rows(path: Path, text: str) -> Iterator[Row]:
    """The rows under the header. Cells stay the text that was typed, and other columns are left out."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a prompt may be a whole document
    lines = io.StringIO(text).readlines()
    above, delimiter = _find_header(path, lines)
    rows = _rows(path, lines, above, delimiter)
    line, header = next(rows)
    columns = _columns(header)
    for column in columns.values():
        if sum(_name(cell) == _name(header[column]) for cell in header) > 1:
            raise InputError(f"{path}:{line}: two columns are named '{header[column].strip()}'; rename one")
    width = max(column for column, cell in enumerate(header, 1) if cell.strip())
    for line, cells in rows:
        if extra := next((cell for cell in cells[width:] if cell.strip()), None):
            raise InputError(f"{path}:{line}: '{excerpt(extra, 60)}' is in a column without a heading; {_QUOTING}")
        filled = {key: cells[at] for key, at in columns.items() if at < len(cells) and cells[at].strip()}
        if not filled or cells == header:  # files that were joined repeat their header
            continue
        if "prompt" not in filled or len(filled) == 1:
            blank = ["prompt"] if "prompt" not in filled else [key for key in columns if key != "prompt"]
            headings = " or ".join(f"'{header[columns[key]].strip()}'" for key in blank)
            raise InputError(f"{path}:{line}: this row has nothing under {headings}; fill it in, or delete the row")
        yield line, filled


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above it, and its delimiter."""
    written = ((number, line) for number, line in enumerate(lines) if line.strip(f'{_DELIMITERS}" \n'))
    candidates = list(islice(written, _HEADER_LINES))
    for number, line in candidates:
        for delimiter in _DELIMITERS:
            columns = _columns(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if "prompt" in columns and len(columns) > 1:
                return number, delimiter
    number, line = candidates[0] if candidates else (0, "")
    raise InputError(
        f"{path}:{number + 1}: found '{excerpt(line, 60)}' and no header; a CSV file needs a row that names the "
        "columns prompt (or question) and expect (or answer, or regex), and a JSONL file needs one object a line"
    )


def _rows(path: Path, lines: list[str], above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: broken CSV in the row that starts here ({error}); {_QUOTING}") from None


def _columns(header: list[str]) -> dict[str, int]:
    names = list(map(_name, header))
    found = {key: [names.index(name) for name in headings if name in names] for key, headings in _HEADINGS.items()}
    return {key: columns[0] for key, columns in found.items() if columns}


def _name(heading: str) -> str:
    """`Expected answers:` as `expectedanswer`."""
    return re.sub(r"[\W_]", "", heading.casefold()).removesuffix("s")
