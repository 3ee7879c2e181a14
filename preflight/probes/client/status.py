"""Asks an engine whether it is ready, and who it is."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from preflight.core.facts.serving import Identity
from preflight.core.util.text import excerpt
from preflight.engines.base import Engine
from preflight.knowledge.settings import EngineSettings
from preflight.probes.client.endpoint import Endpoint
from preflight.probes.client.loop import run_interruptibly

if TYPE_CHECKING:
    import aiohttp

_POLL_S = 0.1
_SLOW_POLL_S = 1.0  # each refusal is a line in the engine's log
_TIMEOUT_S = 30  # SGLang's /health may take 20 s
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


def health(endpoint: Endpoint, engine: Engine) -> Response:
    async def ask() -> Response:
        async with endpoint.session() as session:
            return await _health(session, endpoint, engine)

    return run_interruptibly(ask)


def wait_until_ready(endpoint: Endpoint, engine: Engine, keep_waiting: Callable[[], bool]) -> Response:
    """The last answer, which has status 200 unless `keep_waiting` said to give up."""
    last = Response(None, "no request was finished", engine.ready_paths[0])

    async def poll(session: "aiohttp.ClientSession") -> None:
        nonlocal last
        refusals = 0
        while (last := await _health(session, endpoint, engine)).status != 200:
            refusals += last.status is not None
            await asyncio.sleep(_POLL_S if refusals < 30 else _SLOW_POLL_S)

    async def watch() -> None:
        async with endpoint.session() as session:
            polling = asyncio.create_task(poll(session))
            while not polling.done() and keep_waiting():
                await asyncio.wait([polling], timeout=_POLL_S)
            polling.cancel()
            await asyncio.wait([polling])

    run_interruptibly(watch)
    return last


def identify(endpoint: Endpoint, engine: Engine) -> tuple[Identity, Response]:
    """What the engine states, and the answer that says most about whether we are let in."""

    async def ask() -> list[Response]:
        async with endpoint.session() as session:
            return [await _get(session, endpoint, path) for path in ("/v1/models", *engine.identity_paths)]

    responses = run_interruptibly(ask)
    documents = {response.path: _document(response) for response in responses}
    listed = documents["/v1/models"].get("data")
    models = (
        [model for model in listed if isinstance(model, dict) and "id" in model] if isinstance(listed, list) else []
    )
    identity = engine.identify(documents)
    root = models[0].get("root") if models else None
    update = {
        "served_names": tuple(str(model["id"]) for model in models),
        "model_path": identity.model_path or (root if isinstance(root, str) else None),
        "settings": EngineSettings.of(engine.name).stated_in(documents),
    }
    refused = (response for response in responses if response.status in (401, 403))
    return identity.model_copy(update=update), next(refused, responses[0])


async def _health(session: "aiohttp.ClientSession", endpoint: Endpoint, engine: Engine) -> Response:
    for path in engine.ready_paths:
        response = await _get(session, endpoint, path)
        if response.status not in (401, 404):  # with a key set, SGLang answers 401 for a path that it lacks
            break
    return response


async def _get(session: "aiohttp.ClientSession", endpoint: Endpoint, path: str) -> Response:
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_S, connect=min(_CONNECT_S, endpoint.request_timeout_s))
    try:
        async with session.get(endpoint.url + path, timeout=timeout, allow_redirects=False) as response:
            body = b""
            while len(body) < _LARGEST_DOCUMENT and (block := await response.content.read(2**20)):
                body += block
            return Response(response.status, body.decode(errors="replace"), path)
    except (aiohttp.ClientError, asyncio.TimeoutError, OSError) as error:
        return Response(None, excerpt(str(error), 120) or "timed out", path)


def _document(response: Response) -> dict[str, Any]:
    try:
        document = json.loads(response.text) if response.status == 200 else None
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
