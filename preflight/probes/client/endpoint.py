"""An engine's URL and key, and simple requests to it."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from preflight.core.util.text import excerpt

if TYPE_CHECKING:
    import aiohttp

_CONNECT_S = 10
_LARGEST_DOCUMENT = 16 * 2**20


@dataclass(frozen=True)
class Response:
    status: int | None  # None where nothing answered
    text: str
    path: str

    @property
    def is_healthy(self) -> bool:
        return self.status is not None and self.status < 500

    def __str__(self) -> str:
        return f"{self.path} " + (f"answers HTTP {self.status}" if self.status else f"does not answer ({self.text})")


@dataclass(frozen=True)
class Endpoint:
    url: str  # without /v1
    api_key: str | None = field(default=None, repr=False)
    model: str = ""  # the name to ask for
    request_timeout_s: float = math.inf  # the recipe's; it also limits connecting

    def session(self, *tracing: "aiohttp.TraceConfig") -> "aiohttp.ClientSession":
        """Ignores proxy variables, and has no limit on connections or time; each request sets its own time-out."""
        import aiohttp  # takes a third of a second, usually while the engine starts

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else None,
            timeout=aiohttp.ClientTimeout(),
            trace_configs=list(tracing),
            trust_env=False,
        )

    async def request(self, path: str, timeout_s: float, *, post: object = None) -> Response:
        """A GET, or a POST of the JSON in `post`. A failure gives a Response without a status."""
        import aiohttp

        timeout = aiohttp.ClientTimeout(total=timeout_s, connect=min(_CONNECT_S, self.request_timeout_s))
        method, url = "GET" if post is None else "POST", self.url + path
        try:
            async with (
                self.session() as session,
                session.request(method, url, json=post, timeout=timeout, allow_redirects=False) as response,
            ):
                body = b""
                while len(body) < _LARGEST_DOCUMENT and (block := await response.content.read(2**20)):
                    body += block
                return Response(response.status, body.decode(errors="replace"), path)
        except (aiohttp.ClientError, asyncio.TimeoutError, OSError) as error:
            return Response(None, excerpt(str(error), 120) or "timed out", path)
