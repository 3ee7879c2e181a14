"""The terminal says which of the unchecked things keep a run from being accepted."""

from preflight.core.findings import Status
from preflight.core.report import Report
from preflight.knowledge.catalogue import finding
from preflight.report.terminal.console import make_console, print_findings, print_verdict

NEEDED = finding("order", Status.UNKNOWN, "the link was not seen", required=True)
OPTIONAL = finding("gpu-code", Status.UNKNOWN, "the libraries were not read", required=False)


def shown(capsys, *findings):
    print_findings(make_console(), findings)
    print_verdict(make_console(), Report(findings=findings))
    return capsys.readouterr().out


def test_a_required_unknown_comes_last_and_is_named(capsys):
    text = shown(capsys, NEEDED, OPTIONAL)
    assert text.index("[gpu-code]") < text.index("[order]")
    assert text.endswith("INCOMPLETE: 2 not checked\nOf those not checked, the verdict needs: order\n")


def test_nothing_is_added_where_all_are_alike(capsys):
    assert shown(capsys, NEEDED).endswith("INCOMPLETE: 1 not checked\n")
    assert shown(capsys, OPTIONAL).endswith("ACCEPTED: 1 not checked\n")
