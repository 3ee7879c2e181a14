import itertools

import pytest

from preflight.checks.host.edition import is_edition
from preflight.checks.host.order import check_order
from preflight.commands.host import read_order
from preflight.core.config.order import Order
from preflight.core.errors import InputError
from preflight.core.facts.host import Gpu
from tests.support.hosts import host_of, link, order_of, outcome

PRO = "NVIDIA RTX PRO 6000 Blackwell"
SPELLINGS = {
    f"{PRO} Max-Q Workstation Edition": ["Max-Q", "rtx pro 6000 maxq", "RTX PRO 6000 Max\u2011Q 96GB", "RTX6000 Max Q"],
    f"{PRO} Workstation Edition": ["Workstation Edition", "RTX PRO 6000 WS", "NVIDIA® RTX PRO™ 6000 Workstation"],
    f"{PRO} Server Edition": ["server", "RTX PRO 6000 SE", "RTXPRO6000 Blackwell Server", "RTX PRO 6000 Server PCIe"],
}


def gpu(name, arch="sm_120"):
    return Gpu(index=0, uuid="GPU-a", name=name, arch=arch)


def test_each_edition_passes_for_itself_and_for_no_other():
    for name, ordered in itertools.product(SPELLINGS, repeat=2):
        for spelling in (ordered, *SPELLINGS[ordered]):
            assert is_edition(gpu(name), spelling) is (name == ordered), (name, spelling)


@pytest.mark.parametrize(
    ("name", "arch", "ordered", "same"),
    [
        (f"{PRO} Max-Q Workstation Edition", 120, "RTX PRO 6000 Blackwell", None),
        (f"{PRO} Server Edition", 120, "RTX PRO 4500 Server Edition", False),
        (f"{PRO} Server Edition", 120, "RTX 6000 Ada", False),
        ("NVIDIA RTX PRO 6000D Blackwell Server Edition", 120, "RTX PRO 6000 Server Edition", False),
        ("NVIDIA RTX 6000D", 120, "RTX PRO 6000D", False),
        ("NVIDIA RTX PRO 5000 Blackwell", 120, "RTX PRO 5000", True),
        ("NVIDIA RTX PRO 5000 Blackwell", 120, "RTX PRO 5000 Workstation Edition", None),
        ("NVIDIA GeForce RTX 5090", 120, "5090", True),
        ("NVIDIA GeForce RTX 5070 Ti", 120, "RTX 5070", False),
        ("NVIDIA RTX 6000 Ada Generation", 89, "RTX 6000 Ada", True),
        ("NVIDIA RTX 6000 Ada Generation", 89, "RTX PRO 6000 Blackwell", False),
        ("NVIDIA L40", 89, "L40S", False),
        ("NVIDIA L40S", 89, "L40", False),
        ("NVIDIA H100 PCIe", 90, "H100 NVL", False),
        ("NVIDIA H100 80GB HBM3", 90, "H100", True),
        ("NVIDIA Thor", 110, "Jetson AGX Thor", True),
        ("NVIDIA Graphics Device", 120, "RTX 5090", None),
        ("NVIDIA GeForce RTX 5090", 120, "NVIDIA GPU", None),
    ],
)
def test_other_names(name, arch, ordered, same):
    assert is_edition(gpu(name, str(arch)), ordered) is same


@pytest.mark.parametrize(
    ("card", "line", "expected"),
    [
        ({}, {"memory": "96 GB", "link": "Gen4 x8", "power_limit": "600", "ecc": "on"}, []),
        ({"memory_bytes": 46068 * 2**20}, {"memory": "48 GB"}, []),
        ({"memory_bytes": 48 * 2**30}, {"memory": "72 GB"}, ["fail memory"]),
        ({"memory_bytes": 48 * 2**30, "name": "RTX PRO 5000"}, {"edition": "RTX PRO 5000 72GB"}, ["fail memory"]),
        ({}, {"memory": "48 GB"}, ["fail memory"]),
        ({"link_limit": link(4, 16)}, {"link": "Gen5 x16"}, ["fail link"]),
        ({"link_limit": link(None, 8)}, {"link": "Gen5 x16"}, ["fail link"]),
        ({"link_limit": link(None, 16)}, {"link": "Gen5 x16"}, ["unknown link"]),
        ({}, {"power_limit": "300 W"}, ["fail power_limit"]),
        ({"ecc": False, "ecc_pending": True}, {"ecc": "on"}, ["fail ecc"]),
        ({"ecc_pending": False}, {"ecc": "on"}, ["fail ecc"]),
        ({"ecc": False}, {}, []),
        ({"ecc": None}, {"ecc": "off"}, ["unknown ecc"]),
        ({"memory_bytes": None}, {"memory": "504 GB"}, ["unknown memory"]),
        ({"memory_bytes": None, "integrated": True}, {"memory": "512 GB"}, []),
        ({"power_limit_w": None}, {"power_limit": "600 W"}, ["unknown power_limit"]),
    ],
)
def test_a_card_against_its_line(card, line, expected):
    assert outcome(check_order(host_of(card), order_of(**line)))[1] == expected


