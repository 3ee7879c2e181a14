"""The event loop for requests to an engine."""

import asyncio
import resource
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Lock
from typing import Any, TypeVar

T = TypeVar("T")

_POLL_S = 0.05
_OPEN_FILES = 8192  # twice the highest concurrency
_limit_lock = Lock()
_limits: list[tuple[int, int]] = []  # the original limit, once for each thread that has raised it


def run_interruptibly(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Runs `work` in its own thread, so that Ctrl-C is raised here and not inside the loop, a request or an import."""
    interrupted, running = Event(), Lock()

    async def supervise() -> T:
        task = asyncio.create_task(work())
        while not task.done() and not interrupted.is_set():
            await asyncio.wait([task], timeout=_POLL_S)
        task.cancel()
        return await task

    with _more_open_files(), ThreadPoolExecutor(max_workers=1) as pool:
        try:
            running.acquire()
            outcome = pool.submit(lambda: asyncio.run(supervise()))
            outcome.add_done_callback(lambda _: running.release())
            while not running.acquire(timeout=_POLL_S):  # an endless wait sleeps through a signal that came just before
                pass
            return outcome.result()
        finally:
            interrupted.set()


@contextmanager
def _more_open_files() -> Iterator[None]:
    """The usual soft limit of 1024 is too few. It is restored so that the next engine does not inherit it."""
    with _limit_lock:
        soft, hard = _limits[0] if _limits else resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))
        _limits.append((soft, hard))
    try:
        yield
    finally:
        with _limit_lock:
            _limits.pop()
            if not _limits:
                resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
