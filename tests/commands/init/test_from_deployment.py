"""`preflight init --from FILE`. The deployments and their models are made up."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from preflight.commands.init.deployments import compose, read_text
from preflight.commands.init.draft import Draft
from preflight.core.errors import InputError
from tests.support.program import corpus

SPECULATION = '{"method": "mtp", "num_speculative_tokens": 3}'
ARGS = ["--max-model-len", "4096", "--speculative-config", SPECULATION, "--api-key", "${MY_API_KEY}"]
ENV = {"NCCL_P2P_LEVEL": "SYS", "HF_TOKEN": "${HF_TOKEN}"}

COMPOSE = f"""\
x-engine: &engine
  image: vllm/vllm-openai:${{TAG:-v${{MINOR:-0.34}}.0}}
  ipc: host
services:
  web: {{image: example/web, env_file: absent.env, environment: {{URL: "http://vllm:8000", X: "${{X:?}}"}}}}
  llm:
    <<: *engine
    ports: ["8000:8000"]
    env_file: more.env
    environment:
      - HF_TOKEN=s3cr3t
      - NOT_SET_ANYWHERE
    volumes: [cache:/root/.cache/huggingface, "./t:/t:ro"]
    command: >
      ${{MODEL}} -tp ${{TP:-1}} --port 8000 --max-model-len ${{LENGTH-4096}} ${{ABSENT:+--enforce-eager}}
      --speculative-config '{SPECULATION}' --api-key $MY_API_KEY
    deploy: {{resources: {{reservations: {{devices: [{{driver: nvidia, count: 2, capabilities: [gpu]}}]}}}}}}
volumes: {{cache: }}
"""
BESIDE_COMPOSE = {
    ".env": 'export ORG="made"\r\nMODEL=${ORG}/up # ours\r\nTP=2\r\nMY_API_KEY=s3cr3t\r\n',
    "more.env": "NCCL_P2P_LEVEL='SYS'\n",
}
KUBERNETES = f"""\
apiVersion: v1
kind: ConfigMap
metadata: {{name: settings}}
data: {{NCCL_P2P_LEVEL: SYS}}
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: files}}
data:
  c.yaml: |
    tensor-parallel-size: 2
    max-model-len: 4096
    port: 8000
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: llm}}
spec:
  template:
    spec:
      volumes: [{{name: c, configMap: {{name: files}}}}]
      containers:
        - {{name: proxy, image: example/proxy}}
        - name: engine
          image: vllm/vllm-openai:v0.34.0
          command: [/bin/bash, -euo, pipefail, -c]
          args:
            - |
              exec vllm serve made/up --config /etc/llm/c.yaml \\
                --speculative-config '{SPECULATION}' --api-key $(MY_API_KEY)
          envFrom: [{{configMapRef: {{name: settings}}}}]
          env: [{{name: HF_TOKEN, valueFrom: {{secretKeyRef: {{name: hub, key: token}}}}}}]
          volumeMounts: [{{name: c, mountPath: /etc/llm}}]
          resources: {{limits: {{nvidia.com/gpu: 2}}}}
"""
UNIT = f"""\
[Unit]
Description=100%% made up
[Service]
Environment="NCCL_P2P_LEVEL=PIX" HF_TOKEN=s3cr3t
EnvironmentFile=FOLDER/llm.env
ExecStart=/bin/false
ExecStart=
ExecStart=-FOLDER/venv/bin/vllm serve made/up -tp 2 $NOT_SET \\
# --enforce-eager \\
    --max-model-len 4096 --speculative-config '{SPECULATION}' --api-key ${{MY_API_KEY}}
