"""A real image, through Podman, and through Docker's client on Podman's service. No Docker daemon runs."""

import shutil
import subprocess

import pytest
import yaml

from preflight.core.names import ContainerRuntime
from preflight.runtimes.image_ids import with_config_digest
from preflight.runtimes.images import inspect_image
from tests.support.podman import podman  # noqa: F401
from tests.support.processes import answers, background, free_port, wait_for
from tests.support.program import preflight
from tests.support.recipes import write_recipe

# ruff: noqa: F811
pytestmark = pytest.mark.heavy
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.mark.skipif(not shutil.which("docker"), reason="needs Docker's client")
def test_both_clients_give_an_image_the_same_hashes(podman, monkeypatch):
    name, address = podman.make_image("localhost/true:1", ["/bin/true"]), podman.folder / "api"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{address}")
    with background("podman", "system", "service", "-t", 0, f"unix://{address}"):
        wait_for(address.exists)
        one, other = (inspect_image(client, name) for client in ContainerRuntime)
        saved = with_config_digest(one.model_copy(update={"config_digest": None}))
    assert (one.runtime, bool(one.content_hash)) == ("docker", True)
    assert (one.content_hash, saved.config_digest) == (other.content_hash, other.id)


@pytest.mark.skipif(not shutil.which("docker-registry"), reason="needs docker-registry")
def test_pin_writes_the_digest_of_a_pulled_image_and_the_id_of_a_built_one(tmp_path, podman):
    address, config = f"127.0.0.1:{free_port()}", tmp_path / "registry.yml"
    storage = {"filesystem": {"rootdirectory": str(tmp_path)}}
    config.write_text(yaml.safe_dump({"version": 0.1, "storage": storage, "http": {"addr": address}}))
    name = podman.make_image(f"{address}/true:1", ["/bin/true"])

    def pinned():
        engine = {"name": "llamacpp", "version": "b9222", "image": name, "runtime": "podman"}
        recipe = write_recipe(tmp_path, model={"id": "./m.gguf", "format": "gguf"}, engines=[engine])
        assert preflight("pin", recipe).code == 0
        (entry,) = yaml.safe_load(recipe.read_text())["engines"]
        return entry["image"], entry.get("image_id")

    with background("docker-registry", "serve", config, **QUIET):
        wait_for(lambda: answers(f"http://{address}/v2/"))
        assert pinned() == (name, "sha256:" + podman("image", "inspect", "--format", "{{.Id}}", name))
        podman("push", "--quiet", "--digestfile", tmp_path / "digest", name)
        podman("rmi", name)
        assert pinned() == (f"{name}@{(tmp_path / 'digest').read_text()}", None)
