"""A copy of a recipe with other flags and variables for one engine. It keeps the comments, and runs from any folder."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from preflight.core.config.job import Job
from preflight.core.config.recipe import EngineEntry, Recipe
from preflight.core.errors import InputError
from preflight.core.util.args import canonical, group_by_flag
from preflight.core.util.credentials import credentials_in, is_secret_name
from preflight.core.util.text import excerpt, joined
from preflight.knowledge.secrets.launch import is_common
from preflight.recipe.document import read_document
from preflight.recipe.editing import with_value
from preflight.recipe.engine_config import with_config
from preflight.recipe.paths import local_path, model_path
from preflight.recipe.references import References
from preflight.recipe.variables import REFERENCE
from preflight.recipe.yamltree import Location, read_tree

_NAME = re.compile(r"(?<![\w-])--?[A-Za-z][\w.-]*|\b[A-Za-z_]\w*(?=[\"']?:|=)")
_BEFORE_VARIABLE = re.compile(r"(?<![\w-])(?:-e|--env)(?![\w-])=?")
_LISTS = ("command", "args", "runtime_args")


def changed_recipe(old: Job, new: Job, notes: Sequence[str], redact: Callable[[str], str], *, otherwise: str) -> str:
    """`otherwise` is the recipe as it was run. It gets the comments on top if the file cannot be edited exactly."""
    heading = ["Changed by `preflight diagnose`:", *(f"- {excerpt(note, 1000)}" for note in notes)]
    text, body = "", None
    with suppress(OSError, InputError, LookupError, ValueError, yaml.YAMLError):
        content = old.source.read_bytes()
        text = content.decode(str(yaml.reader.Reader(content).encoding)).lstrip("\ufeff").replace("\r\n", "\n")
        body, hidden = _edited(text, old, new, redact)
        heading += [f"Hidden values were taken out. To run this, set {joined(hidden)}."] if hidden else []
    if body is None:
        body = "".join(f"{redact(comment)}\n" for _, comment in _lines(text) if comment) + otherwise
    return "".join(f"# {line}\n" for line in heading) + body


def _edited(text: str, old: Job, new: Job, redact: Callable[[str], str]) -> tuple[str, list[str]]:
    """Raises ValueError unless the result reads as intended, as when an alias shares the flags with another engine."""
    recipe, folder = read_document(old.source, Recipe), old.source.parent
    own = (old.engine.name, old.engine.args, old.engine.env)
    entries = [with_config(old.model_copy(update={"engine": entry})).engine for entry in recipe.engines]
    alike = (number for number, entry in enumerate(entries) if (entry.name, entry.args, entry.env) == own)
    index = max(alike, key=lambda number: _likeness(entries[number], old.engine))
    references, wanted = References(REFERENCE.findall(text)), []
    for number, entry in enumerate(recipe.engines):
        update: dict[str, Any] = {"args": new.launch_args, "env": new.engine.env} if number == index else {}
        if update and new.engine.runtime_args != old.engine.runtime_args:
            update["runtime_args"] = new.engine.runtime_args
        if update and entry.command and new.engine.command and new.engine.command != old.engine.command:
            update["command"] = [entry.command[0], *new.engine.command[1:]]  # the job has the program's full path
        wanted.append(values := _portable(entry.model_copy(update=update), folder, references))
        for key, value in values.items():
            if value != getattr(entry, key):
                text = _with_collection(text, number, key, value)
    for location, path in _relative_paths(read_tree(old.source).data, folder):
        text = with_value(text, location, path, after="")
    text = "".join(f"{code}{redact(comment)}\n" for code, comment in _lines(text))
    with TemporaryDirectory() as scratch:
        (draft := Path(scratch, "recipe.yaml")).write_text(text, encoding="utf-8")
        result = read_document(draft, Recipe)
    if [
        {key: getattr(entry, key) for key in values} for entry, values in zip(result.engines, wanted, strict=True)
    ] != wanted:
        raise ValueError
    if any(_has_image_file(tests) for tests in (recipe.tests, *(entry.tests for entry in recipe.engines))):
        raise ValueError
    return text, references.names


def _likeness(written: EngineEntry, run: EngineEntry) -> int:
    """Tells apart entries with the same flags. Not all keys are equal, since flags override some."""
    one, other = (" ".join(entry.command or ()) for entry in (written, run))
    same_command = other.endswith(one.lstrip("./~")) if one else not other  # the job has the program's full path
    return same_command + sum(value == getattr(run, key) for key, value in written)


def _has_image_file(tests: Any) -> bool:
    """Its path may be relative too. The recipe as it was run has the images inline."""
    return bool(tests and re.search(r'"url":"(?!data:)', tests.model_dump_json()))


def _portable(entry: EngineEntry, folder: Path, references: References) -> dict[str, Any]:
    """The entry's lists and variables, with absolute paths and without secrets."""
    values: dict[str, Any] = {
        key: references.words(words) for key in _LISTS if (words := getattr(entry, key)) is not None
    }
    if entry.command and not entry.image and "/" in entry.command[0]:
        values["command"][0] = _absolute(entry.command[0], folder)
    values["mounts"] = [_absolute(mount, folder) for mount in entry.mounts]
    env = {name: text if _is_plain(name, text) else references.variable(name, text) for name, text in entry.env.items()}
    return values | {"env": env}


