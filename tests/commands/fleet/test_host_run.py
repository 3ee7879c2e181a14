"""The controller's side and the real agent, joined by a local shell in place of SSH. The harness is made up."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from preflight.commands.fleet import host_run
from preflight.commands.fleet.agent import Agent
from preflight.commands.fleet.connection import AgentClient, ConnectionLost
from preflight.commands.fleet.spool import FleetJob, SpoolDir
from tests.support.processes import wait_for

REPORTS = "mkdir -p runs/box; touch runs/box/report.json; echo once >> runs/box/starts; echo $TOLD > runs/box/told"
WAITS = "trap 'echo stopped > runs/box/end; exit 130' TERM; touch $UP; for n in $(seq 600); do sleep 0.1; done"


class Local:
    """`fault` is called with each request's number, after the host has carried it out."""

    def __init__(self, fault):
        self.fault, self.commands = fault, []

    def exec_command(self, cmd, in_data, sudoable):
        self.commands.append(cmd)
        done = subprocess.run(["sh", "-c", f"printf 'Welcome!'; {cmd}"], input=in_data, capture_output=True)
        self.fault(len(self.commands))
        return done.returncode, done.stdout, done.stderr

    put_file = fetch_file = staticmethod(shutil.copyfile)


class Site:
    def __init__(self, folder):
        self.folder, self.spool, self.results = folder, SpoolDir(folder), folder / "results"
        self.env = {"PREFLIGHT_CACHE": str(folder / "cache"), "UP": str(folder / "up")}
        for archive in (self.spool.inputs, self.spool.software):
            zipfile.ZipFile(archive, "w").close()

    def run(self, harness, fault=lambda _: None, reconnect_timeout_s=60, **settings):
        venv = Agent({"env": self.env, "run_id": "", "build": "made-up"}).venv
        (venv / "bin").mkdir(parents=True)
        (venv / "bin/python").write_text(f"#!/bin/sh\n{harness}\n")
        (venv / "bin/python").chmod(0o755)
        (venv / "ready").touch()
        details = {"token": "t", "build": "made-up", "arguments": ["$(x)"], "variables": ["TOLD"]}
        self.spool.write_job(
            FleetJob(
                controller=os.getpid(), folders={"a": self.results}, reconnect_timeout_s=reconnect_timeout_s, **details
            )
        )
        self.connection = Local(fault)
        settings = {"ansible_python_interpreter": sys.executable, "preflight_env": self.env} | settings
        host_run.run_on_host(self.spool, "a", self.connection, settings.get)
        return self.spool.state(0)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("TOLD", "a-secret")
    monkeypatch.setattr(host_run, "_RETRY_S", 0)
    monkeypatch.setattr(host_run, "_WATCH_S", 0.2)
    return Site(tmp_path)


def drop(*numbers):
    def fault(number):
        if number in numbers:
            raise ConnectionError("made-up reset")

    return fault


def test_a_lost_reply_does_not_start_a_second_run_and_a_rejected_run_comes_back(site):
    state = site.run(f"{REPORTS}; exit 1", drop(2, 4))
    assert (state.done, state.error, state.remote_folder) == (True, None, None)
    assert (site.results / "box/starts").read_text() == "once\n"
    assert len(set(site.connection.commands)) == 1  # nothing of the job is on a command line
    assert not list((site.folder / "cache/fleet/runs").iterdir())


def test_a_hosts_own_variable_outranks_the_controllers(site):
    site.env["TOLD"] = "its-own"
    site.run(REPORTS)
    assert (site.results / "box/told").read_text() == "its-own\n"


def test_a_host_that_stays_lost_keeps_its_run_until_it_is_told_to_stop(site):
    state = site.run(f"{REPORTS}; {WAITS}", drop(3), reconnect_timeout_s=0)
    assert (state.error.rule, state.running) == ("fleet-unreachable", True)
    wait_for((site.folder / "up").exists)
    Path(state.remote_folder, "stop").touch()
    wait_for(Path(state.remote_folder, "end").exists)
    assert Path(state.remote_folder, "runs/box/end").read_text() == "stopped\n"


def test_the_run_is_stopped_and_brought_back_if_the_controller_is_killed(site, monkeypatch):
    monkeypatch.setattr(host_run.psutil, "pid_exists", lambda _: not (site.folder / "up").exists())
    assert site.run(f"{REPORTS}; {WAITS}").error is None
    assert (site.results / "box/end").read_text() == "stopped\n"


@pytest.mark.parametrize(
    ("harness", "settings", "rule", "words"),
    [
        ("echo 'error: KEY is not set' >&2; exit 2", {}, "fleet-no-report", "code 2: error: KEY is not set"),
        ("echo 'ImportError: made up' >&2; exit 1", {}, "fleet-no-report", "code 1: ImportError: made up"),
        ("kill -9 $$", {}, "fleet-no-report", "killed by signal 9"),
        ("kill -9 $PPID", {}, "fleet-no-report", "left no exit code"),
        ("", {"ansible_python_interpreter": "/no/python"}, "fleet-install", "/no/python ended with code 127"),
        ("", {"preflight_env": {"PREFLIGHT_CACHE": "/dev/null"}}, "fleet-install", "Not a directory"),
        ("", {"preflight_env": "A=b"}, "fleet-install", "must map names to values"),
    ],
)
def test_a_hosts_error_is_named(site, harness, settings, rule, words):
    error = site.run(harness, **settings).error
    assert error.rule == rule
    assert words in error.message


def test_a_connection_that_hangs_is_given_up_and_reset():
    class Hangs:
        def exec_command(self, cmd, in_data, sudoable):
            self.client = subprocess.Popen(["sleep", "60"])
            self.client.wait()

        def reset(self):
            self.ending = self.client.wait(10)

    connection = Hangs()
    with pytest.raises(ConnectionLost, match="no reply within"):
        AgentClient(connection, "python3", {}).request("open", timeout_s=1)
    assert connection.ending == -9
