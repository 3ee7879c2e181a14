"""Secrets in every output. Every secret here is made up, and none of the addresses is ever contacted."""

import json
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from preflight.core.findings import Status
from preflight.core.util.secrets import fingerprint
from preflight.knowledge.catalogue import finding
from preflight.report.store.saved import read_runs
from tests.support import engine_logs
from tests.support.handover import save
from tests.support.program import findings, preflight
from tests.support.recipes import SERVES, everything_written, made_up_checkpoint, run, script, write_recipe

# It prints its arguments and its environment in the ways that engines do, and notes what it was given.
ECHOES = (
    """
import json, os, sys
given = {name: value for name, value in os.environ.items() if "hush" in value}
print("WARNING 01-02 07:00:00 [utils.py:1]", sys.argv, given, json.dumps(sys.argv))
print("non-default args:", [json.loads(word) for word in sys.argv if word.startswith("{")])
print(*given.values(), sep="\\n")
open(os.path.join(os.path.dirname(__file__), "given.json"), "w").write(json.dumps([sys.argv[1:-1], given]))
"""
    + SERVES
)
TRANSFER = {
    "kv_connector": "LMCacheConnectorV1",
    "kv_connector_extra_config": {
        "host": "cache.example",
        "password": 'hush"01\\x',
        "s3": {"secret_key": "hush-02", "odd": ["hush-03-more"]},
        "url": "redis://:hush-04@cache.example:6379/0",
    },
}
ARGS = [
    *("--kv-transfer-config", json.dumps(TRANSFER), "--model-loader-extra-config.s3_secret_access_key=hush-05"),
    *("--tokenizer", "https://blob.example/t?sig=hush-06-signed", "--hf-overrides", '{"eos_token": "</s>"}'),
]
HIDDEN = {
    "VLLM_API_KEYS": "hush-07,hush-08",
    "HF_TOKEN_READ": "hush-09",
    "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic hush10aGVsbG8=",
    "LMCACHE_REMOTE_URL": "redis://:hush-11@cache.example",
    "HTTPS_PROXY": "http://me:hush-12@proxy.example:3128",
    "LICENCE": "hush-13",
}
SHOWN = {
    "NCCL_P2P_LEVEL": "SYS",
    "NCCL_BUFFSIZE": "16777216",
    "VLLM_ATTENTION_BACKEND": "FLASHINFER",
    "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
    "TRITON_CACHE_DIR": "/scratch/triton",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "ANY_SWITCH": "true",
}
INHERITED = {"VLLM_LICENCE": "hush-14", "NCCL_DEBUG": "INFO"}


def recipe_in(folder, source=ECHOES, **keys):
    folder.mkdir(exist_ok=True)
    command = ["env", "OTHER=hush-15", script(folder, source)]
    engine = {"name": "vllm", "version": "0.35.0", "command": command, "args": ARGS, "env": HIDDEN | SHOWN}
    model = {"id": str(made_up_checkpoint(folder / "made-up")), "format": "bf16"}
    return write_recipe(folder, model=model, engines=[engine | keys])


def changes(old, new, title="Launch"):
    result = preflight("compare", old, new, "--json")
    assert "hush" not in result.out
    (comparison,) = result.json["facts"]["comparisons"]
    (launch,) = (section for section in comparison["sections"] if section["title"] == title)
    return {row["name"] for row in launch["rows"] if row["judgement"] == "changed"}


