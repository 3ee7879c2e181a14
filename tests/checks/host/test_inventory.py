import pytest

from preflight.checks.host.inventory import check_inventory
from preflight.checks.host.p2p import explain
from preflight.checks.host.system import check_container_gpus, check_resources
from tests.support.hosts import host_of, link, order_of, outcome

ON_BUS = {"pci_bus_id": "0000:09:00.0", "kernel_driver": "nvidia"}


def ports(acs=False, uplink=(5, 16)):
    return [
        {"bus_id": "0000:b0:00.0", "link_limit": link(5, 16), "acs_redirect": acs and False},
        {"bus_id": "0000:00:01.1", "link_limit": link(*uplink), "acs_redirect": acs},
    ]


def findings_of(host, order=None, tested=(), own_engine=True):
    return outcome(check_inventory(host, order, [host.gpus[i] for i in tested], own_engine=own_engine))[1]


@pytest.mark.parametrize(
    ("card", "facts", "expected"),
    [
        ({}, {}, []),
        ({"link": link(1, 1)}, {}, []),
        ({"link_limit": link(4, 16), "ecc": False, "slowdowns": ["power-cap", "thermal"]}, {}, []),
        ({"link_limit": link(5, 8), "card_link_limit": link(5, 8)}, {}, []),
        ({"link_limit": link(5, 8)}, {}, ["warn pcie-link"]),
        ({"ports": ports(uplink=(2, 16))}, {}, ["warn pcie-link"]),
        ({"ports": ports(True, (1, 1)), "iommu": "DMA"}, {"system": {"virtual": True}}, []),
        ({"ports": ports(True)}, {}, ["warn acs"]),
        ({"ports": ports(None), "iommu": None}, {"xids": None, "missing": None}, []),
        ({"iommu": "DMA-FQ"}, {}, ["warn iommu"]),
        ({"iommu": "DMA-FQ"}, {"pairs": [{"gpus": (0, 1), "p2p": "GPU not supported"}]}, []),
        ({"bar1_bytes": 2**28}, {}, ["warn bar1"]),
        ({"recovery_action": "reset"}, {}, ["fail gpu-health"]),
        ({"row_remap": "failed"}, {}, ["fail gpu-health"]),
        ({"row_remap": "pending", "mig_pending": True}, {}, ["warn gpu-health", "warn mig"]),
        ({"errors": {"ecc_uncorrected": 1}}, {}, ["fail ecc-errors"]),
        ({"errors": {"ecc_corrected": 4, "pcie_replays": 90}}, {}, []),
        ({"slowdowns": ["hardware", "power-brake"]}, {}, ["fail gpu-slowdown"]),
        ({"memory_used_bytes": 60 * 2**30}, {}, ["warn gpu-processes"]),
        ({}, {"xids": [{"code": 31}, {"code": 48}]}, ["warn 48"]),
        ({}, {"missing": [ON_BUS]}, ["fail gpu-missing"]),
        ({}, {"missing": [ON_BUS], "system": {"confined": True}}, ["warn gpu-missing"]),
        ({}, {"missing": [ON_BUS | {"kernel_driver": None}], "system": {"confined": True}}, ["fail gpu-missing"]),
        ({}, {"missing": [ON_BUS | {"kernel_driver": "vfio-pci"}]}, ["warn gpu-missing"]),
        ({}, {"missing": [ON_BUS | {"kernel_driver": None, "device_id": "0x128b"}]}, ["warn gpu-missing"]),
        ({}, {"missing": [ON_BUS | {"kernel_driver": None, "device_id": "0x2bb5"}]}, ["fail gpu-missing"]),
    ],
)
def test_what_raises_an_alarm(card, facts, expected):
    assert findings_of(host_of({}, card, **facts)) == expected


def test_what_could_not_be_read_is_never_a_pass():
    bare = {"errors": {}, **dict.fromkeys(("recovery_action", "row_remap", "slowdowns", "ports", "iommu"))}
    found = check_inventory(host_of(bare, bare, xids=None, missing=None, pairs=[]), None, (), own_engine=True)
    assert {each.rule for each in found if each.status == "unknown"} == {
        *("gpu-health", "gpu-missing", "xid", "acs", "iommu", "p2p")
    }
    assert not [each for each in found if each.status == "pass"]


def test_what_the_order_states_is_not_also_a_warning():
    host = host_of({"power_limit_w": 450, "link_limit": link(5, 8), "link": link(1, 8)})
    assert findings_of(host) == ["warn pcie-link", "warn power-limit"]
    assert findings_of(host, order_of(link="Gen5 x8", power_limit="450 W")) == []


def test_a_link_that_is_narrow_at_idle_neither_passes_nor_fails_an_order():
    host, order = host_of({"link": link(1, 8)}), order_of(link="Gen5 x16")
    assert (findings_of(host, order), findings_of(host, order, tested=[0])) == (["unknown link"], [])


def test_mig_and_other_users_weigh_by_whether_the_gpu_is_tested():
    host = host_of({}, {"mig": True, "processes": [{"pid": 7}]})
    assert findings_of(host, tested=[1]) == ["fail mig", "warn gpu-processes"]
    assert findings_of(host, tested=[0]) == findings_of(host, own_engine=False) == ["warn mig"]


def test_resources_and_the_container_runtime():
    host = host_of({}, system={"shm_free_bytes": 2**26}, container_gpus={"docker": True, "podman": False})
    assert outcome(list(check_resources(host, uses_shm=True)))[1] == ["warn host-resources"]
    assert outcome(list(check_resources(host, uses_shm=False)))[1] == []
    assert [check_container_gpus(host, each).status for each in (None, "docker", "podman")] == ["pass", "pass", "warn"]


@pytest.mark.parametrize(
    ("card", "facts", "words"),
    [
        ({}, {}, ["off on every port above GPUs 1, 2", "claims P2P for 1 of 1 pair. So neither"]),
        ({"ports": ports(True)}, {}, ["is on above GPU 2 (serial", "at 0000:00:01.1", "try turning ACS off"]),
        ({"iommu": "DMA"}, {}, ["passthrough for GPU 1 and translates (DMA) for GPU 2", "try booting with iommu=pt."]),
        ({"ports": ports(None)}, {"pairs": []}, ["could not be read above GPU 2", "does not say", "as root"]),
        ({}, {"system": {"virtual": True}}, ["the hypervisor's"]),
    ],
)
def test_the_explanation_is_about_the_gpus_of_the_all_reduce(card, facts, words):
    host = host_of({"ports": ports(True), "iommu": "DMA"}, {}, card, **facts)
    explanation = explain(host, host.gpus[1:])
    assert [each for each in words if each not in explanation] == []
