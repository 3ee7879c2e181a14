"""Made-up runs of made-up hosts."""

from preflight.checks.host.gpu_choice import choose_gpus
from preflight.core.config.recipe import Gpus
from preflight.core.facts.host import Host
from preflight.core.findings import Status
from preflight.core.runs import RunReport
from preflight.knowledge.catalogue import finding

PRO = "NVIDIA RTX PRO 6000 Blackwell Server Edition"


def level(rate, **changes):
    return {
        **dict.fromkeys(("ttft_ms", "tpot_ms", "itl_ms", "e2e_ms")),
        "concurrency": 16,
        "requests": 32,
        "failed": 0,
        "valid": True,
        "workload": {"api": "chat", "requests": 32, "input_tokens": 1024, "output_tokens": 256},
        "duration_s": 10,
        "output_tokens_per_s": rate,
        "total_tokens_per_s": rate * 5,
        "mean_input_tokens": 1024,
        "mean_cached_tokens": 0,
        "client": {"cpu_share": 0.1, "late_share": 0, "saturated": False},
        **changes,
    }


def host_run(name, rate=1000, *, card=PRO, arch="sm_120", driver="595.91.07", fails=None, facts=None, **changes):
    """A run of a recipe for 2 x sm_120, which ends at once on other cards."""
    cards = [{"index": index, "uuid": f"GPU-{name}-{index}", "name": card, "arch": arch} for index in range(2)]
    host = Host(driver=driver, gpus=cards)
    chosen, found = choose_gpus(host, Gpus(arch="sm_120", count=2), None)
    served = {
        "gpus": chosen,
        "launch": {"command": ["vllm"], "env": {}},
        "engine": {"pinned": "0.35.0", "url": "http://127.0.0.1:20001"},
        "image": image("a"),
        "selections": kernels("cutlass"),
        "load": [level(rate)],
    }
    return RunReport.model_validate(
        {
            "recipe": "box",
            "engine": "vllm",
            "engine_version": "0.35.0",
            "state": "finished",
            "harness": "0",
            "machine": name,
            "started": "2026-01-15T10:00:00Z",
            "duration_s": 60,
            "folder": "logs/box/20260115T100000Z/vllm",
            "findings": [found, *([finding(fails, Status.FAIL, f"made up on {name}")] if fails else [])],
            "facts": {"host": host, **(served if chosen else {}), **(facts or {})},
            **changes,
        }
    )


def image(letter):
    return {"reference": "made/up:1", "runtime": "docker", "id": "sha256:0", "digest": f"sha256:{letter * 64}"}


def kernels(kernel, name="MadeUp"):
    return [{"component": "moe", "name": name, "kernel": kernel, "basis": "observed"}]
