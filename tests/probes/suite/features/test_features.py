"""Structured output, tools, other scripts, pictures and markup, on the made-up server."""

import json
import re
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.checks.serving import markup
from preflight.checks.serving.json_schema import BOOLEAN, INTEGER, object_of, one_of, violations
from tests.support.abilities import FOREIGN, pictures
from tests.support.probing import probe, probe_url, saying, setting, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.recipes import all_but
from tests.support.scripted import Scripted

FEATURES = ("structured-output", "tool-call", "multilingual", "images", "markup-leak")
FRANCE = [{"prompt": "What is the capital of France?", "expect": "Paris"}]


def only(*tests, **options):
    return {"skip": [*all_but(*tests), "load", "decode"], "answers": FRANCE, "time_budget_s": 9999, **options}


def every(period, when):
    """True for every so many of the calls for which `when` holds."""
    numbers = count(1)
    return lambda call: bool(when(call)) and next(numbers) % period == 0


def changing(change, when):
    return lambda call: when(call) and call.say(change("".join(call.content)))


def has_schema(call):
    return "response_format" in call.body


def switched_on(call):
    return "chat_template_kwargs" in call.body


def tools(call):
    return len(call.body.get("tools", ())) if call.body["messages"][-1]["role"] == "user" else 0


def test_a_healthy_server_passes_all_with_enough_requests():
    with Scripted(lambda call: switched_on(call) and call.think(5)) as server:
        report = probe_url(server.url, **only(*FEATURES))
    assert {rule: statuses(report, rule) for rule in FEATURES} == {rule: ["pass"] for rule in FEATURES}
    assert "31 of 31 replies valid; 29 of 29 in a batch of 4; 18 of 18 with thinking" in text_of(report, FEATURES[0])
    assert "21 of 21 tool calls valid with one tool; 21 of 21 with 30 tools; 2 of 2 res" in text_of(report, "tool-call")
    assert "Korean, Chinese, Cyrillic and emoji" in text_of(report, "multilingual")
    assert sum(tools(call) == 30 for call in server.calls) == 21


def test_a_server_that_refuses_every_feature_is_accepted():
    refusing = setting(lambda call: has_schema(call) or tools(call) or pictures(call.body), refusal=(400, "no"))
    report = probe(refusing, **only(*FEATURES))
    assert troubles(report) == {}
    assert {findings(report, rule)[0]["cause"] for rule in ("structured-output", "tool-call", "images")} == {
        "not offered"
    }


@pytest.mark.parametrize("rule", ["structured-output", "tool-call", "images"])
def test_a_crash_on_the_first_request_is_no_refusal(rule):
    crashing = setting(lambda call: has_schema(call) or tools(call) or pictures(call.body), refusal=(500, "KeyError"))
    assert troubles(probe(crashing, **only(rule))) == {"request-failed": "fail", rule: "unknown"}


def test_a_small_budget_cuts_the_tests_and_says_so():
    report = probe(**only("structured-output", time_budget_s=1e-6))
    assert "4 of 4 replies valid; 2 of 2 in a batch of 4; 22 more left out" in text_of(report, "structured-output")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "{" + text, "not JSON"),
        (lambda text: text[:-1], "not JSON"),
        (lambda text: f"```json\n{text}\n```", "not JSON"),
        (lambda text: text.replace("30", '"30"'), "is no integer"),
        (lambda text: text.replace("30", "NaN"), "not JSON"),
        (lambda text: "", "content is empty"),
        (lambda text: "!" * 3000, "not the start"),
    ],
)
def test_invalid_json_with_thinking_is_rejected(change, words):
    spoil = changing(change, every(3, switched_on))
    report = probe(lambda call: (spoil(call), switched_on(call) and call.think(5)), **only("structured-output"))
    assert (troubles(report), words in text_of(report, "structured-output")) == ({"structured-output": "fail"}, True)


def test_a_reply_that_our_limit_cuts_is_no_fault():
    endless = setting(every(2, has_schema), content=['{"age":', *[" "] * 3000])
    report = probe(endless, **only("structured-output"))
    assert (troubles(report), "13 more ran out of tokens" in text_of(report, "structured-output")) == ({}, True)


def test_a_server_that_ignores_the_schema_is_named():
    report = probe(saying("Anna is twenty.", has_schema), **only("structured-output", "multilingual"))
    assert (list(troubles(report)), "ignores it" in text_of(report, "structured-output")) == ([FEATURES[0]], True)


