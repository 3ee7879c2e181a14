"""Made-up runs to compare. Their figures are no measurements."""

from statistics import fmean, pstdev

from preflight.checks.compare import compare_runs
from preflight.core.findings import Finding
from preflight.core.runs import RunReport
from preflight.report.store.serialize import to_json
from tests.support.nvml import uuid_of

MADE_UP_ID = "sha256:" + "1" * 64


def spread(mean, std, count):
    return {"count": count, "mean": mean, "std": std, **dict.fromkeys(("p50", "p90", "p99", "max"), mean)}


def level(rate=1000.0, *, concurrency=16, requests=32, variation=0.005, ttft=200.0, valid=True, **workload):
    """`variation` is the requests' standard deviation over their mean."""
    workload = {"api": "chat", "requests": requests, "input_tokens": 1024, "output_tokens": 256} | workload
    e2e = concurrency * workload["output_tokens"] / rate * 1000
    means = {"ttft_ms": ttft, "tpot_ms": e2e / 256, "itl_ms": e2e / 256, "e2e_ms": e2e}
    return {
        **{name: spread(mean, mean * variation, requests) for name, mean in means.items()},
        **dict.fromkeys(("failed", "mean_cached_tokens"), 0),
        "concurrency": concurrency,
        "requests": requests,
        "valid": valid,
        "workload": workload,
        "duration_s": e2e * requests / concurrency / 1000,
        "output_tokens_per_s": rate,
        "total_tokens_per_s": rate * 5,
        "mean_input_tokens": 1023,
        "client": {"cpu_share": 0.1, "late_share": 0, "saturated": False},
    }


def level_of(times_ms):
    """One stream, whose requests took this long."""
    made = level(256_000 / fmean(times_ms), concurrency=1, requests=len(times_ms))
    return made | {"e2e_ms": spread(fmean(times_ms), pstdev(times_ms), len(times_ms)), "tpot_ms": None}


def gpu(index=0, name="Made-up GPU", watts=600):
    return {"index": index, "uuid": uuid_of(index), "name": name, "arch": "sm_120", "power_limit_w": watts}


def answers(outcomes):
    """`r` is right, `w` wrong, `u` undecided and `f` failed."""
    names = {name[0]: name for name in ("right", "wrong", "undecided", "failed")}
    return [
        {"test": "answers", "prompt": f"Question {n}?", "expect": "yes", "outcome": names[letter], "reply": letter}
        for n, letter in enumerate(outcomes, 1)
    ]


def found(rule, status, **keys):
    return Finding(rule=rule, status=status, message=f"made-up {rule}", **{"required": status != "warn"} | keys)


def made_up_run(*findings, run=None, **facts):
    """`run` replaces keys of the report itself."""
    usual = {
        "gpus": [gpu()],
        "engine": {"pinned": "0.35.0", "url": "http://127.0.0.1:20001", "start_s": 100},
        "answers": answers("rrr"),
        "load": [level()],
    }
    keys = {
        "recipe": "box",
        "engine": "vllm",
        "engine_version": "0.35.0",
        "state": "finished",
        "harness": "0.1.0",
        "machine": "made-up",
        "started": "2027-01-01T00:00:00Z",
        "duration_s": 1,
        "folder": "logs/box/T/vllm",
    }
    return RunReport(**keys | (run or {}), findings=(found("load", "pass"), *findings), facts=usual | facts)


def save(run, folder):
    folder.mkdir(parents=True)
    (folder / "report.json").write_text(to_json(run.as_json()))
    return folder


class Compared:
    def __init__(self, old, new, tolerance=5):
        self.comparison, self.findings = compare_runs(old, new, tolerance)
        self.verdict, self.summary = self.comparison.verdict.value, self.comparison.summary

    @property
    def raised(self):
        return [(f.rule, f.status.value, f.component) for f in self.findings if f.status.value != "pass"]

    def rows(self, title):
        return [row for section in self.comparison.sections if section.title == title for row in section.rows]

    def differences(self, title):
        return [(row.name, row.old, row.new, row.judgement) for row in self.rows(title) if row.judgement != "same"]
