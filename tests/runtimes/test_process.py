import sys

from preflight.core.util.secrets import Redactor
from preflight.runtimes.base import Command
from preflight.runtimes.output import Output
from preflight.runtimes.process import ProcessRuntime
from tests.support.processes import alive
from tests.support.recipes import script


def python(source, **keys):
    return Command([sys.executable, "-c", source], **keys)


def test_running_one_command():
    source = (
        "import os, sys; print(os.environ['A'], os.environ['B'], repr(os.environ['CUDA_VISIBLE_DEVICES'])); sys.exit(4)"
    )
    done = ProcessRuntime().run(python(source, env={"A": "plain", "B": "made-up-key"}, secret_names={"B"}), 60)
    assert (done.exit_code, done.output) == (4, "plain [redacted] ''\n")


def test_a_command_that_outlasts_its_time_is_ended():
    done = ProcessRuntime().run(Command(["sh", "-c", "echo $$; exec sleep 300"]), 3)
    assert done.exit_code is None
    assert not alive(int(done.output))


def test_the_tools_beside_an_engine_are_on_its_path(tmp_path):
    ninja = script(tmp_path, "", "ninja")
    engine = script(tmp_path, "import shutil; print(shutil.which('ninja'))")
    assert ProcessRuntime().run(Command([engine]), 60).output == f"{ninja}\n"


def test_much_output_arrives_whole():
    source = (
        "import sys; sys.stdout.buffer.write(b'x' * 3_000_000 + b'\\xff\\r\\n' + 'é\\n'.encode() * 100_000 + b'end')"
    )
    assert ProcessRuntime().run(python(source), 60).output == "x" * 3_000_000 + "\ufffd\n" + "é\n" * 100_000 + "end"


def test_the_latest_line_follows_a_progress_bar(tmp_path):
    (tmp_path / "source").write_bytes(b"first\n\nshards 10%\rshards 20%\r")
    with (tmp_path / "source").open("rb") as source, Output(tmp_path / "engine.log", Redactor()) as output:
        output.follow_file(source.read)
        assert output.latest == "shards 20%"
        assert [(item.line, item.text) for item in output.recent(5)] == [(1, "first"), (3, "shards 20%")]


def test_a_python_whose_posix_spawn_lacks_setsid(tmp_path, monkeypatch):
    """As conda-forge's does. The engine still gets a process group of its own."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os\n"
        "def refusing(*args, setsid=False, spawn=os.posix_spawn, **keys):\n"
        "    if setsid:\n"
        "        raise NotImplementedError('posix_spawn: setsid unavailable on this platform')\n"
        "    return spawn(*args, **keys)\n"
        "os.posix_spawn = refusing\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = ProcessRuntime().run(python("import os; print(os.getpgrp() == os.getpid())"), 60)
    assert (done.exit_code, done.output) == (0, "True\n")
