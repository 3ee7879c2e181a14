"""The verdict of `preflight host` on other kinds of made-up machine."""

import pytest

from preflight.commands.host import take_snapshot
from tests.support.hosts import outcome
from tests.support.nvml import card, spark


def test_a_dgx_spark_raises_no_alarm_even_when_strict(read):
    assert outcome(take_snapshot(read(spark()), None, strict=True).findings)[1] == ["fail made-up-host"]


def test_only_the_blackwell_gpu_of_a_mixed_machine_minds_an_old_driver(read):
    host = read(card(0, "8 9", p2p=2), card(1, "9 0"), card(2), driver="560.35.03")
    found = take_snapshot(host, None, strict=False).findings
    assert [each.message for each in found if each.blocks] == ["driver 560.35.03 is too old for sm_120"]


@pytest.mark.parametrize(("status", "rule"), [(0, "no-gpu"), (18, "driver-library-mismatch")])
def test_without_gpus_the_cause_is_named(read, status, rule):
    found = take_snapshot(read(init_status=status), None, strict=False).findings
    assert [(each.rule, each.status) for each in found if each.blocks] == [(rule, "fail")]
