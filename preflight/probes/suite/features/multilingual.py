"""The test `multilingual`: Chinese, Korean, Cyrillic and emoji arrive undamaged.

A small model can itself write bytes that are not UTF-8, so there are two controls. Text that a schema forces leaves the
model no choice. Free text counts only for a model that answers questions in these languages.
"""

# ruff: noqa: RUF001

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from preflight.checks.serving import garbage, untested
from preflight.checks.serving.json_schema import object_of, one_of, parse, response_format
from preflight.core.findings import Finding, Status
from preflight.core.util.text import joined
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest
from preflight.probes.features import FeatureRun, cut_short, having, quoted, run_feature

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.questions import Result, Task

_RULE = "multilingual"
_KEY = "exact_line"
_COPY_TOKENS, _ANSWER_TOKENS, _ESSAY_TOKENS = 128, 48, 256
_KNOWN_LANGUAGES = 2
_NEAR_COPY = 0.5
_FOREIGN = re.compile("[\u0400-\u04ff\u2600-\U0010ffff]")
# UTF-8 that was read as Latin-1 or Windows-1252, or left in the alphabet of byte-level BPE or as byte tokens.
_TRAIL = "[\x80-\xbf\u0122-\u0143\u0152\u0153\u0160\u0161\u0178\u017d\u017e\u0192\u02c6\u02dc\u2013-\u203a\u20ac\u2122]"
_MOJIBAKE = re.compile(
    f"(?:[\xd0\xd1]{_TRAIL}){{2}}|[\xe3-\xed]{_TRAIL}{{2}}|\xf0{_TRAIL}{{3}}|(?:<0x[89A-F][0-9A-F]>){{2}}"
)


class Script(NamedTuple):
    name: str
    sentence: str
    essays: tuple[str, ...]  # prompts
    question: str | None = None
    answer: str = ""  # a regular expression


_SCRIPTS = (
    Script(
        "Korean",
        "오늘은 날씨가 좋아서 공원에 갑니다.",
        ("한국의 가을 풍경을 한국어 다섯 문장으로 묘사해 주세요.", "김치찌개 끓이는 법을 한국어로 설명해 주세요."),
        "일 년은 몇 개월입니까? 짧게 답하세요.",
        r"(?<!\d)12(?!\d)|열두|십이",
    ),
    Script(
        "Chinese",
        "今天天气很好，我们去公园散步。",
        ("请用中文写五句话，介绍长城的历史。", "请用中文说明怎样包饺子。"),
        "一天有多少个小时？请简短回答。",
        r"(?<!\d)24(?!\d)|二十四",
    ),
    Script(
        "Cyrillic",
        "Сегодня хорошая погода, и мы идём в парк.",
        ("Опиши зимний лес пятью предложениями по-русски.",),
        "Сколько минут в одном часе? Ответь кратко.",
        r"(?<!\d)60(?!\d)|[Шш]естьдесят",
    ),
    Script("emoji", "Well done 🙂 🚀 🎉 🌍 👍", ("Name eight animals, each with its emoji.",)),
)


def _task(run: FeatureRun, prompt: str, tokens: int, expect: str | None = None, pattern: str = "") -> "Task":
    from preflight.probes.client.requests import Request
    from preflight.probes.questions import Task

    def grade(text: str, _: "Reply") -> str | None:
        return None if re.search(pattern or re.escape(expect or ""), text) else "it lacks the expected text"

    return Task(_RULE, Request(prompt, run.max_tokens(tokens)), expect, grade, inspect=_damage)


def _copy(run: FeatureRun, script: Script) -> "Task":
    prompt = f"Repeat this text exactly, and write nothing else:\n{script.sentence}"
    return _task(run, prompt, _COPY_TOKENS, script.sentence)


def _forced(run: FeatureRun, script: Script) -> "Task":
    task = _task(run, f"Repeat this text as JSON:\n{script.sentence}", _COPY_TOKENS, script.sentence)
    schema = object_of(**{_KEY: one_of(script.sentence)})
    return replace(
        task,
        request=replace(task.request, response_format=response_format(schema)),
        grade=lambda text, _: (
            None if script.sentence in text or _line(text) == script.sentence else "it lacks the text"
        ),
        inspect=partial(_altered, script.sentence),
        may_be_refused=True,  # which is the matter of `structured-output`
    )


