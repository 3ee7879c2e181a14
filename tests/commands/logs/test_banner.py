"""The banner of NVIDIA's images before an engine's log. The logs are made up, in the wording of the entry point."""

import pytest

from tests.support import engine_logs
from tests.support.program import findings, preflight

NOT_ON_THIS_GPU = "Forward compatibility was attempted on non supported HW"
MISMATCH = "System has unsupported display driver / cuda driver combination"
MINOR_VERSION = """\
WARNING: CUDA Minor Version Compatibility mode ENABLED.
  Using driver version 580.95.05 which has support for CUDA 13.0.  This container
  was built with CUDA 13.1 and will be run in Minor Version Compatibility mode.
  CUDA Forward Compatibility is preferred over Minor Version Compatibility for use
  with this container but was unavailable:
  [[{}]]
"""
STATUSES = [
    f"{NOT_ON_THIS_GPU} (CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE) cuInit()=804",
    f"{MISMATCH} (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) cuInit()=803",
    "No CUDA-capable device is detected (CUDA_ERROR_NO_DEVICE) cuInit()=100",
    "",
]
BANNERS = [MINOR_VERSION.format(status) for status in STATUSES]
FORWARD = """\
NOTE: CUDA Forward Compatibility mode ENABLED.
  Using CUDA 13.1 driver version 590.44.01 with kernel driver version 580.95.05.
"""
HEALTHY = engine_logs.vllm(engine_logs.gemm("CutlassNvFp4LinearKernel"))


def judge(text):
    result = preflight("logs", "-", "--json", stdin=text.encode())
    return result.code, {each["rule"]: each["status"] for each in findings(result.json) if each["status"] != "pass"}


@pytest.mark.parametrize("banner", [*BANNERS, FORWARD], ids=["804", "803", "100", "no status", "forward"])
def test_a_compatibility_mode_adds_no_finding(banner):
    assert judge(banner + HEALTHY) == judge(HEALTHY)
    assert judge(HEALTHY)[0] == 0


def test_a_driver_that_no_mode_covers_warns():
    banner = (
        "ERROR: This container was built for NVIDIA Driver Release 590.44 or later, but\n"
        "       version 570.86.10 was detected and compatibility mode is UNAVAILABLE.\n\n"
        f"       [[{STATUSES[0]}]]\n"
    )
    assert judge(banner + HEALTHY)[1]["driver-too-old"] == "warn"
    code, found = judge(banner + "RuntimeError: No CUDA GPUs are available\n")
    assert (code, found["driver-too-old"]) == (1, "fail")


@pytest.mark.parametrize(
    "fault",
    [
        f"RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 804: {NOT_ON_THIS_GPU}\n",
        f"ERROR: The NVIDIA Driver is present, but CUDA failed to initialize.\n   [[ {MISMATCH} (error 803) ]]\n",
    ],
    ids=["the engine's", "the entry point's"],
)
def test_a_fault_after_the_banner_is_found(fault):
    code, found = judge(BANNERS[0] + fault)
    assert (code, found["driver-library-mismatch"]) == (1, "fail")
