"""What a trial says about a fault, on made-up findings."""

import pytest

from preflight.checks.diagnosis.faults import Fault, gpus_named, machine_warnings, rounds_needed
from preflight.checks.serving.untested import not_offered, too_weak
from preflight.core.facts.host import Gpu
from preflight.core.facts.probes.offer import Offer
from preflight.core.facts.remedy import Trial
from preflight.core.facts.serving import EngineFacts
from preflight.core.findings import Status
from preflight.core.report import Facts, Report
from preflight.knowledge.catalogue import finding

SERVED = Facts(engine=EngineFacts(pinned="1", url="http://127.0.0.1:1"), offer=Offer(context_tokens=8192))


def found(rule, status=Status.FAIL, test=None, **keys):
    return finding(rule, status, keys.pop("message", "made up"), **keys).model_copy(update={"test": test})


def of_test(test, made):
    return made.model_copy(update={"test": test})


@pytest.mark.parametrize(
    ("trial", "result"),
    [
        ([found("images", test="images")], "same fault"),
        ([found("images", Status.PASS, "images")], "passed"),
        ([found("broken-output", test="answers")], "other fault"),
        ([of_test("images", not_offered("images", "no projector"))], "hidden"),
        ([of_test("images", too_weak("images", "it misses the easy case"))], "hidden"),
        ([found("images", Status.UNKNOWN, "images", required=True)], "hidden"),
        ([found("images", Status.PASS, "images"), found("native-kernels", Status.UNKNOWN, required=True)], "hidden"),
        ([], "hidden"),
    ],
)
def test_only_a_test_that_ran_and_passed_is_a_pass(trial, result):
    assert Fault(Report(findings=[found("images", test="images")], facts=SERVED)).judge(trial, SERVED, ()) == result


def test_a_shorter_context_hides_a_fault_unless_that_is_the_price():
    fault = Fault(Report(findings=[found("long-context", test="long-context")], facts=SERVED))
    trial = [found("long-context", Status.PASS, "long-context")]
    shorter = SERVED.model_copy(update={"offer": Offer(context_tokens=2048)})
    assert (fault.judge(trial, shorter, ()), fault.judge(trial, shorter, ["long-context"])) == ("hidden", "passed")


def test_two_failed_starts_are_the_same_fault_only_with_the_same_cause():
    fault = Fault(Report(findings=[found("engine-start"), found("out-of-memory")]))
    assert fault.judge([found("engine-start"), found("out-of-memory", message="less")], Facts(), ()) == "same fault"
    assert fault.judge([found("engine-start"), found("bad-argument")], Facts(), ()) == "other fault"
    assert fault.seen == {"out-of-memory"}


def test_a_narrow_link_explains_a_slow_run_but_no_garbage():
    link = found("pcie-link", Status.WARN, message="GPU 1 (slot 4) runs at x4")
    facts = Facts.model_construct(gpus=(Gpu.model_construct(index=1),))
    assert machine_warnings(Report.model_construct(findings=(link, found("throughput")), facts=facts)) == [link]
    assert machine_warnings(Report.model_construct(findings=(link, found("broken-output")), facts=facts)) == []


def test_a_time_is_no_gpu():
    lost = found("gpu-lost", message="GPU 0 (slot 11): the driver lost the GPU 12 s into the run")
    assert gpus_named([lost, found("xid", message="GPUs 2, 3 and 5 are slow")]) == {0, 2, 3, 5}


def test_a_rarer_fault_needs_more_rounds():
    def needed(rounds, failed, final=False):
        return rounds_needed(
            [Trial(result="same fault", started=True, rounds=rounds, failed_rounds=failed)], final=final
        )

    assert needed(3, (1, 2, 3)) < needed(10, (1, 4, 10)) < needed(10, (1, 4, 10), final=True)
    assert 0.7 ** needed(10, (1, 4, 10)) < 0.05


@pytest.mark.parametrize("died", [[found("engine-died")], []])
@pytest.mark.parametrize(("offered", "result"), [(None, "passed"), (True, "hidden")])
def test_a_feature_that_was_never_offered_hides_no_crash(died, offered, result):
    def facts(tools):
        return SERVED.model_copy(update={"offer": Offer(tools=tools)})

    failures = [found("request-failed", test=test) for test in ("tool-call", "multilingual")]
    fault = Fault(Report(findings=[*failures, *died], facts=facts(offered)))
    trial = [of_test("tool-call", not_offered("tool-call", "none")), found("multilingual", Status.PASS, "multilingual")]
    assert fault.judge(trial, facts(False), ()) == result


def test_a_refusal_in_a_rehearsal_needs_no_confirmation_despite_its_traceback():
    assert Fault(Report(findings=[found("rehearsal"), found("engine-crash")])).is_certain
    assert not Fault(Report(findings=[found("engine-start"), found("engine-crash")])).is_certain
