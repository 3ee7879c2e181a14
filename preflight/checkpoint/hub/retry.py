"""Repeats a request to the hub after a fault that may pass."""

import time
from collections.abc import Callable
from json import JSONDecodeError
from typing import TypeVar

PATIENCE_S = 60  # without progress
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 15
LONGEST_ASKED_WAIT = 5  # times the patience: the hub counts requests in windows of five minutes
T = TypeVar("T")


class Truncated(ConnectionError):
    """An answer ended early, though the connection closed in good order."""


def retried(
    request: Callable[[], T],
    *,
    progress: Callable[[], int] = lambda: 0,
    patience_s: float | None = None,
    final: tuple[type[Exception], ...] = (),
) -> T:
    """Raises the last error once `progress` has reached no new high for `patience_s`. `final` errors get no retry."""
    patience_s = PATIENCE_S if patience_s is None else patience_s
    most, wait_s, deadline = progress(), FIRST_WAIT_S, time.monotonic() + patience_s
    while True:
        try:
            return request()
        except Exception as error:
            if progress() > most:
                most, wait_s, deadline = progress(), FIRST_WAIT_S, time.monotonic() + patience_s
            if isinstance(error, final) or not _may_pass(error) or time.monotonic() >= deadline:
                raise
            time.sleep(max(wait_s, min(_asked_wait_s(error), LONGEST_ASKED_WAIT * patience_s)))
            wait_s = min(wait_s * 2, LONGEST_WAIT_S)


def is_passing_status(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def _may_pass(error: BaseException) -> bool:
    import httpx2
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:  # `hf_hub_download` wraps a failed request so
        return _may_pass(error.__cause__)
    if isinstance(error, HfHubHTTPError):
        return is_passing_status(error.response.status_code)
    broken = (httpx2.NetworkError, httpx2.RemoteProtocolError, httpx2.ProxyError, httpx2.DecodingError, JSONDecodeError)
    return isinstance(error, (*broken, httpx2.TimeoutException, ConnectionError, TimeoutError))


def _asked_wait_s(error: Exception) -> int:
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils._http import parse_ratelimit_headers

    if not isinstance(error, HfHubHTTPError):
        return 0
    if (limit := parse_ratelimit_headers(error.response.headers)) and not limit.remaining:
        return limit.reset_in_seconds
    seconds = error.response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0
