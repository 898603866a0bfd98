"""Remake the manual's pictures of pages: `python tests/reports/pictures.py [NAME ...]`."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(ROOT / "tests"), str(ROOT / "benchmarks")]

import conftest  # noqa: E402, F401 - Keeps everything on loopback.
import httpx  # noqa: E402
from campaigns.processes import started, wait_for  # noqa: E402
from reports import scenes  # noqa: E402
from reports.browser import fenced_browser  # noqa: E402


def save(page, name, until=None):
    """Save the window, or the page down to the end of an element."""
    clip = None
    if until:
        box = page.locator(until).first.bounding_box()
        clip = {**page.viewport_size, "x": 0, "y": 0, "height": box["y"] + box["height"] + 12}
    page.screenshot(path=ROOT / "docs/images" / f"{name}.png", clip=clip, full_page=bool(clip))


def overview(page, folder):
    page.goto(scenes.graph_state(folder, 100, "--backend", "ibm:fake_fez").as_uri())
    save(page, "overview", ".card")


def nights(page, folder):
    report, history = scenes.nights(folder, [1, 1, 1.1, 1, 1.3, 1.7, 3])
    page.goto(report.as_uri())
    save(page, "report", "#matrix")
    page.goto(history.as_uri())
    save(page, "history", ".panel:nth-child(4)")
    print(scenes.run(folder, "history", "nights"))


def sweep(page, folder):
    page.goto(scenes.sweep(folder).as_uri())
    page.add_style_tag(content=".charts { padding: 1rem; }")
    page.locator(".charts").first.screenshot(path=ROOT / "docs/images/sweep.png")


def study(page, folder):
    programs = (ROOT / "examples" / name for name in ("grover.qasm", "ghz.qasm"))
    scenes.run(folder, "study", *programs, "--out", "study", "--direct")
    page.goto((folder / "study/report.html").as_uri())
    save(page, "mutation-report", "#all .heat")


def prefect(page, folder):
    scenes.graph_state(folder, 3)
    (folder / "bell.qasm").write_text(scenes.BELL)
    backends = "".join(f'[[backends]]\nname = "{name}"\n' for name in ("ibm:fake_manila", "aer"))
    (folder / "nightly.toml").write_text(f'programs = ["*.qasm"]\nseed = 1\n{backends}')
    with started("serve", "nightly.toml", "--port", 0, cwd=folder) as serving:
        ui = serving.stdout.readline().split()[-1]
        api = httpx.Client(base_url=f"{ui}/api", timeout=90, trust_env=False)
        deployment = api.get("/deployments/name/qassay-campaign/nightly").json()["id"]
        run = api.post(f"/deployments/{deployment}/create_flow_run", json={}).json()["id"]
        wait_for(lambda: api.get(f"/flow_runs/{run}").json()["state_type"] == "FAILED")
        page.goto(f"{ui}/runs/flow-run/{run}")
        page.get_by_text("VerificationFailed").first.wait_for()
        page.wait_for_timeout(10_000)  # Its graph is drawn on a canvas, which gives no sign.
        save(page, "prefect-run")
        named = {"artifacts": {"key": {"any_": ["nightly-verdicts"]}}}
        artifact = api.post("/artifacts/filter", json=named).json()[0]["id"]
        page.set_viewport_size({"width": 1280, "height": 1000})
        page.goto(f"{ui}/artifacts/artifact/{artifact}")
        page.get_by_text("Where to look").first.wait_for()
        save(page, "prefect-artifacts")
        serving.terminate()
        serving.wait(120)


if __name__ == "__main__":
    with fenced_browser() as browser:
        for picture in overview, nights, sweep, study, prefect:
            if picture.__name__ in sys.argv or len(sys.argv) == 1:
                with tempfile.TemporaryDirectory() as scratch:
                    page = browser.new_page(viewport={"width": 1200, "height": 800})
                    page.set_default_timeout(120_000)
                    picture(page, Path(scratch))
