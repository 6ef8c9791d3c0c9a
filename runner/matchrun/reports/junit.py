"""JUnit XML: a wrong answer is a failure, and no answer is an error."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import printable
from matchrun.reports.explanations import explain_failure
from matchrun.reports.report import Report
from matchrun.reports.wording import reasons
from matchrun.scoring.outcomes import Outcome


def render(report: Report) -> str:
    name = f"matchrun.{report.header.target.name}" if report.header else "matchrun"
    suite = Element("testsuite", name=name)
    for outcome in report.outcomes:
        _add_case(suite, outcome, name)
    # The exit code can be red while every case passes: a drop, no baseline, another scale.
    if report.exit_code and (report.gate or not report.unanswered):
        kind = "failure" if report.verdict is Verdict.FAIL else "error"
        _add_gate(suite, kind, "; ".join(reasons(report)))
    return _document(suite)


def render_no_verdict(why: str) -> str:
    suite = Element("testsuite", name="matchrun")
    _add_gate(suite, "error", f"no verdict: {why}")
    return _document(suite)


def _add_gate(suite: Element, kind: str, message: str) -> None:
    gate = SubElement(suite, "testcase", classname=suite.attrib["name"], name="(gate)")
    SubElement(gate, kind, message=printable(message))


def _document(suite: Element) -> str:
    root = Element("testsuites")
    root.append(suite)
    for element in (root, suite):
        element.set("tests", str(len(suite)))
        element.set("failures", str(len(suite.findall("*/failure"))))
        element.set("errors", str(len(suite.findall("*/error"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))  # Jenkins' schema has it only here.
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_case(suite: Element, outcome: Outcome, suite_name: str) -> None:
    seconds = f"{(outcome.answer.latency_ms or 0) / 1000:.3f}"
    name = printable(outcome.case.case_id)
    case = SubElement(suite, "testcase", classname=suite_name, name=name, time=seconds)
    if outcome.passed:
        return
    if outcome.error is not None:
        kind, lines = "error", [printable(outcome.error)]
    else:
        kind, lines = "failure", ["  ".join(line).rstrip() for line in explain_failure(outcome)]
    if outcome.case.quarantined:
        kind, lines = "skipped", [f"quarantined {kind}", *lines]
    detail = SubElement(case, kind, message=lines[0])
    detail.text = "\n".join([printable(outcome.case.application_title), *lines])
