"""Questions, thinking, base models, tools and the needle."""

import pytest

from tests.support.probing import probe, probe_url, saying, setting, text_of, troubles
from tests.support.program import findings, statuses
from tests.support.scripted import KNOWLEDGE, Scripted

FRANCE = {"prompt": "What is the capital of France?", "expect": "pARIS"}
JAPAN = {"prompt": "What is the capital of Japan?", "regex": r"\bto[kc]yo\b"}
NO_TEMPLATE = "As of transformers v4.44, default chat template is no longer allowed"


@pytest.mark.parametrize(("misses", "status"), [(0, "pass"), (2, "pass"), (3, "fail")])
def test_the_built_in_questions_have_a_pass_mark(misses, status):
    report = probe(saying("No idea.", lambda call: any(key in call.prompt for key in list(KNOWLEDGE)[:misses])))
    (found,) = findings(report, "answers")
    assert (found["status"], found["message"]) == (status, f"{10 - misses} of 10 answers right; the pass mark is 8")
    assert statuses(report, "answers-under-load") == ["pass"]  # only what it knew alone is asked again


def test_an_echo_passes_no_built_in_question():
    assert "0 of 10" in text_of(probe(lambda call: call.is_question and call.say(call.prompt)), "answers")


@pytest.mark.parametrize(("mark", "status"), [({}, "fail"), ({"pass_mark": 0.5}, "pass")])
def test_the_recipes_questions_must_all_pass_unless_it_sets_a_mark(mark, status):
    report = probe(saying("Kyoto", lambda call: "Japan" in call.prompt), answers=[FRANCE, JAPAN], **mark)
    assert statuses(report, "answers") == [status]
    assert '-> "Kyoto": it does not match' in findings(report, "answers")[0]["evidence"][0]["text"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (saying("!" * 600), "512 times in a row"),
        (saying("Paris" + " the" * 30), "30 times in a row"),
        (saying("It is Paris, and it has been. " * 12), "a loop over"),
        (saying("Paris \ufffd"), "replacement character"),
        (saying("Paris \udcff"), "replacement character"),  # a byte that is not UTF-8
        (saying(""), "an empty reply"),
        (setting(lambda call: call.is_question, reasoning=["!"] * 600), "512 times in a row"),
        (setting(lambda call: call.is_question, reasoning=["Paris"], content=[]), "reasoning parser"),
        *((setting(logprob=value), "NaN") for value in (float("nan"), None, float("-inf"), -9999.0)),
    ],
)
def test_broken_output_is_rejected_even_where_it_holds_the_answer(script, words):
    report = probe(script, answers=[FRANCE])
    assert troubles(report)["broken-output"] == troubles(report)["answers"] == "fail"
    assert words in text_of(report, "broken-output")


def test_one_broken_reply_is_not_covered_by_the_pass_mark():
    assert troubles(probe(saying("!" * 50, lambda call: call.number == 1))) == {"broken-output": "fail"}


def test_output_that_breaks_only_in_a_long_reply_is_rejected():
    report = probe(saying("1, 2, 3, 4" + " and" * 80, lambda call: "Count" in call.prompt))
    assert troubles(report) == {"broken-output": "fail", "decode": "fail", "load": "fail"}


def thinker(style, tokens, thought="Lyon", final=None):
    def script(call):
        if call.is_question and final:
            call.say(final)
        call.think(tokens)
        call.reasoning[1] = f" {thought}"
        if style.startswith("reasoning"):
            call.reasoning_field = style
        else:
            call.reasoning, call.content = [], [style, *call.reasoning, "</think>", *call.content]

    return script


STYLES = ["reasoning", "reasoning_content", "<think>", "Okay"]  # in the last, the template has opened the tag


@pytest.mark.parametrize("style", STYLES)
def test_only_the_final_answer_counts(style):
    report = probe(thinker(style, 20), answers=[FRANCE], tools=True, long_context=2000)
    assert (troubles(report), report["facts"]["answers"][0]["reply"][:5]) == ({}, "Voil\u00e0")
    assert statuses(probe(thinker(style, 20, "Paris", final="Lyon"), answers=[FRANCE]), "answers") == ["fail"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("most", "status"), [(1000, "pass"), (600, "unknown")])
