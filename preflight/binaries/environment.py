"""Finds the Python environment behind an engine's command, without running it."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from preflight.binaries.tree import Tree

_PYTHON = re.compile(r"python(3(?:\.\d+)?)?t?")
# For a long path, or one with spaces, installers write a shell line that executes the interpreter.
_EXEC_LINE = re.compile(r"""#!/bin/sh\n'''exec' (?:"\$\(dirname [^\n]*?\)"/)?["']?([^"'\n]+?)["']? "\$0\"""")
_SHEBANG = re.compile(r"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)")
_RECORD = re.compile(r"([^-]+)-([^-]+?)(?:-py[\d.]+)?\.(?:dist|egg)-info")


class EngineHidden(Exception):
    """The engine's files cannot be found. The message says why."""


@dataclass(frozen=True)
class Environment:
    tree: Tree
    sites: tuple[str, ...]  # the folders that packages are imported from, in order
    variables: Mapping[str, str]
    python: str | None = None

    @cached_property
    def _records(self) -> dict[str, tuple[str, str]]:
        matches = [(site, _RECORD.fullmatch(name)) for site in reversed(self.sites) for name in self.tree.names(site)]
        return {m[1].lower().replace(".", "_"): (m[2], posixpath.join(site, m[0])) for site, m in matches if m}

    @cached_property
    def versions(self) -> dict[str, str]:
        """Each installed distribution's version, by its name in lower case with underscores."""
        return {name: version for name, (version, _) in self._records.items()}

    def glob(self, pattern: str) -> list[str]:
        """Searches only the first site that has the pattern's top folder, as an import would."""
        package = pattern.partition("/")[0]
        places = (place for place in (*self.sites, *self._source_of(package)) if self.tree.glob(place, package))
        return next((self.tree.glob(place, pattern) for place in places), [])

    def _source_of(self, package: str) -> Iterator[str]:
        """The checkout of an editable install."""
        if record := self._records.get(package):
            try:
                origin = json.loads(self.tree.text(posixpath.join(record[1], "direct_url.json")))
                if origin["dir_info"]["editable"]:
                    yield unquote(origin["url"].removeprefix("file://"))
            except (ValueError, LookupError, TypeError, AttributeError):
                return


def folders(variables: Mapping[str, str], name: str) -> list[str]:
    return [folder for folder in variables.get(name, "").split(":") if folder]


def which(tree: Tree, name: str, variables: Mapping[str, str]) -> str | None:
    return (name if tree.real(name) else None) if "/" in name else tree.find(name, folders(variables, "PATH"))


def command_env(tree: Tree, command: Sequence[str], package: str, variables: Mapping[str, str]) -> Environment:
    """The environment from which this command imports `package`."""
    executable, *args = command
    if _PYTHON.fullmatch(posixpath.basename(executable)):
        module = args[args.index("-m") + 1 :][:1] if "-m" in args else []
        python = executable if module and module[0].partition(".")[0] == package else None
    else:
        python = _interpreter(tree, executable, package, variables)
    if python is None:
        raise EngineHidden(f"{executable} is a wrapper, which hides the environment that the engine runs in")
    environment = python_env(tree, python, variables)
    if package not in environment.versions and not environment.glob(package):
        raise EngineHidden(f"the environment of {python} shows no package {package}")
    return environment


def python_env(tree: Tree, python: str, variables: Mapping[str, str]) -> Environment:
    prefix = posixpath.dirname(posixpath.dirname(python))
    real = tree.real(python) or python
    named = _PYTHON.fullmatch(posixpath.basename(real))
    version = named[1] if named and "." in (named[1] or "") else "3.*"
    config = tree.text(posixpath.join(prefix, "pyvenv.cfg"))
    sites = sites_under(tree, prefix, version) if config else []
    if not config or re.search(r"include-system-site-packages\s*=\s*true", config):
        user = posixpath.join(variables.get("HOME", "/root"), ".local")
        sites += sites_under(tree, user, version)
        sites += sites_under(tree, posixpath.dirname(posixpath.dirname(real)), version)
    return Environment(tree, (*folders(variables, "PYTHONPATH"), *sites), variables, python)


def sites_under(tree: Tree, prefix: str, version: str = "3.*") -> list[str]:
    layouts = [f"{lib}/python{version}*/*-packages" for lib in ("local/lib", "local/lib64", "lib", "lib64")]
    found = [site for layout in (*layouts, "lib/python3/dist-packages") for site in tree.glob(prefix, layout)]
    return list({tree.real(site): site for site in reversed(found)}.values())[::-1]


def _interpreter(tree: Tree, script: str, package: str, variables: Mapping[str, str]) -> str | None:
    text = tree.text(script)
    if not re.search(rf"^\s*from {package}\b", text, re.MULTILINE):
        return None
    if line := _EXEC_LINE.match(text):
        python = posixpath.join(posixpath.dirname(tree.real(script) or script), line[1])
    elif line := _SHEBANG.match(text):
        python = line[1]
    else:
        return None
    return which(tree, python, variables) if _PYTHON.fullmatch(posixpath.basename(python)) else None
