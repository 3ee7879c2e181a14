"""A recipe's format against a made-up checkpoint's."""

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.checkpoint.contents import check_format
from preflight.core.names import Format
from tests.support.checkpoints import LLAMA, MOE, modelopt, quantized, write

MIXED = quantized({"quant_method": "w4afp8"}, MOE)
NVFP4 = quantized(modelopt("NVFP4", ignore=["*self_attn*"]))


def judge(folder, config, declared):
    (found,) = check_format(read_checkpoint(write(folder, config)), [Format(name) for name in declared.split()])
    return found


@pytest.mark.parametrize(
    ("config", "declared", "status"),
    [
        (MIXED, "w4a8 fp8-block", "pass"),
        (NVFP4, "nvfp4", "pass"),
        (NVFP4, "nvfp4 bf16", "pass"),
        (NVFP4, "bf16", "fail"),
        (NVFP4, "nvfp4-a16", "fail"),
        (NVFP4, "nvfp4 fp8", "fail"),
        (LLAMA, "fp16", "fail"),
        (LLAMA, "nvfp4", "fail"),
        (LLAMA | {"dtype": "float32"}, "bf16", "warn"),
        (quantized({"quant_method": "hqq"}), "int4", "unknown"),
    ],
)
def test_status(tmp_path, config, declared, status):
    found = judge(tmp_path, config, declared)
    assert (found.rule, found.status.value, found.required) == ("checkpoint-format", status, True)


def test_half_of_a_mixture_fails_with_the_right_list(tmp_path):
    found = judge(tmp_path, MIXED, "w4a8")
    assert found.status.value == "fail"
    assert "format: [fp8-block, w4a8]" in found.fix
