"""`run --url --log`: whose log it is, and whether the server stays the same. The logs and servers are made up."""

import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import scripted
from tests.support.engine_logs import vllm
from tests.support.gpu_runs import TABLE, nvfp4_checkpoint
from tests.support.nvml import server as cards
from tests.support.program import ROOT, findings, statuses
from tests.support.recipes import run, write_recipe
from tests.support.scripted import Scripted

NATIVE, MARLIN = "FlashInferCutlassNvFp4LinearKernel", "MarlinNvFp4LinearKernel"
ENGINE = "(EngineCore pid=7) {} 01-15 10:00:00 [core.py:1] {}\n"
SHUTDOWN = "INFO:     Shutting down\nINFO:     Application shutdown complete.\nINFO:     Finished server process [6]\n"
FAULT = ENGINE.format("ERROR", "RuntimeError: CUDA error: an illegal memory access was encountered")
STATS = ENGINE.format("INFO", "Engine 000: Avg prompt throughput: 1.0 tokens/s")


def start(kernel=NATIVE, version="0.35.0"):
    echo = vllm(version=version, ready=False)
    return echo + TABLE.format(kernel=kernel) + "INFO:     Application startup complete.\n"


class Logging(Scripted):
    """It writes an access log, as uvicorn does. `during` is called once, in the middle of the tests."""

    def __init__(self, log, during=None, line='INFO:     127.0.0.1:5 - "{0.command} {0.path} HTTP/1.1" 200 OK\n'):
        super().__init__(lambda call: call.number == 3 and during and during(self))
        self.file, self.documents = log.open("a", buffering=1), {}
        outer = self

        class Handler(scripted._Handler):
            def log_request(self, *_):
                if not outer.file.closed and ("{0." in line or self.command == "POST"):
                    outer.file.write(line.format(self))

            def do_GET(self):
                if self.path in outer.documents:
                    return self.reply(*outer.documents[self.path])
                return super().do_GET()

        self.RequestHandlerClass = Handler

    def server_close(self):
        super().server_close()
        self.file.close()


@pytest.fixture
def log(tmp_path):
    (tmp_path / "server.log").write_text(start())
    return tmp_path / "server.log"


@pytest.fixture
def attach(tmp_path, log, nvml):
    model = nvfp4_checkpoint(tmp_path / "made-up")

    def attach(server, **keys):
        engines = [{"name": "vllm", "version": "0.35.0"}]
        recipe = write_recipe(tmp_path, model=model, gpus={"arch": "sm_120"}, engines=engines, **keys)
        with server:
            return run(recipe, "--url", server.url, "--log", log, env=nvml.machine(*cards(8)))

    return attach


def outcome(result):
    return result.code, *statuses(result.run, "log-origin"), *statuses(result.run, "native-kernels")


def test_the_live_servers_log_proves_its_kernels(log, attach):
    result = attach(Logging(log))
    assert outcome(result) == (0, "pass", "pass")
    assert "this machine has 8 x NVIDIA RTX PRO 6000" in findings(result.run, "gpus")[0]["message"]


def test_without_an_access_log_a_line_for_each_request_is_enough(log, attach):
    assert outcome(attach(Logging(log, line=STATS))) == (0, "pass", "pass")


def test_a_server_behind_a_gateway_that_passes_only_chat(log, attach):
    server = Logging(log, line=STATS)

    class Gateway(server.RequestHandlerClass):
        def log_request(self, *_):
            if self.path == "/v1/chat/completions":
                super().log_request()

    server.RequestHandlerClass = Gateway
    assert outcome(attach(server)) == (0, "pass", "pass")


def test_an_earlier_start_before_the_live_one_does_no_harm(log, attach):
    log.write_text(start(MARLIN) + SHUTDOWN + start())
    assert outcome(attach(Logging(log))) == (0, "pass", "pass")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (start() + SHUTDOWN, "ends in a shutdown"),
        (start(MARLIN) + SHUTDOWN, "ends in a shutdown"),
        (start(MARLIN, "0.34.0"), "its version is 0.34.0"),
        (start(), "did not grow"),
    ],
)
def test_a_log_that_the_server_does_not_write_proves_nothing(log, attach, text, says):
    log.write_text(text)
    result = attach(Scripted())
    assert outcome(result) == (3, "unknown", "unknown")
    assert says in findings(result.run, "log-origin")[0]["message"]
    assert "log" not in result.run["facts"]