def _is_plain(name: str, value: str) -> bool:
    """Such as a path or a number, which logs show too. Hiding it would only keep the recipe from running."""
    return is_common(value) and not is_secret_name(name) and not any(credentials_in(value))


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith(("/", "~", "${")) else str(local_path(path, folder))


def _relative_paths(data: dict[str, Any], folder: Path) -> Iterator[tuple[Location, str]]:
    holders: list[tuple[Location, Any]] = [
        ((), data),
        *((("engines", n), each) for n, each in enumerate(data["engines"])),
    ]
    for location, holder in holders:
        model, questions = (holder.get("model") or {}).get("id"), (holder.get("tests") or {}).get("answers_file")
        if model and _absolute(model, folder) != model and model_path(model, folder):
            yield (*location, "model", "id"), _absolute(model, folder)
        if questions and _absolute(questions, folder) != questions:
            yield (*location, "tests", "answers_file"), _absolute(questions, folder)


def _with_collection(text: str, index: int, key: str, value: list[str] | dict[str, str]) -> str:
    """Writes an entry's list or mapping anew, a flag to a line. Each comment stays with the flag that it followed."""
    if key not in _keys(_entry(text, index)):
        text = with_value(text, ("engines", index, key), "new", after="version")
    name, node = _keys(_entry(text, index))[key]
    start = text.index(":", name.end_mark.index) + 1
    alias = re.compile(r"\s*\*[\w-]+").match(text, start)
    end = alias.end() if alias else start + len(text[start : _end_of(node)].rstrip())
    end += len(trailing[0]) if (trailing := re.compile(r" +#.*").match(text, end)) else 0
    if isinstance(value, dict):
        rows = [([canonical(each)], f"{json.dumps(each)}: {json.dumps(item)},") for each, item in value.items()]
    else:
        groups = [[word] for word in value] if key == "command" else group_by_flag(value)
        rows = [(_names(" ".join(words))[:1], " ".join(f"{json.dumps(word)}," for word in words)) for words in groups]
    lines = _commented(rows, text[start:end])
    indent, (opening, closing) = " " * name.start_mark.column, "{}" if isinstance(value, dict) else "[]"
    body = "".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent} " * bool(lines)
    return f"{text[:start]} {opening}{body}{closing}{text[end:]}"


def _commented(rows: Sequence[tuple[list[str], str]], old_text: str) -> list[str]:
    """A comment on a line of its own goes above the next flag. That of a flag which is gone keeps a line."""
    lines = {number: [row] for number, (_, row) in enumerate(rows)}
    places = {name: number for number, (names, _) in enumerate(rows) for name in names}
    waiting: list[str] = []
    for code, comment in _lines(old_text):
        names = _names(code)
        kept = [places[name] for name in names if name in places]
        if kept:
            lines[kept[0]][-1:-1], waiting = waiting, []
        if comment and kept:
            lines[kept[-1]][-1] += f"  {comment}"
        elif comment:
            waiting.append(f"{comment} (of a setting that was removed)" if names else comment)
    return [*(line for group in lines.values() for line in group), *waiting]


def _names(code: str) -> list[str]:
    """The flags, keys and variables in it. Each `-e` goes by its variable."""
    return [canonical(name) for name in _NAME.findall(_BEFORE_VARIABLE.sub(" ", code))]


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line, and its comment."""
    for line in text.rstrip("\n").split("\n"):
        unquoted = re.sub(r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'""", lambda quoted: "x" * len(quoted[0]), line)
        start = found.start() if (found := re.search(r"(?<!\S)#", unquoted)) else len(line)
        yield line[:start], line[start:]


def _entry(text: str, index: int) -> yaml.Node:
    root = next(each for each in yaml.compose_all(text, Loader=yaml.SafeLoader) if each.value != "")
    entry: yaml.Node = _keys(root)["engines"][1].value[index]
    return entry


def _keys(node: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    return {key.value: (key, value) for key, value in node.value}


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies after the comments that follow it."""
    if isinstance(node, yaml.ScalarNode) or getattr(node, "flow_style", False):
        return int(node.end_mark.index)
    return _end_of(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
