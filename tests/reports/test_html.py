"""report.html, as Chromium shows it."""

from xml.etree import ElementTree

import pytest
from reports.made_up import SOURCE, assertion, broken, place, result, stored_run

from qassay.costs import Cost
from qassay.reports.html import write_html
from qassay.reports.plots import gauge_of, plot_results


@pytest.fixture
def show(open_page, tmp_path):
    def show_results(results, pending=(), **options):
        write_html(*stored_run(tmp_path, results, **options), pending=pending)
        return open_page(tmp_path / "report.html")

    return show_results


def test_the_matrix_has_a_cell_for_each_program_and_backend(show):
    page = show(
        [
            result(assertion()),
            result(assertion("fail"), backend="braket:x", cost=Cost(usd=1.5)),
            result(assertion("inconclusive", file="b.qasm"), program="b.qasm"),
            broken("b.qasm", "braket:x"),
        ]
    )
    assert page.locator("#matrix thead th").all_inner_texts() == ["Program", "aer", "braket:x"]
    rows = [row.locator(".chip").all_inner_texts() for row in page.locator("#matrix tr").all()]
    assert rows[1:] == [["✓ pass", "✗ fail"], ["? inconclusive", "! error"]]
    assert "12,000 shots · 1.50 USD" in page.inner_text("#summary")
    assert page.get_by_text("The device is offline.").is_visible()


def test_the_source_marks_the_assertion_and_the_lines_to_suspect(show):
    page = show([result(assertion("fail", suspect_lines=(4, 5), seen="25% all-zero"))])
    assert page.locator(".line").all_inner_texts() == SOURCE.splitlines()
    assert page.locator(".line.fail").all_inner_texts() == ["assert-eq q { 1, 0, 0, 1 }"]
    assert page.locator(".line.suspect").all_inner_texts() == ["h q[0];", "cx q[0], q[1];"]
    assert "Seen: 25% all-zero" in page.inner_text(".line.fail + .findings")


def test_an_assertion_over_several_lines_is_marked_whole(show):
    body = ["assert-eq q {  // not yet }", "  qreg r[2];", "  h r[0];", "}"]
    source = "\n".join([*SOURCE.splitlines()[:5], *body, "x q[0];"])
    page = show([result(assertion())], source=source)
    assert page.locator(".line.pass").all_inner_texts() == body
    assert page.inner_text(".findings + .line") == "x q[0];"


@pytest.mark.parametrize("part", [".card", ".finding"])
def test_the_gauge_draws_what_was_seen_and_the_limit_to_scale(show, part):
    drawn = show([result(assertion("fail"))]).locator(part)
    track = drawn.locator("svg rect").first.bounding_box()
    for selector, value in {"svg .seen": 0.25, "svg .bound": 0.9}.items():
        box = drawn.locator(selector).bounding_box()
        place = (box["x"] + box["width"] / 2 - track["x"]) / track["width"]
        assert place == pytest.approx(value, abs=0.01)


def test_names_comments_and_messages_stay_text(show):
    name = '<img src=x onerror=alert(1)>"{{ 7 * 7 }}.qasm'
    comment = "// </code><script>alert(2)</script> &amp; é"
    page = show(
        [result(assertion(file=name), program=name), broken(name, "<b>x</b>", "<i>no</i>")],
        source=SOURCE + comment,
    )
    assert page.inner_text("#matrix tbody th") == name
    assert page.locator(".line").last.inner_text() == comment
    assert page.inner_text(".note") == "<b>x</b>: <i>no</i>"
    assert page.locator("img, script").count() == 0


def test_a_link_in_the_matrix_unfolds_a_passing_program(show):
    page = show([result(assertion(file=f"{n}.qasm"), program=f"{n}.qasm") for n in range(12)])
    source = page.locator("#program-12 .source")
    assert not source.is_visible()
    page.get_by_role("link", name="11.qasm").click()
    source.wait_for(state="visible", timeout=5_000)


def test_a_long_program_is_shown_around_its_assertions(show):
    source = "x q[0];\n" * 5000 + SOURCE
    page = show([result(assertion("fail", line=5006))], source=source)
    assert page.locator(".line").count() == 32
    assert page.inner_text(".gap") == "4,974 lines not shown"
    assert page.get_attribute(".line.fail", "data-line") == "5006"


