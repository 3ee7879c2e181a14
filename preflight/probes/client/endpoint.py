"""Where an engine answers."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp


@dataclass(frozen=True)
class Endpoint:
    url: str  # without /v1
    api_key: str | None = field(default=None, repr=False)
    model: str = ""  # the name to ask for
    request_timeout_s: float = math.inf  # the recipe's; no connection is waited for any longer

    def session(self, *tracing: "aiohttp.TraceConfig") -> "aiohttp.ClientSession":
        """Ignores proxy variables, and has no limit on connections or time; each request sets its own time-out."""
        import aiohttp  # a third of a second, which passes here while the engine starts

        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else None,
            timeout=aiohttp.ClientTimeout(),
            trace_configs=list(tracing),
            trust_env=False,
        )
