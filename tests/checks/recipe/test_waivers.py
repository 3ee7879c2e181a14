from datetime import date

import pytest

from preflight.checks.recipe.waivers import idle_waivers, waive
from preflight.core.config.recipe import Waiver
from preflight.core.findings import Finding, Status

TODAY = date(2027, 1, 15)
FOUND = [
    Finding(rule="weight-only-fallback", status=Status.FAIL, message="", component="moe"),
    Finding(rule="weight-only-fallback", status=Status.FAIL, message="", component="linear"),
    Finding(rule="version-pin", status=Status.UNKNOWN, required=True, message=""),
    Finding(rule="gpus", status=Status.PASS, message=""),
    Finding(rule="of-own-signature", status=Status.WARN, message=""),
]


@pytest.mark.parametrize(
    ("waiver", "waived", "reported"),
    [
        ({"rule": "weight-only-fallback"}, [0, 1], []),
        ({"rule": "weight-only-fallback", "component": "MoE"}, [0], []),
        ({"rule": "weight-only-fallback", "component": "attention"}, [], [("waiver-unused", "info")]),
        ({"rule": "version-pin", "until": "2027-01-15"}, [2], []),
        ({"rule": "version-pin", "until": "2027-01-14"}, [], [("waiver-expired", "warn")]),
        ({"rule": "gpus"}, [], [("waiver-unused", "info")]),
        ({"rule": "of-own-signature"}, [4], []),
        ({"rule": "fallback"}, [], [("waiver-unused", "warn")]),
    ],
)
def test_what_a_waiver_covers(waiver, waived, reported):
    waivers = [Waiver(reason="agreed", **waiver)]
    after = waive(FOUND, waivers, TODAY)
    assert [index for index, found in enumerate(after) if found.status is Status.WAIVED] == waived
    assert all(
        (after[index].waiver.reason, after[index].waiver.status) == ("agreed", FOUND[index].status) for index in waived
    )
    assert [(found.rule, found.status.value) for found in idle_waivers(FOUND, waivers, TODAY)] == reported
