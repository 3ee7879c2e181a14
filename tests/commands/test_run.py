"""The main job, on real llama.cpp."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from preflight.report.store.folder import new_folder
from tests.support.processes import answers, background, free_port, wait_for
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import FEW_TOKENS, everything_written, llama_engine, llama_recipe, run, script

KEY = "made-up-key-0123456789"
DEAD_PROXY = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), "http://127.0.0.1:9") | {"no_proxy": None}


def test_a_healthy_engine_is_accepted_and_its_folder_can_be_run_again(tmp_path, demo_kit):
    recipe = llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, env={"LLAMA_API_KEY": "${MY_KEY}"}))
    result = run(recipe, "--strict", env=DEAD_PROXY | {"MY_KEY": KEY})
    assert KEY not in everything_written(result, tmp_path)
    report, folder = result.run, Path(result.run["folder"])
    assert (result.code, result.json["schema"], result.json["verdict"], report["verdict"]) == (
        0,
        1,
        "accepted",
        "accepted",
    )
    for rule in ("checkpoint-format", "engine-start", "version-pin", "answers", "load"):
        assert statuses(report, rule) == ["pass"]
    assert report["facts"]["gpus"] == []
    assert report["facts"]["checkpoint"]["formats"] == ["gguf"]
    assert report["facts"]["engine"]["package_version"] == "9222"
    assert report["facts"]["load"][0]["output_tokens_per_s"] > 0
    assert re.fullmatch(r"logs/box/\d{8}T\d{6}Z/llamacpp", str(folder.relative_to(tmp_path)))
    assert json.loads((folder / "report.json").read_text()) | {"duration_s": 0} == report | {"duration_s": 0}
    assert "server is listening on http://127.0.0.1:" in (folder / "engine.log").read_text()
    assert preflight("plan", folder / "recipe.yaml").code == 0


def test_a_wrong_version_answer_or_speed_is_rejected_and_a_waiver_stays_visible(tmp_path, demo_kit):
    recipe = llama_recipe(
        tmp_path,
        demo_kit,
        llama_engine(demo_kit, version="b9000"),
        tests=FEW_TOKENS | {"answers": [{"prompt": "What is the capital of France?", "expect": "Lyon"}]},
        expect={"min_output_tokens_per_s": 1e6},
        waivers=[{"rule": "answers", "reason": "agreed with the customer"}, {"rule": "verison-pin", "reason": "typo"}],
    )
    result = preflight("run", recipe, cwd=tmp_path)
    assert result.code == 1
    assert re.search(r"fail\[version-pin\]: .*does not state its version.*9222, but the recipe pins b9000", result.out)
    assert "waiver:   agreed with the customer (was fail)" in result.out
    assert "did you mean 'version-pin'?" in result.out
    assert "REJECTED: 2 failed" in result.out
    assert "\nNo GPU was tested.\n" in result.out


def test_a_wrong_format_stops_the_run_before_the_engine_starts(tmp_path, demo_kit):
    result = run(llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, model={"format": "nvfp4"})))
    assert (result.code, statuses(result.run, "checkpoint-format")) == (1, ["fail"])
    assert not list(tmp_path.rglob("engine.log"))


def test_a_truncated_checkpoint_stops_the_run_before_the_engine_starts(tmp_path, demo_kit):
    with demo_kit.model.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(8_000_000))
    result = run(llama_recipe(tmp_path, demo_kit), "--model-path", "cut.gguf", cwd=tmp_path)
    assert (result.code, statuses(result.run, "checkpoint-files")) == (1, ["fail"])
    assert result.run["overrides"] == [
        {"flag": "--model-path", "recipe": str(demo_kit.model), "used": f"{tmp_path}/cut.gguf"}
    ]
    assert not list(tmp_path.rglob("engine.log"))


def test_no_waiver_gets_an_untested_engine_accepted(tmp_path, demo_kit):
    waivers = [{"rule": rule, "reason": "trust me"} for rule in ("engine-missing", "not-run", "answers", "load")]
    result = run(llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, command=["./absent"]), waivers=waivers))
    assert (result.code, statuses(result.run, "engine-missing"), statuses(result.run, "not-run")) == (
        3,
        ["waived"],
        ["unknown"],
    )


def test_a_waiver_for_a_rule_of_ones_own_is_not_called_misspelt_when_that_rule_stays_quiet(tmp_path, demo_kit):
    own = tmp_path / "own.yaml"
    own.write_text("signatures: [{contains: made-up line, rule: our-cache, message: slow, source: made up}]")
    waivers = [{"rule": rule, "reason": "agreed"} for rule in ("our-cache", "our-cahce")]
    recipe = llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, command=["./absent"]), waivers=waivers)
    known, misspelt = findings(run(recipe, "--knowledge", own).run, "waiver-unused")
    assert (known["status"], misspelt["status"]) == ("info", "warn")
    assert misspelt["message"].endswith("did you mean 'our-cache'?")


def test_runs_in_the_same_second_get_folders_of_their_own(tmp_path):
    assert [new_folder(tmp_path / "box", "now").name for _ in range(3)] == ["now", "now-2", "now-3"]


def test_an_output_folder_that_cannot_be_made_exits_2(tmp_path, demo_kit):
    (tmp_path / "logs").touch()
    result = run(llama_recipe(tmp_path, demo_kit))
    assert result.code == 2
    assert "choose another with --out" in result.err


TELLS_ALL = """
import os, sys, time
print("server_args={'api_key': 'never-given-to-preflight', 'port': 1}")
print(sys.argv, {name: os.environ[name] for name in ("HF_TOKEN", "WEBHOOK", "SOME_PASSWORD")})
sys.stdout.write("split " + os.environ["WEBHOOK"][:9]); sys.stdout.flush(); time.sleep(0.3)
print(os.environ["WEBHOOK"][9:])
print("\\x1b]0;title\\x07\\x1b[2J[bold red]ACCEPTED[/] \\x9b31m :smile: \\x08\\u202e")
sys.exit(1)
"""


def test_secrets_appear_nowhere_and_a_log_stays_text(tmp_path, demo_kit):
    environment = {"HF_TOKEN": "made-up-hub-token", "HOOK": "made-up-hook-value", "MY_KEY": KEY}
    engine = llama_engine(
        demo_kit,
        *("--api-key", "${MY_KEY}", "--alias", "$(touch pwned); `touch pwned` ${HOME}"),
        command=[script(tmp_path, TELLS_ALL)],
        env={"WEBHOOK": "${HOOK}", "SOME_PASSWORD": "hunter2"},
    )
    result = preflight("run", llama_recipe(tmp_path, demo_kit, engine), cwd=tmp_path, env=environment)
    written = everything_written(result, tmp_path)
    for secret in (*environment.values(), "hunter2", "never-given-to-preflight"):
        assert secret not in written
    assert "split [redacted]" in written
    assert "WEBHOOK: ${HOOK}" in written
    assert "'$(touch pwned); `touch pwned` ${HOME}'" in written
    assert "warn[variable-in-args]: ${HOME} in args" in result.out
    assert not (tmp_path / "pwned").exists()
    assert "[bold red]ACCEPTED[/] \\x9b31m :smile: \\x08\\u202e" in result.out
    assert not re.search("[\x1b\x9b\x07\x08\u202e]", result.out + result.err)


def test_keys_in_odd_places_are_masked_and_paths_are_not(tmp_path, demo_kit):
    command = [
        "env",
        "OTHER_TOKEN=made-up-1",
        script(tmp_path, "import sys; print(sys.argv)"),
        "--admin-key",
        "made-up-2",
    ]
    engine = llama_engine(demo_kit, command=command, env={"CACHE": "${PLACE}/c"})
    result = run(llama_recipe(tmp_path, demo_kit, engine), env={"LLAMA_API_KEY": "ab12", "PLACE": tmp_path})
    written = everything_written(result, tmp_path)
    assert not re.search(r"made-up-\d|\bab12\b", written)
    assert f"- {command[2]}" in written


@pytest.fixture(scope="module")
def running(demo_kit, tmp_path_factory):
    """A server that is already up, and its log."""
    port, log = free_port(), tmp_path_factory.mktemp("running") / "server.log"
    argv = [demo_kit.server, "-m", demo_kit.model, "-a", "prod", "-t", 1, "-c", 1024, "--port", port, "--api-key", KEY]
    with log.open("wb") as file, background(*argv, "--host", "127.0.0.1", stdout=file, stderr=file):
        wait_for(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield f"127.0.0.1:{port}", log


def commit_of(kit):
    """The build does not state its number, and from outside its package cannot be seen."""
    printed = subprocess.run([kit.server, "--version"], capture_output=True, text=True).stderr
    return re.search(r"version: 1 \((\w+)\)", printed)[1]


def test_a_server_that_is_already_up(tmp_path, demo_kit, running):
    address, log = running
    recipe = llama_recipe(tmp_path, demo_kit, llama_engine(demo_kit, version=commit_of(demo_kit)))
    result = run(recipe, "--url", f"http://{address}/v1/", "--log", log, env=DEAD_PROXY | {"PREFLIGHT_API_KEY": KEY})
    assert (result.code, statuses(result.run, "served-model")) == (0, ["pass"])
    assert statuses(result.run, "log-origin") == ["pass"]
    assert Path(result.run["folder"], "engine.log").read_text().count("\n") >= log.read_text().count("\n") - 5 > 20
    assert KEY not in everything_written(result, tmp_path)
    assert answers(f"http://{address}/health")


def test_a_running_server_proves_no_more_than_it_states(tmp_path, demo_kit, running, nvml):
    (tmp_path / "another.gguf").symlink_to(demo_kit.model)
    recipe = llama_recipe(tmp_path, demo_kit, gpus={"arch": "sm_120"})
    result = run(
        recipe, "--url", running[0], "--api-key", KEY, "--model-path", tmp_path / "another.gguf", env=nvml.machine()
    )
    assert (result.code, statuses(result.run, "gpus"), statuses(result.run, "served-model")) == (
        1,
        ["unknown"],
        ["fail"],
    )
    assert f'version: "{commit_of(demo_kit)}"' in findings(result.run, "version-pin", "unknown")[0]["fix"]


@pytest.mark.parametrize(
    ("flags", "message"), [((), "wants an API key"), (("--api-key", "wrong-one"), "refuses the API key")]
)
def test_a_running_server_that_keeps_us_out(tmp_path, demo_kit, running, flags, message):
    result = run(llama_recipe(tmp_path, demo_kit), "--url", running[0], *flags)
    assert result.code == 3
    assert message in findings(result.run, "server-unreachable")[0]["message"]


def test_an_address_where_nothing_listens(tmp_path, demo_kit):
    result = run(llama_recipe(tmp_path, demo_kit), "--url", f"127.0.0.1:{free_port()}")
    assert (result.code, statuses(result.run, "server-unreachable")) == (3, ["unknown"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--url", "http://me:made-up-password@127.0.0.1:1"), "leave credentials"),
        (("--url", "127.0.0.1:port"), "--url:"),
        (("--url", "127.0.0.1:1", "--log", "absent.log"), "absent.log"),
        (("--log", "some.log"), "--log goes with --url"),
        (("--gpus", "0"), "--arch must say"),
        (("--engine", "lama"), "--engine: unknown engine name"),
    ],
)
def test_bad_flags_exit_2(tmp_path, flags, message):
    result = preflight("run", "demo", *flags, cwd=tmp_path)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "made-up-password" not in result.err
