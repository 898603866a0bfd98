"""What the score, the history, a sweep and a study show, at both widths and in both themes."""

import json
import math
import re

import pytest
from reports import hard_scenes, scenes
from reports.test_in_a_browser import READ_TEXT, is_in_view

pytestmark = pytest.mark.slow

SCENES = {
    name: getattr(hard_scenes, name) for name in ("adder", "long_loop", "edited", "sweep", "energy")
}

# The numbers that stand on two lines.
BROKEN_FIGURES = r"""() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.checkVisibility()) continue;
    for (const figure of walker.currentNode.data.matchAll(/\d[\d.,\/]*\d%?/g)) {
      const range = document.createRange();
      range.setStart(walker.currentNode, figure.index);
      range.setEnd(walker.currentNode, figure.index + figure[0].length);
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) found.push(figure[0]);
    }
  }
  return found;
}"""

BOXES = "all => all.map(e => e.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    found = {name: scene(folder)[0] for name, scene in SCENES.items()}
    return found | {"study": scenes.study(folder)}


@pytest.fixture(params=[(390, "light"), (390, "dark"), (1280, "light"), (1280, "dark")], ids=str)
def show(request, pages, open_page):
    width, scheme = request.param

    def show_page(name):
        page = open_page(pages[name])
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        return page

    return show_page


def middle(box):
    return box["left"] + box["width"] / 2, box["top"] + box["height"] / 2


def covers(box, point):
    return (
        box["left"] <= point[0] <= box["right"] and box["top"] - 1 <= point[1] <= box["bottom"] + 1
    )


@pytest.mark.parametrize("name", ["adder", "edited", "sweep", "energy"])
def test_all_text_can_be_read(show, name):
    page = show(name)
    texts, _ = page.evaluate(READ_TEXT)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert [t for t in texts if t["size"] < 11 or t["contrast"] < 4 or not t["reachable"]] == []


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("adder", r".* would catch [\d.]+% of single-gate bugs, for the one input tried\."),
        ("edited", r".* at pair.qasm:\d+ now fails, most likely from a bug in the program\."),
        ("study", r".* misses [\d.]+% of the \d+ single-gate edits made to 2 circuits\."),
    ],
)
def test_a_page_opens_with_its_answer(show, name, sentence):
    page = show(name)
    first = page.locator("h1 ~ :visible").first
    assert re.fullmatch(sentence, first.inner_text())
    assert is_in_view(page, first)


def test_a_survivor_is_shown_on_its_line_of_the_include(show):
    page = show("adder")
    link = page.get_by_role("link", name="lib/adder.inc").first
    number = int(link.inner_text().rpartition(":")[2])
    link.click()
    line = page.locator("details[open]:has(:target)")
    written = hard_scenes.LIBRARY.split("\n")[number - 1]
    assert line.locator("summary code").inner_text() == written
    assert re.search(r"called from adder.qasm:\d+", line.inner_text())
    assert page.locator(".line:has-text('majority a[0]') .tally").all_inner_texts() == ["", ""]


def test_the_score_breaks_no_figure(show):
    page = show("long_loop")
    line = page.locator(".line:has-text('for int')")
    assert re.fullmatch(r"\d{4}/\d{4}", line.locator(".tally").inner_text())
    fits = "e => e.scrollWidth <= e.clientWidth"
    assert line.locator(".tally").evaluate(fits)
    assert line.evaluate("e => getComputedStyle(e, '::before').whiteSpace") == "nowrap"
    assert page.evaluate(BROKEN_FIGURES) == []
    page = show("adder")
    page.locator("summary").first.click()
    assert page.evaluate(BROKEN_FIGURES) == []


def test_the_history_draws_no_pass_in_the_red(show):
    page = show("edited")
    passes = page.locator("circle.pass").evaluate_all(BOXES)
    red = page.locator(".wrong").evaluate_all(BOXES)
    assert len(passes) == 9
    assert not any(covers(area, middle(dot)) for dot in passes for area in red)


