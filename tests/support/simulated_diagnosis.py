"""The search of `preflight diagnose`, on made-up engines that are only a function from changes to a crash."""

from types import SimpleNamespace

from preflight.checks.diagnosis.changes import changes_for
from preflight.commands.diagnose.conclusion import Concluded
from preflight.commands.diagnose.investigation import Investigation
from preflight.commands.diagnose.trials import LimitReached, Plan, _result
from preflight.core.facts.remedy import Trial
from preflight.core.facts.serving import EngineFacts
from preflight.core.findings import Status
from preflight.core.report import Facts, Report
from preflight.knowledge.catalogue import finding
from preflight.pipeline.options import RunOptions
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from tests.support.faulty_engine import dozen

RULES = ("engine-start", "illegal-memory-access")
CRASHED = Report(findings=[finding(rule, Status.FAIL, "made up") for rule in RULES])
SERVED = Report(facts=Facts(engine=EngineFacts(pinned="1", url="http://127.0.0.1:1")))


def job_of(recipe):
    return load_jobs([str(recipe)], Overrides())[0]


def dozen_job(folder, name="vllm"):
    """A job with a dozen settings on two GPUs, and the changes that apply to it."""
    job = job_of(dozen(folder, "pass", name, gpus={"arch": "sm_120", "count": 2}))
    return job, changes_for(job, None, RULES)


def investigate(job, crashes, *, confirm=False, max_starts=24):
    """The outcome, the changes' texts and the starts. `crashes` gets the texts of each start but the first."""
    done = [Trial(result="same fault", started=True, failed_rounds=(1,), whole=True)]

    def run(plan: Plan, purpose):
        if len(done) >= max_starts:
            raise LimitReached
        texts = tuple(change.text for change in plan.changes)
        report = CRASHED if crashes(texts) else SERVED
        result = _result(plan, report)
        done.append(Trial(changes=texts, result=result, started=True, failed_rounds=(1,) * (result == "same fault")))
        return done[-1], report

    trials = SimpleNamespace(job=job, done=done, earlier=[], run=run, options=RunOptions(out=job.source.parent))
    try:
        conclusion = Investigation(trials, CRASHED, confirm=confirm).conclude(done[0])
    except LimitReached:
        conclusion = Concluded("unfinished", "")
    return conclusion.outcome, [change.text for change in conclusion.changes], len(done)


def at_random(dice, rate, cure=None):
    return lambda texts: cure not in texts and dice.random() < rate
