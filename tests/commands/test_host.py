"""`preflight host` and `plan --host`, on made-up servers."""

import json

import pytest

from preflight.commands.host import read_order
from preflight.core.errors import InputError
from preflight.host.snapshot import read_snapshot
from tests.support.hosts import ORDER, SNAPSHOT
from tests.support.nvml import server, uuid_of
from tests.support.program import findings, preflight, statuses
from tests.support.recipes import made_up_checkpoint, write_recipe
from tests.support.sysfs import PROPRIETARY_MODULES, config_space


@pytest.fixture
def order(tmp_path):
    (tmp_path / "order.yaml").write_text(ORDER.read_text().replace("count: 2", "count: 8"))
    return tmp_path / "order.yaml"


def raised(report):
    alarms = [
        each for each in report["findings"] if each["status"] in ("warn", "fail") and each["rule"] != "made-up-host"
    ]
    return {f"{each['status']} {each['component'] or each['rule']}": each["message"] for each in alarms}


def test_a_sound_server_is_accepted_with_its_links_idle(nvml, order, tmp_path):
    result = preflight("host", "--order", order, "--save", tmp_path / "host.json", env=nvml.machine(*server()))
    saved = json.loads((tmp_path / "host.json").read_text())
    assert (result.code, saved["verdict"], raised(saved), statuses(saved, "order")) == (0, "accepted", {}, ["pass"])
    assert result.out.startswith("MADE UP") and statuses(saved, "made-up-host") == ["warn"]
    assert f"0000000001007  18    0000:08:00.0  {uuid_of(7)}" in result.out
    assert len(read_snapshot(tmp_path / "host.json").gpus) == 8


def test_each_fault_is_named_with_its_gpu(nvml, order):
    max_q = "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"
    changes = {1: {"max_width": 8, "width": 8}, 2: {"limit_mw": 300_000}, 3: {"mig": 1}, 4: {"reasons": 0x48}}
    cards = server(8, changes | {5: {"name": max_q}, 6: {"ecc": 0}})
    env = nvml.machine(*cards)
    nvml.change(*cards[:7])
    nvml.tree.write("proc/driver/nvidia/version", PROPRIETARY_MODULES)
    (nvml.tree.device("0000:b0:00.0") / "config").write_bytes(config_space(0x1D))
    nvml.tree.log("NVRM: Xid (PCI:0000:08:00): 79, GPU has fallen off the bus.")
    result = preflight("host", "--order", order, "--json", env=env)
    words = {
        "fail link": "GPU 1 (serial 0000000001001, slot 12, bus 0000:02:00.0): GPU and slot allow at most Gen5 x8",
        "fail power_limit": "slot 13, bus 0000:03:00.0): the power limit is 300 W, but the order says 600 W",
        "warn mig": "GPU 3 (",
        "fail gpu-slowdown": "slot 15, bus 0000:05:00.0): even before any test, hardware thermal slowdown",
        "fail edition": f"slot 16, bus 0000:06:00.0): the driver's name is {max_q}",
        "fail ecc": "GPU 6 (",
        "fail count": "the order has 8 GPUs, but the driver lists 7",
        "fail gpu-missing": "a GPU (slot 18, bus 0000:08:00.0) is on the PCI bus, but the driver does not list it",
        "warn 79": "a GPU (slot 18, bus 0000:08:00.0): the driver reported Xid 79",
        "fail driver-modules": "proprietary",
        "warn acs": "ACS redirect is on above GPU 0 (",
    }
    alarms = raised(result.json)
    assert (result.code, set(alarms)) == (1, set(words))
    assert {name: alarms[name] for name in words if words[name] not in alarms[name]} == {}


def test_the_files_of_schema_1_still_open():
    assert str(read_order(ORDER)) == "2 x RTX PRO 6000 Blackwell Server Edition, 96 GB, Gen5 x16, 600 W, ECC on"
    host = read_snapshot(SNAPSHOT)
    assert (host.driver, host.open_modules, [gpu.slot for gpu in host.gpus]) == ("595.91.07", True, ["11", "12"])


def test_plan_takes_gpus_memory_and_driver_from_a_snapshot(tmp_path):
    snapshot = json.loads(SNAPSHOT.read_text())
    snapshot["facts"]["host"] |= {"open_modules": False, "driver": "550.54.14"}
    for gpu in snapshot["facts"]["host"]["gpus"]:
        gpu["memory_bytes"] = 512
    (tmp_path / "host.json").write_text(json.dumps(snapshot), encoding="utf-16")  # as PowerShell saves it
    model = {"id": str(made_up_checkpoint(tmp_path / "model")), "format": "bf16"}
    recipes = []
    for arch, count in (("sm_120", 2), ("sm_120", 4), ("sm_90", 1)):
        engines = [{"name": "vllm", "version": "0.35.0", "command": ["vllm"]}]
        recipe = write_recipe(tmp_path, model=model, gpus={"arch": arch, "count": count}, engines=engines)
        recipes.append(recipe.rename(tmp_path / f"{arch}-{count}.yaml"))
    fits, too_many, other = preflight("plan", *recipes, "--host", tmp_path / "host.json", "--json").json["runs"]
    assert {each["rule"] for each in findings(fits, status="fail")} >= {
        "driver-too-old",
        "driver-modules",
        "memory-fit",
    }
    assert (statuses(fits, "gpus"), statuses(fits, "made-up-host")) == (["pass"], ["warn"])
    assert "needs 4 x sm_120, but the snapshot has 2 x" in findings(too_many, "gpus", "fail")[0]["message"]
    assert statuses(other, "gpus") == ["fail"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:300], "not a snapshot, or a damaged one"),
        (lambda text: "[]", "`preflight host --save FILE` makes one"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "has schema 2, and needs a newer Preflight"),
        (lambda text: text.replace('"host":', '"none":'), "lists no GPUs"),
        (lambda text: text.replace('"sm_120"', '"big"'), "damaged: host.gpus.0.arch"),
        (lambda text: text.replace("600.0", "NaN"), "damaged: host.gpus.0.power_limit_w"),
        (lambda text: text.replace('"595.91.07"', '"new"'), "'new' is not a driver version"),
    ],
)
def test_a_bad_snapshot_names_the_cause(tmp_path, change, message):
    (tmp_path / "host.json").write_text(change(SNAPSHOT.read_text()))
    with pytest.raises(InputError) as refusal:
        read_snapshot(tmp_path / "host.json")
    assert message in str(refusal.value)
