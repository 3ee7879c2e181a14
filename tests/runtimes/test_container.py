"""The command lines for Docker and Podman with GPUs. No GPU container has run; tests/heavy runs ones without."""

import json
import shutil
import socketserver
import threading
from pathlib import Path

import pytest

from preflight.core.arch import Arch
from preflight.core.facts.serving import ImageFacts
from preflight.runtimes.base import Command, GpuSet
from preflight.runtimes.container import Container
from preflight.runtimes.images import qualified
from tests.support.http import Handler
from tests.support.nvml import card, uuid_of
from tests.support.program import findings, preflight
from tests.support.recipes import everything_written, made_up_checkpoint, run, write_recipe

MADE_UP_ID, MADE_UP_DIGEST = "sha256:" + "1" * 64, "sha256:" + "2" * 64
COMMAND = Command(
    ["vllm", "serve", "/m"],
    env={"PLAIN": "a b", "KEY": "made-up-key"},
    secret_names=frozenset({"KEY"}),
    gpus=GpuSet(Arch("12.0"), (0, 1), ("GPU-a", "GPU-b")),
    port=20001,
    reads=[Path("/hub"), Path("/a,b")],
)


def invocation(runtime, **image):
    facts = ImageFacts(reference="a/b:1", runtime=runtime, id=MADE_UP_ID, digest=MADE_UP_DIGEST, **image)
    return Container(facts).invocation(COMMAND)


def test_dockers_command_line():
    argv, env = invocation("docker")
    assert argv == [
        *("docker", "run", "--rm", "--name", argv[4], "--pull", "never"),
        *("--gpus", '"device=GPU-a,GPU-b"'),
        *("--shm-size", "32g", "--ulimit", "memlock=-1:-1"),
        *("--publish", "127.0.0.1:20001:20001"),
        *("--mount", "type=bind,source=/hub,target=/hub,readonly"),
        *("--mount", 'type=bind,"source=/a,b","target=/a,b",readonly'),
        *("--volume", "preflight-jit-2222222222222222-sm_120:/root/.cache"),
        *("--env", "TRITON_CACHE_DIR=/root/.cache/triton", "--env", "TORCHINDUCTOR_CACHE_DIR=/root/.cache/inductor"),
        *("--env", "CUDA_CACHE_PATH=/root/.cache/cuda", "--env", "PLAIN=a b", "--env", "KEY"),
        *("--entrypoint", "vllm", MADE_UP_ID, "serve", "/m"),
    ]
    assert env == {"KEY": "made-up-key"}


def test_podman_takes_cdi_names():
    line = " ".join(invocation("podman")[0])
    assert " --device nvidia.com/gpu=GPU-a --device nvidia.com/gpu=GPU-b --security-opt label=disable " in line
    assert "--gpus" not in line


def test_nvidias_entrypoint_script_is_kept():
    argv, _ = invocation("docker", entrypoint=["/opt/nvidia/nvidia_entrypoint.sh"])
    assert argv[-6:] == ["--entrypoint", "/opt/nvidia/nvidia_entrypoint.sh", MADE_UP_ID, "vllm", "serve", "/m"]


def test_an_image_that_does_not_run_as_root_keeps_its_own_caches():
    assert "/root/.cache" not in " ".join(invocation("docker", user="1000:1000")[0])


def test_the_hosts_own_network_and_shared_memory():
    facts = ImageFacts(reference="a/b:1", runtime="podman", id=MADE_UP_ID, digest=None)
    runtime = Container(facts, ["--ipc=host", "--network", "host"])
    assert runtime.bind_host == "127.0.0.1"
    assert {"--publish", "--shm-size"}.isdisjoint(runtime.invocation(COMMAND)[0])


def test_a_link_to_a_snapshot_mounts_the_cache_that_holds_its_files(tmp_path):
    blobs = made_up_checkpoint(tmp_path / "elsewhere/models--org--model/blobs")
    snapshot = blobs.parent / "snapshots/made-up"
    snapshot.mkdir(parents=True)
    for blob in blobs.iterdir():
        (snapshot / blob.name).symlink_to(f"../../blobs/{blob.name}")
    (tmp_path / "link").symlink_to(snapshot)
    engine = {"name": "vllm", "version": "0.35.0", "image": "a/b:1"}
    recipe = write_recipe(tmp_path, model={"id": "./link", "format": "bf16"}, engines=[engine])
    result = preflight("plan", recipe, "--json", env={"PATH": tmp_path, "HF_HUB_CACHE": tmp_path / "absent"})
    command = result.run["facts"]["launch"]["command"]
    assert str(snapshot) in command
    assert [word.split(",")[1] for word in command if "type=bind" in word] == [f"source={tmp_path}/elsewhere"]


