"""A report as JUnit XML, which CI systems show as tests."""

from collections import Counter
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from qassay.files import write_text
from qassay.reports.answers import DEVICE, device_words, facts, failed_devices, placed
from qassay.reports.places import ShownPlaces, shown_under, where_to_look
from qassay.reports.text import one_line, xml_safe
from qassay.verdicts.answer import answer_of
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict

# Inconclusive is an error, not a skip: CI would show a skipped test as nothing to worry about.
_TAGS = {Verdict.FAIL: "failure", Verdict.INCONCLUSIVE: "error", Verdict.ERROR: "error"}
_PROPERTIES = {"noise", "control_shots", "device_ratio", "device_ratio_low", "device_ratio_high"}


def write_junit(path: Path, report: Report) -> None:
    """Write a suite for each program on each backend, with a case for each assertion."""
    root = ElementTree.Element("testsuites", name="qassay")
    for result in report.results:
        _add_suite(root, result)
    for result in failed_devices(report.results):
        _add_device(root, result)
    _count(root)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _add_suite(root: ElementTree.Element, result: Result) -> None:
    suite = _add(root, "testsuite", name=result.title)
    add_case = partial(_add, suite, "testcase", classname=result.title)
    if result.control_shots:
        properties = _add(suite, "properties")
        for name, value in result.model_dump(include=_PROPERTIES, exclude_none=True).items():
            _add(properties, "property", name=name, value=value)
    remarks = [result.answer, *result.notes]  # And whatever a passed case has no place for.
    names, shown = Counter[str](), ShownPlaces()
    for place, assertion in placed(result):
        name = f"line {assertion.line}: {one_line(assertion.text, 80)}"
        if assertion.calls:
            name += f" (called from line {', then '.join(map(str, assertion.calls))})"
        names[name] += 1
        if names[name] > 1:  # CI systems keep only one of two cases with the same name.
            name += f" #{names[name]}"
        case = add_case(name=name, file=assertion.file, line=assertion.line)
        if assertion.verdict in _TAGS:
            tag = _TAGS[assertion.verdict]
            answer = answer_of(result, assertion)
            problem = _add(case, tag, type=assertion.verdict, message=answer)
            look = where_to_look(assertion, earlier=shown_under(assertion, place, shown))
            problem.text = xml_safe("\n".join([answer, *_details(assertion), *look]))
        else:
            remarks += (f"{place}: {about}: {fact}" for about, fact in facts(assertion).items())
    if Verdict.worst(a.verdict for a in result.assertions) != result.verdict or not names:
        case = add_case(name="run", file=result.program)
        if result.verdict in _TAGS:
            message = result.message or result.verdict
            _add(case, _TAGS[result.verdict], type=result.verdict, message=message)
    if words := device_words(result):
        remarks.append(f"Device: {words}")
    _add(suite, "system-out").text = xml_safe("\n".join(remarks))
    _count(suite)


def _add_device(root: ElementTree.Element, result: Result) -> None:
    """Add a suite of the device's own, so that CI blames no program for it."""
    title = f"device {result.backend}"
    suite = _add(root, "testsuite", name=title)
    case = _add(suite, "testcase", classname=title, name="errs no more than its limit")
    _add(case, "failure", type=DEVICE, message=result.device_failure).text = device_words(result)
    _count(suite)


def _details(assertion: AssertionResult) -> list[str]:
    found = {
        "Expected": assertion.expected,
        "Seen": assertion.seen,
        "Shots": assertion.shots,
        **facts(assertion),
    }
    lines = [f"{name}: {value}" for name, value in found.items() if value]
    return [f"{assertion.at}: {assertion.reason}", *lines]


def _add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: xml_safe(str(v)) for k, v in values.items()})


def _count(element: ElementTree.Element) -> None:
    for name, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
        element.set(name, str(len(element.findall(f".//{tag}"))))
