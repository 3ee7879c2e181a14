import os
import subprocess
import sys

import pytest

from tests.support.program import ROOT

CORPUS = "from tests.support.program import corpus\ndef test(): corpus('logs')"


@pytest.mark.parametrize(
    ("source", "has_corpus", "expected"),
    [
        ("def test(): pytest.skip('needs nvcc')", False, False),
        ("@pytest.mark.skipif(True, reason='needs Docker')\ndef test(): pass", False, False),
        ("pytest.importorskip('made_up')", False, False),
        ("def test(): pytest.skip('needs a machine without a GPU')", False, True),
        (CORPUS, False, True),
        (CORPUS, True, False),
    ],
    ids=["in a test", "by a mark", "a whole module", "a GPU", "no corpus", "a corpus without the folder"],
)
def test_only_an_expected_skip_passes(tmp_path, source, has_corpus, expected):
    (tmp_path / "test_one.py").write_text(f"import pytest\n{source}\n")
    env = os.environ | {"PYTHONPATH": str(ROOT), "PREFLIGHT_CORPUS": str(tmp_path) if has_corpus else ""}
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.skips", "--strict-skips"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode == 0, "unexpected skip" in done.stdout) == (expected, not expected), done.stdout
