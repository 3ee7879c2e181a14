"""What the tests of a running engine measured. docs/reference/load.md defines the figures."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from preflight.core.findings import Evidence
from preflight.core.model import Fact

MAX_STREAMS = 4096
MAX_FAULTS = 20  # after so many, a load is given up
_UNIT_S = {"h": 3600, "m": 60, "s": 1}
_DURATION_PART = r"([0-9]+(?:\.[0-9]+)?) ?(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?) ?"
_LONGEST_SOAK_S = 7 * 24 * 3600

Api = Literal["chat", "completions"]
# undecided: it was still thinking at the end of its budget. broken and failed each come with a Fault.
Outcome = Literal["right", "wrong", "undecided", "broken", "failed"]


@dataclass(frozen=True)
class Pace:
    """How much is tested: `--quick`, `--soak`, `--only` and `--capacity`."""

    quick: bool = False
    soak_s: float | None = None
    only: tuple[str, ...] = ()
    capacity: bool = False


def parse_duration(text: str) -> float:
    """Seconds, from such as `90s`, `30m` or `1h30m`. A bare number could mean any of them, so it is refused."""
    typed = text.strip().lower()
    if not re.fullmatch(f"(?:{_DURATION_PART})+", typed):
        raise ValueError(f"'{text}' is not a duration; write a number with its unit, such as 90s, 30m or 1h30m")
    seconds = sum(float(number) * _UNIT_S[unit[0]] for number, unit in re.findall(_DURATION_PART, typed))
    if not 1 <= seconds <= _LONGEST_SOAK_S:
        raise ValueError(f"'{text}' is not between 1s and {_LONGEST_SOAK_S // 3600}h")
    return seconds


class FaultKind(Enum):
    HTTP = "http"
    CONTEXT = "context"
    ERROR_EVENT = "error-event"
    MALFORMED = "malformed"
    CUT_OFF = "cut-off"
    COUNT = "count"
    RESET = "reset"
    GONE = "gone"
    STALL = "stall"
    SLOW = "slow"
    BROKEN = "broken"  # the request went through, but what came back is not text


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    detail: str
    cause: str | None = None

    @property
    def is_refusal(self) -> bool:
        """Whether the server itself answered with an error."""
        return self.kind in (FaultKind.HTTP, FaultKind.ERROR_EVENT)


@dataclass
class Incident:
    """The first fault of a kind in one test, and how many there were."""

    fault: Fault
    during: str
    log: tuple[Evidence, ...] = ()
    count: int = 1


@dataclass(frozen=True)
class Workaround:
    """A field that requests now leave out since it broke the server's stream, or `grammar`, which some added."""

    field: Literal["logprobs", "ignore_eos", "grammar"]
    failure: str
    known: bool  # whether this engine is known to fail so
    requests: int = 1  # that were repeated


class Answer(Fact):
    test: str  # its name in `probes.suite`
    prompt: str
    expect: str | None = None
    is_pattern: bool = False  # `expect` is a regular expression
    outcome: Outcome
    reply: str  # without the thinking
    tool_calls: tuple[str, ...] = ()  # such as get_weather({"city": "Paris"})
    problem: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class LatencyStats(Fact):
    count: int
    mean: float
    std: float
    p50: float
    p90: float
    p99: float
    max: float


class Workload(Fact):
    """Figures can be compared only where this and the concurrency are equal."""

    api: Api
    requests: int
    input_tokens: int
    output_tokens: int
    shared_prefix_tokens: int = 0  # of `input_tokens`
    requests_per_s: float | None = None  # the arrival rate; None for a closed loop

    @property
    def lengths(self) -> str:
        shared = f" ({self.shared_prefix_tokens:,} shared)" if self.shared_prefix_tokens else ""
        return f"{self.input_tokens:,} tokens in{shared}, {self.output_tokens:,} out"


class MixedAnswers(Fact):
    """Questions that were answered rightly alone, asked again in rounds among the load."""

    questions: int
    asked: int
    right: int
    wrong: int
    most_wrong_in_a_round: int
    first_wrong: Answer | None = None


class ClientLoad(Fact):
    cpu_share: float  # of one core
    late_share: float  # of the time, during which the client lagged behind the streams
    saturated: bool


class ReplyLengths(Fact):
    """The lengths of the measured replies that succeeded, in tokens."""

    planned: int
    mean: float  # without the tokens of `usage` that the stream showed no sign of; the rates count these
    mean_by_usage: float
    mean_silent: float = 0  # of `mean`, the tokens whose only sign was a pause in the stream
    ended_early: int  # replies that ended with the model's turn, where the server cannot force it further


class LoadLevel(Fact):
    concurrency: int
    requests: int  # measured ones
    failed: int  # those of the warm-up and the mixed round included
    valid: bool  # whether the figures describe the server under this workload
    workload: Workload
    duration_s: float
    output_tokens_per_s: float
    total_tokens_per_s: float
    mean_input_tokens: float
    mean_cached_tokens: float
    ttft_ms: LatencyStats | None
    tpot_ms: LatencyStats | None
    itl_ms: LatencyStats | None
    e2e_ms: LatencyStats | None
    client: ClientLoad
    answers: MixedAnswers | None = None
    replies: ReplyLengths | None = None
    engine_cpu_wait: float | None = None  # the share of the time in which a thread of the engine waited for a CPU

    @property
    def where(self) -> str:
        return load_words(self.concurrency, self.workload.requests_per_s)

    @property
    def mean_output_tokens(self) -> float:
        return self.replies.mean if self.replies else self.workload.output_tokens


class Capacity(Fact):
    """The most streams at which the recipe's latency ceilings hold."""

    concurrency: int | None = None  # 0 if one stream misses them; None if the search did not finish
    missed_at: int | None = None  # the fewest streams that missed them; None if the search ended before any did
    ceilings_ms: dict[str, float]  # of the p99, under ttft, tpot and itl
    levels: tuple[LoadLevel, ...]  # the last measurement at each concurrency, in rising order


def load_words(concurrency: int, requests_per_s: float | None) -> str:
    return f"at {requests_per_s:g} requests a second" if requests_per_s else f"at concurrency {concurrency}"


def highest_level(levels: Iterable[LoadLevel]) -> LoadLevel | None:
    """Of the closed loops. Under an arrival rate, a slow server has the same throughput as a fast one."""
    closed = (level for level in levels if not level.workload.requests_per_s)
    return max(closed, key=lambda level: level.concurrency, default=None)


class SoakWindow(Fact):
    start_s: float
    output_tokens_per_s: float
    ttft_ms: LatencyStats | None
    tpot_ms: LatencyStats | None


class Soak(Fact):
    planned_s: float
    duration_s: float
    concurrency: int
    requests_per_s: float | None = None  # the arrival rate; None for a closed loop
    requests: int
    failed: int
    windows: tuple[SoakWindow, ...]
    drift_percent: float | None  # of the speed, from the first third of the windows to the last
    client: ClientLoad
    answers: MixedAnswers | None = None
    replies: ReplyLengths | None = None

    @property
    def where(self) -> str:
        return load_words(self.concurrency, self.requests_per_s)

    @property
    def drifting(self) -> str:
        """What `drift_percent` is of."""
        return "speed of a stream" if self.requests_per_s else "output rate"

    @property
    def last_third(self) -> tuple[SoakWindow, ...]:
        return self.windows[-max(1, len(self.windows) // 3) :]
