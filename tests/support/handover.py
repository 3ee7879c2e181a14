"""Made-up reports of GPU servers, for the handover. No figure in them was measured."""

import math
import os
import shutil
import subprocess
import zlib
from functools import cache

import pytest

from preflight.checks.compare import compare_runs
from preflight.core.findings import Evidence, Status, Waived
from preflight.core.runs import RunReport
from preflight.knowledge.catalogue import finding
from preflight.report.store.artifacts import write_artifacts
from preflight.report.store.serialize import to_json
from tests.support.program import ROOT

SCHEMA1 = ROOT / "tests/fixtures/schema1"
CARD = "NVIDIA RTX PRO 6000 Blackwell Server Edition"
HOSTILE = (
    "</pre></style></title></svg><script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">"
    " ]]> &amp;"
    " \x00\x07\x1b[31m\u202e\ud800\uffff ``` | [x](//127.0.0.1/) ![x](//127.0.0.1/) *b* _i_ @all #1\n# heading"
)
MARLIN = Evidence(source="engine.log", line=212, text="moe | 48 | MarlinExperts [w=nvfp4, a=none]")


def serial_of(host, index):
    return f"1324{zlib.crc32(host.encode()) % 10**7:07}{index:02}"


def uuid_of(host, index):
    return f"GPU-{zlib.crc32(f'{host}{index}'.encode()):08x}-5c1e-4a7b-9d02-3f6e8a41b7c{index}"


def _gpu(host, index):
    return {
        "index": index,
        "uuid": uuid_of(host, index),
        "name": CARD,
        "arch": "sm_120",
        "ecc": True,
        "serial": serial_of(host, index),
        "slot": str(index + 1),
        "pci_bus_id": f"00000000:{index * 32 + 1:02X}:00.0",
        "memory_bytes": 97887 * 2**20,
        "power_limit_w": 600,
        "vbios": "98.02.00.00.01",
        "card_link_limit": {"generation": 5, "width": 16},
    }


def _spread(ms):
    return {"count": 32, "mean": ms, "std": ms / 50, "p50": ms, "p90": ms * 1.2, "p99": ms * 1.5, "max": ms * 1.6}


def _level(streams, speed):
    rate = 110 * streams**0.7 * speed
    return {
        "concurrency": streams,
        "requests": 128,
        "failed": 0,
        "valid": True,
        "duration_s": 60,
        "output_tokens_per_s": rate,
        "total_tokens_per_s": rate * 5,
        "mean_input_tokens": 1024,
        "ttft_ms": _spread(80 + 22 * streams),
        "mean_cached_tokens": 0,
        **{key: _spread(1000 * streams / rate) for key in ("tpot_ms", "itl_ms", "e2e_ms")},
        "workload": {"api": "chat", "requests": 128, "input_tokens": 1024, "output_tokens": 256},
        "client": {"cpu_share": 0.1, "late_share": 0, "saturated": False},
    }


def _watched(gpu, hot):
    def point(at):
        warmth = 1 - math.exp(-max(at - 300, 0) / 150)
        power = 90 if at < 300 else (400 if hot and at > 600 else 560) + 12 * math.sin(at / 20 + gpu["index"])
        heat = 34 + gpu["index"] + warmth * (52 if hot else 36)
        return {"at_s": at, "under_load": at >= 300, "power_w": power, "temperature_c": heat}

    series = [point(at) for at in range(0, 1100, 20)]
    return {
        "uuid": gpu["uuid"],
        "series": series,
        "busy_samples": 40,
        "peak_power_w": 572,
        "peak_temperature_c": series[-1]["temperature_c"],
        "link": {"generation": 5, "width": 8 if hot else 16},
        "slowdown_s": {"thermal": 480} if hot else {},
        "new_errors": {"ecc_uncorrected": 0, "pcie_replays": 1204 if hot else 0},
    }


