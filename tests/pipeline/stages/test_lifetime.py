"""However an engine starts or ends, there is a verdict, and nothing of it is left."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from preflight.core.facts.log import END_MARK, STOP_MARK
from tests.support.processes import alive, background_run, wait_for
from tests.support.program import findings, statuses
from tests.support.recipes import (
    FEW_TOKENS,
    SERVES,
    llama_engine,
    llama_recipe,
    made_up_checkpoint,
    run,
    script,
    write_recipe,
)

# A made-up engine that never serves. Its grandchild ignores SIGTERM, has a session of its own, an empty environment
# and no living parent.
STUBBORN = """
import os, pathlib, signal, sys, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pathlib.Path(sys.argv[0] + ".new").write_text(str(os.getpid()))
        os.rename(sys.argv[0] + ".new", sys.argv[0] + ".pid")
        os.execve("/bin/sleep", ["sleep", "300"], {})
    os._exit(0)
while not os.path.exists(sys.argv[0] + ".pid"):
    time.sleep(0.01)
print("loading shard 1 of 9", flush=True)
"""
HANG = "time.sleep(300)\n"


def orphan(folder):
    return int(wait_for(lambda: (folder / "engine.pid").exists() and (folder / "engine.pid").read_text()))


def saved_report(folder):
    (path,) = (folder / "logs").rglob("report.json")
    return json.loads(path.read_text())


def healthy_engine(folder, prelude=""):
    model = {"id": str(made_up_checkpoint(folder / "made-up")), "format": "bf16"}
    return {"name": "vllm", "version": "0.35.0", "command": [script(folder, prelude + SERVES)], "model": model}


def scripted(folder, kit, source, **keys):
    return llama_recipe(folder, kit, llama_engine(kit, command=[script(folder, source)], **keys))


def test_one_engines_failure_does_not_stop_the_next(tmp_path, demo_kit):
    (tmp_path / "no-interpreter").write_text("#!/no/such/python\n")
    (tmp_path / "no-interpreter").chmod(0o755)
    engines = [
        llama_engine(demo_kit, command=["./absent"]),
        llama_engine(demo_kit, command=["./no-interpreter"]),
        llama_engine(demo_kit, "--no-such-flag"),
        healthy_engine(tmp_path),
    ]
    result = run(llama_recipe(tmp_path, demo_kit, *engines))
    absent, broken, refused, good = result.json["runs"]
    assert [report["verdict"] for report in result.json["runs"]] == ["incomplete", "incomplete", "rejected", "accepted"]
    assert (result.code, result.json["verdict"]) == (1, "rejected")
    assert "absent is not an executable file" in findings(absent, "engine-missing")[0]["message"]
    assert "cannot execute" in findings(broken, "engine-missing")[0]["evidence"][0]["text"]
    assert "exited with code 1" in findings(refused, "engine-start")[0]["message"]
    assert "--no-such-flag" in findings(refused, "bad-argument")[0]["evidence"][0]["text"]
    assert "answers" in findings(refused, "not-run")[0]["message"]
    assert [report["folder"].rpartition("/")[2] for report in (refused, good)] == ["llamacpp-3", "vllm"]


def test_an_engine_that_is_never_ready_is_ended_whole(tmp_path, demo_kit):
    result = run(scripted(tmp_path, demo_kit, STUBBORN + HANG, start_timeout_s=2))
    (found,) = findings(result.run, "engine-start")
    assert (result.code, found["status"]) == (1, "fail")
    assert "not ready after 2 s" in found["message"]
    assert found["evidence"] == [{"source": "engine.log", "line": 1, "text": "loading shard 1 of 9"}]
    assert not alive(orphan(tmp_path))


def test_what_a_crashed_engine_orphaned_is_ended(tmp_path, demo_kit):
    result = run(scripted(tmp_path, demo_kit, STUBBORN + "os.kill(os.getpid(), signal.SIGSEGV)"))
    assert "was ended by SIGSEGV" in findings(result.run, "engine-start")[0]["message"]
    assert not alive(orphan(tmp_path))


def test_a_normal_end_leaves_nothing(tmp_path, demo_kit):
    result = run(llama_recipe(tmp_path, demo_kit, healthy_engine(tmp_path, STUBBORN)))
    assert result.code == 0
    assert not alive(orphan(tmp_path))


def test_an_engine_that_ignores_sigterm_is_killed_and_its_last_words_are_not_judged(tmp_path, demo_kit):
    complain = (
        "signal.signal(signal.SIGTERM, lambda *_: print('CUDA error: an illegal memory access was encountered'))\n"
    )
    source = f"import os, signal, time\n{complain}print(os.getpid())\n{HANG}"
    result = run(scripted(tmp_path, demo_kit, source, start_timeout_s=2))
    pid, mark, last_words, end = next((tmp_path / "logs").rglob("engine.log")).read_text().splitlines()
    assert (mark, "illegal memory" in last_words, end) == (STOP_MARK, True, END_MARK)
    assert [found["rule"] for found in findings(result.run, status="fail")] == ["engine-start"]
    assert not alive(int(pid))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_stops_everything_and_reads_incomplete(tmp_path, demo_kit, number):
    recipe = scripted(tmp_path, demo_kit, STUBBORN + HANG)
    with background_run(recipe, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as harness:
        pid = orphan(tmp_path)
        assert (saved_report(tmp_path)["state"], saved_report(tmp_path)["verdict"]) == ("running", "incomplete")
        harness.send_signal(number)
        wait_for(lambda: STOP_MARK in next((tmp_path / "logs").rglob("engine.log")).read_text())
        harness.send_signal(number)  # an impatient second one must not cut the clean-up short
        printed = json.loads(harness.communicate(timeout=60)[0])
    assert (harness.returncode, printed["verdict"]) == (130, "incomplete")
    assert (saved_report(tmp_path)["state"], saved_report(tmp_path)["verdict"]) == ("interrupted", "incomplete")
    assert not alive(pid)


# The signal comes inside a finalizer, as it may by chance, at the first `event` of the run.
UNLUCKY = """
import runpy, signal, sys
event, detail = sys.argv.pop(1), sys.argv.pop(1)
class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def audit(name, args):
    global event
    if name == event and detail in str(args[0]):
        event = None
        Finalized()
