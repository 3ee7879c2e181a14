"""Output of real machines. nvidia-smi's figures are played back through the stand-in library."""

import re
from xml.etree import ElementTree

import pytest

from preflight.checks.host.inventory import check_inventory
from preflight.core.config.order import Order
from preflight.core.findings import Status
from preflight.host import pci, system
from preflight.host.kernel_log import KernelLog
from tests.support.nvml import card, server, spark
from tests.support.program import corpus
from tests.support.sysfs import config_space


def sample(name):
    return (corpus("hosts") / name).read_text()


def alarms(host, **line):
    order = Order(gpus=[{"count": 1, **line}]) if line else None
    found = check_inventory(host, order, (), own_engine=True)
    raised = [each for each in found if each.blocks or each.status is Status.WARN]
    return {each.component or each.rule for each in raised} - {"made-up-host"}


@pytest.mark.parametrize(("name", "is_open"), [("open", True), ("proprietary", False)])
def test_the_modules_banner(on, name, is_open):
    on().write("proc/driver/nvidia/version", sample(f"proc-version-{name}.txt"))
    assert system.has_open_modules() is is_open


def test_xids_with_and_without_a_number(on):
    tree = on()
    tree.log(*sample("xid-79-154-rtx5080.txt").splitlines())
    tree.log(*(text.strip() for text in re.split(r"(?m)^\[[ \d.]+\]", sample("dmesg-off-bus-no-xid.txt"))))
    assert [(each["pci_bus_id"], each["code"], each["count"]) for each in KernelLog().new_xids()] == [
        ("0000:01:00.0", 79, 1),
        ("0000:01:00.0", 154, 1),
        ("0000:b3:00.0", 79, 1),
    ]


def test_a_root_ports_acs_control_as_lspci_shows_it(tmp_path):
    flags = re.search(r"ACSCtl:(.*)", sample("lspci-acs-on.txt"))[1].split()  # in the order of the bits
    (tmp_path / "config").write_bytes(config_space(sum(flag.endswith("+") << bit for bit, flag in enumerate(flags))))
    assert pci.Device(tmp_path).acs_redirect() is True


def test_the_topology_has_the_names_of_nvidia_smi(read):
    rows = [line.split()[1:9] for line in sample("topo-m-8x-rtx-pro-6000.txt").splitlines()[1:]]
    pairs = read(*server()).pairs
    assert [pair.path for pair in pairs] == [rows[a][b] for a in range(8) for b in range(a + 1, 8)]


def test_a_max_q_that_idles_in_a_gen4_host(read):
    smi = ElementTree.fromstring(sample("smi-q-x-rtx-pro-6000-maxq.xml"))
    tags = {"gen": "current_link_gen", "max_gen": "max_link_gen", "card_gen": "max_device_link_gen"}
    tags |= {
        "width": "current_link_width",
        "memory_mib": "fb_memory_usage/total",
        "bar1_mib": "bar1_memory_usage/total",
    }
    tags |= {"limit_mw": "current_power_limit", "default_limit_mw": "default_power_limit"}
    readings = {key: int(re.match(r"\d+", smi.findtext(f".//{tag}"))[0]) for key, tag in tags.items()}
    readings |= {key: readings[key] * 1000 for key in ("limit_mw", "default_limit_mw")}
    no_ecc = {"ecc": 0, "ecc_corrected": None, "ecc_uncorrected": None}
    host = read(card(0, name=smi.findtext(".//product_name"), mig=None, **no_ecc, **readings))
    assert alarms(host) == set()
    assert alarms(host, edition="RTX PRO 6000 Max-Q", memory="96 GB", link="Gen4 x16", power_limit="300 W") == set()
    sold = {"edition": "RTX PRO 6000 Blackwell Workstation Edition", "link": "Gen5 x16", "power_limit": "600 W"}
    assert alarms(host, **sold, ecc="on") == {"edition", "link", "power_limit", "ecc"}


def test_the_made_up_spark_answers_as_a_real_one(read):
    text = sample("smi-q-dgx-spark.txt")
    generations = re.search(r"PCIe Generation\s+Max\s+: (\d)\s+Current\s+: (\d)", text).groups()
    widths = re.search(r"Link Width\s+Max\s+: (\d+)x\s+Current\s+: (\d+)x", text).groups()
    assert "gen={1} width={3} max_gen={0} max_width={2}".format(*generations, *widths) in spark()
    host = read(spark())
    assert f"GPU {host.gpus[0].pci_bus_id}\n" in text and f": {host.gpus[0].name}\n" in text
    assert alarms(host) == alarms(host, edition="DGX Spark") == set()
    assert alarms(host, link="Gen5 x16", power_limit="140 W") == {"link", "power_limit"}
