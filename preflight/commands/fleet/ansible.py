"""Runs `ansible` to list the hosts, and `ansible-playbook` to test them."""

import codecs
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from preflight.commands.fleet.spool import SPOOL_VARIABLE, SpoolDir
from preflight.core.errors import InputError
from preflight.core.util.text import excerpt

_PLAYBOOK = Path(__file__).with_name("playbook") / "playbook.yaml"
# Ansible only warns of an unreadable inventory or a misspelt host. Both would leave hosts out unnoticed.
_SETTINGS = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "error",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_NOCOLOR": "true",
}
_HOSTS = re.compile(r"^  hosts \((\d+)\):\n", re.MULTILINE)
_SKIPPED = re.compile(r"^\[WARNING\]: Skipping", re.MULTILINE)  # Ansible skips a misspelt YAML key, and its hosts
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Ansible:
    def __init__(self, inventories: Sequence[str], limit: str | None) -> None:
        self._ansible, self._ansible_playbook = _program("ansible"), _program("ansible-playbook")
        if limit is not None and not limit.strip():
            raise InputError("--limit is empty; leave it out to test every host")
        self._inventories = [os.path.expanduser(source) for source in inventories]  # noqa: PTH111 (it may be a list)
        for source in self._inventories:
            if "," not in source and not os.path.exists(source):  # noqa: PTH110 (never raises)
                raise InputError(f"-i {source}: no such file; for one host, end its name with a comma")
            _refuse_byte_order_mark(Path(source))
        self._host_flags = [f"--inventory={source}" for source in self._inventories]
        self._host_flags += [f"--limit={limit}"] if limit else []

    def hosts(self) -> list[str]:
        done = subprocess.run(
            [*self._ansible, "all", "--list-hosts", *self._host_flags],
            env={**os.environ, **_SETTINGS},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode or _SKIPPED.search(done.stderr) or not (listing := _HOSTS.search(done.stdout)):
            why = error_summary(without_source_lines(done.stderr)).replace(", ignoring:", ":")
            raise InputError(f"Ansible cannot list the hosts: {why}")
        names = [line.removeprefix("    ") for line in done.stdout[listing.end() :].split("\n")[: int(listing[1])]]
        if not names:
            raise InputError(f"there is no host in {', '.join(self._inventories)}")
        for name in names:
            if stray := next((letter for letter in name if letter == "," or not letter.isprintable()), None):
                fix = "save it as UTF-8 without a byte-order mark, with one host a line and plain spaces"
                raise InputError(f"the inventory has {stray!a} in a host's name; {fix}")
        return names

    def start_playbook(self, spool: SpoolDir, forks: int, log: IO[bytes]) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [*self._ansible_playbook, f"--forks={forks}", *self._host_flags, str(_PLAYBOOK)],
            env={**os.environ, **_SETTINGS, SPOOL_VARIABLE: str(spool.path)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C must not kill it: it still has to stop the hosts' engines
        )


def _refuse_byte_order_mark(source: Path) -> None:
    """Ansible's INI parser reads the mark as part of the first line. Its YAML parser does not."""
    with suppress(OSError, ValueError):
        if (
            source.is_file()
            and source.suffix not in (".yaml", ".yml")
            and source.read_bytes().startswith(_BYTE_ORDER_MARKS)
        ):
            raise InputError(f"-i {source}: Ansible cannot read its byte-order mark; save it as UTF-8 without one")


def without_source_lines(output: str) -> str:
    """Ansible quotes the numbered lines around an error, and those of an inventory may hold passwords."""
    return re.sub(r"^ *\d+ .*\n", "", output, flags=re.MULTILINE)


def error_summary(output: str) -> str:
    """Ansible's errors and warnings, as one line."""
    paragraphs = re.findall(r"^(?:\[ERROR\]:|ERROR[!:]|\[WARNING\]:|fatal:)(.*(?:\n(?![\[\n]|\w+: ).*)*)", output, re.M)
    return excerpt("; ".join(dict.fromkeys(text.strip() for text in paragraphs)) or output[-900:], 900)


def _program(name: str) -> list[str]:
    """Runs it with this Python, because the playbook's plugin imports this package."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    if not find_spec("ansible") or not (script := shutil.which(name, path=folders)):
        fix = f"{sys.executable} -m pip install ansible-core"
        raise InputError(f"a fleet run needs Ansible beside Preflight; install the extra `fleet`, or run: {fix}")
    return [sys.executable, script]
