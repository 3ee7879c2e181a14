"""Sets values in YAML text and keeps every other character, which loading and dumping the file would not."""

import json
import re
from collections.abc import Mapping

import yaml

from preflight.recipe.yamltree import Location

Value = str | Mapping[str, str] | None  # None takes a key away
_Pair = tuple[yaml.Node, yaml.Node]

_PLAIN = re.compile(r"\w(?:[\w.:/@+ -]*\w)?", re.ASCII)
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # an anchor or a tag
_LINE_END = re.compile(r"\r\n?|\n|\Z")


def with_value(text: str, location: Location, value: Value, after: str) -> str:
    """A new key is inserted after the key `after`. Raises LookupError if the location comes from a `<<` merge."""
    node = next(each for each in yaml.compose_all(text, Loader=yaml.SafeLoader) if each.value != "")
    for step in location[:-1]:
        node = node.value[step] if isinstance(step, int) else _pairs(node)[step][1]
    key = str(location[-1])
    if not (pair := _pairs(node).get(key)):
        return _inserted(text, node, key, value, after)
    if isinstance(value, Mapping) and isinstance(pair[1], yaml.MappingNode):
        for name, item in value.items():
            text = with_value(text, (*location, name), item, after=next(iter(value)))
        return text
    return _removed(text, pair) if value is None else _replaced(text, pair[1], value)


def _pairs(node: yaml.Node) -> dict[str, _Pair]:
    return {key.value: (key, value) for key, value in node.value}


def _as_yaml(value: Value, *, quoted: bool = False) -> str:
    """The value as YAML, quoted if another parser would read it as something else, such as a number."""
    if isinstance(value, Mapping) and not quoted:
        return "{" + ", ".join(f"{key}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, str) and not quoted and _is_plain(value) else json.dumps(value)


def _is_plain(value: str) -> bool:
    return bool(_PLAIN.fullmatch(value)) and ": " not in value and yaml.safe_load(value) == value


def _replaced(text: str, node: yaml.Node, value: Value) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    properties = _PROPERTIES.match(text, start, end)
    start = properties.end() if properties else start
    old, style = node.value.strip(), getattr(node, "style", None)
    if isinstance(value, str) and style and old and _PLAIN.fullmatch(value) and old in text[start:end]:
        start = text.rindex(old, start, end)  # within its quotes
        return text[:start] + value + text[start + len(old) :]
    end = start + len(text[start:end].rstrip())
    return text[:start] + (" " if start == end else "") + _as_yaml(value, quoted=bool(style)) + text[end:]


def _removed(text: str, pair: _Pair) -> str:
    """Deletes the key's line if it has one to itself. Otherwise sets the value to null, which means the same."""
    key, value = pair
    line = key.start_mark.index - key.start_mark.column
    rest = re.compile(r" *(?:\r\n?|\n)").match(text, value.end_mark.index)
    if rest and not text[line : key.start_mark.index].strip() and rest.end() > line:
        return text[:line] + text[rest.end() :]
    return _replaced(text, value, None)


def _inserted(text: str, node: yaml.Node, key: str, value: Value, after: str) -> str:
    assert isinstance(node, yaml.MappingNode)
    if not node.value:
        return _put(text, node.end_mark.index - 1, f"{key}: {_as_yaml(value)}")
    first = node.value[0][0]
    as_json = first.style == '"'
    entry = f"{_as_yaml(key, quoted=as_json)}: {_as_yaml(value, quoted=as_json)}"
    ending = _LINE_END.search(text)
    new_line = ((ending and ending[0]) or "\n") + " " * first.start_mark.column
    if (end := _end_of(_pairs(node).get(after))) is None:
        return _put(text, first.start_mark.index, entry + (", " if node.flow_style else new_line))
    if node.flow_style:
        return _put(text, end, f", {entry}")
    line_end = _LINE_END.search(text, end)  # a comment stays with its own key
    assert line_end
    return _put(text, line_end.start(), new_line + entry)


def _end_of(pair: _Pair | None) -> int | None:
    """Where the value ends. None for an alias, whose position is its anchor's, and for a `|` or `>` block."""
    if not pair or not isinstance(pair[1], yaml.ScalarNode) or pair[1].style in ("|", ">"):
        return None
    return pair[1].end_mark.index if pair[1].start_mark.index > pair[0].start_mark.index else None


def _put(text: str, index: int, addition: str) -> str:
    return text[:index] + addition + text[index:]
