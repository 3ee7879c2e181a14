"""One image in Docker's two stores, on a made-up client. tests/heavy/test_image_stores.py has the real clients."""

import json

import pytest
import yaml

from preflight.checks.fleet.table import fleet_table
from preflight.core.facts.serving import ImageFacts
from tests.support.compared import Compared, made_up_run
from tests.support.fleet import host_run
from tests.support.program import preflight, statuses
from tests.support.recipes import made_up_checkpoint, run, script, write_recipe

CONFIG, MANIFEST, OTHER_CONFIG, OTHER_MANIFEST = (f"sha256:{digit * 64}" for digit in "1234")  # made up
TAG = "own/engine:1"
# It answers as moby's daemon/images and daemon/containerd do, for the store in $STORE.
DOCKER = """
import io, json, os, sys, tarfile
store, verb = json.loads(os.environ["STORE"]), sys.argv[1]
image = {"Id": store["config"], "RepoDigests": ["own/engine@" + store["manifest"]] * store["pulled"],
         "RootFS": {"Layers": [store["layer"]]}, "Config": {"Env": ["A=1"], "User": "", "Cmd": None}}
if store["containerd"]:
    image |= {"Id": store["manifest"], "Descriptor": {"digest": store["manifest"]},
              "RepoDigests": ["own/engine@" + store["manifest"]], "Config": {"Env": ["A=1"]}}
if verb == "image" and ("@" not in sys.argv[-1] or sys.argv[-1].replace(":1@", "@") in image["RepoDigests"]):
    print(json.dumps(image[sys.argv[4].strip("{}json .")] if "--format" in sys.argv else [image]))
elif verb == "manifest" and store["pulled"]:
    print('{"schemaVersion": 2}')
elif verb == "save" and store["saves"]:
    manifest = json.dumps([{"Config": "blobs/" + store["config"].replace(":", "/")}]).encode()
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        member = tarfile.TarInfo("manifest.json")
        member.size = len(manifest)
        archive.addfile(member, io.BytesIO(manifest))
elif verb != "version":
    sys.exit(1)
"""
CLASSIC = {"config": CONFIG, "manifest": MANIFEST, "layer": "a", "containerd": False, "pulled": False, "saves": True}
CONTAINERD = CLASSIC | {"containerd": True}
OTHER = {"config": OTHER_CONFIG, "manifest": OTHER_MANIFEST, "layer": "b"}


class Machine:
    def __init__(self, folder):
        script(folder, DOCKER, "docker")
        self.folder, self.model = folder, {"id": str(made_up_checkpoint(folder / "model")), "format": "bf16"}
        self.write()

    def write(self, **keys):
        engine = {"name": "vllm", "version": "0.35.0", "image": TAG, "runtime": "docker", **keys}
        self.recipe = write_recipe(self.folder, model=self.model, engines=[engine])

    def env(self, store):
        return {"PATH": self.folder, "STORE": json.dumps(store)}

    def pin(self, store, *flags):
        assert preflight("pin", self.recipe, *flags, env=self.env(store)).code == 0
        (entry,) = yaml.safe_load(self.recipe.read_text())["engines"]
        return entry["image"], entry.get("image_id")

    def run(self, store):
        return run(self.recipe, env=self.env(store)).run


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    ("store", "flags", "pinned"),
    [
        (CLASSIC, [], (TAG, CONFIG)),
        (CONTAINERD, [], (TAG, CONFIG)),
        (CONTAINERD | {"pulled": True}, [], (f"{TAG}@{MANIFEST}", None)),
        (CONTAINERD | {"pulled": True}, ["--offline"], (TAG, CONFIG)),
        (CLASSIC | {"pulled": True}, ["--offline"], (f"{TAG}@{MANIFEST}", None)),
    ],
)
def test_pin_writes_a_digest_only_if_a_registry_has_it(machine, store, flags, pinned):
    assert machine.pin(store, *flags) == pinned


@pytest.mark.parametrize(
    ("image_id", "store", "status"),
    [
        (CONFIG, CONTAINERD, "pass"),
        (MANIFEST, CONTAINERD, "pass"),
        (MANIFEST, CLASSIC | {"pulled": True}, "pass"),
        (CONFIG, CONTAINERD | OTHER, "fail"),
        (CONFIG, CLASSIC | OTHER, "fail"),
        (CONFIG, CONTAINERD | {"saves": False}, "unknown"),
    ],
)
def test_an_id_from_either_store(machine, image_id, store, status):
    machine.write(image_id=image_id)
    assert statuses(machine.run(store), "pin") == [status]


def test_an_image_is_saved_only_once(machine):
    machine.pin(CONTAINERD)
    assert statuses(machine.run(CONTAINERD | {"saves": False}), "pin") == ["pass"]


def test_a_pin_made_without_docker_save_holds_in_the_other_store_too(machine):
    machine.pin(CONTAINERD | {"saves": False})
    assert [statuses(machine.run(store), "pin") for store in (CLASSIC, CLASSIC | OTHER)] == [["pass"], ["fail"]]


def test_compare_and_fleets_go_by_the_image_and_not_by_the_store(machine):
    classic, containerd, other = (machine.run(store) for store in (CLASSIC, CONTAINERD, CONTAINERD | OTHER))

    def differences(old, new):
        (compared,) = preflight("compare", old["folder"], new["folder"], "--json").json["facts"]["comparisons"]
        sections = compared["sections"]
        return [row["name"] for section in sections for row in section["rows"] if row["judgement"] == "changed"]

    assert (differences(classic, containerd), differences(classic, other)) == ([], ["image ID"])
    images = [ImageFacts.model_validate(each["facts"]["image"]) for each in (classic, containerd, other)]
    hosts = [host_run(name, facts={"image": image}) for name, image in zip("abc", images, strict=True)]
    assert [outlier.hosts for outlier in fleet_table(hosts).outliers] == [("c",)]


def test_older_reports_from_two_stores_are_not_called_different():
    images = [
        ImageFacts(reference=TAG, runtime="docker", id=image_id, digest=digest)
        for image_id, digest in ((CONFIG, None), (MANIFEST, MANIFEST))
    ]
    compared = Compared(*(made_up_run(image=image) for image in images))
    assert "image ID" not in compared.summary
    hosts = [host_run(name, facts={"image": image}) for name, image in zip("ab", images, strict=True)]
    assert not fleet_table(hosts).outliers
