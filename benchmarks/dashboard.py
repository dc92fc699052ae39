"""The dashboard in Chromium, beside a bare Dash app that holds the same finished figures."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

import psutil
from playwright.sync_api import sync_playwright
from tasks import DATA
from timing import medians, timed

from markerloom.engine.io.source import Source
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.jobs import start_job

PAGES = {
    "cohort": "/?",
    "whole-network": "/network?view=whole&",
    **{name: f"/{name}?" for name in ("discover", "panel", "network", "clusters", "perturbation", "enrichment")},
    **{name: f"/{name}?" for name in ("compare", "patient", "present")},
}
NETWORKS = "[...document.querySelectorAll('.__________cytoscape_container')].map((box) => box._cyreg?.cy)"
DRAWN = f"""[
  ...[".panel-card", ".run-row", ".js-plotly-plot .main-svg .infolayer", ".table-grid:has(.ag-row)"].map(
    (selector) => document.querySelectorAll(selector).length),
  {NETWORKS}.reduce((nodes, cy) => nodes + (cy?.nodes().length ?? 0), 0),
].join()"""
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def served(*arguments, home=None):
    environment = os.environ | ({"MARKERLOOM_HOME": home} if home else {})
    process = psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )
    try:
        yield re.search(rb"http\S+", process.stdout.readline())[0].decode(), process
    finally:
        for member in [*process.children(recursive=True), process]:
            member.kill()


def ours(home=None):
    return served("-m", "markerloom.app", "--no-browser", "--port", "0", home=home)


def bare(folder):
    return served(str(Path(__file__).with_name("bare_dash.py")), folder)


def seconds_to_draw(page, address, drawn):
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_function(f"() => {DRAWN} === '{drawn}'")
    page.evaluate(f"() => {TWO_FRAMES}")
    return time.perf_counter() - start


def freeze(page, address, file):
    """Store the page as its callbacks leave it, and return the count of what it draws."""
    page.goto(address)
    page.wait_for_timeout(5000)
    content = page.evaluate("() => JSON.stringify(dash_component_api.getLayout('_pages_content').props.children)")
    frame = {"children": json.loads(content), "className": "content"}
    Path(file).write_text(json.dumps({"namespace": "dash_html_components", "type": "Main", "props": frame}))
    return page.evaluate(f"() => {DRAWN}")


def report(title, mine, theirs, rounds=5):
    mine, theirs = medians(mine, theirs, rounds=rounds)
    print(f"{title}: {mine:.2f} s; bare: {theirs:.2f} s; {mine / theirs:.2f} times as long", flush=True)


def first_page(new_page, folder):
    """From starting the program to a drawn page, in a browser with nothing cached."""
    with ours(f"{folder}/used") as (address, _), new_page() as page:
        drawn = freeze(page, address, f"{folder}/cohort.json")

    def launch(server):
        with new_page() as page:
            start = time.perf_counter()
            with server() as (address, _):
                seconds_to_draw(page, address, drawn)
                return time.perf_counter() - start

    peer = partial(launch, partial(bare, folder))
    report("First page, first ever launch", partial(launch, lambda: ours(tempfile.mkdtemp(dir=folder))), peer)
    report("First page, later launches", partial(launch, partial(ours, f"{folder}/used")), peer)


def dragging_rate(page):
    """Frames a second while the mouse drags the background."""
    box = page.locator(".__________cytoscape_container").bounding_box()
    # Without this, a press that lands on a gene would drag that gene alone.
    page.evaluate(f"() => {{ {NETWORKS}[0].nodes().panify() }}")
    page.mouse.move(box["x"] + 30, box["y"] + 30)
    page.mouse.down()
    page.evaluate(f"() => {{ window.drawn = 0; {NETWORKS}[0].off('render').on('render', () => window.drawn++) }}")
    seconds = timed(partial(page.mouse.move, box["x"] + 270, box["y"] + 150, steps=60))
    frames = page.evaluate("() => window.drawn")
    page.mouse.up()
    return frames / seconds


def large_view(page, address, drawn):
    seconds_to_draw(page, address, drawn)
    page.wait_for_timeout(1000)
    from_afar = dragging_rate(page)
    page.locator("#whole-search").click()
    page.keyboard.type("ESR1")
    page.wait_for_timeout(500)
    start = time.perf_counter()
    page.keyboard.press("Enter")
    page.get_by_text("estrogen receptor 1").wait_for()
    page.evaluate(f"() => {TWO_FRAMES}")
    seconds = time.perf_counter() - start
    rates = f"{from_afar:.0f} frames a second, and {dragging_rate(page):.0f} zoomed in"
    print(f"{drawn.rpartition(',')[2]} nodes: dragging at {rates}; finding a gene takes {seconds:.2f} s")


def each_page(page, folder):
    files = DATA / "cohorts" / "tcga_brca"
    cohort = import_cohort(Source(expression=str(files / "expression.tsv.gz"), samples=str(files / "samples.tsv")))
    request = partial(Request.checked, source=cohort.source, label="subtype", size=10, repeats=1)
    run = start_job(request(method="supernode", settings={"genes": 2000}, folds=3, permutations=1), cohort.id)
    comparison = start_job(request(), cohort.id, ["auto", "f-test", "lasso"])
    while comparison.status().is_active:
        time.sleep(1)
    with ours() as (address, server), bare(folder) as (bare_address, _):
        page.goto(address)
        addresses = {name: urljoin(address, f"{path}cohort={cohort.id}&run={run.id}") for name, path in PAGES.items()}

        def compare_pages(condition):
            for name, own in addresses.items():
                drawn = freeze(page, own, f"{folder}/{name}.json")
                rivals = (partial(seconds_to_draw, page, to, drawn) for to in (own, urljoin(bare_address, name)))
                report(f"{name}, {condition}", *rivals)
                if name == "whole-network":
                    large_view(page, own, drawn)

        compare_pages("idle")
        busy = start_job(request(method="supernode", repeats=100), cohort.id)
        try:
            compare_pages("during a run")
            assert busy.status().state == "running"
        finally:
            busy.cancel()
        print(f"The server holds {server.memory_info().rss / 1e6:.0f} MB")


def dashboard():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["MARKERLOOM_HOME"] = f"{folder}/home"
        flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        new_page = partial(browser.new_page, viewport={"width": 1366, "height": 768})
        first_page(new_page, folder)
        each_page(new_page(), folder)
