"""Every page, from real runs, on a phone and a desktop, by day and by night, and by keyboard."""

import json
import math
import re

import pytest
from reports import scenes

pytestmark = pytest.mark.slow

PAGES = ["night", "history", "narrow", "wide", "sweep", "kinds", "score", "study"]

# Each piece of text: its size on the screen, its contrast, and whether it can be reached.
READ_TEXT = """() => {
  document.querySelectorAll('details').forEach(details => details.open = true);
  const pen = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const light = colour => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(
      c => (c /= 255) <= .04045 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4);
    return .2126 * r + .7152 * g + .0722 * b + .05;
  };
  const behind = e => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour == 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : colour;
  };
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const e = walker.currentNode.parentElement, text = walker.currentNode.data.trim();
    const range = document.createRange();
    range.selectNode(walker.currentNode);
    const box = range.getBoundingClientRect(), style = getComputedStyle(e);
    if (!text || !box.width) continue;
    const [a, b] = [light(e.ownerSVGElement ? style.fill : style.color), light(behind(e))];
    found.push({
      text,
      size: parseFloat(style.fontSize) * (e.getScreenCTM?.().a ?? 1),
      contrast: Math.max(a / b, b / a),
      reachable: box.left >= 0 && box.right <= innerWidth
        || !!e.closest('.wide[tabindex] :is(.heat, .circuits, .correlations)'),
    });
  }
  return [found, light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    device = "--backend", "sim:worse:paid", "--calibration", "lab.json", "--max-cost", 500
    device += ("--no-simulation",)  # Otherwise no shot is bought for a broken program.
    found = [
        *scenes.nights(folder, [1, 4]),
        scenes.graph_state(folder, 3, *device),
        scenes.graph_state(folder, 100, *device),
        scenes.sweep(folder),
        scenes.kinds(folder),
        scenes.score(folder),
        scenes.study(folder),
    ]
    return dict(zip(PAGES, found, strict=True))


def stored(path):
    return json.loads(path.with_suffix(".json").read_text())["results"]


def is_in_view(page, locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", PAGES)
def test_all_text_can_be_read(pages, open_page, name, width, scheme):
    page = open_page(pages[name])
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    texts, background = page.evaluate(READ_TEXT)
    assert (background < 0.1) == (scheme == "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert len(texts) > 40
    assert [t for t in texts if t["size"] < 11 or t["contrast"] < 4 or not t["reachable"]] == []


@pytest.mark.parametrize("width", [390, 1280])
def test_pages_open_with_what_failed_and_why(pages, open_page, width):
    openings = {
        "night": ["The program is wrong", "q[0] is not entangled with q[1]"],
        "wide": ["Some qubits read wrongly more often"],
        "kinds": ["When it broke, q = 3 came out most often"],
        "history": ["The program changed, and now fails"],
        "score": ["no assertion sees it"],
    }
    for name, phrases in openings.items():
        page = open_page(pages[name])
        page.set_viewport_size({"width": width, "height": 700})
        assert all(is_in_view(page, page.get_by_text(phrase).first) for phrase in phrases)


def test_a_paid_devices_costs_are_on_the_page(pages, open_page):
    page, costs = open_page(pages["night"]), [r["cost"]["usd"] for r in stored(pages["night"])]
    assert sum(costs) > 1
    assert f"{sum(costs):.2f} USD (estimated)" in page.inner_text("#summary")
    cells = [text.split(" · ")[-1] for text in page.locator("#matrix .cell").all_inner_texts()]
    assert cells == [f"{cost:.2f} USD" if cost else "free" for cost in costs]


@pytest.mark.parametrize(
    ("name", "width", "marked"), [("narrow", 3, "q[1]"), ("wide", 100, "q[37]")]
)
def test_the_map_marks_the_wrong_qubit_apart_from_the_noise(pages, open_page, name, width, marked):
    card, (result,) = open_page(pages[name]).locator(".card"), stored(pages[name])
    counts = [card.locator(f".{side} span").count() for side in ("of-program", "of-device")]
    assert counts == [width, width]
    assert card.locator(".marked").get_attribute("title").startswith(marked)
    fidelity, ratio = (float(b[:-1]) for b in card.locator(".figure b").all_inner_texts())
    assert fidelity == pytest.approx(100 * result["assertions"][0]["fidelity"], abs=0.06)
    assert ratio == pytest.approx(result["device_ratio"], abs=0.06)
    assert ("Expected" in card.inner_text()) == (name == "narrow")
    assert f"s {marked};" in card.locator(".places code:visible").all_inner_texts()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", ["night", "narrow", "wide", "sweep", "kinds"])
def test_a_report_opens_with_its_answer_and_its_likeliest_line(
    pages, open_page, name, width, scheme
):
    page = open_page(pages[name])
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    failed = next(result for result in stored(pages[name]) if result["verdict"] == "fail")
    best = next(a for a in failed["assertions"] if a["verdict"] == "fail")["places"][0]
    line = f"{best['file']}:{best['line']}"
    assert page.inner_text("#answer").endswith(failed["answer"])
    assert f"The program is wrong, most likely at {line}" in failed["answer"]
    assert "The program is wrong" in page.inner_text(".card")
    assert page.inner_text(".places b") == line
    assert is_in_view(page, page.locator("#answer"))
    assert is_in_view(page, page.locator(".places li").first)


def test_a_device_over_its_limit_leaves_a_correct_program_green(pages, open_page):
    page = open_page(pages["night"])
    cell = page.locator("#matrix tbody tr").first.locator("td").last
    assert cell.locator(".chip").all_inner_texts() == ["✓ pass", "▲ device"]
    assert ".qasm" not in page.inner_text(".card.device")
    assert "It drifted to" in open_page(pages["history"]).inner_text(".note.device")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_keyboard_goes_from_a_failing_cell_to_its_evidence(pages, open_page, width):
    page = open_page(pages["night"])
    page.set_viewport_size({"width": width, "height": 700})
    cell = page.locator("#matrix .cell.fail a").nth(1)
    for _ in range(60):
        page.keyboard.press("Tab")
        if cell.evaluate("link => link == document.activeElement"):
            break
    page.keyboard.press("Enter")
    summary = page.locator(".card[open]:has(:target) > summary")
    assert "tilt.qasm:5 on sim:lab:paid" in summary.inner_text()
    assert is_in_view(page, summary)


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(pages, open_page, name):
    page = open_page(pages[name])
    ids = page.locator("[id]").evaluate_all("all => all.map(e => '#' + e.id)")
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert len(set(ids)) == len(ids)
    for file, _, anchor in (a.partition("#") for a in links if a not in ids):
        text = (pages[name].parent / file).read_text()
        assert not anchor or f'id="{anchor}"' in text
    assert bool(links) == (name != "study")


def test_a_sweep_is_plotted_to_scale(pages, open_page):
    page, results = open_page(pages["sweep"]), stored(pages["sweep"])
    assert page.locator(".card:visible").count() == 2
    dots = page.locator(".chart").first.locator("circle").all()
    assert [dot.get_attribute("class") for dot in dots] == [r["verdict"] for r in results]
    for name, values in {
        "cx": [r["parameters"]["theta"] for r in results],
        "cy": [r["assertions"][0]["fidelity"] for r in results],
    }.items():
        drawn = [float(dot.get_attribute(name)[:-1]) for dot in dots]
        scale = (drawn[2] - drawn[0]) / (values[2] - values[0])
        assert (scale > 0) == (name == "cx")
        assert drawn == pytest.approx([drawn[0] + scale * (v - values[0]) for v in values], abs=0.1)


def test_each_kind_of_failure_gives_its_own_evidence_once(pages, open_page):
    page = open_page(pages["kinds"])
    always, prob, expect, contract, equiv = (
        " ".join(card.text_content().split()) for card in page.locator(".card").all()
    )
    assert "1, since it must always hold" in always
    assert "The probability is too low" in prob
    assert "at least 0.4" in prob
    assert "The value is too high" in expect
    assert "at most 0.2" in expect
    assert "Counterexamplea = 1" in contract
    assert "replace cx a[0], b[1] with cx a[1], b[1]" in contract
    assert ["qassay diagnose" in card for card in (prob, contract, equiv)] == [True, False, False]
    assert "They differ for the input" in equiv
    assert "gate two a, b" in equiv
    exact = math.cos(0.45) ** 2, math.sin(0.45) ** 2, math.sin(0.9)
    for card, value in zip((always, prob, expect), exact, strict=True):
        (shown,) = re.findall(r"([\d.]+) \w+ without the noise", card)
        assert float(shown) == pytest.approx(value, abs=0.05)
        assert ") without noise" not in card
    assert "A bug that breaks it in" in page.locator(".finding").first.inner_text()


def test_the_studys_switches_work_by_keyboard(pages, open_page):
    page = open_page(pages["study"])
    summary = json.loads(pages["study"].with_suffix(".json").read_text())

    def mutants():
        tile = re.search(r"of ([\d,]+) mutants", page.locator(".totals:visible").inner_text())[1]
        rows = page.locator(".circuits:visible tbody td:nth-child(6)").all_inner_texts()
        return int(tile), sum(map(int, rows))

    assert mutants() == (summary["mutants"],) * 2
    cell = page.locator("#faults .heat td[title]").first
    counts = "cell => getComputedStyle(cell, '::after').content"
    for key in ["Tab", "ArrowDown"]:
        page.keyboard.press(key)
    assert summary["equivalent"]
    assert mutants() == (summary["mutants"] - summary["equivalent"],) * 2
    assert cell.evaluate(counts) == "none"
    for key in ["Tab", "Space"]:
        page.keyboard.press(key)
    assert re.fullmatch(r'"\d+ of \d+"', cell.evaluate(counts))
    highest = page.locator(".triples:visible tr:has-text('highest') small").all_inner_texts()
    assert highest
    assert not any(text.startswith("0.0%") for text in highest)


def test_gates_added_at_the_end_are_charged_to_no_line(pages, open_page):
    page = open_page(pages["score"])
    lines = page.locator("details:has-text('at the end') > summary")
    assert lines.evaluate_all("all => all.map(line => line.dataset.line)") == ["end"]
    assert re.search(r"kills \d+; \d+ would survive without it", page.inner_text(".source"))
