"""JUnit XML. It has a failure or an error exactly when the exit code is not 0."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import printable
from matchrun.reports.content.cases import explain_failure
from matchrun.reports.content.overview import reasons
from matchrun.reports.content.result import Result
from matchrun.scoring.outcomes import Outcome


def render(result: Result) -> str:
    name = f"matchrun.{result.header.target.name}" if result.header else "matchrun"
    suite, is_red = Element("testsuite", name=name), result.verdict is Verdict.FAIL
    held_against = defaultdict(list)
    for finding in result.check.deciding if is_red else ():
        for case_id in finding.case_ids:
            held_against[case_id].append(finding.sentence)
    for outcome in result.outcomes:
        _add_case(suite, outcome, held_against.get(outcome.case.case_id, []))
    # No case need be behind the exit code: a bound, a doubt, no baseline, another scale.
    if result.exit_code and (result.gate or suite.find("*/error") is None):
        _add_gate(suite, "failure" if is_red else "error", "; ".join(reasons(result)))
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


def _add_case(suite: Element, outcome: Outcome, held_against: list[str]) -> None:
    seconds = f"{(outcome.answer.latency_ms or 0) / 1000:.3f}"
    name = printable(outcome.case.case_id)
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name, time=seconds)
    if outcome.passed and not held_against:
        return
    if outcome.error is not None:
        kind, lines = "error", [printable(outcome.error)]
    else:
        why = explain_failure(outcome) if outcome.failed else []
        kind, lines = "failure", ["  ".join(line).rstrip() for line in why]
        lines += map(printable, held_against)
    if outcome.case.quarantined:
        kind, lines = "skipped", [f"quarantined {kind}", *lines]
    elif kind == "failure" and not held_against:
        kind, lines = "skipped", ["a failure that no gate holds against the run", *lines]
    detail = SubElement(case, kind, message=lines[0])
    detail.text = "\n".join([printable(outcome.case.application_title), *lines])
