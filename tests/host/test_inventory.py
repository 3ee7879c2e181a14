"""The real nvidia-ml-py bindings over the stand-in library, and made-up kernel files."""

import os

import pytest

from preflight.core.facts.host import Errors, Link
from preflight.host import inventory, pci, system
from preflight.host.inventory import read_host
from preflight.host.kernel_log import KernelLog, open_kernel_log
from tests.support.nvml import IDLE, LOST, card, server
from tests.support.sysfs import OPEN_MODULES, PROPRIETARY_MODULES, aer, config_space


def test_every_reading_arrives_in_its_own_field(on):
    odd = {"limit_mw": 450_500, "gen": 2, "width": 4, "max_gen": 4, "max_width": 8, "replays": 3, "reasons": 0x64}
    odd |= {"ecc": 0, "ecc_pending": 1, "mig_pending": 1, "ecc_corrected": 2**33, "ecc_uncorrected": 5}
    tree = on(card(0, bus=0xC1, used_mib=700, pid=4242, remap_pending=1, field230=2, **odd), card(1, p2p=4))
    tree.write("proc/4242/comm", "trainer\n")
    tree.write("sys/kernel/iommu_groups/1/type", "DMA-FQ\n")
    (tree.device("0000:c1:00.0") / "aer_dev_correctable").write_text(aer("COR", 7))
    (tree.device("0000:00:01.1") / "aer_dev_correctable").write_text(aer("COR", 4))
    host = read_host()
    gpu = host.gpus[0]
    assert gpu.label() == "GPU 0 (serial 0000000001000, slot 11, bus 0000:c1:00.0)"
    assert (gpu.power_limit_w, gpu.default_power_limit_w, gpu.bar1_bytes) == (450.5, 600, 128 * 2**30)
    assert (gpu.vbios, gpu.part_number, gpu.memory_bytes) == (IDLE["vbios"], IDLE["part"], 97887 * 2**20)
    assert list(map(str, (gpu.link, gpu.link_limit, gpu.card_link_limit))) == ["Gen2 x4", "Gen4 x8", "Gen5 x16"]
    assert (gpu.ecc, gpu.ecc_pending, gpu.mig, gpu.mig_pending) == (False, True, False, True)
    assert gpu.errors == Errors(
        ecc_corrected=2**33, ecc_uncorrected=5, pcie_replays=3, pcie_corrected=11, pcie_uncorrected=0
    )
    assert gpu.slowdowns == ("power-cap", "thermal", "hardware-thermal")
    assert (gpu.recovery_action, gpu.row_remap, gpu.iommu, gpu.numa_node) == ("reboot", "pending", "DMA-FQ", 0)
    assert [(each.pid, each.name, each.memory_bytes) for each in gpu.processes] == [(4242, "trainer", 700 * 2**20)]
    assert [port.bus_id for port in gpu.ports] == ["0000:b0:00.0", "0000:a0:00.0", "0000:00:01.1"]
    assert [(pair.gpus, pair.path, pair.p2p) for pair in host.pairs] == [((0, 1), "PIX", "disabled by a driver option")]
    assert (host.missing, host.xids, host.driver_options) == ((), (), {"EnableResizableBar": "0"})
    assert (host.system.memory_available_bytes, host.system.virtual) == (500_000_000 * 1024, False)


def test_what_is_not_supported_or_not_permitted_is_not_zero(on, monkeypatch, tmp_path):
    keys = [*IDLE, "serial", "mig"]
    on(card(0, **dict.fromkeys(keys)), card(1, **dict.fromkeys(keys, "!4")))
    monkeypatch.setenv("PREFLIGHT_HOST_ROOT", str(tmp_path))
    host = read_host()
    for gpu in host.gpus:
        assert set(gpu.model_dump(exclude_defaults=True)) == {"index", "uuid", "name", "arch", "pci_bus_id"}
    assert (host.missing, host.xids, host.open_modules, host.pairs[0].p2p) == (None, None, None, None)


def test_gpus_that_cannot_be_read_do_not_hide_the_others(read):
    unknown_error = dict.fromkeys([*IDLE, "serial", "mig"], "!999")
    host = read(*server(5, {1: {"all": LOST}, 2: {"all": "!8"}, 3: unknown_error}))
    assert [gpu.index for gpu in host.gpus] == [0, 4]
    assert {each.index: each.error for each in host.missing if each.error} == {
        1: "it has fallen off the bus",
        2: "its power cables are not properly attached",
        3: "Unknown Error",
    }
    assert [each.slot for each in host.missing if not each.error] == ["12", "13", "14"]


