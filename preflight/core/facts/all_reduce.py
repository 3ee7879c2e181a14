"""The result of the all-reduce test between GPUs."""

from typing import Literal

from preflight.core.model import Fact
from preflight.core.util.text import counted, joined

# unavailable: the engine's environment has no PyTorch that could run it.
Outcome = Literal["right", "wrong-data", "hang", "error", "unavailable"]


class Attempt(Fact):
    outcome: Outcome
    detail: str = ""
    backend: str | None = None
    torch: str | None = None
    nccl: str | None = None
    message_bytes: int | None = None
    bus_gb_per_s: float | None = None  # as nccl-tests defines it
    # By NCCL's own log: the sending and the receiving rank of each hop, under P2P, SHM (host memory) or NET.
    transports: dict[str, tuple[tuple[int, int], ...]] = {}

    @property
    def used_p2p(self) -> bool:
        return "P2P" in self.transports

    @property
    def used_only_p2p(self) -> bool:
        return set(self.transports) == {"P2P"}

    @property
    def transport_summary(self) -> str:
        """Such as "P2P", or "P2P (2 hops) and SHM (2 hops)"."""
        if len(self.transports) < 2:
            return "".join(self.transports)
        return joined([f"{name} ({counted(len(hops), 'hop')})" for name, hops in self.transports.items()])


class AllReduce(Fact):
    gpus: tuple[str, ...]  # UUIDs, in the order of the ranks
    attempt: Attempt  # with the recipe's own settings
    without_p2p: Attempt | None = None  # tried only if `attempt` failed
    forced_p2p: Attempt | None = None  # tried only if `attempt` was right, but some hops did not use P2P
