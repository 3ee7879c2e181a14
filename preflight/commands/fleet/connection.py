"""Requests to the agent on one host, over a connection of Ansible's."""

import json
import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import psutil

from preflight.commands.fleet import agent
from preflight.commands.fleet.agent import REPLY, Message
from preflight.core.util.text import excerpt

REQUEST_TIMEOUT_S = 90
TRANSFER_TIMEOUT_S = 3600
# The only code on the host's command line. Any Python can parse it, so an old one can report its version.
_BOOTSTRAP = (
    "import json, sys; "
    'sys.version_info >= (3, 10) or sys.exit("this is Python %d.%d, and Preflight needs 3.10" % sys.version_info[:2]); '
    'sent = json.load(sys.stdin); exec(sent["source"]); handle(sent["request"])'
)


class Connection(Protocol):
    """The part of `ansible.plugins.connection.ConnectionBase` that is used."""

    def exec_command(self, cmd: str, in_data: bytes, sudoable: bool) -> tuple[int, bytes, bytes]: ...
    def put_file(self, in_path: str, out_path: str) -> object: ...
    def fetch_file(self, in_path: str, out_path: str) -> object: ...
    def reset(self) -> None: ...


class ConnectionLost(Exception):
    """The connection failed. Another try may succeed."""


class RequestFailed(Exception):
    """The host was reached, and could not do what was asked."""


class _Timeout(BaseException):
    """Not an Exception, which Ansible's own retries would swallow."""


class AgentClient:
    def __init__(self, connection: Connection, python: str, common: Message) -> None:
        """`common` goes with every request."""
        self._connection, self._python, self._common = connection, python, common
        self._source = Path(agent.__file__).read_text(encoding="utf-8")

    def request(self, verb: str, timeout_s: float = REQUEST_TIMEOUT_S, **details: object) -> Message:
        sent = json.dumps({"source": self._source, "request": {**self._common, **details, "verb": verb}})
        command = f"{self._python} -I -c {shlex.quote(_BOOTSTRAP)}"
        with self._time_limit(timeout_s):
            code, out, err = self._connection.exec_command(command, in_data=sent.encode(), sudoable=False)
        _, found, text = out.decode(errors="replace").rpartition(REPLY)
        try:
            reply: Message = json.loads(text.partition("\n")[0] if found else "")
        except ValueError:
            last = (err.strip() or out.strip()).decode(errors="replace").rpartition("\n")[2]
            raise RequestFailed(f"{self._python} ended with code {code}: {excerpt(last) or 'no output'}") from None
        if "error" in reply:
            raise RequestFailed(reply["error"])
        return reply

    def put(self, local: Path, remote: str) -> None:
        with self._time_limit(TRANSFER_TIMEOUT_S):
            self._connection.put_file(str(local), remote)

    def fetch(self, remote: str, local: Path) -> None:
        with self._time_limit(TRANSFER_TIMEOUT_S):
            self._connection.fetch_file(remote, str(local))

    @contextmanager
    def _time_limit(self, timeout_s: float) -> Iterator[None]:
        """SSH waits forever for a hung host, and so would every later command that shares its socket."""
        earlier = set(psutil.Process().children())
        previous = signal.signal(signal.SIGALRM, _raise_timeout)
        signal.setitimer(signal.ITIMER_REAL, timeout_s)
        try:
            yield
        except _Timeout:
            for child in set(psutil.Process().children()) - earlier:
                with suppress(psutil.Error):
                    child.kill()
            with suppress(Exception):
                self._connection.reset()
            raise ConnectionLost(f"no reply within {timeout_s:.0f} s") from None
        except Exception as error:  # each of Ansible's connection plugins has errors of its own
            raise ConnectionLost(excerpt(str(error), 600)) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)


def _raise_timeout(*_: object) -> None:
    raise _Timeout
