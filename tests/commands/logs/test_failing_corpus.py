"""`preflight logs` on outside samples written after public reports. Their index says what is right in words."""

import json

import pytest

from tests.support.program import corpus, findings, preflight

# The verdict, the rules that warn or fail, and words of the fix.
EXPECTED = {
    "ngc-compatibility-banner.log": ("accepted", [], ""),
    "sglang-cute-mlir.log": ("rejected", ["jit-compile-failed"], "--attention-backend"),
    "sglang-graphs-disabled-unlisted.log": ("accepted", ["cuda-graphs-off"], ""),
    "sglang-shared-experts-fusion.log": ("rejected", ["unsupported-model"], "--disable-shared-experts-fusion"),
    "vllm-0.36-mxfp4-fallback.log": ("accepted", ["weight-only-fallback"], ""),
    "vllm-nvfp4-gate-up-scales-differ.log": ("accepted", ["fused-scales-differ"], "share their scale"),
    "vllm-users-script-fails.log": ("incomplete", [], ""),
}


@pytest.mark.parametrize("file", EXPECTED)
def test_the_case_comes_out_right(file):
    folder = corpus("failing")
    (case,) = (case for case in json.loads((folder / "index.json").read_text()) if case["file"] == file)
    report = preflight(*case["arguments"], "--json", cwd=folder).json
    alarms = [each for each in findings(report) if each["status"] in ("warn", "fail")]
    verdict, rules, advice = EXPECTED[file]
    assert (report["verdict"], [each["rule"] for each in alarms]) == (verdict, rules)
    assert all(advice in each["fix"] for each in alarms)