"""
BESIDE_UNIT = {
    "llm.env": "NCCL_P2P_LEVEL=SYS\n",
    "venv/lib/python3.12/site-packages/vllm-0.34.0.dist-info/METADATA": "",
}
QUADLET = f"""\
[Container]
Image=docker.io/vllm/vllm-openai:v0.34.0
AddDevice=nvidia.com/gpu=all
Environment=NCCL_P2P_LEVEL=SYS HF_TOKEN=s3cr3t
Exec=made/up -tp 2 --max-model-len 4096 --speculative-config '{SPECULATION}' --api-key ${{MY_API_KEY}}
"""
INSPECTED = [
    {
        "Name": "/llm",
        "HostConfig": {"ShmSize": 2**26, "DeviceRequests": [{"Count": -1, "DeviceIDs": None}], "Ulimits": None},
        "Mounts": [{"Name": "cache", "Source": "/var/lib/x", "Destination": "/root/.cache/huggingface", "RW": True}],
        "Config": {
            "Image": "vllm/vllm-openai:v0.34.0",
            "Env": ["NCCL_P2P_LEVEL=SYS", "HF_TOKEN=s3cr3t", "PATH=/bin", "CUDA_VERSION=13.0.1", "NVARCH=x86_64"],
            "Entrypoint": ["vllm", "serve"],
            "Cmd": ["made/up", "-tp", "2", *ARGS],
        },
    }
]
SCRIPT = f"""\
#!/bin/sh
export NCCL_P2P_LEVEL=SYS HF_TOKEN=s3cr3t
exec vllm serve "$@" --speculative-config '{SPECULATION}' --api-key "$MY_API_KEY"
"""
MOUNTED_SCRIPT = """\
services:
  llm:
    image: vllm/vllm-openai:v0.34.0
    volumes: [./start.sh:/start.sh]
    entrypoint: /start.sh
    command: [made/up, -tp, "2", --max-model-len, "4096"]