def bundled(folder, tmp_path):
    preflight("report", folder, "--bundle", "--out", tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        return {Path(name).name: bundle.read(name).decode() for name in bundle.namelist()}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A recipe that is full of secrets, its run, and what the engine was given."""
    recipe = recipe_in(tmp_path_factory.mktemp("first"))
    result = run(recipe, env=INHERITED | {"PREFLIGHT_CACHE": tmp_path_factory.mktemp("cache")})
    return recipe, result, (recipe.parent / "given.json").read_text()


def test_no_output_has_a_secret_and_the_settings_are_shown(first, tmp_path):
    recipe, result, given = first
    folder, launch = result.run["folder"], result.run["facts"]["launch"]
    assert result.code == 0, result.out
    assert len(set(re.findall(r"hush\W*(\d\d)", given))) == 15
    outputs = {
        "run": everything_written(result, recipe.parent),
        "plan": preflight("plan", recipe, env=INHERITED).out,
        "plan --json": preflight("plan", recipe, "--json", env=INHERITED).out,
        "markdown": preflight("report", folder, "--markdown").out,
        **bundled(folder, tmp_path),
    }
    assert {name: re.findall(r".{0,30}hush.{0,9}", text) for name, text in outputs.items() if "hush" in text} == {}
    assert "01\\" not in outputs["run"]  # the rest of the password that has a quotation mark in it
    assert SHOWN.items() <= launch["env"].items()
    assert launch["inherited"] == {"NCCL_DEBUG": "INFO", "VLLM_LICENCE": "[redacted]"}
    for text in ("LMCacheConnectorV1", '"host": "cache.example"', "@cache.example:6379/0", '"eos_token": "</s>"'):
        assert text in " ".join(launch["command"])
    assert json.loads(outputs["report.json"])["facts"]["launch"]["fingerprints"] == {}


def test_the_saved_recipe_gives_the_engine_the_same_once_its_variables_are_set(first):
    recipe, result, given = first
    saved = Path(result.run["folder"], "recipe.yaml")
    variables = HIDDEN | {
        "OTHER": "hush-15",
        "KV_TRANSFER_CONFIG_PASSWORD": 'hush"01\\x',
        "KV_TRANSFER_CONFIG_SECRET_KEY": "hush-02",
        "KV_TRANSFER_CONFIG_ODD": "hush-03-more",
        "KV_TRANSFER_CONFIG_URL": ":hush-04",
        "MODEL_LOADER_EXTRA_CONFIG_S3_SECRET_ACCESS_KEY": "hush-05",
        "TOKENIZER": "sig=hush-06-signed",
    }
    assert set(re.findall(r"\b[A-Z][A-Z\d_]+\b", saved.read_text().partition("\n")[0])) == set(variables)
    unset = preflight("run", saved, cwd=recipe.parent)
    assert unset.code == 2 and "is not set" in unset.err
    again = preflight("run", saved, "--json", "--out", recipe.parent / "logs", env=INHERITED | variables)
    assert (again.code, findings(again.run, "variable-in-args")) == (0, [])
    assert "hush" not in everything_written(again, recipe.parent)
    argv, env = json.loads((recipe.parent / "given.json").read_text())
    assert argv == json.loads(given)[0] and json.loads(given)[1].items() <= env.items()
    assert changes(result.run["folder"], again.run["folder"]) == set()


def test_compare_names_the_hidden_values_that_changed_on_another_machine(first, tmp_path):
    recipe, result, _ = first
    changed = tmp_path / "box.yaml"
    changed.write_text(recipe.read_text().replace("hush-13", "hush-31").replace("hush-02", "hush-20"))
    other = run(changed, env=INHERITED | {"VLLM_LICENCE": "hush-41", "HOME": tmp_path})
    assert changes(result.run["folder"], other.run["folder"]) == {"LICENCE", "VLLM_LICENCE", "--kv-transfer-config"}


def test_a_report_from_before_values_were_hidden_compares_and_is_bundled_without_them(first, tmp_path):
    _, result, _ = first
    (new,) = read_runs(Path(result.run["folder"]))
    launch, (argv, _) = new.facts.launch, json.loads(first[2])
    spelled_out = {
        "command": ("env", "OTHER=hush-15", launch.command[2], *argv, "1"),
        "env": launch.env
        | HIDDEN
        | {"HTTPS_PROXY": "http://me:[redacted]@proxy.example:3128", "NO_COLOR": "[redacted]"},
        "inherited": INHERITED | {"VLLM_LICENCE": "hush-41"},
        "fingerprints": None,
    }
    facts = new.facts.model_copy(update={"launch": launch.model_copy(update=spelled_out)})
    log = first[2].replace("hush-14", "hush-41")
    quoted = (*new.findings, finding("nccl-error", Status.WARN, "cannot use hush-13"))
    update = {"facts": facts, "findings": quoted, "folder": str(tmp_path / "old")}
    old = save(tmp_path / "old", new.model_copy(update=update), log, first[0].read_text())
    assert changes(old, new.folder) == changes(new.folder, old) == {"VLLM_LICENCE"}
    assert "hush" not in preflight("report", old, "--markdown").out
    printed = tmp_path / "printed.json"
    printed.write_text(preflight("report", old, "--json").out)
    assert "hush" not in printed.read_text() and "cannot use [redacted]" in printed.read_text()
    assert preflight("report", printed, "--json").code == 0  # the copy still counts as that run's report
    assert changes(printed, new.folder) == {"VLLM_LICENCE"}
    assert [name for name, text in bundled(old, tmp_path).items() if "hush" in text] == []


def test_a_fingerprint_is_too_short_to_confirm_a_guess_and_depends_on_the_name():
    assert len(fingerprint("A", "hunter2")) == 4
    assert len({fingerprint("A", "hunter2"), fingerprint("B", "hunter2"), fingerprint("A", "hunter3")}) == 3


def test_a_hidden_value_that_is_a_word_of_the_log_leaves_the_log_as_it_was(tmp_path):
    log = engine_logs.vllm(
        engine_logs.moe("MARLIN"),
        engine_logs.gemm("MarlinNvFp4LinearKernel"),
        "WARNING 01-02 07:00:00 [a.py:1] 1 of 32768 with quantization='marlin', fp8, torch.bfloat16, 1073741824 bytes",
        version="0.35.0",
    )
    (tmp_path / "log").write_text(log)
    words = ["1", "fp8", "marlin", "MARLIN", "32768", "0.35.0", "MarlinNvFp4LinearKernel", "torch.bfloat16"]
    env = {f"{name}_{number}": word for name in ("MY_PASSWORD", "MINE") for number, word in enumerate(words)}
    env |= {"LOG": str(tmp_path / "log"), "quantization": "marlin", "BUDGET": "1073741824"}
    result = run(recipe_in(tmp_path, SERVES, env=env, args=[]))
    assert Path(result.run["folder"], "engine.log").read_text().startswith(log)
    assert {result.run["facts"]["launch"]["env"][f"MY_PASSWORD_{number}"] for number in range(8)} == {"[redacted]"}


def test_a_containers_variables_are_hidden_and_off_its_command_line(tmp_path):
    runtime_args = ["-e", "ONE=hush-21", "--env=TWO=hush-22", "-eTHREE=hush-23", "-e", "NCCL_DEBUG=INFO"]
    command = ["sh", "-c", 'FOUR="hush 24" exec vllm "$@"', "sh"]
    keys = {"image": "made/up:1", "runtime_args": [*runtime_args, "--ulimit", "stack=67108864"], "command": command}
    result = preflight("plan", recipe_in(tmp_path, **keys), "--json")
    shown = " ".join(result.run["facts"]["launch"]["command"])
    assert "hush" not in result.out
    assert "--env LICENCE " in shown and "-e NCCL_DEBUG=INFO --ulimit stack=67108864" in shown


@pytest.mark.parametrize(
    "keys",
    [
        {"args": "LICENCE=hush-25 --enforce-eager"},
        {"args": ["\u2014api-key=hush-25"]},
        {"env": {"LICENCE=hush-25": ""}},
        {"env": "LICENCE=hush-25"},
        {"LICENCE=hush-25": ""},
    ],
)
def test_an_error_in_a_recipe_does_not_quote_a_value(tmp_path, keys):
    result = preflight("plan", recipe_in(tmp_path, **keys))
    assert result.code == 2 and "hush" not in result.err, result.err


def test_a_shell_fills_in_the_references_of_plans_command(tmp_path):
    recipe = recipe_in(tmp_path, args=["--additional-config", '{"password": "${MINE}"}'], env={})
    line = re.search(r"launch:\n((?:.*\\\n)*.*)", preflight("plan", recipe).out)[1]
    words = subprocess.run(["sh", "-c", f"MINE=hush-29; printf '%s\\n' {line}"], capture_output=True, text=True).stdout
    assert '{"password": "hush-29"}' in words.splitlines()


def test_logs_quotes_no_secret(tmp_path):
    said = "cannot reach redis://:hush-26@cache with {'password': 'hush-27'} and HF_TOKEN_READ=hush-28"
    (tmp_path / "log").write_text(f"WARNING 01-02 07:00:00 [a.py:1] {said}\n")
    result = preflight("logs", tmp_path / "log", "--json")
    assert "cannot reach redis://[redacted]@cache" in result.out and "hush" not in result.out


def test_an_inherited_credential_is_masked_in_the_log(tmp_path):
    env = {"GITHUB_PAT": "hush-32-more", "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "x-team=hush-33-more"}
    result = run(recipe_in(tmp_path, args=[], env={}), env=env)
    assert "hush-33" in (tmp_path / "given.json").read_text()
    assert result.code == 0 and "hush" not in everything_written(result, tmp_path)


def test_compare_shows_what_changed_in_a_config_file_without_its_secrets(tmp_path):
    recipe = recipe_in(tmp_path, args=["--config", str(tmp_path / "serve.yaml")], env={})

    def run_with(seqs, secret, token="hf-token"):
        transfer = {"kv_connector_extra_config": {"odd": secret, "host": "cache.example"}}
        settings = {"max-num-seqs": seqs, "port": seqs, token: "hush-40-token", "kv-transfer-config": transfer}
        (tmp_path / "serve.yaml").write_text(json.dumps(settings))
        result = run(recipe)
        assert result.code == 0 and "hush" not in everything_written(result, tmp_path)
        return Path(result.run["folder"])

    old, new = run_with(8, "hush-41-more"), run_with(16, "hush-42-more", "hf_token")
    assert changes(old, new, "Config file") == {"max-num-seqs", "kv-transfer-config.kv_connector_extra_config.odd"}
    assert changes(old, new) == set() and "max-num-seqs: 8 to 16" in preflight("compare", old, new).out
    assert "max-num-seqs=16" in (new / "report.html").read_text()
    report = json.loads((old / "report.json").read_text())
    del report["facts"]["launch"]["config"]
    (earlier := tmp_path / "earlier").mkdir()
    (earlier / "report.json").write_text(json.dumps(report))
    assert "the old run has no record of the settings in the engine" in preflight("compare", earlier, new).out


@pytest.mark.parametrize(
    ("engine", "version", "flag"),
    [("trtllm", "1.2.0", "--extra_llm_api_options"), ("vllm", "0.35.0", "--config"), ("sglang", "1.0.1", "--config")],
)
def test_a_config_files_secrets_are_masked_in_the_log(tmp_path, engine, version, flag):
    settings = {
        "env_overrides": {"MY_LICENCE": "hush-50-more", "MY_CODE": "hush", "NCCL_DEBUG": "INFO"},
        "cache": {"password": "hushword", "api_keys": ["hushalone"], "servers": [{"secret": 'hush"51'}]},
        "moe_config": {"backend": "CUTLASS"},
    }
    (file := tmp_path / "serve.yaml").write_text(json.dumps(settings))
    printed = f'{settings} using hush-50-more, hushword, hushalone and hush"51'
    source = f"print({printed!r})"
    result = run(recipe_in(tmp_path, source, name=engine, version=version, args=[flag, str(file)], env={}))
    assert "hush" not in everything_written(result, tmp_path)
    log = Path(result.run["folder"], "engine.log").read_text()
    assert "'NCCL_DEBUG': 'INFO'" in log and "'backend': 'CUTLASS'" in log


def test_a_password_that_looks_like_a_mount_is_masked(tmp_path):
    mounts = ["/etc/passwd:/etc/passwd", "secrets:/run/secrets"]
    result = run(recipe_in(tmp_path, args=["--login", "password:/a/hush", "--paths", *mounts], env={}))
    assert result.code == 0 and "hush" not in everything_written(result, tmp_path)
    assert set(mounts) <= set(result.run["facts"]["launch"]["command"])


@pytest.mark.parametrize(("engine", "version"), [("trtllm", "1.2.0"), ("vllm", "0.35.0")])
def test_a_secret_that_is_a_key_in_a_config_file_is_masked(tmp_path, engine, version):
    settings = {
        "a" * 280: 1,  # a message that lists the keys is cut within the next
        "hush_60_known": 2,
        "hf_hush" + "69" * 15: 3,
        "routes": {"hush-61-known": "a", "redis://:hush-62@cache.example": "b", "hf_hush" + "63" * 15: "c"},
        "front": {"api_keys": {"hush-64-more": "alice", "hushalone": "bob"}, "tiers": [{"sk-hush" + "65" * 12: 1}]},
    }
    (file := tmp_path / "serve.yaml").write_text(json.dumps(settings, sort_keys=True))
    env = {"A_TOKEN": "hush_60_known", "LICENCE": "hush-61-known"}
    source = f"print({str(settings)!r}, 'hush-64-more')" + SERVES
    recipe = recipe_in(tmp_path, source, name=engine, version=version, args=["--config", str(file)], env=env)
    result = run(recipe)
    outputs = {"run": everything_written(result, tmp_path), "plan": preflight("plan", recipe, "--json").out}
    outputs |= bundled(result.run["folder"], tmp_path)
    assert {name: re.findall(r".{0,30}hush.{0,9}", text) for name, text in outputs.items() if "hush" in text} == {}
    config = result.run["facts"]["launch"]["config"]
    assert sorted(value for key, value in config.items() if key.startswith("routes.")) == ["a", "b", "c"]


def test_a_secret_that_is_a_key_in_a_flag_is_masked_and_can_be_given_again(tmp_path):
    value = json.dumps({"api_keys": {"hush-66-more": "hush-67-name"}, "credentials": {"user": "hush-68-name"}})
    result = run(recipe_in(tmp_path, args=["--front", value], env={}))
    assert result.code == 0 and "hush" not in everything_written(result, tmp_path)
    saved = Path(result.run["folder"], "recipe.yaml")
    names = re.findall(r"\$\{(FRONT\w+)", saved.read_text())
    env = dict(zip(names, ("hush-66-more", "hush-67-name", "hush-68-name"), strict=True))
    assert run(saved, env=env | {"OTHER": "hush-15"}).code == 0
    assert value in json.loads((tmp_path / "given.json").read_text())[0]


def test_env_overrides_are_shown_and_hidden_as_env_is(tmp_path):
    def run_with(variables):
        folder, file = tmp_path / variables["NCCL_P2P_LEVEL"], tmp_path / "serve.yaml"
        file.write_text(json.dumps({"env_overrides": variables}))
        lines = [f"Overriding {name}: '0' -> '{value}'" for name, value in variables.items()]  # as TensorRT-LLM logs
        keys = {"name": "trtllm", "version": "1.2.0", "args": ["--config", str(file)], "env": {}}
        result = run(recipe_in(folder, f"print({lines!r})" + SERVES, **keys))
        assert "hush" not in everything_written(result, folder)
        return result.run

    hidden = HIDDEN | {"VENDOR_URL": "https://vendor.example/hush-70", "MY_CODE": "hush", "A": '{"path": "hush"}'}
    old, new = (run_with(hidden | SHOWN | {"NCCL_P2P_LEVEL": level}) for level in ("PXB", "PHB"))
    expected = dict.fromkeys(hidden, "[redacted]") | SHOWN | {"NCCL_P2P_LEVEL": "PHB"}
    assert new["facts"]["launch"]["config"] == {f"env_overrides.{name}": value for name, value in expected.items()}
    assert "NCCL_P2P_LEVEL: PXB to PHB" in preflight("compare", old["folder"], new["folder"]).out
