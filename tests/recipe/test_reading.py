"""Recipes as people save and type them."""

import json
from contextlib import suppress

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from preflight.core.errors import InputError
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from tests.support.program import ROOT, preflight

CLEAN = """\
schema: 1
model:
  id: org/model
  format: nvfp4
gpus: {arch: sm_120, count: 2}
engines:
  - name: vllm
    version: "0.30"
    args: [--kv-cache-dtype, fp8, --speculative-config, '{"method": "mtp"}']
"""
ARGS = """[--kv-cache-dtype, fp8, --speculative-config, '{"method": "mtp"}']"""


@pytest.fixture
def load(tmp_path):
    def load(content, **overrides):
        path = tmp_path / "box.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_jobs([str(path)], Overrides(**overrides), launching=True)

    return load


def test_the_clean_recipe(load):
    (job,) = load(CLEAN)
    assert (job.name, job.model.id, job.model_path, job.model.format) == ("box", "org/model", None, ["nvfp4"])
    assert (job.gpus.arch, job.gpus.count, job.engine.version) == ("sm_120", 2, "0.30")
    assert job.engine.args == ["--kv-cache-dtype", "fp8", "--speculative-config", '{"method": "mtp"}']
    assert job.engine.start_timeout_s == 3600


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        f"---\n{CLEAN}---\n",
        CLEAN + "    env:\n      # all commented out\nwaivers:\n",
        CLEAN.replace('"0.30"', "0.30"),
        CLEAN.replace("vllm", "vLLM").replace("nvfp4", "NVFP4"),
        CLEAN.replace("nvfp4", "[nvfp4]"),
        *(CLEAN.replace("sm_120", arch) for arch in ("SM120", "12.0", "120", "sm_120a", '"sm-120"')),
        CLEAN.replace(
            ARGS,
            """--kv-cache-dtype fp8 --speculative-config '{"method":"mtp"}'""".replace(":", ": ").join(
                ["|\n      ", ""]
            ),
        ),
        *(
            CLEAN.replace(
                ARGS, f"""{style}\n      --kv-cache-dtype fp8 \\\n      --speculative-config '{{"method": "mtp"}}'"""
            )
            for style in "|>"
        ),
        CLEAN.replace(ARGS, """[--kv-cache-dtype fp8, '--speculative-config {"method": "mtp"}']"""),
        CLEAN.replace(
            ARGS,
            """|\n      --kv-cache-dtype\xa0fp8 # why\n      # --off\n      --speculative-config {"method": "mtp"}""",
        ),
        CLEAN.replace(ARGS, """['--kv-cache-dtype fp8 --speculative-config {"method": "mtp"}']"""),
        CLEAN.replace("  - name: vllm\n", "  - <<: {name: vllm, version: '9'}\n"),
    ],
)
def test_other_spellings_give_the_same_job(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("typed", "version", "name"),
    [("TensorRT-LLM", "1.2.1", "trtllm"), ("llama.cpp", "9222", "llamacpp"), ("SGLang", "1.0", "sglang")],
)
def test_engine_names(load, typed, version, name):
    assert load(CLEAN.replace("vllm", typed).replace("0.30", version))[0].engine.name == name