def test_each_chart_of_the_history_has_its_own_title(show):
    titles = show("edited").locator("figcaption b").all_inner_texts()
    assert len(set(titles)) == len(titles) == 5
    assert titles[-1].endswith("turn 2 of 2")


def test_the_history_links_to_the_verdict_itself(show):
    page = show("edited")
    assert "never passed" not in page.inner_text("main")
    page.get_by_role("link", name="See it in the report").click()
    row = page.locator(":target")
    assert "It is broken" in row.inner_text()
    assert is_in_view(page, row.locator(".chip").first)

    page.go_back()
    panel = page.locator(".panel").last
    panel.locator("summary").click()
    panel.locator("a").last.click()
    assert "/edited/1/" in page.url
    assert "turn 2 of 2" in page.inner_text(":target")


def test_one_failures_repeats_hide_no_other(show):
    page = show("sweep")
    cards = page.locator(".card > summary:visible").all_inner_texts()
    titles = page.locator(".charts figcaption b").all_inner_texts()
    for shown in cards, titles:
        assert [re.search(r"moving.qasm:(\d+)", text)[1] for text in shown[:2]] == ["7", "9"]


def test_a_moving_bound_is_drawn_and_an_error_breaks_the_line(show, pages):
    chart = show("sweep").locator("figure:has-text('assert-expect') .chart")
    results = json.loads(pages["sweep"].with_suffix(".json").read_text())["results"]
    judged = [r for r in results if r["verdict"] != "error"]
    dots = [middle(box) for box in chart.locator("circle").evaluate_all(BOXES)]
    allowed = chart.locator(".right").evaluate_all(BOXES)
    values = [r["assertions"][-1]["value"] for r in judged]
    scale = (dots[-1][1] - dots[0][1]) / (values[-1] - values[0])
    for result, dot, value, box in zip(judged, dots, values, allowed, strict=True):
        wanted = math.cos(result["parameters"]["theta"] / 2)
        assert middle(box) == pytest.approx((dot[0], dot[1] + scale * (wanted - value)), abs=1)
        assert box["height"] == pytest.approx(-0.4 * scale, abs=1)

    (mark,) = chart.locator("text.error").evaluate_all(BOXES)
    lines = chart.locator(".trace line:not(.spread)").evaluate_all(BOXES)
    assert len(lines) == 4
    assert not any(line["left"] < middle(mark)[0] < line["right"] for line in lines)
    assert not re.search(r"\d{7}", chart.text_content())


def test_a_large_energy_keeps_the_digits_that_matter(show):
    page = show("energy")
    assert "-7463.2485 to -7463.2475" in page.inner_text(".card")
    for scale in page.locator(".chart, .card[open] .gauge").all():
        ticks = scale.locator(".tick").all_text_contents()
        assert len(set(ticks)) == len(ticks) >= 3
    dots = page.locator(".chart circle").evaluate_all(BOXES)
    assert dots[-1]["top"] - dots[0]["top"] > 50


def test_a_table_says_so_exactly_where_it_scrolls(show):
    page = show("study")
    found = page.locator("#all .wide").evaluate_all(
        "all => all.map(e => [e.scrollWidth > e.clientWidth, getComputedStyle(e, '::before')])"
        ".map(([scrolls, hint]) => [scrolls, hint.content.includes('Scroll')"
        " && parseFloat(hint.width) > 200])"
    )
    assert all(scrolls == says_so for scrolls, says_so in found)
    assert any(scrolls for scrolls, _ in found) == (page.viewport_size["width"] == 390)
    heat = page.locator("#all .wide").nth(1)
    heat.evaluate("e => e.scrollLeft = 999")
    assert heat.locator("tbody th").first.bounding_box()["x"] >= 0


def test_the_studys_headline_follows_its_switch(show):
    page, said = show("study"), []
    for label in "All mutants", "Without the equivalent":
        page.get_by_label(label).check()
        rate, total = re.findall(r"[\d.]+%|\d+", page.locator(".lead:visible").inner_text())[:2]
        tile = page.locator(".totals:visible div").first.inner_text()
        assert tile.startswith(rate)
        assert f"of {total} mutants" in tile
        said.append(rate)
    assert said[0] != said[1]
