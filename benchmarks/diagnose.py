"""How often `preflight diagnose` names the right change, or a wrong one, for a fault that strikes starts at random.

    python -m benchmarks.diagnose [--searches 1000]

The search is the real one. The engine is a simulated vLLM with a dozen settings, whose first start always fails.
Exits 1 if more than 2% of the searches in any row call a wrong change `cured`.
"""

import argparse
import random
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from tests.support.simulated_diagnosis import at_random, dozen_job, investigate

MAX_STARTS = 60


def search(job, rate, cures, confirm):
    """The shares of searches that named the cure, a wrong `likely` and a wrong `cured`; and the median starts."""
    dice = random.Random(f"{rate} {cures[0]}")
    results = [
        (cure, *investigate(job, at_random(dice, rate, cure), confirm=confirm, max_starts=MAX_STARTS)) for cure in cures
    ]
    right = sum(changes == [cure] for cure, _, changes, _ in results)
    wrong = [outcome for cure, outcome, changes, _ in results if changes and changes != [cure]]
    shares = [count / len(cures) for count in (right, wrong.count("likely"), wrong.count("cured"))]
    return shares, median(starts for *_, starts in results)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--searches", type=int, default=1000)
    searches, worst = parser.parse_args().searches, 0
    print("--confirm  rate  a cure  found  wrongly likely  wrongly cured  median starts")
    with tempfile.TemporaryDirectory() as folder:
        job, changes = dozen_job(Path(folder))
        own = [change.text for change in changes if change.drop]
        for confirm in (False, True):
            for rate in (1, 0.8, 0.5, 0.2):
                for cures in (own, [None]):
                    (right, likely, cured), starts = search(job, rate, list(islice(cycle(cures), searches)), confirm)
                    worst = max(worst, cured)
                    row = f"{confirm!s:9} {rate:5.0%}  {cures is own!s:6} {right:6.0%} {likely:15.0%} {cured:14.1%}"
                    print(f"{row} {starts:14g}", flush=True)
    return int(worst > 0.02)


if __name__ == "__main__":
    sys.exit(main())
