"""The options of `preflight run`."""

from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.config.order import Order
from preflight.core.facts.probes import Pace
from preflight.core.runs import RunReport
from preflight.pipeline.user_knowledge import UserKnowledge


@dataclass(frozen=True)
class RunOptions:
    out: Path = Path("logs")
    strict: bool = False
    offline: bool = False
    url: str | None = None
    log: Path | None = None  # of the server at `url`
    api_key: str | None = field(default=None, repr=False)
    pace: Pace = field(default_factory=Pace)
    knowledge: UserKnowledge = field(default_factory=UserKnowledge)
    all_gpus: bool = False
    despite_lost_gpu: bool = False  # for a diagnosis, which tries the GPUs that are left
    order: Order | None = None
    rehearse: bool = False
    baselines: tuple[RunReport, ...] = ()
