"""Starts the telemetry worker and collects its samples. Every wait has a time limit, even if the driver hangs."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from preflight.core.facts.telemetry import Telemetry
from preflight.core.util.text import excerpt
from preflight.host.aggregator import Aggregator, Sample
from preflight.host.worker import SAMPLE_NOW, Worker

SILENCE_S = 60  # no sample for this long means a hung driver; the first sample may have to initialise every GPU
SAVE_EVERY_S = 15  # seldom, since saving shares the interpreter with the load test's client


class GpuMonitor:
    def __init__(self, aggregator: Aggregator, save: Callable[[Telemetry], None]) -> None:
        """`save` is called from another thread, and never after `stop` has returned."""
        self._aggregator, self._save = aggregator, save
        self._changed = threading.Condition()
        self._fault: str | None = None
        self._ended = False
        self._requests = 0
        self._request_lock = threading.Lock()
        self._last_sample_at = self._saved_at = time.monotonic()
        self._worker = Worker("telemetry_worker")
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: bytes) -> int:
        """Sends a request to the worker without waiting, and returns the request's number."""
        assert self._worker.stdin
        with self._request_lock, suppress(OSError, ValueError):  # `_listen` reports a dead worker
            self._requests += 1
            os.write(self._worker.stdin.fileno(), request)
        return self._requests

    def sample_now(self, timeout_s: float | None = None) -> bool:
        """Waits for a sample that is newer than this call. Records a fault after `timeout_s` or SILENCE_S."""
        number = self.ask(SAMPLE_NOW)
        deadline = time.monotonic() + (SILENCE_S if timeout_s is None else timeout_s)
        with self._changed:
            while not (self._aggregator.last and self._aggregator.last.answered >= number):
                left = min(deadline, self._last_sample_at + SILENCE_S) - time.monotonic()
                if self._ended or left <= 0:
                    self._note_silence()
                    return False
                self._changed.wait(left)
        return True

    def all_released(self) -> bool:
        with self._changed:
            return self._aggregator.all_released()

    def stop(self) -> Telemetry:
        assert self._worker.stdin
        with self._changed, self._request_lock:
            self._ended = True
            self._worker.kill()  # and do not wait: a process that is stuck in the driver does not end
            self._worker.stdin.close()
            return self._aggregator.telemetry(self._fault)

    def _listen(self) -> None:
        assert self._worker.stdout
        with self._worker.stderr_file, self._worker.stdout as lines:
            try:
                for line in lines:
                    self._add_sample(Sample.model_validate_json(line))
                why = self._worker.exit_reason()
            except Exception as error:
                why = f"{type(error).__name__}: {error}"
        with self._changed:
            if not self._ended:
                self._fault, self._ended = self._fault or f"the sampler stopped: {excerpt(why)}", True
            self._changed.notify_all()

    def _add_sample(self, sample: Sample) -> None:
        with self._changed:
            if self._ended:
                return
            now, faults = time.monotonic(), self._aggregator.faults()
            if self._aggregator.last and sample.clock_s - self._aggregator.last.clock_s > SILENCE_S:
                self._note_silence(sample.clock_s - self._aggregator.last.clock_s)
            self._last_sample_at = now
            self._aggregator.add(sample)
            if now - self._saved_at >= SAVE_EVERY_S or self._aggregator.faults() > faults:
                self._saved_at = now
                self._save(self._aggregator.telemetry(self._fault))
            self._changed.notify_all()

    def _note_silence(self, seconds: float | None = None) -> None:
        seconds = seconds or time.monotonic() - self._last_sample_at
        self._fault = self._fault or f"the NVIDIA driver gave no answer for {seconds:.0f} s"
