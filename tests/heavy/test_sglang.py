"""The makers' SGLang, serving on the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from preflight.commands.demo.kit import MODEL, MODEL_COMMIT
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import FEW_TOKENS, everything_written, write_recipe
from tests.support.sglang import cpu_engine, run_without_network

pytestmark = pytest.mark.heavy
KEY = "made-up-key-0123456789"
ADMIN_KEY = "-made-up-admin-key"  # as an argument of its own it would be a flag


@contextmanager
def command_lines():
    """Those of every process that is started within the block."""
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.5):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    seen.add(" ".join(process.cmdline()))

    with ThreadPoolExecutor() as pool:
        pool.submit(watch)
        try:
            yield seen
        finally:
            done.set()


def test_sglang_is_accepted_and_has_its_keys_from_a_file(tmp_path):
    (tmp_path / "own.yaml").write_text("random-seed: 4711\n")
    (tmp_path / "tmp").mkdir()
    recipe = write_recipe(
        tmp_path,
        model={"id": MODEL, "revision": MODEL_COMMIT, "format": "bf16"},
        engines=[cpu_engine(tmp_path, "--api-key ${MY_KEY} --admin-api-key=${ADMIN} --config own.yaml")],
        tests=FEW_TOKENS | {"load": FEW_TOKENS["load"] | {"concurrency": [1, 2]}, "request_timeout_s": 300},
    )
    assert preflight("fetch", recipe, timeout=600).code == 0
    with command_lines() as seen:
        result = run_without_network(recipe, env={"MY_KEY": KEY, "ADMIN": ADMIN_KEY, "TMPDIR": str(tmp_path / "tmp")})
    assert (result.code, findings(result.run, status="warn")) == (0, []), result.out
    assert statuses(result.run, "version-pin") == statuses(result.run, "answers") == ["pass"]
    assert result.run["facts"]["engine"]["version"] == "1.0.1"
    log = Path(result.run["folder"], "engine.log").read_text()
    assert "fired up and ready to roll" in log
    for setting in ("'random_seed': 4711", "'api_key': '<redacted>'", "'admin_api_key': '<redacted>'"):
        assert setting in log
    assert any("keys.yaml" in line for line in seen)
    for text in (everything_written(result, tmp_path), *seen):
        assert KEY not in text and ADMIN_KEY not in text
    assert not list(tmp_path.glob("tmp/preflight-*"))
    assert not [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(tmp_path)]