def test_a_switch_that_the_template_lacks_is_left_out():
    def script(call):
        if "thinking" in call.body.get("chat_template_kwargs", {}):
            call.refusal = (400, "unused chat_template_kwargs")
        elif switched_on(call):
            call.think(3)

    report = probe(script, **only("structured-output"))
    assert (troubles(report), "18 of 18 with thinking" in text_of(report, "structured-output")) == ({}, True)


GOOD = '{"city": "Paris", "unit": "celsius"}'


@pytest.mark.parametrize("offered", [1, 30])
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"tool_call": ("get_weather", GOOD[:-5])}, "not JSON"),
        ({"tool_call": ("get_weather", GOOD + "}")}, "not JSON"),
        ({"content": ["</tool_call>"]}, "content holds the markup </tool_call>"),
        ({"tool_call": None}, "neither a call nor text"),
        ({"tool_call": None, "reasoning": ["<tool_call>", GOOD]}, "inside the thinking"),
    ],
)
def test_one_malformed_call_of_five_is_rejected(offered, values, words):
    report = probe(setting(every(5, lambda call: tools(call) == offered), **values), **only("tool-call"))
    assert (troubles(report), words in text_of(report, "tool-call")) == ({"tool-call": "fail"}, True)


@pytest.mark.parametrize(
    ("when", "status"),
    [
        (lambda call: tools(call), "skipped"),
        (lambda call: tools(call) == 30, "fail"),
        (lambda call: tools(call) and "Tokyo" in call.prompt, "warn"),
        (lambda call: "degrees" in call.prompt, "warn"),
    ],
    ids=["always", "among many", "now and then", "the result"],
)
def test_a_missing_call_is_judged_against_the_calls_with_one_tool(when, status):
    report = probe(setting(when, tool_call=None, content=["Sunny"]), **only("tool-call"))
    assert statuses(report, "tool-call") == [status]


def test_a_call_that_our_limit_cuts_is_not_malformed():
    cut = setting(every(5, tools), tool_call=("get_weather", GOOD[:-5]), content=[f" w{n}" for n in range(256)])
    assert troubles(probe(cut, **only("tool-call"))) == {"tool-call": "warn"}


def test_calls_that_come_as_text_are_named():
    script = setting(tools, tool_call=None, content=["<tool_call>", GOOD])
    report = probe(script, **only("tool-call", "markup-leak"))
    assert (list(troubles(report)), "passes them on as text" in text_of(report, "tool-call")) == (["tool-call"], True)


def test_a_small_context_gets_fewer_tools():
    script = setting(lambda call: tools(call) > 15, refusal=(400, "This model's maximum context length is 2048"))
    report = probe(script, **only("tool-call"))
    assert (statuses(report, "tool-call"), troubles(report)) == (["pass", "skipped"], {})
    assert "21 of 21 with 15 tools" in text_of(report, "tool-call")


def weak(call):
    """A model that knows no other language."""
    if any(key in call.prompt for key in FOREIGN):
        call.say("\ufffd 몇")


@pytest.mark.parametrize(
    ("change", "when", "capable", "too_weak"),
    [
        (lambda text: text.replace("가을", "가\ufffd"), lambda call: True, "fail", "pass"),
        (lambda text: text.replace("날", "\ufffd"), lambda call: not has_schema(call), "fail", "warn"),
        (lambda text: "\ufffd\ufffd ok", lambda call: "exactly" in call.prompt, "fail", "pass"),
        (lambda text: text.replace("🚀", "\ufffd"), lambda call: True, "fail", "fail"),
        (lambda text: text.replace("🚀", ""), lambda call: True, "fail", "fail"),
        (lambda text: text.encode().decode("latin-1"), lambda call: "Сегодня" in call.prompt, "fail", "fail"),
    ],
    ids=["free text", "a copy", "no copy", "forced text", "a lost character", "mojibake"],
)
def test_damaged_text_is_judged_by_what_the_model_can_do(change, when, capable, too_weak):
    spoil = changing(change, lambda call: not call.prompt.isascii() and when(call))
    options = only("multilingual", "structured-output")  # turning the latter off turns all schemas off
    assert statuses(probe(spoil, **options), "multilingual")[0] == capable
    report = probe(lambda call: (spoil(call), weak(call)), **options)
    assert (statuses(report, "multilingual")[0], findings(report, "broken-output")) == (too_weak, [])