sys.addaudithook(audit)
runpy.run_module("preflight", run_name="__main__")
"""


@pytest.mark.parametrize(("event", "detail"), [("socket.bind", ""), ("import", "aiohttp")])
def test_an_interrupt_is_not_lost_in_a_finalizer(tmp_path, event, detail):
    recipe = write_recipe(
        tmp_path,
        model={"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"},
        engines=[{"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, "import time\n" + HANG)]}],
    )
    argv = [sys.executable, "-c", UNLUCKY, event, detail, "run", recipe, "--out", tmp_path / "logs"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
    assert (done.returncode, saved_report(tmp_path)["state"]) == (130, "interrupted")
    assert "Exception ignored" not in done.stderr


def test_an_interrupt_lists_the_engines_that_it_kept_from_running(tmp_path, demo_kit):
    engine = llama_engine(demo_kit, command=[script(tmp_path, STUBBORN + HANG)])
    with background_run(llama_recipe(tmp_path, demo_kit, engine, engine)) as harness:
        orphan(tmp_path)
        harness.terminate()
        printed = json.loads(harness.communicate(timeout=60)[0])
    assert [(report["state"], "launch" in report["facts"]) for report in printed["runs"]] == [
        ("interrupted", True),
        ("interrupted", False),
    ]


def long_load(folder, kit):
    tests = FEW_TOKENS | {"load": {"concurrency": [1], "requests": 200, "input_tokens": 64, "output_tokens": 64}}
    return llama_recipe(folder, kit, tests=tests)


def await_answers(folder):
    wait_for(lambda: any((folder / "logs").rglob("report.json")) and statuses(saved_report(folder), "answers"))


def test_an_interrupted_load_keeps_the_answers(tmp_path, demo_kit):
    with background_run(long_load(tmp_path, demo_kit)) as harness:
        await_answers(tmp_path)
        descendants = psutil.Process(harness.pid).children(recursive=True)
        harness.send_signal(signal.SIGINT)
        assert harness.wait(60) == 130
    report = saved_report(tmp_path)
    assert (report["verdict"], statuses(report, "answers"), findings(report, status="fail")) == (
        "incomplete",
        ["pass"],
        [],
    )
    assert descendants and not any(alive(process.pid) for process in descendants)


def test_an_engine_that_dies_under_load_is_rejected(tmp_path, demo_kit):
    with background_run(long_load(tmp_path, demo_kit)) as harness:
        await_answers(tmp_path)
        (server,) = (p for p in psutil.Process(harness.pid).children(recursive=True) if p.name() == "llama-server")
        server.kill()
        assert harness.wait(60) == 1
    (found,) = findings(saved_report(tmp_path), "engine-died")
    assert "SIGKILL" in found["message"]
    assert found["evidence"]


def test_a_killed_harness_takes_its_engine_along_and_the_next_run_says_so(tmp_path, demo_kit):
    with background_run(scripted(tmp_path, demo_kit, STUBBORN + HANG)) as harness:
        pid = orphan(tmp_path)
        harness.kill()
    wait_for(lambda: not alive(pid))
    assert saved_report(tmp_path)["verdict"] == "incomplete"
    following = llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, command=["./absent"]))
    assert statuses(run(following).run, "leftover") == ["info"]
    assert statuses(run(following).run, "leftover") == []


def test_what_outlives_a_killed_harness_is_named_and_left_alone(tmp_path, demo_kit):
    cache = tmp_path.joinpath(os.environ["PREFLIGHT_CACHE"])
    with background_run(scripted(tmp_path, demo_kit, STUBBORN + HANG)) as harness:
        pid = orphan(tmp_path)
        wait_for(lambda: any(f"[{pid}," in path.read_text() for path in cache.rglob("running/*/*.json")))
        (supervisor,) = psutil.Process(harness.pid).children()
        descendants = supervisor.children(recursive=True)
        supervisor.suspend()  # so that it sees nothing of what follows, as under `pkill -9 python`
        harness.kill()
        supervisor.kill()
    try:
        result = run(llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, command=["./absent"])))
        (found,) = findings(result.run, "leftover", "warn")
        assert f"process {pid} " in found["message"]
        assert str(pid) in found["fix"]
        assert alive(pid)
    finally:
        for process in filter(psutil.Process.is_running, descendants):
            process.kill()