def test_values_stay_as_typed(load):
    text = CLEAN.replace(ARGS, "[--a, 0.90, --b, on, --c, 010, --d, 1e3]") + "    env: {A: 1, B: true, C: 0x10}\n"
    (job,) = load(text + "tests: {answers: [{prompt: Is it, expect: No}]}")
    assert job.engine.args[1::2] == ["0.90", "on", "010", "1e3"]
    assert job.engine.env == {"A": "1", "B": "true", "C": "0x10"}
    assert job.tests.answers[0].expect == "No"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("version", "verison"),
            "box.yaml:8: unknown key 'verison' in engines[0]; did you mean 'version'?",
        ),
        (
            CLEAN + "tests:\n  load: {concurency: [1]}",
            ":11: unknown key 'concurency' in tests.load; did you mean 'concurrency'",
        ),
        (CLEAN.replace("count", "cuont"), ":5: unknown key 'cuont' in gpus; did you mean 'count'?"),
        (CLEAN.replace("count: 2", "count: two"), ":5: gpus.count: expected a whole number, found 'two'"),
        (CLEAN.replace("nvfp4", "nvpf4"), ":4: model.format[0]: unknown format 'nvpf4'; did you mean 'nvfp4'?"),
        (CLEAN.replace("vllm", "vlm"), ":7: engines[0].name: unknown engine name 'vlm'; did you mean 'vllm'?"),
        (CLEAN.replace("sm_120", "12"), ":5: gpus.arch: '12' is not a GPU architecture"),
        (CLEAN.replace("{arch: sm_120, count: 2}", ""), ":5: gpus: write {arch"),
        (CLEAN.replace("count: 2", "count: 2, devices: [0]"), ":5: gpus: count is 2, but devices names 1"),
        (CLEAN.replace('"0.30"', "latest"), ":8: engines[0].version: 'latest' is not a version of vLLM"),
        (CLEAN.replace("schema: 1", "schema: 2"), ":1: schema: this release reads schema 1, not 2"),
        (CLEAN + "gpus: none\n", ":10: duplicate key 'gpus' (first on line 5)"),
        (CLEAN + "tests: [1,\n", "box.yaml:11: broken YAML"),
        (CLEAN.replace("  id", "\tid"), "YAML takes spaces, not tabs"),
        (f"```yaml\n{CLEAN}```\n", "remove the ``` lines of Markdown"),
        ("schema:\N{NO-BREAK SPACE}1\ngpus: none\n", "line 1 has a no-break space after a colon"),
        (CLEAN + "    env: {KEY: ${KEY}}\n", "put quotes around ${VAR}"),
        (
            CLEAN + "    env:\n      A: ${NOT_SET_HERE}\n",
            ":11: engines[0].env.A: the environment variable NOT_SET_HERE is not set",
        ),
        (CLEAN + "    env:\n      A: ${B:-1}\n", "only the plain form ${NAME}"),
        (CLEAN + "    env: {CUDA_VISIBLE_DEVICES: 1}\n", "choose GPUs with `gpus.devices`"),
        (CLEAN + "    image: --privileged\n", "is not an image reference"),
        (CLEAN + "waivers:\n  - {rule: load}\n", ":11: missing key 'reason' in waivers[0]"),
        (CLEAN + "waivers:\n  - {rule: load, reason: ' '}\n", "reason: this must not be empty"),
        (CLEAN + "waivers:\n  - {rule: load, reason: r, until: 1/2/2027}\n", "expected a date such as"),
        (CLEAN.replace(ARGS, "[--port, 8000]"), ":9: engines[0].args: --port is not allowed"),
        (CLEAN.replace(ARGS, "--host=0.0.0.0"), "--host is not allowed"),
        (CLEAN.replace(ARGS, "--model other"), "--model is not allowed"),
        (CLEAN.replace(ARGS, "vllm serve org/model -tp 2"), "'vllm' is not a flag"),
        (CLEAN.replace(ARGS, "--a 'b"), "no closing quotation"),
        (CLEAN.replace(ARGS, "\u2014enforce-eager"), "typographic dash"),
        (CLEAN.replace(ARGS, "-tp 2 -pp 2"), "(tensor 2 x pipeline 2) must multiply to the 2 of gpus.count"),
        (CLEAN.replace(ARGS, "--tensor_parallel_size=four"), "needs a whole number"),
        (CLEAN + "description: !!python/object/apply:os.getcwd []\n", "tags such as"),
        (CLEAN.replace(ARGS, ">\n      --a\n      # --b\n      --c"), "cannot tell where this comment ends"),
        (CLEAN.replace(ARGS, "--a \u201cb c\u201d"), "curly quotation mark"),
        (CLEAN + "    command: vllm serve org/other\n", ":10: engines[0].command: end it with vllm"),
        (CLEAN + "    command: ./start --port 8000\n", "the engine's flags go into `args`"),
        (CLEAN + "    runtime_args: --ipc=host --name mine\n", ":10: engines[0].runtime_args: --name is not allowed"),
        (CLEAN + "    runtime_args: [--gpus all]\n", "--gpus is not allowed"),
        (CLEAN + "---\n" + CLEAN, ":11: a second YAML document"),
        ((CLEAN + "# gr\xf6\xdfer").encode("latin-1"), ":10: not plain text"),
        ("# nothing\n", "the file is empty"),
        ("- a list\n", "expected keys and values, found a list"),
        ("#" * 300_000, "too large: the limit is 256.0 KiB"),
        ("[" * 5000, "nested more than 32 deep"),
        ("a: &a [*a]", "an alias refers to itself"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "once its aliases",
        ),
        (
            "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12)),
            "once its aliases",
        ),
    ],
    ids=lambda value: None if len(value) < 90 else "",
)
def test_a_bad_recipe_is_refused_with_its_line(load, text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert message in str(refusal.value)
    assert len(str(refusal.value).splitlines()) == 1


def test_a_bad_recipe_exits_2_before_anything_starts(tmp_path):
    (tmp_path / "good.yaml").write_text(CLEAN)
    (tmp_path / "bad.yaml").write_text(CLEAN.replace("engines", "engine"))
    result = preflight("run", "good.yaml", "bad.yaml", "--json", cwd=tmp_path)
    assert (result.code, result.out) == (2, "")
    assert result.err == "error: bad.yaml:6: unknown key 'engine'; did you mean 'engines'?\n"
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("dmeo", "did you mean 'demo'?"), ("a/b.yaml", "a/b.yaml: no such recipe")]
)
def test_a_missing_recipe(tmp_path, name, message):
    result = preflight("run", name, cwd=tmp_path)
    assert result.code == 2
    assert message in result.err


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}[]:,-&*!|>'\"#\n \t0.$\\aé\0", max_size=4))
def test_a_damaged_recipe_is_read_or_refused(tmp_path_factory, start, cut, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_text(CLEAN[:start] + inserted + CLEAN[start + cut :])
    with suppress(InputError):
        assert load_jobs([str(path)], Overrides())[0].engine.name == "vllm"


def test_an_engine_overrides_model_tests_and_expect(load, tmp_path):
    text = CLEAN.replace("  format", "  revision: v2\n  format") + (
        "  - name: llamacpp\n    version: b9222\n    model: {id: ./m.gguf, format: gguf}\n"
        "    tests: {load: {requests: 2}}\n    expect: {min_output_tokens_per_s: 5}\n"
        "tests: {tools: true, load: {requests: 9, input_tokens: 77}}\nexpect: {min_output_tokens_per_s: 400}\n"
    )
    first, second = load(text)
    assert (first.model.revision, first.tests.load.requests, first.expect.min_output_tokens_per_s) == ("v2", 9, 400)
    assert (second.model_path, second.model.revision, second.model.format) == (tmp_path / "m.gguf", "main", ["gguf"])
    assert (second.tests.tools, second.tests.load.requests, second.tests.load.input_tokens) == (True, 2, 77)
    assert second.expect.min_output_tokens_per_s == 5
    with pytest.raises(InputError, match="--image suits one engine"):
        load(text, image="an/image")
    with pytest.raises(InputError, match="no entry for sglang; this recipe has vllm, llamacpp"):
        load(text, engine="sglang")


def test_flags_override_the_recipe_and_are_recorded(load, tmp_path):
    (job,) = load(CLEAN + "    command: ./bin/vllm\n", image="a/b:1", gpus="3, 1,GPU-0ABCDEF1", model_path=tmp_path)
    assert (job.engine.image, job.engine.command, job.model_path) == ("a/b:1", None, tmp_path)
    assert (job.gpus.count, job.gpus.devices) == (3, ["3", "1", "GPU-0abcdef1"])
    assert [(change.flag, change.recipe, change.used) for change in job.overrides] == [
        ("--image", None, "a/b:1"),
        ("--model-path", "org/model", str(tmp_path)),
        ("--gpus", "any 2", "3,1,GPU-0abcdef1"),
    ]
    with pytest.raises(InputError, match="--gpus: a GPU is named twice"):
        load(CLEAN, gpus="0,0")


def test_the_published_schema_is_current():
    assert preflight("schema").out == (ROOT / "recipes/recipe.schema.json").read_text(), "run `make schema`"


def test_the_schema_takes_the_shipped_recipes_and_refuses_a_misspelling():
    schema = jsonschema.Draft202012Validator(json.loads((ROOT / "recipes/recipe.schema.json").read_text()))
    schema.check_schema(schema.schema)
    for path in (ROOT / "recipes").glob("*.yaml"):
        schema.validate(yaml.safe_load(path.read_text()))
        assert load_jobs([path.stem], Overrides())
    schema.validate(yaml.safe_load(CLEAN))
    with pytest.raises(jsonschema.ValidationError):
        schema.validate(yaml.safe_load(CLEAN.replace("args", "arg")))
