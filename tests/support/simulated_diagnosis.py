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
_UP = Facts(engine=EngineFacts(pinned="1", url="http://127.0.0.1:1"))
SERVED = Report(facts=_UP, findings=[finding("answers", Status.PASS, "made up").model_copy(update={"test": "answers"})])
GARBLED = Report(facts=_UP, findings=[SERVED.findings[0].model_copy(update={"status": Status.FAIL})])


def failed_start(rule):
    return Report(findings=[finding(each, Status.FAIL, "made up") for each in ("engine-start", rule)])


def job_of(recipe):
    return load_jobs([str(recipe)], Overrides())[0]


def dozen_job(folder, name="vllm"):
    """A job with a dozen settings on two GPUs, and the changes that apply to it."""
    job = job_of(dozen(folder, "pass", name, gpus={"arch": "sm_120", "count": 2}))
    return job, changes_for(job, None, RULES)


def investigate(job, crashes, *, confirm=False, max_starts=24):
    """The outcome, the changes' texts and the starts. `crashes` gets the texts of each start but the first.

    It may also return the start's report.
    """
    done = [Trial(result="same fault", started=True, failed_rounds=(1,), whole=True)]

    def run(plan: Plan, purpose):
        if len(done) >= max_starts:
            raise LimitReached
        texts = tuple(change.text for change in plan.changes)
        report = shown if isinstance(shown := crashes(texts), Report) else CRASHED if shown else SERVED
        result = _result(plan, report)
        failed = (1,) * (result == "same fault")
        done.append(Trial(changes=texts, result=result, started=True, failed_rounds=failed, whole=plan.whole))
        return done[-1], report

    trials = SimpleNamespace(job=job, done=done, earlier=[], run=run, options=RunOptions(out=job.source.parent))
    investigation = Investigation(trials, CRASHED, confirm=confirm)
    try:
        conclusion = investigation.conclude(done[0])
    except LimitReached:
        conclusion = investigation.likely or Concluded("unfinished", "")
    return conclusion.outcome, [change.text for change in conclusion.changes], len(done)


def at_random(dice, rate, cure=None):
    return lambda texts: cure not in texts and dice.random() < rate