def test_podman_is_told_the_registry():
    assert [qualified(name) for name in ("vllm/vllm-openai:v1", "nvcr.io/a/b", "localhost/a")] == [
        "docker.io/vllm/vllm-openai:v1",
        "nvcr.io/a/b",
        "localhost/a",
    ]


class MadeUpDaemon(Handler):
    """Enough of Docker's API to see what the real client makes of our command line. It has no GPU support."""

    def do_GET(self):
        digests = [f"other@sha256:{'3' * 64}", f"vllm/vllm-openai@{MADE_UP_DIGEST}"]
        if "/images/" in self.path:
            return self.reply(200, json.dumps({"Id": MADE_UP_ID, "RepoDigests": digests}))
        if "/containers/" in self.path:
            return self.reply(404, "{}")
        return self.reply(200, json.dumps({"Version": "28.0.0", "ApiVersion": "1.47"}), {"Api-Version": "1.47"})

    def do_HEAD(self):
        self.reply(200, "", {"Api-Version": "1.47"})

    def do_POST(self):
        self.server.created = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refusal = {"message": 'could not select device driver "" with capabilities: [[gpu]]'}
        self.reply(500, json.dumps(refusal), {"Content-Type": "application/json"})


@pytest.mark.skipif(not shutil.which("docker"), reason="needs Docker's client")
def test_dockers_own_client_reads_the_command_line_as_meant(tmp_path, tmp_path_factory, nvml):
    model, cache = made_up_checkpoint(tmp_path / "a,b"), tmp_path / "hub"
    cache.mkdir()
    engine = {"name": "vllm", "version": "0.35.0", "image": "vllm/vllm-openai:v0.35.0", "runtime": "docker"}
    recipe = write_recipe(
        tmp_path,
        model={"id": str(model), "format": "bf16"},
        gpus={"arch": "sm_120", "count": 2},
        engines=[engine | {"env": {"VLLM_API_KEY": "${MY_KEY}"}}],
    )
    address = str(tmp_path_factory.mktemp("d") / "sock")
    env = nvml.machine(*map(card, range(4))) | {"DOCKER_HOST": f"unix://{address}", "MY_KEY": "made-up-key"}
    with socketserver.ThreadingUnixStreamServer(address, MadeUpDaemon) as daemon:
        threading.Thread(target=daemon.serve_forever, daemon=True).start()
        result = run(recipe, "--gpus", f"3,{uuid_of(1)}", env=env | {"HF_HUB_CACHE": cache})
        daemon.shutdown()
    created, host = daemon.created, daemon.created["HostConfig"]
    (request,) = host["DeviceRequests"]
    assert (request["DeviceIDs"], request["Capabilities"]) == ([uuid_of(3), uuid_of(1)], [["gpu"]])
    assert (created["Image"], created["Entrypoint"], created["Cmd"][:2]) == (
        MADE_UP_ID,
        ["vllm"],
        ["serve", str(model)],
    )
    port = created["Cmd"][-1]
    assert created["Cmd"][-6:] == ["--tensor-parallel-size", "2", "--host", "0.0.0.0", "--port", port]
    assert host["PortBindings"] == {f"{port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": port}]}
    assert (host["ShmSize"], host["Ulimits"]) == (32 * 2**30, [{"Name": "memlock", "Hard": -1, "Soft": -1}])
    assert [(mount["Source"], mount["ReadOnly"]) for mount in host["Mounts"]] == [
        (str(model), True),
        (str(cache), True),
    ]
    assert {"VLLM_API_KEY=made-up-key", "VLLM_NO_USAGE_STATS=1", f"HF_HUB_CACHE={cache}"} <= set(created["Env"])

    assert (result.code, result.run["facts"]["image"]["digest"]) == (1, MADE_UP_DIGEST)
    assert "could not select device driver" in str(findings(result.run, "no-gpu")[0]["evidence"])
    assert "made-up-key" not in everything_written(result, tmp_path)


def test_no_container_runtime_is_incomplete(tmp_path):
    engine = {"name": "vllm", "version": "0.35.0", "image": "vllm/vllm-openai:v0.35.0"}
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    result = run(write_recipe(tmp_path, model=model, engines=[engine]), env={"PATH": tmp_path})
    assert result.code == 3
    assert "docker is not installed; podman is not installed" in findings(result.run, "container-runtime")[0]["message"]
