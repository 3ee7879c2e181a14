"""Drift, and pins that are missing or cannot be verified."""

from pathlib import Path

import pytest

from preflight.checks.recipe.pins import check_pins
from preflight.core.config.job import Job
from preflight.core.errors import InputError
from preflight.core.report import Facts
from preflight.recipe.overrides import Overrides

COMMIT, DIGEST, ID = "c" * 40, "sha256:" + "d" * 64, "sha256:" + "1" * 64  # made up
PACKAGES = {"flashinfer": "0.7.8", "deepgemm": "none"}
FOUND = {
    "image": {"reference": "a/b:1", "runtime": "docker", "id": ID, "digest": DIGEST},
    "model": {"id": "org/model", "commit": COMMIT},
    "stack": {"location": "", "flashinfer": {"version": "0.7.8"}},
}
HELD = ("pin", "pass", None)


def job(revision=COMMIT, model_path=None, **engine):
    model = {"id": "org/model", "revision": revision, "format": "bf16"}
    engine = {"name": "vllm", "version": "0.35.0", **engine}
    return Job(name="box", source=Path("box.yaml"), model=model, model_path=model_path, gpus=None, engine=engine)


def pin_statuses(job, **facts):
    findings = check_pins(job, Facts(**FOUND | facts))
    assert all(found.blocks for found in findings if found.status.value in ("fail", "unknown"))
    return [(found.rule, found.status.value, found.component) for found in findings]


@pytest.mark.parametrize(
    ("keys", "facts", "outcome"),
    [
        ({"revision": "main", "model_path": Path("/m")}, {}, []),
        ({"image": f"a/b:1@{DIGEST}", "packages": PACKAGES}, {}, [HELD]),
        ({"image": "a/b:1", "image_id": ID}, {}, [HELD]),
        ({"image": ID, "revision": COMMIT.upper()}, {}, [HELD]),
        ({"image": "a/b:1", "revision": "main"}, {}, [("unpinned", "warn", "image"), ("unpinned", "warn", "model")]),
        ({"revision": COMMIT[:7]}, {}, [("unpinned", "warn", "model")]),
        ({"revision": "a" * 40}, {}, [("pin", "fail", "model")]),
        ({"image": "a/b:1", "image_id": DIGEST}, {}, [HELD]),  # its ID in Docker's containerd store
        ({"image": "a/b:1", "image_id": "sha256:" + "2" * 64}, {}, [HELD, ("pin", "fail", "image")]),
        ({"packages": {"flashinfer": "0.7.7"}}, {}, [HELD, ("pin", "fail", "flashinfer")]),
        ({"packages": {"deepgemm": "2.1"}}, {}, [HELD, ("pin", "fail", "deepgemm")]),
        ({"packages": {"flashinfer": "none"}}, {}, [HELD, ("pin", "fail", "flashinfer")]),
        ({"packages": {"deepgemm": "none"}}, {"stack": None}, [HELD, ("pin", "unknown", "deepgemm")]),
        ({"image": f"a/b@{DIGEST}"}, {"image": None}, [HELD, ("pin", "unknown", "image")]),
    ],
)
def test_pins(keys, facts, outcome):
    assert pin_statuses(job(**keys), **facts) == outcome


def test_another_image_is_not_held_to_the_pins_of_the_recipes():
    pinned = job(image="a/b:1", image_id=DIGEST, packages={"flashinfer": "0.6"})
    assert pin_statuses(Overrides(image="a/b:2").apply(pinned)) == [HELD, ("unpinned", "warn", "image")]
    assert Overrides(image="a/b:1").apply(pinned).engine == pinned.engine


@pytest.mark.parametrize(
    ("engine", "image", "version"),
    [
        ("vllm", "vllm/vllm-openai:v0.36.0", "0.36.0"),
        ("vllm", f"registry.example:5000/vllm:v0.36.0-cu129@{DIGEST}", "0.36.0"),
        ("sglang", "lmsysorg/sglang:v0.5.23.post1-cu130", "0.5.23.post1"),
        ("trtllm", "nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc4", "1.3.0rc4"),
        ("llamacpp", "ghcr.io/ggml-org/llama.cpp:server-cuda13-b9222", "b9222"),
        ("vllm", "vllm/vllm-openai:nightly", None),
        ("vllm", "nvcr.io/nvidia/vllm:26.01-py3", None),
        ("vllm", "own/vllm:cuda-13.0.1", None),
        ("vllm", "127.0.0.1:5000/vllm", None),
        ("vllm", None, None),
    ],
)
def test_the_version_in_a_tag(engine, image, version):
    overrides = Overrides(image=image, version="tag")
    if version is None:
        with pytest.raises(InputError, match="give the version itself"):
            overrides.apply(job(name=engine))
    else:
        applied = overrides.apply(job(name=engine))
        assert (applied.engine.version, applied.overrides[-1].used) == (version, version)
