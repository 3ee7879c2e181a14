"""Findings from a log, and a user's own signatures. The lines are made up."""

import pytest

from preflight.checks.log.problems import check_problems, check_warnings
from preflight.core.config.signatures import Signature
from preflight.core.errors import InputError
from preflight.knowledge.catalogue import rules
from preflight.knowledge.signatures import FILES, entries
from preflight.pipeline.user_knowledge import read_user_knowledge
from tests.support.loglines import ILLEGAL, scan_log, vllm

NO_GRAPHS = vllm("CUDAGraphMode.FULL is not supported with X; setting cudagraph_mode=NONE", "WARNING")


@pytest.fixture
def judge(tmp_path):
    def run(*lines, args=(), knowledge="signatures: []"):
        (tmp_path / "engine.log").write_text("\n".join(lines))
        (tmp_path / "own.yaml").write_text(knowledge)
        log = scan_log(tmp_path / "engine.log", extra=read_user_knowledge(tmp_path / "own.yaml").signatures)
        return [*check_problems(log, args=args), *check_warnings(log)]

    return run


def verdicts(findings):
    return [(finding.rule, finding.status.value) for finding in findings]


def test_a_crash_fails_and_an_unknown_warning_is_noted(judge):
    findings = judge(vllm("Gremlin seen", "WARNING"), ILLEGAL)
    assert verdicts(findings) == [("illegal-memory-access", "fail"), ("unrecognized-warning", "info")]
    assert findings[0].required and "CUDA_LAUNCH_BLOCKING" in findings[0].fix


@pytest.mark.parametrize(
    ("lines", "args", "status"),
    [
        ([], [], "warn"),
        ([], ["--attention-backend", "triton"], "warn"),
        ([], ["--enforce-eager"], "info"),
        ([vllm("non-default args: {'enforce_eager': True}")], [], "info"),
    ],
)
def test_what_was_asked_for_is_no_alarm(judge, lines, args, status):
    assert verdicts(judge(*lines, NO_GRAPHS, args=args)) == [("cuda-graphs-off", status)]


def test_own_signatures_come_first_and_may_have_own_rules(judge):
    knowledge = """
    signatures:
      - {contains: setting cudagraph_mode, means: harmless, source: ours}
      - {contains: Gremlin, pattern: 'Gremlin \\d+', rule: gremlin, severity: fatal, message: a gremlin, source: ours}
    """
    findings = judge(NO_GRAPHS, "Gremlin none", "Gremlin 7", knowledge=knowledge)
    assert verdicts(findings) == [("gremlin", "fail")]
    assert findings[0].evidence[0].line == 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("contains: abc, means: harmless, pattern: '(x'", r"own\.yaml:1.*not a regular expression: missing \)"),
        ("contains: abc, means: harmless, pattern: '(?P<kernel>x)'", "the group 'kernel' has no meaning"),
        ("contains: abc, means: choice, component: moe", "needs 'name'"),
        ("contains: abc, means: harmless, versions: new", "not a version range"),
        ("contains: a, means: harmless", "at least 3 printable characters"),
    ],
)
def test_a_bad_signature_is_explained(judge, keys, message):
    with pytest.raises(InputError, match=message):
        judge("", knowledge=f"signatures: [{{{keys}, source: ours}}]")


@pytest.mark.parametrize("file", FILES)
def test_the_shipped_signatures_are_valid_and_have_rules(file):
    signatures = [Signature.model_validate(entry) for entry in entries(file)]
    assert {rule for each in signatures for rule in (each.rule, *each.explains) if rule} <= rules().keys()


def test_an_own_rule_can_be_asked_for(judge):
    own = "signatures: [{contains: Gremlin, rule: gremlin, message: a gremlin, asked_by: --gremlins, source: made up}]"
    findings = judge(vllm("Gremlin seen", "WARNING"), args=["--gremlins"], knowledge=own)
    assert verdicts(findings) == [("gremlin", "info")]
