"""Ctrl-C, SIGTERM and a lost terminal, as one KeyboardInterrupt that never lands in the middle of a clean-up."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_AGAIN_S = 0.05


@dataclass
class _State:
    received: bool = False
    raised: bool = False
    holds: int = 0

    def raise_if_due(self) -> None:
        if self.received and not self.raised and not self.holds:
            self.raised = True
            raise KeyboardInterrupt


_state = _State()


def _gets_signals() -> bool:
    """Only the main thread does. A user of the API may call from others, which must leave `_state` alone."""
    return threading.current_thread() is threading.main_thread()


def _receive(*_: object) -> None:
    _state.received = True
    _state.raise_if_due()


@contextmanager
def handled() -> Iterator[None]:
    """Inside, the first signal raises KeyboardInterrupt and later ones do nothing."""
    if not _gets_signals():
        yield
        return
    _state.received = _state.raised = False
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    numbers = [number for number in _SIGNALS if not (number is signal.SIGHUP and under_nohup)]
    previous = {number: signal.signal(number, _receive) for number in numbers}
    try:
        with _repeated_if_dropped():
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _state.received = False


@contextmanager
def _repeated_if_dropped() -> Iterator[None]:
    """Python drops what is raised in a finalizer or a weak reference's callback, and every import runs one."""
    previous, main = sys.unraisablehook, threading.get_ident()
    repeats: list[threading.Thread] = []
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(_AGAIN_S):  # once it is raised, a repeat does nothing
            signal.pthread_kill(main, signal.SIGTERM)

    def dropped(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is KeyboardInterrupt and _state.raised:
            repeats.append(threading.Thread(target=repeat, daemon=True))
            repeats[-1].start()
            _state.raised = False  # last, or it could be raised in here
        else:
            previous(unraisable)

    sys.unraisablehook = dropped
    try:
        yield
    finally:
        sys.unraisablehook = previous
        over.set()
        for thread in repeats:
            thread.join()


@contextmanager
def deferred() -> Iterator[None]:
    """A signal that comes inside takes effect at the end."""
    if not _gets_signals():
        yield
        return
    _state.holds += 1
    try:
        yield
    finally:
        _state.holds -= 1
    _state.raise_if_due()
