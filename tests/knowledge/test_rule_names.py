"""Every rule name in the package's code and data is in the catalogue.

This reads the source, so it covers branches that no test takes, costs a run nothing, and leaves users' own rules alone.
"""

import ast
import re
from collections import defaultdict
from difflib import get_close_matches
from functools import cache

import pytest

from preflight.knowledge import data
from preflight.knowledge.catalogue import rules
from tests.support.program import ROOT

# What the code calls a variable, parameter or field that holds rule names.
HOLDS_RULES = re.compile(r"(\w*_)?rules?|_?rules_\w+", re.IGNORECASE)
# Required checks that `ReportBuilder.reached` ticks off, and names that only resemble a rule's.
NOT_RULES = {"matrix"}


@cache
def modules():
    return {path: ast.parse(path.read_bytes()) for path in sorted(data.PACKAGE.rglob("*.py"))}


@cache
def rule_parameters():
    """For each function and class of the package, the position of the argument that names a rule or a test."""
    found = {"Unavailable": 0, "EngineTest": 0}
    for node in (node for tree in modules().values() for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names = [arg.arg for arg in node.args.args if arg.arg != "self"]
        elif isinstance(node, ast.ClassDef):
            names = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
            names = ["rule"] if "Unavailable" in map(name_of, node.bases) else names
        else:
            continue
        for place, name in enumerate(names):
            if name in ("rule", "test") and node.name != "__init__":
                found[node.name] = place
    return found


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None) or ""


def bindings(tree):
    """Each variable with what it is bound to: an expression and, after `a, b = ...`, its place in the tuple."""
    for node in ast.walk(tree):
        value = getattr(node, "iter", None) or getattr(node, "value", None)
        for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
            if isinstance(target, ast.Tuple):
                yield from ((name_of(each), value, place) for place, each in enumerate(target.elts))
            elif target:
                yield name_of(target), value, None


def literals(node, place, constants):
    """The string literals that an expression may stand for, following the module's variables."""
    match node:
        case ast.Constant(value=str()):
            yield node
            return
        case ast.Name(id=name) if name in constants:
            others = {key: values for key, values in constants.items() if key != name}
            for value in constants[name]:
                yield from literals(value, place, others)
            return
        case ast.Tuple(elts=parts) if place is not None:
            parts, place = parts[place : place + 1], None
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts) | ast.BoolOp(values=parts):
            pass
        case ast.Dict():
            parts = node.keys if place is None else node.values
        case ast.IfExp():
            parts = [node.body, node.orelse]
        case ast.Starred(value=part) | ast.GeneratorExp(elt=part):
            parts = [part]
        case ast.Subscript(value=part) | ast.Call(func=ast.Attribute(value=part, attr="get")) if place is not None:
            parts = [part]  # a row of a table
        case ast.Call(func=ast.Attribute(value=part, attr="items")) if place == 0:
            parts, place = [part], None
        case ast.Call(func=ast.Name(id="frozenset" | "set"), args=parts):
            pass
        case _:
            return
    for part in parts:
        yield from literals(part, place, constants)


def rule_expressions(tree):
    for name, value, place in bindings(tree):
        if HOLDS_RULES.fullmatch(name) and not isinstance(value, ast.Dict):  # its keys may be anything
            yield value, place
    for node in ast.walk(tree):
        match node:
            case ast.keyword(arg="rule" | "required"):
                yield node.value, None
            case ast.Call(func=func) if name_of(func) in ("reached", "unless_reported"):
                yield from ((arg, None) for arg in node.args)
            case ast.Call(func=func) if (place := rule_parameters().get(name_of(func))) is not None:
                yield from ((arg, None) for arg in node.args[place : place + 1])
            case ast.Raise(exc=ast.Call(func=ast.Name(id=name), args=[first, _])) if name.islower():
                yield first, None  # a kind of Unavailable, held in a variable
            case ast.FunctionDef(name="rule" | "required_checks" | "_checks"):
                yield from ((each.value, None) for each in ast.walk(node) if isinstance(each, ast.Return))
            case ast.Compare(left=left, comparators=[right]):
                for one, other in ((left, right), (right, left)):
                    for place, part in enumerate(one.elts) if isinstance(one, ast.Tuple) else [(None, one)]:
                        if HOLDS_RULES.fullmatch(name_of(part)):
                            yield other, place


def used_as_rules(tree):
    constants = defaultdict(list)
    for name, value, place in bindings(tree):
        constants[name] += [value] if place is None else []
    found = {each for value, place in rule_expressions(tree) for each in literals(value, place, constants)}
    for node in ast.walk(tree):  # a list, or a table's keys, of which half are rule names
        items = [each for each in getattr(node, "elts", None) or getattr(node, "keys", ()) if is_hyphenated(each)]
        if 2 * sum(each.value in rules() for each in items) >= len(items):
            found.update(items)
    return found


def is_hyphenated(node):
    text = node.value if isinstance(node, ast.Constant) else None
    return isinstance(text, str) and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", text)


def misspelt(tree):
    """Literals that are used as rule names, or nearly spell one, and are not in the catalogue."""
    others = (node for node in ast.walk(tree) if is_hyphenated(node) and node.value not in rules())
    near = {node for node in others if get_close_matches(node.value, rules(), cutoff=0.85)}
    return sorted({node.value for node in used_as_rules(tree) | near} - rules().keys() - NOT_RULES - {""})


def names_in(entry, keys):
    if isinstance(entry, dict):
        for key, value in entry.items():
            yield from ([value] if isinstance(value, str) else value) if key in keys else names_in(value, keys)
    elif isinstance(entry, list):
        for each in entry:
            yield from names_in(each, keys)


def test_the_code_names_only_rules_of_the_catalogue():
    assert {str(path): names for path, tree in modules().items() if (names := misspelt(tree))} == {}


def test_the_data_names_only_rules_of_the_catalogue():
    paths = [*data.PACKAGE.rglob("*.yaml"), *(ROOT / "recipes").glob("*.yaml")]
    keys = ("rule", "explains", "causes")
    used = {(path, name) for path in paths if path.parent.name != "rules" for name in names_in(data.load(path), keys)}
    assert len(used) > 50
    assert [(path, name) for path, name in used if name not in rules()] == []


@pytest.mark.parametrize(
    "source",
    [
        'finding("typo", Status.PASS, "fine", fix="")',
        'NAME = "typo"\nfinding(NAME if bad else "load", status, message)',
        'raise Unavailable("typo", "no")',
        'found.rule != "typo"',
        '_FATAL = frozenset({"load", "typo"})\nfound.rule in _FATAL',
        '(each.rule, each.status) == ("typo", status)',
        '_WORDS = {"key": ("typo", "words")}\nrule, words = _WORDS[key]',
        'ReportBuilder(job, redact, required=["gpus", "typo"])',
        'builder.reached("typo")',
        'HostError(rule="typo")',
    ],
)
def test_a_misspelt_name_is_found(source):
    assert misspelt(ast.parse(source)) == ["typo"]


def test_a_name_that_cannot_be_traced_is_found_by_its_spelling_or_its_neighbours():
    assert misspelt(ast.parse('a = "engine-dyed"\nb = ("no-gpu", "long-gone")')) == ["engine-dyed", "long-gone"]