def test_thinking_that_uses_up_the_budget_is_retried_once(style, most, status):
    with Scripted(thinker(style, 700)) as server:
        report = probe_url(server.url, answers=[FRANCE], max_answer_tokens=most, load={"concurrency": [1]})
    assert [call.body["max_tokens"] for call in server.calls if call.is_question][:2] == [512, most]
    assert "Count from" in server.calls[2].prompt
    unmarked = style == "Okay" and status == "unknown"  # with neither tag in sight, it is a long wrong answer
    assert statuses(report, "answers") == ["fail" if unmarked else status]


@pytest.mark.parametrize(("states_context", "status"), [(True, "pass"), (False, "unknown")])
def test_the_retry_is_no_fault_of_a_small_context(states_context, status):
    with Scripted(thinker("reasoning", 700), context=1024, states_context=states_context) as server:
        report = probe_url(server.url, answers=[FRANCE], load={"concurrency": [1]})
    assert (statuses(report, "answers"), findings(report, status="fail")) == ([status], [])


def test_thinking_past_the_time_out_is_unknown_and_no_failure():
    report = probe(
        setting(lambda call: call.is_question, reasoning=[f" s{n}" for n in range(200)], token_s=0.02),
        answers=[FRANCE],
        request_timeout_s=1.5,
    )
    assert (report["verdict"], report["facts"]["answers"][0]["outcome"]) == ("incomplete", "undecided")


def test_a_base_model_is_asked_through_completions():
    def script(call):
        if call.chat:
            call.refusal = (400, NO_TEMPLATE)
        elif call.is_question:
            call.content += ["\n\n", *[" So it goes on."] * 40]

    report = probe(script, long_context=1000)
    assert (troubles(report), report["facts"]["load"][0]["workload"]["api"]) == ({}, "completions")
    assert "chat template" in text_of(probe(script, api="chat"), "request-failed")
    assert troubles(probe(script, tools=True)) == {"tool-call": "fail"}


def test_a_server_without_logprobs_is_accepted_and_the_gap_is_stated():
    report = probe(setting(lambda call: "logprobs" in call.body, refusal=(400, "does not support returned logprobs")))
    assert (troubles(report), "not checked for NaN" in text_of(report, "decode")) == ({}, True)


@pytest.mark.parametrize(
    ("tool_call", "words"),
    [
        (None, "no tool call"),
        (("get_wether", "{}"), "was not offered"),
        (("get_weather", '{"city": "Tokyo", "unit": "cel'), "not JSON"),
        (("get_weather", '{"city": "Tokyo"}'), "arguments are wrong"),
        (("get_weather", '{"city": "Osaka", "unit": "celsius"}'), "arguments are wrong"),
        (("get_weather", '["Tokyo", "celsius"]'), "not a JSON object"),
    ],
)
def test_one_bad_tool_call_is_rejected_where_tools_are_promised(tool_call, words):
    report = probe(setting(lambda call: "in Tokyo" in call.prompt, tool_call=tool_call, content=["Sure"]), tools=True)
    assert troubles(report) == {"tool-call": "fail"}
    assert "20 of 21" in text_of(report, "tool-call")
    assert words in text_of(report, "tool-call")


@pytest.mark.parametrize("context", [4096, 131072])
def test_the_needle_nearly_fills_the_context_and_leaves_room(context):
    with Scripted(context=context) as server:
        report = probe_url(server.url, long_context=context)
    assert troubles(report) == {}
    assert 0.95 * context < report["facts"]["answers"][-1]["input_tokens"] < context - 128


@pytest.mark.parametrize(
    ("values", "words"),
    [({"content": ["No", " idea"]}, "did not find"), ({"usage": {"prompt_tokens": 1024}}, "truncates")],
)
def test_a_lost_needle_is_rejected(values, words):
    report = probe(setting(lambda call: call.prompt_tokens > 2000, **values), long_context=4096)
    assert (troubles(report), words in text_of(report, "long-context")) == ({"long-context": "fail"}, True)
