"""A run as JUnit XML: a test case for each finding, and one for the verdict."""

from collections import Counter
from xml.etree.ElementTree import Element, indent, tostring

from preflight.core.blocks import Diagnosis, rule_of, status_word
from preflight.core.findings import Finding, Status, Verdict
from preflight.core.runs import RunReport
from preflight.report.handover.markup import add
from preflight.report.handover.verdict import caveats, status_summary

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def to_junit(run: RunReport) -> str:
    root, name = Element("testsuites", name="preflight"), f"{run.recipe}.{run.engine}"
    when = run.started.removesuffix("Z")
    suite = add(root, "testsuite", name=name, hostname=run.machine, timestamp=when, time=run.duration_s)
    properties = add(suite, "properties")
    values = {"verdict": run.verdict.value, "engine_version": run.engine_version, "harness": run.harness}
    for key, value in values.items():
        add(properties, "property", name=key, value=value)
    _add_verdict(add(suite, "testcase", classname=name, name="verdict", time=run.duration_s), run)
    seen: Counter[str] = Counter()
    for found in run.findings:
        label = rule_of(found)
        seen[label] += 1  # viewers merge test cases of the same name, so a pass could hide a failure
        label += f" #{seen[label]}" if seen[label] > 1 else ""
        _add_finding(add(suite, "testcase", classname=name, name=label, time=0), found)
    counts = {key: str(len(suite.findall(f"testcase/{tag}"))) for key, tag in _COUNTS.items()}
    for element in (root, suite):
        element.attrib |= {"tests": str(len(run.findings) + 1), **counts}
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_verdict(case: Element, run: RunReport) -> None:
    message = f"{run.verdict.value}: {status_summary(run.findings)}"
    text = "\n".join([message, *caveats(run)])
    if run.verdict is Verdict.ACCEPTED:
        add(case, "system-out", text)
    else:
        add(case, "failure" if run.verdict is Verdict.REJECTED else "error", text, message=message, type="verdict")


def _add_finding(case: Element, found: Finding) -> None:
    message = f"{status_word(found.status)}: {found.message}"
    evidence = [f"{each.place}: {each.text}" for each in found.evidence]
    text = "\n".join([message, *evidence, *(f"{name}: {note}" for name, note in Diagnosis(found).notes)])
    if found.blocks:
        add(case, "failure" if found.status is Status.FAIL else "error", text, message=message, type=found.rule)
    elif found.status in (Status.UNKNOWN, Status.WAIVED, Status.SKIPPED):
        add(case, "skipped", text, message=message)
    else:
        add(case, "system-out", text)
