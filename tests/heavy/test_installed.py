"""An installation outside the checkout: its size, and the demo."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.program import ROOT

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("env")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_is_accepted_and_says_that_no_gpu_was_tested(tmp_path, demo_kit, env, source):
    """From git it installs the last commit, not the working tree."""
    pip = [env / "bin/pip", "--quiet"]
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("sm120_preflight-*.whl")
    subprocess.run([*pip, "uninstall", "--yes", "sm120-preflight"], check=True)
    subprocess.run([*pip, "install", "--no-compile", requirement], check=True)
    variables = os.environ | {"PREFLIGHT_CACHE": str(demo_kit.model.parents[1])}
    done = subprocess.run([env / "bin/preflight", "demo"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "\nNo GPU was tested.\n" in done.stdout
    (report,) = tmp_path.glob("logs/demo/*/llamacpp/report.json")
    assert json.loads(report.read_text())["verdict"] == "accepted"
    assert "no GPU was tested" in report.read_text()


@pytest.fixture(scope="module")
def without_pip(tmp_path_factory):
    """A plain installation with its bytecode, and nothing else."""
    folder = tmp_path_factory.mktemp("without-pip")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", ROOT], check=True)
    return folder


def test_the_base_install_takes_at_most_120_mb(without_pip):
    used = subprocess.check_output(["du", "--summarize", "--block-size=1", without_pip])
    assert int(used.split()[0]) <= 120e6


def test_the_demo_fetches_its_own_tools_and_then_works_offline(tmp_path, without_pip):
    variables = os.environ | {"PREFLIGHT_CACHE": str(tmp_path / "cache")}
    for flags in ([], ["--offline"]):
        command = [without_pip / "bin/preflight", "demo", *flags]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not (tmp_path / "cache/demo/tools").exists()
