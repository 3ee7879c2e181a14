import pytest

from preflight.checks.host.driver import check_driver
from preflight.core.arch import Arch


def outcome(driver, arch="sm_120", **host):
    return [f"{found.status.value} {found.rule}" for found in check_driver(driver, Arch(arch), **host)]


@pytest.mark.parametrize(
    ("driver", "arch", "expected"),
    [
        ("565.57.01", "sm_120", ["fail driver-too-old"]),
        ("565.57.01", "sm_90", ["pass driver", "warn security-advisory"]),
        ("570.26", "sm_120", ["pass driver", "warn security-advisory"]),
        ("580.95.05", "sm_120", ["pass driver", "warn security-advisory"]),
        ("580.178.04", "sm_120", ["pass driver"]),
        ("R580", "sm_120", ["pass driver"]),
        ("590.48.01", "sm_120", ["pass driver", "warn security-advisory"]),
        ("595.84", "sm_120", ["pass driver", "warn security-advisory"]),
        ("595.91.07", "sm_120", ["pass driver"]),
        ("620.70.06", "sm_121", ["pass driver"]),
        ("580.00", "sm_110", ["pass driver"]),
        ("13.0", "sm_120", ["unknown driver"]),
    ],
)
def test_floors_and_bulletins(driver, arch, expected):
    assert outcome(driver, arch) == expected


def test_blackwell_needs_the_open_modules():
    assert outcome("595.91.07", open_modules=False) == ["pass driver", "fail driver-modules"]
    assert (
        outcome("595.91.07", open_modules=True) == outcome("595.91.07", "sm_90", open_modules=False) == ["pass driver"]
    )


def test_mig_has_a_floor_of_its_own():
    assert "fail driver-too-old" in outcome("570.124.06", mig=True)
    assert "fail driver-too-old" not in outcome("575.51.03", mig=True) + outcome("570.124.06", mig=False)
