"""Every form of report opens with the answer, and shows a failure's places alike."""

import html
import re

import pytest
from reports.made_up import SOURCE, assertion, place, result, stored_run

from qassay.api.results import Verification
from qassay.reports import markdown
from qassay.reports.html import write_html
from qassay.reports.junit import write_junit
from qassay.reports.sarif import write_sarif
from qassay.reports.terminal import print_report

FORMS = ["terminal", "repr", "notebook", "page", "junit", "markdown", "sarif"]
PLACES = (
    place(7, file="lib.py", code="qc.x(7)", why="remove it"),
    place(3, file="lib.py", code="qc.h(3)", tied=True),
    place(31, file="lib.py", code="qc.z(1)", also_lines=(29, 33), changes_input=True),
)


@pytest.fixture
def shown(tmp_path, capsys):
    def show(form, found):
        run, report = stored_run(tmp_path, [found])
        path = tmp_path / "report.html"
        if form == "terminal":
            print_report(report)
            return capsys.readouterr().out
        if form == "markdown":
            return re.sub(r"\\(.)", r"\1", markdown.verdicts(report))
        if form in ("repr", "notebook"):
            verification = Verification(found, SOURCE, None)
            return repr(verification) if form == "repr" else verification._repr_html_()
        if form == "page":
            write_html(run, report)
        else:
            {"junit": write_junit, "sarif": write_sarif}[form](path, report)
        return html.unescape(path.read_text())

    return show


@pytest.mark.parametrize("form", FORMS)
def test_the_answer_comes_first_and_then_the_places_in_order(shown, form):
    failure = assertion("fail", places=PLACES, suspect_lines=tuple(range(1, 32)), proved=False)
    text = shown(form, result(failure))
    answer = "The program is wrong, most likely at lib.py:7 or at a line that fits as well."
    assert text.index(answer) < text.index("It is a fail.")
    parts = ["qc.x(7)", "remove it", "qc.h(3)", "it fits as well as the one before", "qc.z(1)"]
    parts += ["from line 29 to 33", "changes the test", "In all, 31 lines"]
    assert sorted(parts, key=text.index) == parts


@pytest.mark.parametrize("form", FORMS)
def test_many_failures_show_their_common_places_once(shown, form):
    failures = [assertion("fail", number=n, line=n, places=PLACES) for n in (4, 5, 6)]
    text = shown(form, result(*failures, assertion("fail", places=(place(9, code="other"),))))
    if form == "markdown":  # Its summary explains three.
        text = markdown.evidence(result(*failures, assertion("fail", places=(place(9),))))
    assert text.count("qc.x(7)") == 1
    assert "bell.qasm:9" in text.replace("\\", "")


@pytest.mark.parametrize("form", ["terminal", "junit", "markdown", "sarif"])
def test_a_failure_without_places_still_gives_its_lines(shown, form):
    failure = assertion("fail", suspect_lines=(4, 5), suspect_includes={"lib.inc": (2,)})
    text = shown(form, result(failure))
    assert "look at lines 4, 5" in text
    assert "And in lib.inc: line 2" in text


@pytest.mark.parametrize("form", ["repr", "notebook"])
def test_python_quotes_those_lines(shown, form):
    assert "4 | h q[0];" in shown(form, result(assertion("fail", suspect_lines=(4, 5))))


@pytest.mark.parametrize("form", ["terminal", "repr", "notebook", "page", "junit", "markdown"])
def test_qubits_that_the_counts_cannot_tell_apart_are_said_to_be_so(shown, form):
    failure = assertion("fail", alike_qubits=("q[0]", "q[1]"), likeliest_repair="Remove it.")
    said = "the counts cannot tell q[0], q[1] apart, so the place comes from simulation"
    assert said in shown(form, result(failure))


@pytest.mark.parametrize("form", ["terminal", "page", "markdown"])
def test_a_real_bug_comes_before_a_poor_device(shown, form):
    text = shown(form, result(assertion("fail"), device_failure="It says nothing against it."))
    assert text.index("The program is wrong") < text.index("It says nothing against it.")


def test_a_wrong_program_comes_before_one_that_a_device_failed(tmp_path):
    results = [result(assertion("fail", proved=True)), result(assertion("fail"), program="b.qasm")]
    run, report = stored_run(tmp_path, results)
    write_html(run, report)
    page = (tmp_path / "report.html").read_text()
    for text in page, page[page.index('class="card') :], markdown.verdicts(report):
        assert text.index("The program is wrong") < text.index("The program is right")


@pytest.mark.parametrize("form", ["page", "notebook"])
def test_a_places_code_stays_text(tmp_path, form):
    odd = place(1, file="<i>.py", code="<script>", why="<img>")
    found = result(assertion("fail", places=(odd,)))
    write_html(*stored_run(tmp_path, [found]))
    page = (tmp_path / "report.html").read_text()
    text = page if form == "page" else Verification(found, SOURCE, None)._repr_html_()
    assert "&lt;script&gt;" in text
    assert not re.search(r"<script>|<img>|<i>\.py", text)
