"""The parent's side of the sampler. No call waits without a limit, whatever the driver does."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from preflight.core.facts.telemetry import Telemetry
from preflight.core.util.text import excerpt
from preflight.host.aggregator import Aggregator, Sample
from preflight.host.worker import SAMPLE_NOW, Worker

SILENCE_S = 60  # without a sample for this long, the driver hangs; at first it may have to wake every card
SAVE_EVERY_S = 15  # seldom, since saving shares the interpreter with the load test's client


class GpuMonitor:
    def __init__(self, tally: Aggregator, save: Callable[[Telemetry], None]) -> None:
        """`save` is called from another thread, and never after `stop` has returned."""
        self._tally, self._save = tally, save
        self._changed = threading.Condition()
        self._fault: str | None = None
        self._ended = False
        self._asked = 0
        self._asking = threading.Lock()
        self._heard = self._saved = time.monotonic()
        self._child = Worker("telemetry_worker")
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: bytes) -> int:
        """Returns the request's number at once."""
        assert self._child.stdin
        with self._asking, suppress(OSError, ValueError):  # a dead sampler is reported by the thread
            self._asked += 1
            os.write(self._child.stdin.fileno(), request)
        return self._asked

    def sample_now(self, timeout_s: float | None = None) -> bool:
        """Waits for a sample that is newer than this call. Silence past the limit, or past `timeout_s`, is a fault."""
        number = self.ask(SAMPLE_NOW)
        deadline = time.monotonic() + (SILENCE_S if timeout_s is None else timeout_s)
        with self._changed:
            while not (self._tally.last and self._tally.last.answered >= number):
                left = min(deadline, self._heard + SILENCE_S) - time.monotonic()
                if self._ended or left <= 0:
                    self._note_silence()
                    return False
                self._changed.wait(left)
        return True

    def all_released(self) -> bool:
        with self._changed:
            return self._tally.all_released()

    def stop(self) -> Telemetry:
        assert self._child.stdin
        with self._changed, self._asking:
            self._ended = True
            self._child.kill()  # and do not wait: a process that is stuck in the driver does not end
            self._child.stdin.close()
            return self._tally.telemetry(self._fault)

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stderr_file, self._child.stdout as lines:
            try:
                for line in lines:
                    self._take(Sample.model_validate_json(line))
                why = self._child.exit_reason()
            except Exception as error:
                why = f"{type(error).__name__}: {error}"
        with self._changed:
            if not self._ended:
                self._fault, self._ended = self._fault or f"the sampler stopped: {excerpt(why)}", True
            self._changed.notify_all()

    def _take(self, sample: Sample) -> None:
        with self._changed:
            if self._ended:
                return
            now, faults = time.monotonic(), self._tally.faults()
            if self._tally.last and sample.clock_s - self._tally.last.clock_s > SILENCE_S:
                self._note_silence(sample.clock_s - self._tally.last.clock_s)
            self._heard = now
            self._tally.add(sample)
            if now - self._saved >= SAVE_EVERY_S or self._tally.faults() > faults:
                self._saved = now
                self._save(self._tally.telemetry(self._fault))
            self._changed.notify_all()

    def _note_silence(self, seconds: float | None = None) -> None:
        seconds = seconds or time.monotonic() - self._heard
        self._fault = self._fault or f"the NVIDIA driver gave no answer for {seconds:.0f} s"
