"""`preflight diagnose` on made-up engines, which count their own starts."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from preflight import api
from tests.commands.plan.test_rehearse import PYTHON, Engine
from tests.support.faulty_engine import ILLEGAL_ACCESS, changing_gpus, diagnose, dozen, recipe_with, starts
from tests.support.gpu_runs import TABLE, nvfp4_checkpoint
from tests.support.nvml import LOST, server, uuid_of
from tests.support.program import PREFLIGHT, findings, preflight
from tests.support.recipes import SMALL_TESTS, all_but, everything_written, run

heavy = pytest.mark.heavy
SECRET = "sk-made-up-0123456789abcdef"


def remedy_of(result, folder, code=1):
    assert result.code == code, result.err
    remedy = result.run["facts"]["remedy"]
    assert result.json["facts"]["remedy"] == remedy
    assert remedy["starts"] == len(starts(folder))
    assert not [found for found in result.run["findings"] if "tries these" in found["fix"]]
    assert not [pid for pid in starts(folder) if Path(f"/proc/{pid}").exists()]
    return remedy


@pytest.mark.parametrize(
    ("name", "faults", "change"),
    [
        ("vllm", "if start.has('--made-up-switch'): start.garble()", "remove --made-up-switch"),
        ("sglang", "if start.has('MADE_UP_FAST_PATH'): start.crash()", "unset MADE_UP_FAST_PATH"),
        pytest.param("vllm", "if not start.has('--enforce-eager'): start.crash()", "add --enforce-eager", marks=heavy),
        pytest.param("sglang", "if start.has('--page-size'): start.garble()", "remove --page-size 64", marks=heavy),
    ],
)
def test_one_guilty_setting_among_a_dozen_takes_at_most_six_starts(tmp_path, name, faults, change):
    recipe = dozen(tmp_path, faults, name)
    before = recipe.read_bytes()
    remedy = remedy_of(diagnose(recipe), tmp_path)
    assert (remedy["outcome"], remedy["changes"]) == ("likely", [change])
    assert remedy["starts"] <= 6
    assert any(trial["whole"] and trial["changes"] == [change] for trial in remedy["trials"])
    assert recipe.read_bytes() == before
    assert run(Path(remedy["recipe"])).code == 0


@heavy
@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("vllm", "if start.has('--made-up-switch', '--kv-cache-dtype'): start.garble()"),
        ("sglang", "if start.has('--made-up-switch'): start.crash()\nif start.has('--kv-cache-dtype'): start.garble()"),
    ],
)
def test_a_pair_is_found(tmp_path, name, faults):
    remedy = remedy_of(diagnose(dozen(tmp_path, faults, name)), tmp_path)
    assert sorted(change.split()[1] for change in remedy["changes"]) == ["--kv-cache-dtype", "--made-up-switch"]


def test_a_fault_that_no_flag_cures_gets_a_bug_report_without_secrets_or_names(tmp_path, nvml):
    faults = (
        "import os, socket\nprint('hostname=' + socket.gethostname(), os.environ['CUDA_VISIBLE_DEVICES'], "
        "os.environ['HF_TOKEN'], 'serial 0000000001000 ```')\nstart.fail_requests()\n"
        "print(sys.argv, 'File \"/srv/acme/venv/lib/site-packages/vllm/a.py\"', 'https://github.com/a/b/c')"
    )
    (tmp_path := tmp_path / "acme & sons").mkdir()
    args = ["--master-addr", "acmehead", "--allowed-media-domains", "a.acme.example", "b.acme.example"]
    env = {"HF_TOKEN": SECRET, "VLLM_HOST_IP": "acmebox"}
    recipe = recipe_with(tmp_path, faults, args=args, env=env, gpus={"arch": "sm_120"})
    result = diagnose(recipe, env=nvml.machine(*server(1)))
    remedy = remedy_of(result, tmp_path)
    assert (remedy["outcome"], remedy["changes"], remedy["recipe"]) == ("none", [], None)
    assert "add --enforce-eager" in remedy["ruled_out"]
    text = Path(remedy["bug_report"]).read_text()
    for part in ("vLLM 0.35.0", "RTX PRO 6000", "595.91.07", "POST /v1/chat/completions", "max_tokens", "serve"):
        assert part in text
    assert "/path/to/site-packages/vllm/a.py" in text and "https://github.com/a/b/c" in text
    assert "````text\nhostname=host-" in text
    for private in (result.run["machine"], uuid_of(0), "0000000001000", "acme", "sons", tmp_path.parent.name):
        assert private not in text
    assert SECRET not in everything_written(result, tmp_path)


@heavy
def test_host_names_in_a_config_file_stay_out_of_the_bug_report(tmp_path):
    (tmp_path / "serve.yaml").write_text("master-addr: acmehead\nallowed-media-domains: [a.acme.example, acmebox]\n")
    remedy = remedy_of(diagnose(recipe_with(tmp_path, "start.crash()", args=["--config", "serve.yaml"])), tmp_path)
    text = Path(remedy["bug_report"]).read_text()
    assert "remove --master-addr host-" in text and "acme" not in text


@pytest.mark.parametrize(
    "faults",
    [
        "if start.number == 1: start.garble(lambda call: call.number == 1)",
        pytest.param("if start.number == 1: start.crash()", marks=heavy),
        pytest.param("if start.number <= 4: start.crash()", marks=heavy),
        pytest.param("if start.number % 2: start.crash()", marks=heavy),
    ],
)
def test_no_remedy_is_claimed_for_a_fault_that_merely_did_not_recur(tmp_path, faults):
    remedy = remedy_of(diagnose(dozen(tmp_path, faults)), tmp_path)
    assert (remedy["outcome"], remedy["changes"]) == ("intermittent", [])


def test_confirm_goes_on_from_a_likely_remedy(tmp_path):
    recipe = dozen(tmp_path, "if start.has('--made-up-switch'): start.crash()")
    likely = remedy_of(diagnose(recipe), tmp_path)
    assert "not confirmed" in likely["summary"] and "not confirmed" in Path(likely["recipe"]).read_text()
    cured = remedy_of(diagnose(recipe, "--confirm"), tmp_path)
    assert (cured["outcome"], cured["changes"], cured["recipe"]) == ("cured", likely["changes"], likely["recipe"])
    assert cured["trials"][:6] == likely["trials"] and cured["starts"] <= 13
    assert "not confirmed" not in Path(cured["recipe"]).read_text()


@heavy
def test_a_likely_remedy_that_was_luck_is_withdrawn_and_stays_so(tmp_path):
    recipe = dozen(tmp_path, "if start.number not in (2, 3, 4, 5): start.crash()")
    likely = remedy_of(diagnose(recipe), tmp_path)
    assert likely["outcome"] == "likely"
    stopped = remedy_of(diagnose(recipe, "--confirm", "--max-starts", 5), tmp_path)
    assert (stopped["outcome"], stopped["changes"]) == ("unfinished", []) and not Path(likely["recipe"]).exists()
    ended = remedy_of(diagnose(recipe), tmp_path)
    assert (ended["outcome"], ended["changes"]) == ("intermittent", []) and "comes and goes" in ended["summary"]


@heavy
def test_an_earlier_pass_of_the_same_recipe_shows_that_the_fault_comes_and_goes(tmp_path):
    recipe = dozen(tmp_path, "if start.number not in (1, 3, 4, 5, 6): start.crash()")
    passed = run(recipe).run
    result = diagnose(recipe, out=Path(passed["folder"]).parents[2])
    assert f"the same recipe passed in {passed['folder']}" in result.err
    assert (result.run["facts"]["remedy"]["outcome"], result.run["facts"]["remedy"]["changes"]) == ("intermittent", [])


@heavy
def test_a_second_diagnosis_knows_that_the_first_saw_the_fault_stay_away(tmp_path):
    recipe = dozen(tmp_path, "if start.number not in (2, 3, 4, 5, 6, 8, 9, 10, 11): start.crash()")
    assert remedy_of(diagnose(recipe), tmp_path)["outcome"] == "intermittent"
    result = diagnose(recipe, "--max-starts", 7)
    assert "the same recipe passed in" in result.err and result.run["facts"]["remedy"]["changes"] == []


@heavy
def test_a_crash_in_the_middle_of_the_tests_is_cured_by_a_variable_in_command(tmp_path):
    faults = (
        "def script(call):\n    if call.body.get('tools'):\n"
        "        call.refusal = start.crash() if start.has('MADE_UP') else (400, 'no parser')\nstart.script = script"
    )
    engine = {"command": ["env", "MADE_UP=1", str(tmp_path / "engine")]}
    recipe = recipe_with(tmp_path, faults, engine=engine, tests=SMALL_TESTS | {"skip": all_but("tool-call")})
    remedy = remedy_of(diagnose(recipe), tmp_path)
    assert remedy["changes"] == ["unset MADE_UP"]
    assert run(Path(remedy["recipe"])).code == 0


@heavy
def test_a_pass_of_another_version_of_the_recipe_costs_no_start(tmp_path):
    faults = "if start.has('--made-up-switch'): start.crash()"
    recipe = dozen(tmp_path, faults)
    recipe.write_text((text := recipe.read_text()).replace("--made-up-switch", "--another-switch"))
    passed = run(recipe).run
    recipe.write_text(text)
    remedy = diagnose(recipe, out=Path(passed["folder"]).parents[2]).run["facts"]["remedy"]
    assert (remedy["changes"], remedy["starts"]) == (["remove --made-up-switch"], 6)


@heavy
def test_the_cure_of_a_fault_that_strikes_most_starts_is_found(tmp_path):
    recipe = dozen(tmp_path, "if start.has('--made-up-switch') and start.number % 6 != 2: start.crash()")
    remedy = remedy_of(diagnose(recipe, "--confirm", "--max-starts", 40), tmp_path)
    assert (remedy["outcome"], remedy["changes"]) == ("cured", ["remove --made-up-switch"])


@heavy
def test_a_fault_in_some_requests_is_tested_often_enough(tmp_path):
    faults = "if start.has('--made-up-switch'): start.garble(lambda call: call.number % 4 == 1)"
    remedy = remedy_of(diagnose(recipe_with(tmp_path, faults, args=["--made-up-switch"])), tmp_path)
    assert remedy["changes"] == ["remove --made-up-switch"]
    assert min(trial["rounds"] for trial in remedy["trials"] if trial["result"] == "passed") > 4


@heavy
@pytest.mark.parametrize("harm", ["start.refuse('--enforce-eager')", "start.crash('ValueError: made up')"])
def test_a_change_that_brings_its_own_fault_is_no_evidence_against_the_others(tmp_path, harm):
    faults = f"if start.has('--enforce-eager'): {harm}\nif start.has('--kv-cache-dtype'): start.crash()"
    remedy = remedy_of(diagnose(dozen(tmp_path, faults)), tmp_path)
    assert remedy["changes"] == ["remove --kv-cache-dtype fp8"]


@heavy
def test_dropping_the_feature_under_test_is_no_cure(tmp_path):
    faults = (
        "def script(call):\n    if call.tool_call: call.tool_call = ('get_weather', '{\"city\": ')\n"
        "if start.has('--tool-call-parser'): start.script = script"
    )
    args = ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    recipe = recipe_with(tmp_path, faults, args=args, tests=SMALL_TESTS | {"skip": all_but("tool-call")})
    result = diagnose(recipe)
    assert findings(result.run, "tool-call", "fail")
    assert remedy_of(result, tmp_path)["outcome"] == "none"


@heavy
def test_a_flag_that_the_release_refuses_and_a_change_that_the_checks_rule_out_cost_no_start(tmp_path):
    args = ["--seed", "1", "--swap-space", "4", "--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    recipe = recipe_with(tmp_path, "pass", args=args, tests=SMALL_TESTS | {"tools": True})
    remedy = remedy_of(diagnose(recipe), tmp_path)
    assert (remedy["changes"], remedy["starts"]) == (["remove --swap-space 4"], 1)
    assert "does not parse them" in remedy["skipped"]["remove --enable-auto-tool-choice --tool-call-parser hermes"]


@heavy
def test_a_flag_that_the_matrix_refuses_is_tried_first(tmp_path, nvml):
    args = ["--seed", "1", "--block-size", "32", "--attention-backend", "FLASHMLA"]
    recipe = recipe_with(tmp_path, "pass", args=args, gpus={"arch": "sm_120"})
    remedy = remedy_of(diagnose(recipe, env=nvml.machine(*server(1))), tmp_path)
    assert (remedy["changes"], remedy["starts"]) == (["remove --attention-backend FLASHMLA"], 1)


@heavy
def test_a_remedy_that_is_a_fallback_is_called_one(tmp_path, nvml):
    kernel = "'MarlinNvFp4LinearKernel' if start.has('marlin') else 'FlashInferCutlassNvFp4LinearKernel'"
    faults = f"print({TABLE!r}.format(kernel={kernel}))\nif not start.has('marlin'): start.garble()"
    recipe = recipe_with(tmp_path, faults, model=nvfp4_checkpoint(tmp_path / "model"), gpus={"arch": "sm_120"})
    remedy = remedy_of(diagnose(recipe, env=nvml.machine(*server(1))), tmp_path)
    assert (remedy["outcome"], remedy["changes"]) == ("fallback", ["add --linear-backend marlin"])
    assert "fallback" in remedy["summary"]
    assert any(cost["name"] == "kernel: linear layers" and cost["after"] == "Marlin" for cost in remedy["costs"])


def test_a_fault_of_the_machine_is_tried_on_a_spare_gpu_and_not_in_flags(tmp_path, nvml):
    recipe = recipe_with(tmp_path, "pass", gpus={"arch": "sm_120"})
    result = diagnose(recipe, env=nvml.machine(*server(2, {0: {"remap_failed": 1}})))
    remedy = remedy_of(result, tmp_path)
    assert (remedy["outcome"], remedy["changes"]) == ("machine", [])
    assert "GPU 0 (serial" in remedy["summary"] and "On GPU 1 the same recipe passes" in remedy["summary"]
    assert [trial["changes"] for trial in remedy["trials"]] == [[], []]


@heavy
@pytest.mark.parametrize("reading", [{"xid": 79}, {"all": LOST}])
def test_a_gpu_that_fails_during_the_run_is_named_and_no_flag_is_tried(tmp_path, nvml, reading):
    faults = changing_gpus(nvml, server(2, {0: reading}), 1) + "    start.crash()"
    result = diagnose(recipe_with(tmp_path, faults, gpus={"arch": "sm_120"}), env=nvml.machine(*server(2)))
    remedy = remedy_of(result, tmp_path)
    assert remedy["outcome"] == "machine" and not any(trial["changes"] for trial in remedy["trials"])
    assert "GPU 0 (serial" in remedy["summary"] and "On GPU 1 the same recipe passes" in remedy["summary"]


@pytest.mark.parametrize("devices", [[], pytest.param([0], marks=heavy)])
def test_beside_a_lost_gpu_the_spare_is_given_by_its_uuid_and_only_in_a_diagnosis(tmp_path, nvml, devices):
    faults = f"import os\nassert os.environ['CUDA_VISIBLE_DEVICES'] == {uuid_of(1)!r}"
    recipe = recipe_with(tmp_path, faults, gpus={"arch": "sm_120", "devices": devices})
    result = diagnose(recipe, env=nvml.machine(*server(2, {0: {"all": LOST}})))
    remedy = remedy_of(result, tmp_path)
    assert remedy["outcome"] == "machine" and "On GPU 1 the same recipe passes" in remedy["summary"]
    assert [(trial["started"], trial["gpus"]) for trial in remedy["trials"]] == [(False, []), (True, ["1"])]
    trial = json.loads(Path(result.run["folder"], remedy["trials"][1]["folder"], "report.json").read_text())
    assert trial["verdict"] == result.run["verdict"] == "rejected"


@heavy
@pytest.mark.parametrize(
    ("readings", "count", "faults", "words", "trials"),
    [
        ({0: {"all": LOST}}, 1, "start.crash()", "a lost GPU can keep an engine from starting on the others", 2),
        ({0: {"all": LOST}}, 2, "pass", "There is no spare GPU", 1),
        ({0: {"all": LOST}, 1: {"field230": 2}}, 1, "pass", "There is no spare GPU", 1),
        ({0: {"remap_failed": 1}}, 1, "start.garble()", "On GPU 1 the same recipe does not pass either", 2),
        ({1: {"remap_failed": 1}}, 1, "pass", "The run was on GPU 0, so no other GPU is tried", 1),
    ],
)
def test_a_spare_that_is_of_no_help_is_not_said_to_pass(tmp_path, nvml, readings, count, faults, words, trials):
    recipe = recipe_with(tmp_path, faults, gpus={"arch": "sm_120", "count": count})
    remedy = diagnose(recipe, env=nvml.machine(*server(2, readings))).run["facts"]["remedy"]
    assert (remedy["outcome"], len(remedy["trials"])) == ("machine", trials) and words in remedy["summary"]


@heavy
@pytest.mark.parametrize(
    ("left", "words"), [(slice(1, 3), "the same recipe passes"), (slice(2, 3), "the same recipe could not be started")]
)
def test_the_spare_is_the_same_card_after_a_restart_has_shifted_the_indices(tmp_path, nvml, left, words):
    recipe = recipe_with(tmp_path, "pass", gpus={"arch": "sm_120"})
    folder = run(recipe, env=nvml.machine(*server(3, {0: {"all": LOST}}))).run["folder"]
    run_ = diagnose(Path(folder), out=tmp_path / "logs", env=nvml.machine(*server(3)[left])).run
    remedy = run_["facts"]["remedy"]
    assert words in remedy["summary"]
    trial = json.loads(Path(run_["folder"], remedy["trials"][1]["folder"], "report.json").read_text())
    assert [gpu["uuid"] for gpu in trial["facts"].get("gpus") or ()] == [uuid_of(1)] * remedy["starts"]


@heavy
def test_a_setting_of_a_config_file_is_removed_and_the_comments_stay_in_place(tmp_path):
    (config := tmp_path / "serve.yaml").write_text(settings := "stream-interval: 2\nseed: 1\n")
    faults = "if start.has('--config', '--stream-interval'): start.crash()"
    recipe = recipe_with(tmp_path, faults, args=["--config", "serve.yaml"])
    recipe.write_text(f"{recipe.read_text()}\n# the end\n")
    remedy = remedy_of(diagnose(recipe), tmp_path)
    assert (remedy["changes"], config.read_text()) == (["remove --stream-interval 2"], settings)
    assert Path(remedy["recipe"]).read_text().endswith("# the end\n")
    assert run(Path(remedy["recipe"])).code == 0


@pytest.mark.parametrize("file", ["box.yaml", "serve.yaml"])
def test_trials_are_not_reused_once_a_hidden_value_or_the_config_file_has_changed(tmp_path, file):
    (tmp_path / "serve.yaml").write_text("stream-interval: 1001\n")
    recipe = recipe_with(tmp_path, "start.crash()", args=["--config", "serve.yaml"], env={"MADE_UP": "path_v1001"})
    old = diagnose(recipe, "--max-starts", 1).run
    (tmp_path / file).write_text((tmp_path / file).read_text().replace("v1001", "v1002").replace(": 1001", ": 1002"))
    new = diagnose(recipe, "--max-starts", 1).run
    assert new["folder"] != old["folder"] and new["facts"]["remedy"]["starts"] == 1


def test_logs_advises_from_the_same_data(tmp_path):
    (log := tmp_path / "engine.log").write_text(
        f"INFO 01-15 10:00:00 [utils.py:1] non-default args: {{'enforce_eager': True}}\n{ILLEGAL_ACCESS}\n"
    )
    (crash,) = findings(preflight("logs", log, "--engine", "vllm", "--json").json, "illegal-memory-access")
    assert "use --attention-backend TRITON_ATTN" in crash["fix"].partition("diagnose")[2]
    assert "eager" not in crash["fix"].partition("diagnose")[2]


@heavy
def test_what_a_rehearsal_refuses_costs_no_start_and_rules_nothing_else_out(tmp_path, nvml):
    (tmp_path / "rehearsed").mkdir()
    engine, lines = Engine(tmp_path / "rehearsed"), PYTHON.splitlines()[:-1]
    lines.insert(1, f'case "$1" in */bin/vllm) shift; exec {tmp_path}/engine "$@";; esac')
    for word, detail in (("TRITON_ATTN", "No such backend"), ("fp8", "No kernel for this cache")):
        engine.prints(result={"outcome": "refused", "detail": detail})
        (engine.env / "output").rename(engine.env / word)
        lines.append(f'grep -q {word} "$TMPDIR"/program/*/request.json && exec cat {word}')
    engine.prints()
    (engine.env / "bin/python").write_text("\n".join([*lines, "cat output\n"]))
    keys = {"args": ["--kv-cache-dtype", "fp8"], "engine": {"command": [str(engine.env / "bin/vllm")]}}
    recipe = recipe_with(tmp_path, "pass", gpus={"arch": "sm_120"}, **keys)
    remedy = remedy_of(diagnose(recipe, "--rehearse", env=nvml.machine(*server(1))), tmp_path)
    assert remedy["changes"] == ["remove --kv-cache-dtype fp8"], remedy
    assert not any(trial["started"] for trial in remedy["trials"] if "TRITON_ATTN" in str(trial["changes"]))
    assert remedy["starts"] <= 3


def test_a_recipe_that_passes_is_said_to_pass(tmp_path):
    report = api.diagnose(recipe_with(tmp_path, "pass"), out=tmp_path / "logs")
    assert report.verdict == "accepted"
    assert (report.facts.remedy.outcome, report.facts.remedy.starts) == ("passes", 1)


def test_a_rejected_run_advises_changes_and_its_folder_saves_a_start(tmp_path):
    faults = "if start.has('fp8'): start.crash()"
    recipe = recipe_with(tmp_path, faults, args=["--kv-cache-dtype", "fp8"], env={"MADE_UP": "hidden_value_1"})
    recipe.write_text(f"# a comment\n{recipe.read_text()}")
    rejected = run(recipe).run
    assert "remove --kv-cache-dtype fp8; add --enforce-eager" in findings(rejected, "illegal-memory-access")[0]["fix"]
    folder = Path(rejected["folder"])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = preflight("diagnose", folder, "--out", tmp_path / "logs", timeout=900)
    assert result.code == 1
    assert f"After {len(starts(tmp_path)) - 1} starts: with 1 change" in result.out
    assert "half as many tokens" in result.out and "suspects left" in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    (remedy,) = (tmp_path / "logs").rglob("remedy.yaml")
    assert "# a comment" in remedy.read_text()
    assert "half as many tokens" in remedy.with_name("report.html").read_text()
    assert "pass[checksums]: the files of 1 run" in preflight("report", remedy.parent, cwd=tmp_path).out


@heavy
def test_after_ctrl_c_or_a_limit_a_second_call_goes_on(tmp_path):
    faults = "import time\nif start.number == 3: time.sleep(600)\nif start.has('--made-up-switch'): start.crash()"
    recipe = dozen(tmp_path, faults)
    assert "--max-starts" in remedy_of(diagnose(recipe, "--max-starts", 1), tmp_path)["summary"]
    command = [*PREFLIGHT, "diagnose", recipe, "--out", tmp_path / "logs", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while len(starts(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.05)
        beside = diagnose(recipe)
        process.send_signal(signal.SIGINT)
        stopped = json.loads(process.communicate()[0])["facts"]["remedy"]
    assert beside.code == 2 and "another diagnosis" in beside.err
    assert (process.returncode, stopped["outcome"], stopped["starts"]) == (130, "unfinished", 3)
    remedy = remedy_of(diagnose(recipe), tmp_path)
    assert remedy["changes"] == ["remove --made-up-switch"]
    assert remedy["starts"] <= 7 and remedy["trials"][:3] == stopped["trials"]


@heavy
def test_a_trial_that_hangs_ends_at_the_time_limit(tmp_path):
    recipe = recipe_with(tmp_path, "import time\nstart.crash() if start.number == 1 else time.sleep(600)")
    remedy = remedy_of(diagnose(recipe, "--time-limit", "8s"), tmp_path)
    assert remedy["outcome"] == "unfinished" and "--time-limit" in remedy["summary"]


@pytest.mark.parametrize(
    ("flags", "message"), [(["--max-starts", "0"], "above 0"), (["--time-limit", "5"], "not a duration")]
)
def test_bad_limits_are_refused(tmp_path, flags, message):
    result = diagnose(recipe_with(tmp_path, "pass"), *flags)
    assert result.code == 2 and message in result.err and not (tmp_path / "starts").exists()
