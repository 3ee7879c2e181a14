"""Where a start ends in a shutdown, and what is read after it. The logs are made up."""

import pytest

from preflight.core.facts.log import STOP_MARK
from preflight.logscan.scanner import scan_starts

BANNER = "(APIServer pid=1) INFO 12-25 10:00:00 [api_server.py:1] vLLM API server version 0.35.0"
READY = "(APIServer pid=1) INFO:     Application startup complete."
REQUEST = '(APIServer pid=1) INFO:     127.0.0.1:5 - "POST /v1/completions HTTP/1.1" 200 OK'
SHUTDOWN = "(APIServer pid=1) INFO:     Shutting down"
SYSTEMD = "Dec 25 10:00:00 host systemd[1]: "


@pytest.mark.parametrize(
    ("ending", "stopped"),
    [
        ([REQUEST], False),
        ([SHUTDOWN], True),
        ([SHUTDOWN, REQUEST], True),  # a request that was under way
        ([STOP_MARK], True),
        (["vllm-1 exited with code 0"], True),
        ([f"{SYSTEMD}Stopped vllm.service - vLLM."], True),
        ([f"{SYSTEMD}Started logrotate.service - Rotate log files."], False),
        ([f"{SYSTEMD}Stopped cron.service - Cron.", REQUEST], False),
        (["KeyboardInterrupt"], True),
        (["KeyboardInterrupt", REQUEST], False),  # another program's
        ([SHUTDOWN, BANNER, READY], False),
    ],
)
def test_whether_the_latest_start_ended_in_a_shutdown(scan, ending, stopped):
    assert scan(BANNER, READY, *ending).stopped is stopped


def test_the_log_of_one_run_is_read_up_to_the_stop_mark(tmp_path):
    path = tmp_path / "engine.log"
    path.write_text("\n".join([BANNER, READY, STOP_MARK, "ModuleNotFoundError: No module named 'x'"]))
    (start,) = scan_starts(path, one_run=True)
    assert (start.log.lines, start.log.stopped, start.log.problems) == (2, True, ())