def _facts(host, speed, moe):
    gpus = [_gpu(host, index) for index in range(8)]
    answer = {"test": "answers", "outcome": "right"}
    kernels = [("linear", "FlashInferCutlassNvFp4LinearKernel", "flashinfer-cutlass"), ("moe", *moe)]
    kernels += [("attention", "FLASHINFER", "flashinfer"), ("kv_cache", "fp8", "fp8")]
    cell = {"engine": "vllm", "version": "0.35.0", "arch": "sm_120", "format": "nvfp4", "support": "native"}
    system = {"hostname": host, "vendor": "Made-up", "product": "8-GPU server", "serial": f"S{serial_of(host, 99)}"}
    return {
        "host": {"driver": "595.91.07", "open_modules": True, "gpus": gpus, "system": system},
        "order": {"description": "Made-up Ltd, order 4711", "gpus": [{"count": 8, "link": "Gen5 x16", "memory": 96}]},
        "gpus": gpus,
        "model": {"id": "made-up/model-NVFP4", "revision": "main", "commit": "1f" * 20},
        "checkpoint": {"formats": ["nvfp4"], "moe": True, "size_bytes": 75 * 2**30},
        "matrix": [cell | {"layer": x, "kernel": "flashinfer-cutlass", "source": "made up"} for x in ("linear", "moe")],
        "image": {"reference": "made-up/vllm:v0.35.0", "runtime": "docker", "id": "x", "digest": "sha256:" + "a3" * 32},
        "stack": {"location": "image", "engines": {"vllm": "0.35.0"}, "cudnn": "9.10.2.21", "nccl": "2.28.9"},
        "launch": {"command": ["vllm", "serve", "/model", "--kv-cache-dtype", "fp8"], "env": {"DO_NOT_TRACK": "1"}},
        "engine": {"version": "0.35.0", "pinned": "0.35.0", "url": "http://127.0.0.1:20001", "start_s": 254},
        "log": {"kv_cache_tokens": 1_204_224, "choices": [{"component": "moe", "name": moe[0], "evidence": MARLIN}]},
        "selections": [{"component": c, "name": n, "kernel": k, "basis": "observed"} for c, n, k in kernels],
        "answers": [
            answer | {"prompt": "What is the capital of France?", "expect": "Paris", "reply": "It is Paris."},
            answer | {"prompt": "What is 12 + 30?", "expect": "42", "reply": "12 + 30 = 42"},
        ],
        "load": [_level(streams, speed) for streams in (1, 4, 16, 64)],
    }


def server_run(host="made-up-01", *findings, recipe="made-up-nvfp4", speed=1.0, facts=None, **keys):
    """Accepted, unless `findings` say otherwise."""
    passed = [
        finding("gpus", Status.PASS, f"testing 8 of this machine's 8 GPUs: 8 x {CARD} (sm_120)", required=True),
        finding("answers", Status.PASS, "2 of 2 answers right; the pass mark is 2", required=True),
    ]
    return RunReport.model_validate(
        {
            "recipe": recipe,
            "engine": "vllm",
            "engine_version": "0.35.0",
            "state": "finished",
            "harness": "0.1.0",
            "machine": host,
            "started": "2026-01-15T10:00:00Z",
            "duration_s": 1120,
            "folder": f"logs/{host}/vllm",
            "findings": [*passed, *findings],
            "facts": _facts(host, speed, ("FlashInferExperts", "flashinfer-cutlass")) | (facts or {}),
            **keys,
        }
    )


def fallback():
    message = "the experts run in 16 bit on MarlinExperts, but they are W4A4 and sm_120 has FP4 cores"
    expected, cause = "flashinfer-cutlass (vLLM 0.35.0 on sm_120)", "FlashInfer is off: the image has no nvcc (line 97)"
    return finding(
        "weight-only-fallback", Status.FAIL, message, component="moe", expected=expected, cause=cause, evidence=[MARLIN]
    )


def waived(reason="Other tactics remain, and the speed meets the contract."):
    found = finding("kernel-tactics-failed", Status.WARN, "3 of the autotuner's tactics failed")
    waiver = Waived(status=Status.WARN, reason=reason, until="2026-06-30")
    return found.model_copy(update={"status": Status.WAIVED, "waiver": waiver})


