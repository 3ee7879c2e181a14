"""Whether a recipe keeps its engine off peer-to-peer (P2P) traffic. NCCL's variables affect only NCCL."""

from collections.abc import Mapping

from preflight.core.config.job import Job
from preflight.core.util.args import has_flag, is_on
from preflight.core.util.text import joined
from preflight.engines import ENGINES
from preflight.knowledge.flags import EngineFlags

_MAJOR_WITHOUT_NVLINK = 12


def nccl_p2p_is_off(env: Mapping[str, str]) -> bool:
    """As NCCL reads its variables: `true` and `loc` mean nothing to it."""
    return env.get("NCCL_P2P_DISABLE") == "1" or env.get("NCCL_P2P_LEVEL") in ("LOC", "0")


def still_on_p2p(job: Job) -> list[str]:
    """The parts of the engine that use P2P whatever NCCL is told."""
    engine, args = ENGINES[job.engine.name], job.engine.args
    custom = EngineFlags.of(job.engine.name).custom_all_reduce
    if not custom or not job.gpus:
        return []
    group = engine.effective_sizes(args, job.gpus.count)["tensor"]
    if group == 1:
        return []
    users = [f"the all-reduce that {name} turns on" for name in _variables_on(job)]
    turned_off = custom.off_flag and has_flag(args, custom.off_flag)
    group_too_large = (
        group > (custom.most_pcie_gpus or group)
        and job.gpus.arch.capability[0] == _MAJOR_WITHOUT_NVLINK
        and not has_flag(args, *custom.subgroup_flags)
    )
    return users if turned_off or group_too_large else [f"{engine.title}'s custom all-reduce", *users]


def workaround(job: Job) -> str:
    """All the steps that keep this job's engine off P2P."""
    custom = EngineFlags.of(job.engine.name).custom_all_reduce
    unset = [f"unset {name}" for name in _variables_on(job)]
    return joined(["set NCCL_P2P_DISABLE=1 in `env`", *unset, *([custom.advice] if custom else [])])


def _variables_on(job: Job) -> list[str]:
    """The PCIe IPC all-reduce uses P2P too, and the custom all-reduce's `off_flag` leaves it on."""
    name = EngineFlags.of(job.engine.name).pcie_ipc
    return [name] if name and is_on(job.engine.env.get(name)) else []
