"""JUnit XML: a wrong answer is a failure, and no answer is an error."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from matchrun.gate.assessment import Assessment, Verdict
from matchrun.reports.findings import explain_failure
from matchrun.reports.wording import reasons
from matchrun.scoring.outcomes import Outcome
from matchrun.text import printable


def render(assessment: Assessment) -> str:
    name = f"matchrun.{assessment.header.target.name}" if assessment.header else "matchrun"
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=name)
    for outcome in assessment.outcomes:
        _add_case(suite, outcome, name)
    # A gate can be red while every case passes: a broken --min, or no baseline.
    if assessment.gate and assessment.verdict is not Verdict.PASS:
        gate = SubElement(suite, "testcase", classname=name, name="(gate)")
        kind = "failure" if assessment.verdict is Verdict.FAIL else "error"
        SubElement(gate, kind, message=printable("; ".join(reasons(assessment))))
    for element in (root, suite):
        element.set("tests", str(len(suite)))
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(total, str(len(suite.findall(f"*/{tag}"))))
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