def test_the_settings_of_a_llama_cpp_that_has_shut_down_are_not_held_against_the_live_server(tmp_path):
    earlier = ROOT / "tests/fixtures/llamacpp-f5e6915/healthy.log"  # a real log
    engines = [{"name": "llamacpp", "version": "b9222", "args": "--ctx-size 500000"}]
    recipe = write_recipe(tmp_path, model=nvfp4_checkpoint(tmp_path / "made-up"), engines=engines)
    with Scripted() as server:
        report = run(recipe, "--url", server.url, "--log", earlier).run
    assert "ends in a shutdown" in findings(report, "log-origin")[0]["message"]
    assert "fail" not in statuses(report, "effective-settings")


def test_requests_behind_a_shutdown_do_not_revive_its_start(log, attach):
    log.write_text(start() + SHUTDOWN)
    assert outcome(attach(Logging(log, during=lambda server: server.file.write(STATS)))) == (3, "unknown", "unknown")


def test_a_log_that_is_not_tied_still_shows_faults_and_a_waiver_trusts_it(log, attach):
    waiver = {"rule": "log-origin", "reason": "the log was copied a minute ago"}
    assert outcome(attach(Scripted(), waivers=[waiver])) == (0, "waived", "pass")
    log.write_text(start(MARLIN))
    assert statuses(attach(Scripted()).run, "weight-only-fallback") == ["fail"]


@contextmanager
def busy(log):
    over = threading.Event()

    def write():
        with log.open("a", buffering=1) as file:
            while not over.wait(0.02):
                file.write('INFO:     127.0.0.1:5 - "POST /v1/chat/completions HTTP/1.1" 200 OK\n')

    threading.Thread(target=write, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def test_the_log_of_a_busy_twin_is_not_taken_for_this_servers(log, attach):
    with busy(log):
        assert outcome(attach(Scripted())) == (3, "unknown", "unknown")


def test_a_log_that_stops_in_mid_run(log, attach):
    assert outcome(attach(Logging(log, during=lambda server: server.file.close()))) == (3, "unknown", "unknown")


def test_a_restart_in_mid_run(log, attach):
    result = attach(Logging(log, during=lambda server: server.file.write(SHUTDOWN + start())))
    assert result.code == 3
    assert "a new start during the tests" in findings(result.run, "log-origin")[0]["message"]


def renamed(server, log):
    log.rename(log.with_suffix(".log.1"))
    log.touch()


def reopened(server, log):
    renamed(server, log)
    old, server.file = server.file, log.open("a", buffering=1)
    old.close()


def copied_and_truncated(server, log):
    shutil.copy(log, log.with_suffix(".log.1"))
    log.write_bytes(b"")


def truncated(server, log):
    log.write_bytes(b"")


def truncated_and_longer(server, log):
    log.write_text(STATS * 200)


def truncated_with_a_hole(server, log):
    log.write_bytes(bytes(3 << 20))


WHOLE, CUT = (renamed, reopened, copied_and_truncated), (truncated, truncated_and_longer, truncated_with_a_hole)


@pytest.mark.parametrize("rotate", [*WHOLE, *CUT])
def test_a_fault_after_a_rotation_is_found(log, attach, rotate):
    def during(server):
        rotate(server, log)
        server.file.write(FAULT)

    result = attach(Logging(log, during))
    (failure,) = findings(result.run, status="fail")
    assert "illegal memory access" in failure["evidence"][0]["text"]
    assert "\0" not in Path(result.run["folder"], "engine.log").read_text()


@pytest.mark.parametrize(("rotate", "code"), [*((rotate, 0) for rotate in WHOLE), (truncated, 3)])
def test_a_rotation_that_loses_nothing_is_accepted(log, attach, rotate, code):
    assert attach(Logging(log, lambda server: rotate(server, log))).code == code


def test_a_fault_just_before_a_truncation_is_found_in_the_copy(log, attach):
    def during(server):
        log.with_suffix(".log.1").write_text(log.read_text() + FAULT)
        log.write_bytes(b"")

    assert attach(Logging(log, during)).code == 1


@pytest.mark.parametrize(
    ("path", "reply", "rule", "status"),
    [
        ("/version", (200, '{"version": "0.36.0"}'), "version-pin", "fail"),
        ("/version", (404, ""), "version-pin", "unknown"),
        ("/v1/models", (200, '{"data": [{"id": "another"}]}'), "served-model", "fail"),
        ("/v1/models", (200, '{"data": [{"id": "made-up"}, {"id": "an-adapter"}]}'), "served-model", "pass"),
    ],
)
def test_the_server_must_be_the_same_after_the_tests(log, attach, path, reply, rule, status):
    result = attach(Logging(log, lambda server: server.documents.update({path: reply})))
    assert (result.code, statuses(result.run, rule)) == ({"pass": 0, "fail": 1, "unknown": 3}[status], [status])