@cache
def rejected_run(host="made-up-01"):
    """With every kind of fact: a fallback, a hot card on a narrow link, an all-reduce that hangs, and a regression."""
    facts = _facts(host, 0.69, ("MarlinExperts", "marlin"))
    uuids = [gpu["uuid"] for gpu in facts["gpus"]]
    facts["selections"][2]["basis"] = "inferred"
    facts["telemetry"] = {"cards": [_watched(gpu, hot=gpu["index"] == 5) for gpu in facts["gpus"]]}
    right = {"outcome": "right", "nccl": "2.28.9", "message_bytes": 2**26, "bus_gb_per_s": 11.2}
    hang = {"outcome": "hang", "detail": "no result within 60 s"}
    facts["all_reduce"] = [{"gpus": uuids, "attempt": hang, "without_p2p": right}]
    facts["replicas"] = [
        {"number": n + 1, "gpus": uuids[2 * n : 2 * n + 2], "folder": f"replica-{n + 1}", "start_s": 250 + n}
        | {"load": [_level(64, 0.69 * share)], "share_of_median": share, "verdict": "rejected"}
        for n, share in enumerate((1, 1.01, 0.74, 0.99))
    ]
    windows = [{"start_s": 60 * n, "output_tokens_per_s": 1400 - 9 * n, "tpot_ms": _spread(45 + n)} for n in range(10)]
    facts["soak"] = {
        "planned_s": 600,
        "duration_s": 600,
        "concurrency": 64,
        "requests": 3200,
        "failed": 0,
        "drift_percent": -4,
        "windows": [window | {"ttft_ms": None} for window in windows],
        "client": facts["load"][0]["client"],
    }
    slow = f"replica 3 (GPU 5, serial {serial_of(host, 5)}) gives 74% of the median output rate"
    found = [
        fallback(),
        finding("replica-speed", Status.FAIL, slow),
        finding("untuned-kernel", Status.WARN, "the experts' kernel has no tuned configuration for this card"),
        finding("gpu-code", Status.UNKNOWN, "the image's libraries could not be read"),
        waived(),
    ]
    comparison, regressions = compare_runs(server_run(host), server_run(host, *found, facts=facts))
    later = {"started": "2026-02-01T09:30:00Z", "facts": facts | {"comparisons": [comparison]}}
    return server_run(host, *found, *regressions, **later)


@cache
def hostile_run():
    """`HOSTILE` wherever outside text can get in."""
    evidence = [Evidence(source=HOSTILE, line=7, text=HOSTILE)]
    texts = dict.fromkeys(("component", "expected", "cause", "fix"), HOSTILE)
    facts = rejected_run().facts
    answer = facts.answers[0].model_copy(update=dict.fromkeys(("prompt", "expect", "reply", "problem"), HOSTILE))
    cards = [gpu.model_copy(update={"name": HOSTILE, "serial": HOSTILE}) for gpu in facts.gpus[1:]]
    watched = facts.telemetry.cards[0].model_copy(update={"uuid": HOSTILE})
    changed = {
        "answers": [answer],
        "gpus": cards,
        "host": None,
        "telemetry": {"cards": [watched]},
        "launch": {"command": [HOSTILE], "env": {"A": HOSTILE}},
        "selections": [{"component": HOSTILE, "name": HOSTILE, "kernel": HOSTILE, "basis": "inferred"}],
    }
    return server_run(
        "made-up-01",
        finding("engine-crash", Status.FAIL, HOSTILE, evidence=evidence, **texts),
        waived(HOSTILE),
        finding("download", Status.INFO, HOSTILE),
        facts=dict(facts) | changed,
        **dict.fromkeys(("recipe", "machine", "engine_version"), HOSTILE),
        overrides=[{"flag": "--image", "recipe": HOSTILE, "used": HOSTILE}],
    )


def fleet_runs(hosts=100):
    """Two models on each. Host 7 is slow, 13 fell back, and 42 gave no answer."""
    runs = []
    for number in range(1, hosts + 1):
        for recipe in ("made-up-nvfp4", "made-up-fp8"):
            found = [waived()] + [fallback()] * (number == 13 and recipe == "made-up-nvfp4")
            run = server_run(
                f"made-up-{number}", *found, recipe=recipe, speed=0.7 if number == 7 else 1 + number / 5000
            )
            if number == 42:
                silent = finding("not-run", Status.UNKNOWN, "nothing was checked", required=True)
                run = run.model_copy(update={"findings": (silent,), "facts": type(run.facts)()})
            runs.append(run)
    return runs


def save(folder, run, log="made up\n", recipe="schema: 1\n"):
    """A run's folder, as a run leaves it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.json").write_text(to_json(run.as_json()))
    (folder / "engine.log").write_text(log)
    (folder / "recipe.yaml").write_text(recipe)
    write_artifacts(folder, run)
    return folder


def chromium_flags(profile):
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", f"--user-data-dir={profile}", *(f"--disable-{name}" for name in quiet)]
    return flags + ["--no-sandbox"] * (os.geteuid() == 0)


def needed(program):
    return shutil.which(program) or pytest.skip(f"needs {program}")


def print_to_pdf(page, pdf):
    flags = [*chromium_flags(pdf.with_suffix(".profile")), "--no-pdf-header-footer", f"--print-to-pdf={pdf}"]
    subprocess.run([needed("chromium"), *flags, page.as_uri()], check=True, capture_output=True, timeout=120)
    return pdf
