from tests.support.program import findings, preflight

MADE_UP = b"WARNING 01-15 10:00:00 [x.py:1] Your GPU does not have native support for FP8 computation but FP8"


def test_an_fp8_fallback_names_the_fp8_cores():
    result = preflight("logs", "-", "--format", "fp8", "--arch", "sm_120", "--json", stdin=MADE_UP)
    assert findings(result.json, "weight-only-fallback", "fail")[0]["message"].endswith("sm_120 has FP8 cores")