def test_mixed_cards_find_their_lines_in_any_order():
    cards = [{}, {"link_limit": link(5, 8)}, {"name": "NVIDIA L40S", "arch": "sm_89"}]
    lines = [{"count": 1, "edition": "Server", "link": width} for width in ("x8", "x16")] + [
        {"count": 1, "edition": "L40S"}
    ]
    for some_cards, some_lines in itertools.product(itertools.permutations(cards), itertools.permutations(lines)):
        assert outcome(check_order(host_of(*some_cards), order_of(*some_lines))) == ("accepted", [])


def test_too_few_and_too_many_cards():
    host = host_of({"name": "NVIDIA T400", "serial": "7"}, {}, {})
    (extra,) = check_order(host, order_of(count=2, edition="RTX PRO 6000 Server Edition"))
    assert extra.message.startswith("the order has 2 GPUs, but the driver lists 3; not in the order: GPU 0 (serial 7,")
    assert outcome(check_order(host, order_of(count=4))) == ("rejected", ["fail count"])


@pytest.mark.parametrize(
    ("key", "spellings", "shown"),
    [
        (
            "link",
            ["Gen5 x16", "PCIe 5.0 x16", "gen 5, 16 lanes", "x16 Gen5", "PCI-E Gen5 \u00d716", "5.0x16"],
            "Gen5 x16",
        ),
        ("link", ["x8", "8x"], "x8"),
        ("link", ["Gen4", "PCIe 4.0"], "Gen4"),
        ("memory", ["96 GB", "96GiB", "96", "96g", "98304 MiB", "96 GB GDDR7", "96\u00a0GB"], "96 GB"),
        ("power_limit", ["600 W", "600w", "600.00 W", "600", "600 Watts"], "600 W"),
        ("ecc", ["on", "Enabled", "yes", "true"], "ECC on"),
        ("ecc", ["off", "Disabled", "no"], "ECC off"),
    ],
)
def test_the_usual_spellings(tmp_path, key, spellings, shown):
    for spelling in spellings:
        (tmp_path / "order.yaml").write_text(f"gpus:\n  - count: 8x\n    {key}: {spelling}\n", encoding="utf-8")
        order = read_order(tmp_path / "order.yaml")
        assert str(order) == f"8 x GPU, {shown}"
        assert Order.model_validate(order.model_dump(mode="json")) == order  # as a saved report holds it


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpus:\n  count: 8\n  link: fast", ":3: gpus[0].link: 'fast' is not a PCIe link; write it like Gen5 x16"),
        ("gpus:\n  count: 8\n  link: 4", "'4' is not a PCIe link"),
        ("gpus:\n  count: 8\n  link: Gen5 x15", "is not a PCIe link"),
        ("gpus:\n  count: 8\n  memory: 8 x 96 GB", "is not one GPU's memory"),
        ("gpus:\n  count: 8\n  memory: 97887", "less than or equal to 2048"),
        ("gpus:\n  count: 8\n  power_limit: 0", "greater than or equal to 10"),
        (
            "gpus:\n  count: 8\n  powerlimit: 600",
            ":3: unknown key 'powerlimit' in gpus[0]; did you mean 'power_limit'?",
        ),
        ("gpus:\n  count: 8\n  ecc:", ":3: gpus[0].ecc: this has no value"),
        ("gpus:\n  edition: L40S", "missing key 'count'"),
        ("gpus: []", "at least one kind of GPU"),
        ("schema: 2\ngpus: {count: 8, colour: green}", "needs a newer Preflight"),
        ("count: 8\nedition: L40S", ":1: put the GPUs' keys under `gpus:`"),
        ("- 8", "expected keys and values"),
    ],
)
def test_a_bad_order_names_the_cause(tmp_path, text, message):
    (tmp_path / "order.yaml").write_text(text)
    with pytest.raises(InputError) as refusal:
        read_order(tmp_path / "order.yaml")
    assert message in str(refusal.value)
