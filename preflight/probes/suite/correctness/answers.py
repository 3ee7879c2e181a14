"""The test `answers`: questions with known answers, one at a time."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import count_of, needed, pass_mark, quote_misses, undecided
from preflight.core.blocks import Block, Cell, Prose, Span, Table, Tone, code
from preflight.core.config.slo import Question, Tests
from preflight.core.facts.probes import Answer, Outcome
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.core.util.matching import contains
from preflight.core.util.text import counted, excerpt, joined
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.questions import QuestionRunner
    from preflight.probes.runner import Runner

_COSTLY_MISSES = 3
_MAX_KNOWN = 16  # questions that are asked again under load
_MAX_ANSWERS = 12  # in the handover
_OUTCOMES: dict[Outcome, Tone] = {"right": "good", "undecided": "doubt"}


class AnySpelling(Question):
    """A question with several right spellings. `expect` or `regex` only labels it in reports, and for `compare`."""

    spellings: tuple[str, ...]

    def accepts(self, answer: str) -> bool:
        return any(contains(answer, spelling) for spelling in self.spellings)

    @property
    def miss(self) -> str:
        return "it lacks " + joined([f'"{spelling}"' for spelling in self.spellings], "or")


def _built_in(prompt: str, answer: str) -> Question:
    """`answer` has a | between its spellings, and a dot for a hyphen or a space."""
    spellings = dict.fromkeys(word.replace(".", gap) for word in answer.split("|") for gap in "- ")
    return AnySpelling(prompt=f"{prompt} Answer briefly.", regex=rf"\b(?:{answer})\b", spellings=tuple(spellings))


# No prompt holds its own answer, so an echo cannot pass.
_BUILT_IN = [
    _built_in(prompt, answer)
    for prompt, answer in [
        ("What is the capital of France?", "Paris"),
        ("What is the opposite of hot?", "cold"),
        ("Which planet do we live on?", "Earth"),
        ("What is the capital of Japan?", "Tokyo"),
        ("Who wrote Romeo and Juliet?", "Shakespeare"),
        ("What is the largest planet in the solar system?", "Jupiter"),
        ("Which day of the week comes after Monday?", "Tuesday"),
        ("What is the largest ocean?", "Pacific"),
        ("What is 12 + 30?", "42|forty.two"),
        ("How many days are in a week?", "7|seven"),
    ]
]


def _questions(tests: Tests, quick: bool) -> Sequence[Question]:
    return (tests.answers or _BUILT_IN)[: len(_BUILT_IN) if quick else None]


async def _run(runner: "Runner") -> None:
    tests = runner.job.tests
    questions, mark = _questions(tests, runner.pace.quick), pass_mark(tests)
    check = partial(_check, total=len(_questions(tests, quick=False)), mark=mark)
    runner.announce("asking questions")
    answers = await runner.ask("answers", "the questions", _ask(runner.question_runner, questions, mark), check)
    right = [pair for pair in zip(questions, answers, strict=False) if pair[1].outcome == "right"]
    shortest = sorted(right, key=lambda pair: pair[1].output_tokens or 0)[:_MAX_KNOWN]
    runner.known_questions = [question for question, _ in shortest]


async def _ask(question_runner: "QuestionRunner", questions: Sequence[Question], mark: float) -> AsyncIterator[Answer]:
    """Stops once the pass mark is out of reach, if requests also keep failing or using up their token budget."""
    misses = costly = 0
    for number, question in enumerate(questions, 1):
        question_runner.prober.progress(f"question {number} of {len(questions)}")
        answer = await question_runner.ask(question_runner.task(question))
        yield answer
        if answer.outcome != "right":
            misses += 1
            costly += answer.finish_reason != "stop"
        if costly >= _COSTLY_MISSES and len(questions) - misses < needed(len(questions), mark):
            return


def _check(answers: Sequence[Answer], *, total: int, mark: float) -> Finding:
    """`total` also counts questions that were not asked, which could have gone either way."""
    right, wrong, least = count_of(answers, "right"), count_of(answers, "wrong", "broken"), needed(total, mark)
    message = f"{right} of {counted(total, 'answer')} right; the pass mark is {least}"
    if len(answers) < total:
        message += f"; {total - len(answers)} not asked"
    if right >= least:
        return finding("answers", Status.PASS, message, required=True, evidence=quote_misses(answers))
    if total - wrong < least:
        return finding("answers", Status.FAIL, message, evidence=quote_misses(answers))
    return undecided("answers", message, answers)


def _section(facts: Facts) -> Iterator[Block]:
    """The answers of all tests. Where there are too many, right answers to plain questions are dropped first."""
    if not facts.answers:
        return
    shown = sorted(facts.answers, key=lambda answer: (answer.outcome == "right", answer.test == "answers"))
    rows = [_answer_row(answer) for answer in sorted(shown[:_MAX_ANSWERS], key=facts.answers.index)]
    yield Table(("Test", "Prompt", "Expected", "Reply", "Result"), rows)
    if rest := shown[_MAX_ANSWERS:]:
        right = sum(answer.outcome == "right" for answer in rest)
        yield Prose(f"report.json has {counted(len(rest), 'more answer')}, {right} of them right.", small=True)


def _answer_row(answer: Answer) -> tuple[Cell, ...]:
    text = excerpt(" ".join((*answer.tool_calls, answer.reply)), 140)
    unsaved = answer.test == "tool-call" and answer.outcome == "right"  # earlier releases did not save the call
    problem = answer.problem and excerpt(re.sub(r"(?s)(?<=does not match )/.*/", "the pattern", answer.problem))
    reply = Span(text or ("(the expected call)" if unsaved else "(nothing)"), code=bool(text), note=problem)
    result = Span(answer.outcome, _OUTCOMES.get(answer.outcome, "bad"))
    _, cut, question = answer.prompt.rpartition(" ... ")  # a long prompt ends in its question
    prompt = excerpt("... " + question[-96:].partition(" ")[2] if cut else answer.prompt, 100)
    return answer.test, prompt, _expected(answer), reply, result


def _expected(answer: Answer) -> Cell:
    """Words in place of a regular expression. Earlier releases did not mark those, so their syntax tells."""
    expect = answer.expect or ""
    if words := re.fullmatch(r"\\b\(\?:([\w|.]+)\)\\b", expect):
        return code(joined(words[1].replace(".", "-").split("|"), "or"))
    if answer.is_pattern or re.search(r"\\[bdsw]|\(\?|\.[*+]|^\^", expect):
        return "the recipe's pattern"
    return code(excerpt(expect, 60))


TEST = EngineTest(
    "answers",
    _run,
    phase=Phase.FIRST,
    needs=(),
    sizes=lambda tests, quick: {"questions": len(_questions(tests, quick))},
    facts=("answers",),
    handover={"Answers": _section},
)