def test_a_port_with_fewer_lanes_limits_the_link_unless_the_link_belies_it(on):
    tree = on(card(0, width=8), card(1))
    for port in ("0000:b0:00.0", "0000:b0:01.0"):
        (tree.device(port) / "max_link_width").write_text("8\n")
    assert [gpu.link_limit.width for gpu in read_host().gpus] == [8, 16]


def test_something_else_in_the_kernel_logs_place_is_not_an_empty_log(on):
    log = on().root / "dev/kmsg"
    log.unlink()
    log.symlink_to(os.devnull)
    assert open_kernel_log() is None


def test_a_gpu_that_this_user_may_not_open_is_not_lost(read):
    host = read(card(0), card(1, all="!4"))
    assert (host.system.confined, [each.error for each in host.missing]) == (True, [None])


def test_a_driver_that_hangs_or_crashes_is_a_fault_and_not_a_hang(read, monkeypatch):
    assert "ended with code 70" in read(card(0, all="crash")).message
    monkeypatch.setattr(inventory, "TIMEOUT_S", 0.5)
    assert read(card(0, all="hang")).message == "the NVIDIA driver gave no answer in 0.5 s"


def test_without_its_module_the_fault_says_what_holds_the_gpus(on):
    on(card(0), init_status=9).bind("0000:01:00.0", "nouveau")
    assert "not loaded; NVIDIA GPUs on the PCI bus: 1, bound to nouveau (with the made-up" in read_host().message


@pytest.mark.parametrize(
    ("config", "redirect"),
    [
        (config_space(0x1D), True),
        (config_space(0x08), True),
        (config_space(0x73), False),
        (config_space(None), False),
        (bytes(4096), False),
        (config_space(0x1D)[:64], None),  # as a user gets it
        (b"\xff" * 4096, None),  # a port that is gone
        (bytes(0x100) + b"\x01\x00\x01\x10" + bytes(3000), None),  # a list that loops
    ],
    ids=range(8),
)
def test_acs_is_read_from_the_control_register(tmp_path, config, redirect):
    (tmp_path / "config").write_bytes(config)
    assert pci.Device(tmp_path).acs_redirect() is redirect


@pytest.mark.parametrize(
    ("speed", "width", "link"),
    [
        ("2.5 GT/s PCIe", 8, "Gen1 x8"),
        ("8 GT/s", 16, "Gen3 x16"),
        ("Unknown", 0, "unknown"),
        ("Unknown", 63, "unknown"),
    ],
)
def test_a_ports_link(tmp_path, speed, width, link):
    (tmp_path / "max_link_speed").write_text(f"{speed}\n")
    (tmp_path / "max_link_width").write_text(f"{width}\n")
    assert str(Link(**pci.Device(tmp_path).link("max"))) == link


def test_the_kernel_modules_flavour(on):
    tree = on()
    for banner, is_open in ((OPEN_MODULES, True), (PROPRIETARY_MODULES, False), ("", None)):
        tree.write("proc/driver/nvidia/version", banner)
        assert system.has_open_modules() is is_open


def test_docker_takes_the_hook_but_podman_needs_cdi(on, monkeypatch):
    tree = on()
    monkeypatch.setenv("PATH", "/usr/bin")
    for name in ("docker", "podman"):
        tree.write(f"usr/bin/{name}", "").chmod(0o755)
    assert system.container_gpus() == {"docker": False, "podman": False}
    tree.write("usr/bin/nvidia-container-runtime-hook", "").chmod(0o755)
    assert system.container_gpus() == {"docker": True, "podman": False}
    tree.write("var/run/cdi/nvidia.yaml", "kind: nvidia.com/gpu\n")
    assert system.container_gpus() == {"docker": True, "podman": True}


def test_the_kernel_log_gives_each_xid_once_and_only_the_kernels_own(on):
    tree = on()
    tree.log(*["NVRM: Xid (PCI:0000:C1:00 GPU-I:02): 31, pid=7, name=made-up, Ch 00000008"] * 2, "usb 1-1: new device")
    tree.log("NVRM: Xid (PCI:0000:01:00): 79, written by a program", prefix=12)
    log = KernelLog()
    assert [(each["pci_bus_id"], each["code"], each["count"]) for each in log.new_xids()] == [("0000:c1:00.0", 31, 2)]
    assert log.new_xids() == []


@pytest.mark.skipif(not os.access("/dev/kmsg", os.R_OK), reason="this user cannot read /dev/kmsg")
def test_the_real_kernel_log_is_read_to_its_end_without_waiting(monkeypatch):
    monkeypatch.delenv("PREFLIGHT_HOST_ROOT", raising=False)
    if not (log := open_kernel_log()):
        pytest.skip("the kernel log is restricted")
    log.new_xids()
    assert log.new_xids() == []
