"""HTTP POSTs whose body is handed over as it arrives.

aiohttp wakes a task for each chunk, which takes a whole core at 25,000 tokens a second. And it reuses connections
that a server closes without notice, which then cannot be told from a reset that must reject the run.
"""

import asyncio
import errno
import re
import ssl
from collections.abc import Callable
from functools import cache
from typing import cast
from urllib.parse import quote, urlsplit

from preflight.probes.client.endpoint import Endpoint

Receiver = Callable[[int, bytes], bool]  # takes the status and a part of the body; says whether it has had enough

_LONGEST_HEAD = 2**16
_PARTING_S = 0.1  # for the server to end the body itself; hanging up first would be logged as an abort
_BUSY = 32  # requests in flight; with fewer, connecting anew costs nothing that shows
_IDLE_S = 1.0  # well under the 5 s after which uvicorn closes an idle connection
_STATUS = re.compile(rb"HTTP/1\.[01] ([2-5][0-9][0-9])")
_CHUNKED = re.compile(rb"\r\ntransfer-encoding:[^\r]*chunked", re.IGNORECASE)
_CLOSES = re.compile(rb"\AHTTP/1\.0|\r\nconnection:[^\r]*close", re.IGNORECASE)
_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*([0-9]{1,15})", re.IGNORECASE)
_tls = cache(ssl.create_default_context)


class Unreachable(OSError):
    """No connection was made."""


class Body:
    """Takes the framing off a response. Raises ValueError for what is not HTTP."""

    def __init__(self) -> None:
        self.status = 0
        self.complete = False
        self._whole = True  # unless the last chunk's final line is still to come
        self._held = b""
        self._chunked = self._closes = False
        self._left: int | None = None  # of the chunk or the body; None for a body that ends with the connection

    @property
    def reusable(self) -> bool:
        """Whether nothing more will come of this response, and the server offers to take another request."""
        return self.complete and self._whole and self.status == 200 and not self._closes

    @property
    def may_end(self) -> bool:
        return self.complete or (self.status != 0 and self._left is None)

    def feed(self, data: bytes) -> list[bytes]:
        """The parts of the body in it. Chunks stay apart, since each is usually one event."""
        if self._chunked and not (self._left or self._held):  # most reads are one whole chunk
            size, _, rest = data.partition(b"\r\n")
            if len(rest) > 2 and size == b"%x" % (len(rest) - 2):
                return [rest[:-2]]
        data, self._held = self._held + data, b""
        if not self.status:
            data = self._after_head(data)
        if self._chunked:
            return self._unchunk(data)
        if self._left is not None:
            data = data[: self._left]
            self._left -= len(data)
            self.complete = not self._left
        return [data]

    def _after_head(self, data: bytes) -> bytes:
        head, whole, rest = data.partition(b"\r\n\r\n")
        if not whole:
            self._hold(data)
            return b""
        if not (status := _STATUS.match(head)):
            raise ValueError("no status line")
        self.status, self._chunked = int(status[1]), bool(_CHUNKED.search(head))
        length, self._closes = _LENGTH.search(head), bool(_CLOSES.search(head))
        self._left = 0 if self._chunked else int(length[1]) if length else None
        return rest

    def _unchunk(self, data: bytes) -> list[bytes]:
        parts, at = [], 0
        while at < len(data) and not self.complete:
            if self._left:
                parts.append(data[at : at + self._left])
                at += len(parts[-1])
                self._left -= len(parts[-1])
            elif (end := data.find(b"\r\n", at)) < 0:
                self._hold(data[at:])
                break
            else:
                if end > at:  # or else it is the line end behind a chunk
                    self._left = abs(int(data[at:end].partition(b";")[0], 16))
                    self.complete = not self._left
                    self._whole = data[end:] == b"\r\n\r\n" if self.complete else True
                at = end + 2
        return parts

    def _hold(self, data: bytes) -> None:
        if len(data) > _LONGEST_HEAD:
            raise ValueError("a line without end")
        self._held = data


