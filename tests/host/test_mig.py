"""Made-up cards with MIG on, through the real bindings and the real program."""

import json

import pytest

from preflight.core.facts.host import Host
from preflight.core.facts.serving import ImageFacts
from preflight.runtimes.base import Command, GpuSet
from preflight.runtimes.container import Container
from tests.support.nvml import BUSY, server, uuid_of
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import SERVES, made_up_checkpoint, run, script, write_recipe

NO_PERMISSION = "!4"
# As nvml.h has it: no utilization, and the GPU's own memory and processes only for a privileged user.
WHOLE = {"mig": 1, "instances": "4000", "instance_mib": 97280, "busy": None, "remap_pending": None}
UNPRIVILEGED = {"memory_mib": NO_PERMISSION, "pid": NO_PERMISSION, "bar1_mib": NO_PERMISSION}
HALF_IN_A_VM = {"name": "NVIDIA RTX Pro 6000 Blackwell DC-2-48Q", "memory_mib": 49152, "instance_mib": 48512}


def instance_of(index):
    return f"MIG{uuid_of(index)[3:-1]}1"


@pytest.fixture
def recipe(tmp_path):
    return write_recipe(
        tmp_path,
        model={"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"},
        gpus={"arch": "sm_120", "count": 1},
        engines=[{"name": "vllm", "version": "0.35.0", "command": [script(tmp_path, SERVES)]}],
    )


@pytest.mark.parametrize("readings", [{}, UNPRIVILEGED, {"name": "A model of the future"}])
def test_one_instance_that_is_the_whole_gpu_is_accepted(nvml, recipe, readings):
    env = nvml.machine(*server(2, **BUSY | WHOLE | readings))
    result = run(recipe, env=env | {"CUDA_VISIBLE_DEVICES": instance_of(1)})
    assert (result.code, set(statuses(result.run, "mig")), statuses(result.run, "gpu-released")) == (
        0,
        {"info"},
        ["pass"],
    )
    assert result.run["facts"]["launch"]["env"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert result.run["facts"]["gpus"][0]["memory_bytes"] > 94 * 2**30


@pytest.mark.parametrize(
    ("readings", "said"),
    [
        ({"instances": "2200", "instance_mib": 48512}, "into 2 instances"),
        ({"instances": "0200", "instance_mib": 48512} | UNPRIVILEGED, "2 of the GPU's 4 compute slices"),
        ({"instances": "1000"}, "1 of the GPU's 4 compute slices"),
        ({"instances": "2"} | HALF_IN_A_VM, "2 of the GPU's 4 compute slices"),
        ({"instance_mib": 48512}, "has 47.4 GiB of the GPU's 95.6 GiB"),
        ({"instances": "0000"}, "no instance"),
        ({"instance_mib": NO_PERMISSION}, "were not read"),
    ],
)
def test_anything_less_is_rejected(nvml, recipe, readings, said):
    result = run(recipe, env=nvml.machine(*server(1, **WHOLE | readings)))
    assert (result.code, said in findings(result.run, "mig", "fail")[0]["message"]) == (1, True)


def test_a_snapshot_carries_the_instances_to_a_plan(tmp_path, nvml, recipe):
    def plan(*flags):
        return preflight("plan", recipe, "--host", saved, "--json", *flags).run

    saved = tmp_path / "host.json"
    host = preflight("host", "--save", saved, "--json", env=nvml.machine(*server(1, **WHOLE)))
    assert (host.code, statuses(host.json, "mig"), statuses(plan(), "mig")) == (0, ["info"], ["info"])
    assert any("MIG is on" in found["message"] for found in findings(plan("--driver", "570.211"), "driver-too-old"))
    older = host.json
    del older["facts"]["host"]["gpus"][0]["mig_devices"], older["facts"]["host"]["gpus"][0]["mig_max_devices"]
    saved.write_text(json.dumps(older))
    assert statuses(plan(), "mig") == ["fail"]


@pytest.mark.parametrize(("index", "device"), [(0, instance_of(0)), (1, uuid_of(1))])
def test_where_only_some_gpus_have_mig_a_process_is_given_uuids(nvml, recipe, index, device):
    result = run(recipe, "--gpus", index, env=nvml.machine(*server(2, {0: WHOLE})))
    assert (result.code, result.run["facts"]["launch"]["env"]["CUDA_VISIBLE_DEVICES"]) == (0, device)


@pytest.mark.parametrize(("client", "word"), [("docker", '"device={}"'), ("podman", "nvidia.com/gpu={}")])
def test_a_container_is_given_the_instance(nvml, client, word):
    host = Host.model_validate(preflight("host", "--json", env=nvml.machine(*server(1, **WHOLE))).json["facts"]["host"])
    container = Container(ImageFacts(reference="a/b:1", runtime=client, id="made-up", digest=None))
    argv, _ = container.invocation(Command(["vllm"], gpus=GpuSet.of("sm_120", host, host.gpus)))
    assert word.format(instance_of(0)) in argv