def test_damage_warns_for_a_model_that_has_shown_its_strength_only_in_english():
    report = probe(weak, **only("multilingual", answers=None))
    assert (troubles(report), "may not know" in text_of(report, "multilingual")) == ({"multilingual": "warn"}, True)


def test_an_error_that_quotes_broken_bytes_counts_as_damage():
    failing = setting(
        lambda call: "가을" in call.prompt, mishap="error", error="Failed to parse input at pos 2: \ufffd"
    )
    assert troubles(probe(failing, **only("multilingual"))) == {"multilingual": "fail"}


def test_a_reply_cut_within_a_character_is_undamaged():
    cut = setting(lambda call: "가을" in call.prompt, content=["가을", "\ufffd"], finish_reason="length")
    assert statuses(probe(cut, **only("multilingual")), "multilingual") == ["pass"]


def sees(call):
    return bool(pictures(call.body))


@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        (saying("Blue", sees), "fail", "4 of 4 when described in words"),
        (saying("I see no image.", sees), "fail", "0 of 4 plain pictures"),
        (saying("!" * 40, sees), "fail", "replies to pictures are broken"),
        (saying("Red", lambda call: "half" in call.prompt), "pass", "1 of 4 in two halves"),
        (saying("Grey", lambda call: "half" in call.prompt), "warn", "0 of 4 in two halves"),
        (saying("A cat.", lambda call: "color" in call.prompt), "skipped", "too weak"),
        (setting(sees, content=["White"], usage={"prompt_tokens": 20}), "skipped", "the server drops it"),
    ],
)
def test_pictures_are_judged_against_the_same_in_words(script, status, words):
    report = probe(script, **only("images"))
    assert (statuses(report, "images"), words in text_of(report, "images")) == ([status], True)


@pytest.mark.parametrize(
    ("values", "status"),
    [
        ({"content": ["<think>", "Hm", "</think>", "Paris"]}, "warn"),
        ({"content": ["</think>", "Paris"], "reasoning": ["Hm"]}, "fail"),
        ({"content": ["Paris", "<tool_call>"]}, "fail"),
        ({"content": ["Paris"], "reasoning": ["<tool_call>"]}, "pass"),
    ],
)
def test_markup_in_any_tests_content_is_found(values, status):
    report = probe(setting(lambda call: call.is_question, **values), **only("markup-leak"))
    assert statuses(report, "markup-leak") == [status]


def test_markup_that_was_asked_about_is_no_leak():
    answers = [{"prompt": "What is the capital of France? Put it in <tool_call>.", "expect": "Paris"}]
    assert troubles(probe(saying("<tool_call>Paris"), **only("markup-leak", answers=answers))) == {}


def test_the_tags_of_the_model_families_are_known_and_html_is_not():
    tags = (
        "<tool_call> </seed:tool_call> <|tool_calls_section_begin|> <\uff5ctool\u2581call\u2581end\uff5c> <tool_call|>"
    )
    assert all(map(markup.of_tools, [*tags.split(), "[TOOL_CALLS]", "<function=f>", "</\uff5cDSML\uff5c invoke>"]))
    assert all(map(markup.of_thinking, ["</think>", "<seed:think>", "[THINK]", "<|channel|>", "<|channel>"]))
    text = "<b>think</b> std::function<void()> <thinker> a tool_call <param name=x> [tool]"
    assert (markup.of_tools(text), markup.of_thinking(text)) == (None, None)


SCHEMA = object_of(a=INTEGER, b={"type": "array", "items": one_of("a")}, c=BOOLEAN)
VALUES = st.sampled_from([1, 1.0, 1.5, True, None, "a", [], ["a"], ["b"], [1], {}])


@given(st.dictionaries(st.sampled_from("abcd"), VALUES, min_size=2) | st.just({"a": 1, "b": ["a"], "c": True}))
def test_the_validator_accepts_exactly_the_schema(value):
    valid = re.fullmatch(r'\{"a": 1(\.0)?, "b": \[("a")?\], "c": true\}', json.dumps(value, sort_keys=True))
    assert (next(violations(value, SCHEMA), None) is None) == bool(valid)
