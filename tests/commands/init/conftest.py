import pytest

from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from tests.support.inprocess import preflight_here


@pytest.fixture
def init(tmp_path, monkeypatch):
    """Runs `init` in an empty folder, off the network. Its result has the `job` that the recipe loads as."""
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=b"", flags=("--arch", "sm_120")):
        result = preflight_here("init", "--offline", *flags, *args, stdin=stdin)
        if result.code == 0:
            path = tmp_path / "elsewhere/new.yaml"
            path.parent.mkdir(exist_ok=True)
            path.write_text(result.out)
            (result.job,) = load_jobs([str(path)], Overrides())
        return result

    return run
