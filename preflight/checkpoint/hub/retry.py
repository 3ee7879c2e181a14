"""Repeats a request to the hub after a transient fault."""

import time
from collections.abc import Callable
from json import JSONDecodeError
from typing import TypeVar

RETRY_TIMEOUT_S = 60  # without progress
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 15
LONGEST_RETRY_AFTER = 5  # times the retry time-out, since the hub's rate limit has five-minute windows
T = TypeVar("T")


class Truncated(ConnectionError):
    """A response ended early, though the connection closed cleanly."""


def retried(
    request: Callable[[], T],
    *,
    progress: Callable[[], int] = lambda: 0,
    timeout_s: float | None = None,
    final: tuple[type[Exception], ...] = (),
) -> T:
    """Raises the last error once `progress` has reached no new high for `timeout_s`. `final` errors get no retry."""
    timeout_s = RETRY_TIMEOUT_S if timeout_s is None else timeout_s
    most, wait_s, deadline = progress(), FIRST_WAIT_S, time.monotonic() + timeout_s
    while True:
        try:
            return request()
        except Exception as error:
            if progress() > most:
                most, wait_s, deadline = progress(), FIRST_WAIT_S, time.monotonic() + timeout_s
            if isinstance(error, final) or not _is_transient(error) or time.monotonic() >= deadline:
                raise
            time.sleep(max(wait_s, min(_retry_after_s(error), LONGEST_RETRY_AFTER * timeout_s)))
            wait_s = min(wait_s * 2, LONGEST_WAIT_S)


def is_transient_status(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def _is_transient(error: BaseException) -> bool:
    import httpx2
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError) and error.__cause__:  # `hf_hub_download` wraps a failed request so
        return _is_transient(error.__cause__)
    if isinstance(error, HfHubHTTPError):
        return is_transient_status(error.response.status_code)
    broken = (httpx2.NetworkError, httpx2.RemoteProtocolError, httpx2.ProxyError, httpx2.DecodingError, JSONDecodeError)
    return isinstance(error, (*broken, httpx2.TimeoutException, ConnectionError, TimeoutError))


def _retry_after_s(error: Exception) -> int:
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import parse_ratelimit_headers

    if not isinstance(error, HfHubHTTPError):
        return 0
    if (limit := parse_ratelimit_headers(error.response.headers)) and not limit.remaining:
        return limit.reset_in_seconds
    seconds = error.response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0