def test_a_failing_call_is_shown_among_very_many_passing_ones(show):
    calls = [assertion("fail" if n == 150 else "pass", number=n) for n in range(1, 201)]
    assert show([result(*calls)]).locator(".findings .chip.fail").count() == 1


def test_an_unfinished_run_shows_no_overall_verdict(show):
    page = show([result(assertion())], pending=["ibm:slow"])
    assert page.locator("h1 .chip").count() == 0
    assert page.locator("#matrix td").last.inner_text() == "running"


def test_a_phone_need_not_scroll_the_page_sideways(show):
    arn = "braket:arn:aws:braket:us-east-1::device/qpu/ionq/Forte-Enterprise-1"
    page = show([result(assertion(), backend=arn)], source=SOURCE + "// " + "x" * 500)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_green_range_lies_on_the_side_that_the_margin_calls_right():
    assert gauge_of(assertion("fail")).correct == (0.9, 1)
    assert gauge_of(assertion(kind="sup", observed=0.5, margin=0.4)).correct == (0, 0.9)
    assert gauge_of(assertion(observed=None)) is None


def test_the_plot_is_valid_svg_with_the_failures_first():
    passes = [assertion(number=n) for n in range(50)]
    svg = plot_results([result(*passes, assertion("fail", file="<&\x00>.qasm"))])
    texts = [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert texts[2:5] == ["<&\\x00>.qasm:6", "aer", "✗ fail"]


def test_each_failure_has_its_own_suspects_however_long_the_file(show):
    source = "".join(f"rz({n}) q[0];\n" for n in range(1, 2001)) + SOURCE
    first = assertion("fail", line=2006, suspect_lines=(100,))
    second = assertion("fail", line=2005, number=2, suspect_lines=tuple(range(500, 1000)))
    page = show([result(first, second)], source=source)
    marks = [page.get_attribute(f'.line[data-line="{n}"]', "data-in") for n in (100, 999)]
    assert marks == ["#1", "#2"]


def test_the_likeliest_lines_are_never_folded_away(show):
    repair, lines = "At line 7, remove rz(7) q[0].", tuple(range(1, 900))
    failures = [
        assertion("fail", line=900 + n, suspect_lines=lines, places=(place(n), place(2)))
        for n in (7, 7, 8, 9, 10)
    ]
    failures[0] = failures[0].model_copy(update={"likeliest_repair": repair})
    page = show([result(*failures)], source="".join(f"rz({n}) q[0];\n" for n in range(1, 999)))
    assert page.inner_text(".card .note") == f"Likeliest repair: {repair}"
    best = page.locator(".places li:first-child b:visible").all_inner_texts()
    assert best == [f"bell.qasm:{n}" for n in (7, 8, 9, 10)]
    assert "the same lines as for #1" in page.locator(".card").last.text_content()


def test_one_failures_repeats_do_not_hide_another(show):
    lines = [[6], [6], [6, 5], [6, 4]]
    page = show([
        result(*(assertion("fail", line=n) for n in own), parameters={"t": t})
        for t, own in enumerate(lines)
    ])  # fmt: skip
    titles = page.locator(".card:visible > summary > b:first-of-type").all_inner_texts()
    assert titles == ["bell.qasm:6 [t=0]", "bell.qasm:5 [t=2]", "bell.qasm:4 [t=3]"]


def test_a_row_says_which_call_turn_and_assertion_it_judges(show):
    turns = [assertion(number=n, calls=(9,)) for n in (1, 2)]
    page = show([result(*turns, assertion(number=3, text="assert-sup q;"))])
    rows = page.locator(".finding > :first-child").all_inner_texts()
    assert "called on line 9, turn 2 of 2\nassert-eq q" in rows[1]
    assert "assert-sup q;" in rows[2]


def test_a_wide_body_is_folded(show):
    page = show([result(assertion(line=1))], source="assert-eq q {\n" + "h q[0];\n" * 200 + "}\n")
    assert page.locator(".line").count() == 5
    assert page.inner_text(".gap") == "197 lines not shown"