class _Exchange(asyncio.Protocol):
    def __init__(self, request: bytes, receive: Receiver) -> None:
        self.body = Body()
        # Its result is what went wrong.
        self.ended: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._request, self._receive = request, receive
        self._enough = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(self._request)

    def data_received(self, data: bytes) -> None:
        try:
            blocks = self.body.feed(data)
        except ValueError:
            self.end(ConnectionError("the response is not HTTP"))
            return
        for block in blocks:
            if not self._enough and self._receive(self.body.status, block):
                self._enough = True
                self.ended.get_loop().call_later(_PARTING_S, self.end, None)
        if self.body.complete:
            self.end(None)

    def connection_lost(self, error: Exception | None) -> None:
        whole = error is None and self.body.may_end
        self.end(None if whole else ConnectionError(str(error or "the server closed it in mid-response")))

    def end(self, problem: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(None if self._enough else problem)


class Wire:
    """Only a busy load reuses connections, and only once the server has been seen to leave one open."""

    def __init__(self, endpoint: Endpoint, timeout_s: float) -> None:
        self._url, self._key, self._timeout_s = urlsplit(endpoint.url), endpoint.api_key, timeout_s
        self._in_flight = 0
        self._idle: dict[asyncio.Transport, asyncio.TimerHandle] = {}
        self._stay_open: bool | None = None

    async def post(self, path: str, document: bytes, receive: Receiver) -> int:
        """The status. Raises Unreachable, TimeoutError, or ConnectionError for a response that breaks off."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout_s  # by a timer: wait_for would cost three more turns of the loop
        keep = self._in_flight >= _BUSY and self._stay_open is not False
        exchange = _Exchange(self._head(path, len(document), keep) + document, receive)
        self._in_flight += 1
        try:
            transport = self._reuse(exchange) or await self._connect(exchange, deadline)
            timer = loop.call_at(deadline, exchange.end, TimeoutError())
            try:
                if problem := await exchange.ended:
                    raise problem
            finally:
                timer.cancel()
                if keep and exchange.body.reusable:
                    self._idle[transport] = loop.call_later(_IDLE_S, self._retire, transport)
                else:
                    transport.abort()
        finally:
            self._in_flight -= 1
        return exchange.body.status

    def close(self) -> None:
        while self._idle:
            self._take_idle().abort()

    def _head(self, path: str, length: int, keep: bool) -> bytes:
        lines = [
            f"POST {quote(self._url.path + path, safe='/%')} HTTP/1.1",
            f"Host: {self._url.netloc}",
            f"Connection: {'keep-alive' if keep else 'close'}",
            "Accept-Encoding: identity",
            "Content-Type: application/json",
            f"Content-Length: {length}",
            *([f"Authorization: Bearer {self._key}"] if self._key else []),
        ]
        return "\r\n".join([*lines, "", ""]).encode()

    async def _connect(self, exchange: _Exchange, deadline: float) -> asyncio.Transport:
        tls = _tls() if self._url.scheme == "https" else None
        host, port = self._url.hostname or "", self._url.port or (443 if tls else 80)
        loop = asyncio.get_running_loop()
        connecting = loop.create_task(loop.create_connection(lambda: exchange, host, port, ssl=tls))
        timer = loop.call_at(deadline, connecting.cancel)
        try:
            return (await connecting)[0]
        except asyncio.CancelledError:
            if loop.time() < deadline:
                raise
            raise Unreachable(errno.ETIMEDOUT, f"connecting timed out after {self._timeout_s:g} s") from None
        except OSError as error:
            raise Unreachable(error.errno, error.strerror or str(error)) from None
        finally:
            timer.cancel()

    def _reuse(self, exchange: _Exchange) -> asyncio.Transport | None:
        while self._stay_open and self._idle:
            if not (transport := self._take_idle()).is_closing():
                transport.set_protocol(exchange)
                exchange.connection_made(transport)
                return transport
        return None

    def _take_idle(self) -> asyncio.Transport:
        transport, timer = self._idle.popitem()
        timer.cancel()
        return transport

    def _retire(self, transport: asyncio.Transport) -> None:
        del self._idle[transport]
        self._stay_open = self._stay_open is not False and not transport.is_closing()
        transport.abort()