"""


@pytest.fixture
def convert(init, tmp_path):
    def run(text, *args, beside=(), name="compose.yaml"):
        for file, content in {name: text, **dict(beside)}.items():
            (path := tmp_path / "site" / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content.replace("FOLDER", str(tmp_path / "site")))
        return init("--format", "fp8", "--from", f"site/{name}", *args)

    return run


@pytest.mark.parametrize(
    ("text", "beside"),
    [
        pytest.param(COMPOSE, BESIDE_COMPOSE, id="compose"),
        pytest.param("\ufeff" + COMPOSE.replace("\n", "\r\n"), BESIDE_COMPOSE, id="compose from Windows"),
        pytest.param(MOUNTED_SCRIPT, {"start.sh": SCRIPT}, id="mounted script"),
        pytest.param(KUBERNETES, {}, id="kubernetes"),
        pytest.param(json.dumps({"items": list(yaml.safe_load_all(KUBERNETES))}, indent="\t"), {}, id="kubectl"),
        pytest.param(UNIT, BESIDE_UNIT, id="systemd"),
        pytest.param(QUADLET, {}, id="quadlet"),
        pytest.param(json.dumps(INSPECTED, indent=4), {}, id="inspect"),
        pytest.param(f"```json\n{json.dumps(INSPECTED, indent=4)}\n```\n", {}, id="inspect from a page"),
    ],
)
def test_every_kind_gives_the_same_recipe(convert, text, beside):
    result = convert(text, beside=beside)
    assert result.code == 0, result.err
    job = result.job
    assert (job.model.id, job.gpus.count, job.engine.version) == ("made/up", 2, "0.34.0")
    assert (job.engine.args, job.engine.env) == (ARGS, ENV)
    assert "s3cr3t" not in result.out + result.err


def test_standard_input_is_read_as_a_file_is(init, convert):
    expected = convert(KUBERNETES).out
    assert init("--format", "fp8", stdin=KUBERNETES.encode()).out == expected
    assert init("--format", "fp8", "--from", "-", stdin=KUBERNETES.encode()).out == expected


OVERRIDE = {
    "compose.override.yaml": "services: {llm: {environment: {A: '$$1'}, extends: {file: b/base.yml, service: b}}}",
    "b/base.yml": "services: {b: {shm_size: 8g, volumes: ['./u:/u'], env_file: b.env, environment: [A=0, B=2]}}",
    "b/b.env": "C=3",
}


def test_compose_takes_its_override_its_base_and_the_environment(convert, tmp_path, monkeypatch):
    monkeypatch.setenv("TP", "1")
    result = convert(COMPOSE, beside=BESIDE_COMPOSE | OVERRIDE)
    entry, site = result.job.engine, tmp_path / "site"
    assert entry.env == ENV | {"A": "$1", "B": "2", "C": "3"} and "given 2 GPUs, but its flags use 1" in result.out
    assert " ".join(entry.runtime_args) == f"--ipc host --shm-size 8g --volume {site}/b/u:/u --volume {site}/t:/t:ro"


@pytest.mark.heavy
def test_real_compose_reads_it_the_same(convert, tmp_path, monkeypatch):
    """Its output has no variables, anchors or other files left, so both must give one recipe."""
    program = [shutil.which("docker-compose")] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(program[0]) or subprocess.run([*program, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    text = COMPOSE.replace("env_file: absent.env, ", "").replace("${X:?}", "")
    ours = convert(text, beside=BESIDE_COMPOSE | OVERRIDE).job
    output = subprocess.run([*program, "config"], cwd=tmp_path / "site", stdout=subprocess.PIPE, text=True, check=True)
    theirs = convert(output.stdout.replace("8589934592", "8g"), name="rendered.yaml").job
    assert (theirs.model, theirs.gpus, theirs.engine.args[:-1]) == (ours.model, ours.gpus, ours.engine.args[:-1])
    assert theirs.engine.image == ours.engine.image and theirs.engine.env == ours.engine.env
    assert sorted(theirs.engine.runtime_args) == sorted(ours.engine.runtime_args)

    forms = [
        "$A",
        "${A}b",
        "$$A",
        "${E:-d}",
        "${E-d}",
        "${U:-${A:-x}}",
        "${A:+y}",
        "${E+y}",
        "${U+y}",
        "${A:?no}",
        "5$",
    ]
    forms += ['${U:-{"a": {"b": 1}}}', "$Q", "$L"]
    (tmp_path / ".env").write_text('A=1 # one\nE=\nQ="a \\"$A\\" #b"\nL=\'$A\'\n')
    (tmp_path / "compose.yaml").write_text(yaml.safe_dump({"services": {"s": {"image": "i", "command": forms}}}))
    output = subprocess.run([*program, "config"], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    (service,) = compose.services(yaml.safe_load((tmp_path / "compose.yaml").read_text()), tmp_path / "compose.yaml")
    real = yaml.safe_load(output.stdout)["services"]["s"]["command"]
    assert service.read(Draft()).words[3:] == [word.replace("$$", "$") for word in real]


TWO = "services:\n  a: {image: vllm/vllm-openai, command: made/a}\n  b: {image: vllm/vllm-openai, command: made/b}"


def test_of_several_engines_one_is_asked_for(convert):
    assert "choose with --service: a, b" in convert(TWO).err
    assert convert(TWO, "--service", "b").job.model.id == "made/b"
    assert "there is no c" in convert(TWO, "--service", "c").err


def test_a_model_in_a_cluster_is_named_with_a_flag(convert):
    text = KUBERNETES.replace("made/up", "/data/m")
    assert "with --model" in convert(text).err
    assert convert(text, "--model", "made/up").job.model.id == "made/up"
    cached = KUBERNETES.replace("made/up", "/hub/models--made--up/snapshots/abc123")
    assert (convert(cached).job.model.id, convert(cached).job.model.revision) == ("made/up", "abc123")


def test_the_engines_config_file_gives_the_count_and_the_model(init, convert, tmp_path):
    text = "services: {a: {image: vllm/vllm-openai, command: --config /c/c.yaml, volumes: ['.:/c']}}"
    job = convert(text, beside={"c.yaml": "model: made/up\ntensor-parallel-size: 4"}).job
    assert (job.model.id, job.gpus.count, job.launch_args) == ("made/up", 4, ["--config", "/c/c.yaml"])
    assert init("--format", "fp8", "vllm serve a/b --config site/c.yaml").job.gpus.count == 4
    assert init("--format", "fp8", "vllm serve a/b --config site/c.yaml -tp 2").job.gpus.count == 2


def test_an_inspected_image_states_its_version(convert):
    text = json.dumps(INSPECTED).replace(":v0.34.0", ":latest").replace("PATH=/bin", "VLLM_IMAGE_TAG=vllm/x:v0.33.0")
    assert (convert(text).job.engine.version, convert(text).job.engine.env) == ("0.33.0", ENV)


def test_llama_cpp_takes_its_model_from_variables(convert):
    text = "services: {a: {image: ghcr.io/ggml-org/llama.cpp:server-cuda-b9222, gpus: [{count: 2}], environment: %s}}"
    job = convert(text % "[LLAMA_ARG_HF_REPO=made/up, LLAMA_ARG_PORT=1, LLAMA_ARG_CTX_SIZE=8192]").job
    assert (job.model.id, job.gpus.count, job.engine.env) == ("made/up", 2, {"LLAMA_ARG_CTX_SIZE": "8192"})


def test_nothing_in_a_file_is_run(convert, tmp_path):
    text = "[Service]\nExecStartPre=/bin/touch FOLDER/a\n"
    text += "ExecStart=/bin/sh -c 'touch FOLDER/b; vllm serve a/b --port `touch FOLDER/c`'"
    assert convert(text, name="llm.service").code == 0
    assert os.listdir(tmp_path / "site") == ["llm.service"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO.split("\n  b")[0].replace("made/a", "$MADE_UP"), "no value was found for $MADE_UP"),
        ("services: {a: {image: vllm/vllm-openai, command: 'a/b -tp ${MADE_UP}'}}", "no value was found for $MADE_UP"),
        ("services: {a: {image: vllm/vllm-openai, command: [a/b, -tp 2]}}", "-tp and what follows it are one"),
        ("services: {a: {image: example/ours, entrypoint: /in/image.sh}}", "name its container or its process"),
        ("services: {a: {image: redis}, b: {image: nginx}}", "no service is known to start an engine"),
        ("", "the file is empty"),
        ("services: [a]", "`services` must be keys and values"),
        ("services:\n\ta: 1", "spaces, not tabs"),
        ("apiVersion: v1\nkind: Service", "has no container"),
        ("apiVersion: v1\nimage: {{ .Values.image }}", "Helm template"),
        (KUBERNETES.replace("gpu: 2", "gpu: 1"), "needs 2 GPUs, but is given 1"),
        ("[Service]\nExecStart=/usr/bin/docker compose up", "starts a Compose file"),
        ("[Service]\nEnvironmentFile=/absent\nExecStart=vllm serve a/b $MORE", "no value was found for $MORE"),
        ('[{"RepoTags": [], "Config": {}}]', "describes an image"),
        ("FROM vllm/vllm-openai\nCMD a/b", "a Dockerfile"),
        ("for n in 1; do vllm serve a/b; done", "init --from NAME_OR_PID"),
    ],
)
def test_what_it_cannot_read_is_refused_with_the_cause(convert, text, message):
    result = convert(text)
    assert result.code == 2 and message in result.err and "compose.yaml" in result.err and "\0" not in result.err


@pytest.mark.parametrize(
    ("name", "count"), [("compose.yaml", 2), ("compose-list.yaml", 1), ("shell-then-server.sh", 2)]
)
def test_the_samples_that_were_refused(init, name, count):
    job = init("--format", "fp8-block", stdin=(corpus("failing") / name).read_bytes()).job
    assert (job.model.id, job.gpus.count, bool(job.engine.image)) == ("Qwen/Qwen3-32B-FP8", count, True)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


@settings(max_examples=150, deadline=None)
@given(st.sampled_from([COMPOSE, KUBERNETES, json.dumps(INSPECTED[0])]), st.integers(0, 999), st.integers(0, 7))
def test_any_value_in_any_place_gives_a_draft_or_a_message(text, place, value):
    documents = list(yaml.safe_load_all(text.replace("${MODEL}", "a/b")))
    parent, key = (found := list(places(documents)))[place % len(found)]
    parent[key] = [None, "", "${MADE_UP}", "x", [], [[None]], {}, {"a": ["b"]}][value]
    try:
        read_text(yaml.safe_dump_all(documents) if text[0] != "{" else json.dumps(documents), None, None, Draft())
    except InputError as error:
        assert "\0" not in str(error)


def inspected_with(host, **keys):
    return json.dumps([INSPECTED[0] | {"HostConfig": INSPECTED[0]["HostConfig"] | host} | keys])


def test_an_inspected_container_keeps_its_limits_and_devices(convert):
    host = {"Memory": 2**30, "NanoCpus": 15 * 10**8, "CpusetMems": "0", "CpuShares": 0, "Tmpfs": {"/t": "size=1g"}}
    host |= {"Devices": [{"PathOnHost": "/dev/a", "PathInContainer": "/dev/b"}], "Init": True, "IpcMode": "host"}
    result = convert(inspected_with(host | {"Ulimits": [{"Name": "nofile", "Soft": 1, "Hard": 2}]}))
    assert " ".join(result.job.engine.runtime_args) == (
        "--device /dev/a:/dev/b --ipc host --init --cpuset-mems 0 --memory 1073741824 --cpus 1.5 --ulimit nofile=1:2 "
        "--tmpfs /t:size=1g"
    )
    assert "settings were left out" not in result.out


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (inspected_with({"IpcMode": "container:a", "Sysctls": {"a": "1"}}), "left out: the shared --ipc, Sysctls"),
        (inspected_with({"IpcMode": "shareable"}, OCIRuntime="crun"), "Podman may not show `--ipc host`"),
        (QUADLET + "Secret=token\nPublishPort=1:1\n[Service]\nCPUAffinity=0-7", "left out: Secret, CPUAffinity\n"),
        ("services: {a: {image: vllm/vllm-openai, command: a/b, tty: true, cpu_quota: 1}}", "left out: cpu_quota\n"),
        (
            "containers: [{image: vllm/vllm-openai, args: [a/b], securityContext: {runAsUser: 7},"
            " resources: {limits: {memory: 1e9, nvidia.com/gpu: 1}}}]",
            "left out: the limit on memory, runAsUser\n",
        ),
    ],
    ids=["docker", "podman's API", "quadlet", "compose", "kubernetes"],
)
def test_a_setting_that_is_left_out_is_named(convert, text, note):
    assert note in convert(text).out


DOCKER_DEFAULTS = {"CpuShares": 0, "CpuQuota": 0, "Memory": 0, "NanoCpus": 0, "UsernsMode": "", "CpusetMems": ""}
DOCKER_DEFAULTS |= dict.fromkeys(["VolumesFrom", "DeviceCgroupRules", "CapDrop", "GroupAdd", "Init", "Ulimits", "Dns"])


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (inspected_with(DOCKER_DEFAULTS | {"IpcMode": "host"}), "--ipc host"),
        (
            "[Container]\nImage=vllm/vllm-openai\nExec=a/b\nSecurityLabelDisable=true\nUlimit=memlock=-1",
            "--ulimit memlock=-1 --security-opt label=disable",
        ),
        ("[Service]\nExecStart=vllm serve a/b\nLimitNOFILE=65536\nTasksMax=infinity\nMemoryAccounting=yes", ""),
        (
            "services: {a: {image: vllm/vllm-openai, command: a/b, deploy: {resources: {limits: {memory: 1g}}}}}",
            "--memory 1g",
        ),
        (
            "hostNetwork: false\nsecurityContext: {fsGroup: 1, runAsNonRoot: true}\ncontainers: [{args: [a/b],"
            " image: vllm/vllm-openai, securityContext: {readOnlyRootFilesystem: false},"
            " resources: {limits: {cpu: 2500m, memory: 20Gi, ephemeral-storage: 9Gi, nvidia.com/gpu: 1}}}]",
            "--cpus 2.5 --memory 20g",
        ),
    ],
    ids=["docker", "quadlet", "unit", "compose", "kubernetes"],
)
def test_ordinary_settings_need_no_check(convert, text, kept):
    result = convert(text)
    assert (" ".join(result.job.engine.runtime_args), "were left out" in result.out) == (kept, False)


@pytest.mark.parametrize(
    ("command", "count", "named"),
    [
        ("CUDA_VISIBLE_DEVICES=0,1 vllm serve a/b --omni --deploy-config d.yaml", 2, "--omni and --deploy-config"),
        ("vllm serve a/b --omni", 1, "--omni"),
        ("vllm serve a/b -dp 4 --data-parallel-size-local 2", 4, "--data-parallel-size-local"),
        ("trtllm-serve a/b --made_up_options=o.yml", 1, "--made-up-options"),
        ("LLAMA_ARG_TENSOR_SPLIT=1,1 llama-server -hf a/b", 1, "LLAMA_ARG_TENSOR_SPLIT"),
        ("llama-server -hf a/b --device CUDA0 --device-draft CUDA1", 2, None),
        ("llama-server -hf a/b -sm none -ot exps=CUDA2 --alias CUDA9-test", 3, None),
    ],
)
def test_the_gpu_count_is_right_or_marked(convert, command, count, named):
    result = convert(command, name="start.sh")
    assert result.job.gpus.count == count
    assert re.findall("CHECK: (.*) may change how many GPUs", result.out) == ([named] if named else [])
