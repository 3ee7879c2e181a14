"""Known-answer questions among the load, since some kernels break only in a batch."""

from collections import Counter
from collections.abc import Sequence

from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer, MixedAnswers
from preflight.probes.questions import QuestionRunner, question_task

_MOST_QUESTIONS = 16


def known_questions(questions: Sequence[Question], answers: Sequence[Answer]) -> list[Question]:
    """Of those that were answered rightly alone, the ones with the shortest replies."""
    right = [pair for pair in zip(questions, answers, strict=False) if pair[1].outcome == "right"]
    return [question for question, _ in sorted(right, key=lambda pair: pair[1].output_tokens or 0)[:_MOST_QUESTIONS]]


class Mixer:
    """Asks the questions in turn, round after round."""

    def __init__(self, asker: QuestionRunner, questions: Sequence[Question]) -> None:
        self.started = self.finished = 0
        self._asker, self._questions = asker, questions
        self._right = 0
        self._wrong: Counter[int] = Counter()  # by round
        self._first_wrong: Answer | None = None

    async def ask_next(self) -> Answer:
        round_number, index = divmod(self.started, len(self._questions))
        self.started += 1
        answer = await self._asker.ask(question_task(self._questions[index], self._asker.budget()))
        self.finished += 1
        self._right += answer.outcome == "right"
        if answer.outcome in ("wrong", "broken"):
            self._wrong[round_number] += 1
            self._first_wrong = self._first_wrong or answer
        return answer

    def facts(self) -> MixedAnswers | None:
        if not self.finished:
            return None
        return MixedAnswers(
            questions=len(self._questions),
            asked=self.finished,
            right=self._right,
            wrong=self._wrong.total(),
            most_wrong_in_a_round=max(self._wrong.values(), default=0),
            first_wrong=self._first_wrong,
        )