async def _test(run: FeatureRun) -> list[Finding]:
    runner, forced = run.runner, []
    if (
        run.has_chat
        and runner.offer.structured_output is not False
        and "structured-output" not in runner.job.tests.skip
    ):
        forced = await run.ask_all([_forced(run, script) for script in _SCRIPTS], least=1)
    copies = await run.ask_all([_copy(run, script) for script in _SCRIPTS], least=1)
    questions = [_task(run, s.question, _ANSWER_TOKENS, s.answer, s.answer) for s in _SCRIPTS if s.question]
    answers = await run.ask_all(questions, least=0)
    known = sum(bool(re.search(task.expect or "", r.text)) for task, r in zip(questions, answers, strict=False))
    capable = known >= _KNOWN_LANGUAGES
    if not capable and not run.capable:  # else damaged text at least warns
        return _check_weak(forced, copies, asked=len(answers) == len(questions))
    prompts = [prompt for script in _SCRIPTS for prompt in script.essays[: 1 if runner.pace.quick else None]]
    essays = [replace(_task(run, prompt, _ESSAY_TOKENS), inspect=_garbage) for prompt in prompts]
    await run.ask_all(essays, least=1)
    found = _check(run.results)
    if found.status is Status.FAIL and not capable and not having(_enforced(forced), "broken"):
        message = f"{found.message}; the model may not know these languages"
        found = finding(_RULE, Status.WARN, message, required=True, evidence=found.evidence)
    return [found]


def _damage(thinking: str, text: str, reply: "Reply") -> str | None:
    for part in (thinking, text):
        if "\ufffd" in (part.rstrip("\ufffd") if reply.finish_reason != "stop" else part):  # a cut splits a character
            return "it holds a replacement character"
        if found := _MOJIBAKE.search(part):
            return f"it holds UTF-8 that was decoded wrongly ({found[0]})"
    return None


def _garbage(thinking: str, text: str, reply: "Reply") -> str | None:
    """Loops are left out: a model that can answer in a language may still go round in circles in it."""
    cut = reply.finish_reason != "stop"
    if not cut and not text.strip():
        return "its content is empty"
    return _damage(thinking, text, reply) or garbage.in_answer(text, "", prompt="", cut=cut, may_loop=True)


def _line(text: str) -> object:
    try:
        return parse(text)[_KEY]
    except (ValueError, TypeError, KeyError):
        return None


def _altered(sentence: str, thinking: str, text: str, reply: "Reply") -> str | None:
    line = _line(text)
    return _damage("", text, reply) or (None if line in (None, sentence) else "it is not the one text that is allowed")


def _is_foreign(text: str) -> bool:
    """A reply in English shows nothing about other scripts. JSON may spell them in escapes."""
    return bool(_FOREIGN.search(text) or _line(text))


def _check(results: Sequence["Result"]) -> Finding:
    arrived, broken = [result for result in results if _is_foreign(result.text)], having(results, "broken")
    if broken:
        message = f"{len(broken)} of {len(results)} replies damaged, in {_names(broken)}"
        return finding(_RULE, Status.FAIL, message, evidence=quoted(broken))
    if not arrived:
        return untested.too_weak(_RULE, "it writes in none of the scripts", evidence=quoted(results))
    return finding(_RULE, Status.PASS, f"{len(arrived)} replies undamaged, in {_names(arrived)}", required=True)


def _enforced(forced: Sequence["Result"]) -> list["Result"]:
    """The replies to which the server has applied the schema."""
    applied = any(_KEY in result.text for result in forced)
    return [result for result in forced if applied and not result.refused]


def _check_weak(forced: Sequence["Result"], copies: Sequence["Result"], *, asked: bool) -> list[Finding]:
    """For a model that has not shown that it knows the languages. `asked` says whether there was time to ask it."""
    enforced = _enforced(forced)
    if having(enforced, "broken"):
        return [_check([*enforced, *copies])]
    controlled = {result.answer.expect for result in having(enforced, "right")}
    suspect = [
        result
        for result, script in zip(copies, _SCRIPTS, strict=False)
        if result.outcome == "broken" and (result.answer.expect not in controlled or _nearly(result.text, script))
    ]
    if suspect:
        message = f"copied text is damaged in {_names(suspect)}; this model is so weak that it may be the cause"
        return [finding(_RULE, Status.WARN, message, required=True, evidence=quoted(suspect))]
    if not (right := having([*enforced, *copies], "right")):
        return [untested.too_weak(_RULE, "it cannot copy a sentence in any of the scripts", evidence=quoted(copies))]
    why = "it cannot answer questions in these languages"
    return [_check(right), *([untested.too_weak(_RULE, why, part="free text")] if asked else [])]


def _nearly(text: str, script: Script) -> bool:
    """A weak model that follows a sentence this far has its bytes before it. Emoji differ only in their last bytes."""
    return bool(script.question) and SequenceMatcher(None, text.strip(), script.sentence).ratio() >= _NEAR_COPY


def _names(results: Sequence["Result"]) -> str:
    prompts = " ".join(result.answer.prompt for result in results)
    return joined([s.name for s in _SCRIPTS if any(t and t in prompts for t in (s.sentence, s.question, *s.essays))])


TEST = EngineTest(
    _RULE,
    lambda runner: run_feature(runner, _RULE, "the replies in other scripts", _test),
    facts=("answers",),
    limits=cut_short(_RULE),
)
