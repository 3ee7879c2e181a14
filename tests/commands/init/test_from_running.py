"""`preflight init --from` a real process and a real container. Their engine is a made-up script that only waits."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support.podman import podman  # noqa: F401
from tests.support.processes import wait_for

ENGINE = '#!/bin/sh\necho > "$READY"\nsleep 600\n'
START = "for n in 2; do NCCL_P2P_LEVEL=SYS ENGINE serve made/up -tp $n --api-key s3cr3t --chat-template 'a b'; done; :"
ARGS = ["--api-key", "${API_KEY}", "--chat-template", "a b"]


@pytest.fixture
def engine(tmp_path):
    (tmp_path / "vllm").write_text(ENGINE)
    (tmp_path / "vllm").chmod(0o755)
    return tmp_path / "vllm"


def test_a_script_that_cannot_be_followed_is_read_from_its_process(init, engine, tmp_path):
    env = {"PATH": os.defpath, "READY": str(tmp_path / "ready"), "CUDA_VISIBLE_DEVICES": "2,3", "EDITOR": "vi"}
    with subprocess.Popen(["sh", "-c", START.replace("ENGINE", "./vllm")], env=env, start_new_session=True) as script:
        try:
            wait_for((tmp_path / "ready").exists)
            result = init("--format", "fp8", "--from", str(script.pid))
        finally:
            os.killpg(script.pid, signal.SIGKILL)
    entry = result.job.engine
    assert (entry.command, entry.args, entry.env) == ([str(engine)], ARGS, {"NCCL_P2P_LEVEL": "SYS"})
    assert result.job.gpus.devices == ["2", "3"] and "s3cr3t" not in result.out + result.err


def test_a_name_of_nothing_and_a_process_of_no_engine_are_refused(init, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "absent.yaml is no file, process or container" in init("--from", "absent.yaml").err
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE) as other:
        assert "start no server" in init("--from", str(other.pid)).err


@pytest.mark.heavy
def test_a_container_is_read_by_its_name_its_process_and_its_description(init, engine, tmp_path, podman, monkeypatch):  # noqa: F811
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-daemon")
    image = podman.make_image("localhost/ours:0.34.0", ["/bin/sh", shutil.which("sleep")])
    options = ["--network", "none", "-v", f"{tmp_path}:/w", "-e", "READY=/w/ready", "-e", "HF_TOKEN=s3cr3t"]
    podman(
        "run",
        "--detach",
        "--name",
        "llm",
        "--shm-size",
        "1g",
        *options,
        image,
        "/bin/sh",
        "-c",
        START.replace("ENGINE", "/w/vllm"),
    )
    try:
        wait_for((tmp_path / "ready").exists)
        result = init("--format", "fp8", "--from", "llm")
        by_process = init("--format", "fp8", "--from", podman("inspect", "--format", "{{.State.Pid}}", "llm"))
        podman("create", "--name", "plain", *options, image, "/w/vllm", "serve", "made/up", "-tp", "4")
        described = init("--format", "fp8", stdin=podman("inspect", "plain").encode())
    finally:
        podman("rm", "--all", "--force", "--time", "0")
    entry = result.job.engine
    assert (entry.image, entry.version, entry.runtime, entry.args) == (image, "0.34.0", "podman", ARGS)
    assert (entry.env["NCCL_P2P_LEVEL"], entry.env["HF_TOKEN"], result.job.gpus.count) == ("SYS", "${HF_TOKEN}", 2)
    assert entry.runtime_args == ["--shm-size", "1g", "--volume", f"{tmp_path}:/w"]
    assert by_process.out == result.out and "s3cr3t" not in result.out + described.out
    assert (described.job.gpus.count, described.job.engine.command) == (4, ["/w/vllm"])


PODMAN_OPTIONS = {
    "--ipc host": "--ipc host",
    "--init --init-path /bin/sh": "--init",
    "--device nvidia.com/gpu=0 --device /dev/zero": "--device /dev/zero",
    "--ulimit nofile=1024:2048 --ulimit memlock=-1": "--ulimit nofile=1024:2048 --ulimit memlock=-1",
    "--group-add keep-groups --cap-drop NET_RAW": "--group-add keep-groups --cap-drop NET_RAW",
    "--privileged --network=host": "--network host --privileged",
    "--read-only --read-only-tmpfs=false --add-host a:127.0.0.1": "--read-only --add-host a:127.0.0.1",
    "-v /usr:/overlay:O": "--volume /usr:/overlay:O",
    "--mount type=image,src=IMAGE,dst=/i": "--mount type=image,source=IMAGE,target=/i",
    "--label a=b --log-driver none -it --restart always -p 127.0.0.1:8000:8000": "",
}


@pytest.mark.heavy
def test_what_podman_does_not_list_is_taken_from_its_command_or_named(init, tmp_path, podman):  # noqa: F811
    image = podman.make_image("localhost/ours:0.34.0", ["/bin/sh"])

    def described(options, words="vllm serve made/up"):
        created = podman("create", *options.replace("IMAGE", image).split(), image, *words.split())
        text = podman("inspect", created)
        podman("rm", created)
        return init("--format", "fp8", stdin=text.encode())

    for options, expected in PODMAN_OPTIONS.items():
        assert described(options).job.engine.runtime_args == expected.replace("IMAGE", image).split()
    assert "left out:" not in described(options).out
    assert described("--entrypoint llama-server -e LLAMA_ARG_HF_REPO=made/up", "").job.model.id == "made/up"
    (tmp_path / "token").write_text("s3cr3t")
    podman("secret", "create", "token", tmp_path / "token")
    assert "left out: --secret, --pids-limit" in described("--secret token,type=env --pids-limit 9").out
