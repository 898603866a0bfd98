"""A report as SARIF 2.1.0, which puts each failure on its line in a pull request or an editor."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from qassay.errors import QassayError
from qassay.files import read_text, write_text
from qassay.reports.answers import brief, why
from qassay.reports.places import evidence_for, where_to_look
from qassay.reports.text import printable
from qassay.verdicts.answer import answer_of
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict

_RULES = {
    "wrong-program": ("error", "An assertion fails.", "Look at the lines listed, in order."),
    "device-failed": ("error", "The device or its compiler failed.", "Try another device."),
    "inconclusive": ("warning", "An assertion is undecided.", "The message says what would help."),
    "not-judged": ("error", "A program could not be judged.", "The message says why."),
}
# GitHub shows no more of one result, and hashes so many characters from the start of a line.
_MAX_LOCATIONS = _HASHED_CHARACTERS = 100


class _Remark(NamedTuple):
    file: str
    line: int
    text: str


def write_sarif(path: Path, report: Report) -> None:
    """Write one result for each line and rule, however many assertions and backends point there."""
    groups = defaultdict(list)
    for rule, main, related in (found for result in report.results for found in _findings(result)):
        groups[rule, main.file, main.line].append((main, related))
    root = next((p for p in (Path.cwd(), *Path.cwd().parents) if (p / ".git").exists()), Path.cwd())
    results = []
    for (rule, file, line), group in groups.items():
        main, others = group[0][0], len(group) - 1
        related = list(dict.fromkeys(remark for _, remarks in group for remark in remarks))
        more = f"\nAnd {others:,} more like it." if others else ""
        results.append({
            "ruleId": rule,
            "level": _RULES[rule][0],
            "message": _message(main.text + more),
            "locations": [_location(main, root)],
            "relatedLocations": [
                {"id": number, "message": _message(remark.text), **_location(remark, root)}
                for number, remark in enumerate(related[:_MAX_LOCATIONS], 1)
            ],
            "partialFingerprints": _fingerprints(file, line),
        })  # fmt: skip
    rules = [
        {"id": rule, "defaultConfiguration": {"level": level}, "help": {"text": advice}}
        | {"shortDescription": {"text": title}, "fullDescription": {"text": f"{title} {advice}"}}
        for rule, (level, title, advice) in _RULES.items()
    ]
    errors = [result.message or "" for result in report.results if result.verdict is Verdict.ERROR]
    invocation = {
        "executionSuccessful": len(errors) < len(report.results) or not errors,
        "toolExecutionNotifications": [{"level": "error", "message": _message(e)} for e in errors],
    }
    run = {
        "tool": {"driver": {"name": "qassay", "version": version("qassay"), "rules": rules}},
        "originalUriBaseIds": {"%SRCROOT%": {"uri": root.as_uri().rstrip("/") + "/"}},
        "invocations": [invocation],
        "results": results,
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0"}
    write_text(path, json.dumps(log | {"runs": [run]}, indent=1) + "\n")


def _findings(result: Result) -> Iterator[tuple[str, _Remark, Sequence[_Remark]]]:
    """Yield the rule of each thing that did not pass, its main location, and the related ones."""
    if result.verdict is Verdict.ERROR:
        named = re.match(r"(.+?):(\d+):", result.message or "")
        file, line = (named[1], int(named[2])) if named else (result.program, 1)
        if os.path.isfile(file):  # noqa: PTH113 - It bears a name that is too long.
            yield "not-judged", _Remark(file, line, f"{result.answer}\n{result.message}"), ()
    if result.device_failure:
        text = f"{result.answer}\n{result.device_failure}"
        yield "device-failed", _at(result.assertions[0], text), ()
    for a in (a for a in result.assertions if a.verdict is not Verdict.PASS):
        rule = "device-failed" if a.proved else "wrong-program"
        rule = rule if a.verdict is Verdict.FAIL else "inconclusive"
        about = f"{a.verdict.upper()} at {a.at}, {result.title}: {brief(a.text)}"
        text = "\n".join([answer_of(result, a), about, why(a), *where_to_look(a)])
        own = _at(a, about)
        places = [_Remark(place.file, place.line, evidence_for(place)) for place in a.places]
        main = (places or [own])[0]._replace(text=text)
        yield rule, main, [own, *places[1:]] if places else ()


def _at(a: AssertionResult, text: str) -> _Remark:
    """Return a remark on an assertion's line. That of a comparison is in no file of the user's."""
    file, _, number = a.at.rpartition(":")
    if not number.isdigit() or (a.kind == "equiv" and " vs " in file):
        return _Remark(a.file.partition(" vs ")[0], 1, text)
    return _Remark(file, int(number), text)


def _message(text: str) -> dict[str, str]:
    """Return text in which nothing reads as a placeholder or a link (sections 3.11.5 and 6)."""
    text = printable(text).replace("\\", "\\\\").replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[][]", r"\\\g<0>", text) if "](" in text else text}


def _location(remark: _Remark, root: Path) -> dict[str, Any]:
    path = Path(os.path.realpath(remark.file))
    where = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        uri = quote(os.fsencode(path.relative_to(root).as_posix()))
        where = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": where, "region": {"startLine": remark.line}}}


def _fingerprints(file: str, line: int) -> dict[str, str]:
    """Return the hash by which GitHub knows a line that has moved, as `upload-sarif` makes it."""
    with suppress(QassayError, IndexError):
        text = re.sub("[ \t]", "", read_text(Path(file))) + "\uffff"
        starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
        windows = [text[start : start + _HASHED_CHARACTERS] for start in starts[:line]]
        value, own = 0, windows[line - 1]
        for character in own.ljust(_HASHED_CHARACTERS, "\0"):
            value = (37 * value + ord(character)) % 2**64
        return {"primaryLocationLineHash": f"{value:x}:{windows.count(own)}"}
    return {}
