"""What will be asked: the recipe's tests, or less under `--quick`."""

from collections.abc import Sequence
from dataclasses import dataclass

from preflight.core.config.slo import Question, Tests
from preflight.probes.answers import BUILT_IN

_QUICK_QUESTIONS, _QUICK_REQUESTS, _QUICK_OUTPUT_TOKENS = len(BUILT_IN), 4, 64


@dataclass(frozen=True)
class Plan:
    questions: Sequence[Question]
    levels: dict[int, int]  # requests by concurrency, rising
    output_tokens: int

    def cuts(self, whole: "Plan") -> list[str]:
        """In words, what this plan leaves out."""
        sizes = {
            "questions": (len(self.questions), len(whole.questions)),
            "load levels": (len(self.levels), len(whole.levels)),
            "measured requests": (sum(self.levels.values()), sum(whole.levels.values())),
            "output tokens a request": (self.output_tokens, whole.output_tokens),
        }
        return [f"{kept} of {size} {name}" for name, (kept, size) in sizes.items() if kept < size]


def make_plan(tests: Tests, *, quick: bool) -> Plan:
    questions, load = tests.answers or BUILT_IN, tests.load
    if not quick:
        levels = {concurrency: max(load.requests, concurrency) for concurrency in sorted(load.concurrency)}
        return Plan(questions, levels, load.output_tokens)
    highest = max(load.concurrency)
    return Plan(
        questions[:_QUICK_QUESTIONS],
        {highest: max(min(load.requests, _QUICK_REQUESTS), highest)},
        min(load.output_tokens, _QUICK_OUTPUT_TOKENS),
    )
