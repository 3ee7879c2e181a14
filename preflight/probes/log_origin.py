"""Finds out whether the server at a URL is writing a given log file."""

import asyncio
import random
import secrets
import time

from preflight.core.facts.probes import Api
from preflight.probes.client.endpoint import Endpoint
from preflight.probes.client.loop import run_interruptibly
from preflight.probes.client.requests import PATHS
from preflight.runtimes.output import Output

_LAG_S = 2.0  # of `docker logs -f` or `kubectl logs -f`
_POLL_S = 0.02
_WINDOW_S = 0.2
_WINDOWS = 6  # with a request, and as many without, shuffled; another server's log matches 1 order in 924 at best
_ATTEMPTS = 3  # a periodic line may fall into a window without a request
_TIMEOUT_S = 30


def writes_log(endpoint: Endpoint, api: Api, log: Output) -> bool:
    """Also waits for the log to catch up, so that it has all that the server wrote before."""

    async def ask() -> bool:
        if await _logs_a_unique_path(endpoint, log):
            return True
        for _ in range(_ATTEMPTS):
            if await _grows_only_when_asked(endpoint, api, log):
                return True
        return False

    return run_interruptibly(ask)


async def _logs_a_unique_path(endpoint: Endpoint, log: Output) -> bool:
    """The access log has the 404. The path is below /v1, which a proxy in front of the server passes on."""
    path = f"/v1/preflight-{secrets.token_hex(8)}"
    await endpoint.request(path, min(_TIMEOUT_S, endpoint.request_timeout_s))
    deadline = time.monotonic() + _LAG_S
    while not log.shows(path):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(_POLL_S)
    return True


async def _grows_only_when_asked(endpoint: Endpoint, api: Api, log: Output) -> bool:
    """Without an access log, SGLang and llama.cpp still log each request that they work on."""
    prompt = {"messages": [{"role": "user", "content": "Hello"}]} if api == "chat" else {"prompt": "Hello"}
    body = {"model": endpoint.model, **prompt, "max_tokens": 1, "temperature": 0, "stream": True}
    for asks in random.sample([True, False] * _WINDOWS, 2 * _WINDOWS):
        before, ends = log.position(), time.monotonic() + _WINDOW_S
        if asks:
            await endpoint.request(PATHS[api], min(_TIMEOUT_S, endpoint.request_timeout_s), post=body)
        await asyncio.sleep(max(ends - time.monotonic(), _WINDOW_S / 2))
        if (log.position() > before) != asks:
            return False
    return True
