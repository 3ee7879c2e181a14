"""Opens the files that people write: recipes, orders, knowledge and questions."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from preflight.core.errors import InputError
from preflight.core.util.filetypes import file_type


@contextmanager
def open_file(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def refuse_unless_text(path: Path, content: bytes, wanted: str, *, takes_csv: bool = False) -> None:
    """Refuses an archive, a workbook and the like, by name. `wanted` is the expected kind, such as "a YAML file"."""
    if found := file_type(content):
        advice = "write its values as YAML text" if found.kind == "workbook" and not takes_csv else found.advice
        raise InputError(f"{path}: this is {found.name}, not {wanted}; {advice}, and name that file")
