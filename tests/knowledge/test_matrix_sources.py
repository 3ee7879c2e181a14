"""The matrix and the flag lists against the source of real engines.

PREFLIGHT_TEST_ENGINES names a folder of environments or unpacked wheels, each called like vllm-0.35.0.
"""

import ast
import os
import re
from pathlib import Path

import pytest

from preflight.core.names import EngineName
from preflight.core.util.release import release_of
from preflight.knowledge.flags import EngineFlags
from preflight.knowledge.matrix import SupportMatrix, rows

pytestmark = pytest.mark.heavy
FOLDER = os.environ.get("PREFLIGHT_TEST_ENGINES")
RELEASES = sorted(p for name in ("vllm", "sglang") for p in Path(FOLDER).glob(f"{name}-[0-9]*")) if FOLDER else []
PARSERS = {
    "vllm": ["engine/arg_utils.py", "entrypoints/**/cli_args.py"],
    "sglang": ["srt/server_args.py", "srt/arg_groups/fields/*.py"],
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    name, version = request.param.name.split("-", 1)
    (package,) = [*request.param.glob(name), *request.param.glob(f"lib/python*/site-packages/{name}")]
    return EngineName(name), version, package


def declared_flags(engine, package):
    """Read without importing: `add_argument` calls, and the fields that each engine turns into flags."""
    for path in (path for pattern in PARSERS[engine] for path in package.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument":
                if "error_message" not in {keyword.arg for keyword in node.keywords}:
                    yield from (arg.value for arg in node.args if isinstance(arg, ast.Constant))
            elif isinstance(node, ast.ClassDef):
                for field in (item for item in node.body if isinstance(item, ast.AnnAssign)):
                    yield from field_flags(node.name, field.target.id, ast.unparse(field.annotation))


def field_flags(owner, name, annotation):
    if "Frontend" in owner or (annotation.startswith("A[") and "no_cli=True" not in annotation):
        own = re.search("cli_name='(.*?)'", annotation)
        yield own[1] if own else f"--{name.replace('_', '-')}"
        for aliases in re.findall(r"aliases=[\[(](.*?)[\])]", annotation):
            yield from re.findall("'(.*?)'", aliases)


def test_the_files_that_sources_name_exist(release):
    engine, version, package = release
    named = {path for row in rows(engine, version) for path in re.findall(rf"(?:^|; ){engine}/([\w/.]+)", row.source)}
    assert len(named) > 10
    assert not {path for path in named if not (package / path).exists()}


def test_a_flag_is_refused_exactly_where_the_parser_lacks_it(release):
    engine, version, package = release
    declared, refused_by_name = set(declared_flags(engine, package)), ""
    if engine == "sglang":
        refused_by_name = (package / "srt/server_args.py").read_text()
    for entry in EngineFlags.of(engine).retired:
        removed = entry.removed and release_of(entry.removed) <= release_of(version)
        for flag in entry.flags if entry.value is None else ():
            longer = [name for name in declared if name.startswith(flag)]
            if removed:  # argparse would take it as the abbreviation of a single longer flag
                assert flag not in declared and (len(longer) != 1 or f'"{flag}"' in refused_by_name), flag
            elif entry.deprecated and release_of(entry.deprecated) <= release_of(version):
                assert flag in declared


def test_the_flags_that_are_read_exist_and_no_other_flag_passes_for_their_abbreviation(release):
    engine, version, package = release
    declared, known = set(declared_flags(engine, package)), EngineFlags.of(engine)
    read = {*known.config, *sum(known.kv_cache, ()), *known.attention[:1], *known.dtype, *known.context, *known.eager}
    read |= {*known.tools.needs, *SupportMatrix(engine, version).option_flags()}
    assert read <= declared
    assert not {(flag, name) for flag in declared for name in read if name != flag and name.startswith(flag)}
