import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from markerloom.engine.runs.folder import open_result
from markerloom.engine.workspace.jobs import job_statuses

expect.set_options(timeout=30_000)


class Server:
    """`python app.py` on a free port, with the test's own data folder."""

    def __init__(self, root):
        self.root, self.port, self.errors = root, 0, tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.start()

    def start(self):
        command = [sys.executable, "app.py", "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE, stderr=self.errors, text=True)
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.port = urlsplit(self.address).port
        self.base = f"http://127.0.0.1:{self.port}"

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def server(root, private_home):
    server = Server(root)
    yield server
    server.stop()
    for job in reversed(job_statuses()):
        job.cancel()
    server.errors.seek(0)
    # Shown with a failing test. A page works on, though slowly, when its background callback cannot start.
    print(errors := server.errors.read()[:5000], file=sys.stderr)
    assert "Error setting up background callback" not in errors


@pytest.fixture(scope="session")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"])),
        None,
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--enable-unsafe-swiftshader", "--disable-gpu-compositing"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser, server):
    """Fails the test on any console error, or any request to another host."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    page = context.new_page()
    page.problems = []
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("pageerror", lambda error: page.problems.append(error.stack))
    local = (server.base, "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or page.problems.append(request.url))
    page.goto(server.address)
    yield page
    problems = list(page.problems)
    context.close()
    assert not problems, "\n".join(problems)


@pytest.fixture
def visit(page):
    def open_page(name):
        page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)

    return open_page


@pytest.fixture
def go(page, settle):
    """Go to an address as a link does, which is far quicker than loading the page's libraries again."""

    def open_address(address):
        page.wait_for_selector("h1")
        with page.expect_response(lambda reply: re.search(r'"url\.(pathname|search)"', reply.request.post_data or "")):
            page.evaluate("href => dash_clientside.set_props('url', {href})", address)
        settle()

    return open_address


@pytest.fixture
def upload(page):
    """Browse for files in the open import dialog, then import them."""

    def send(**files):
        for role, file in files.items():
            with page.expect_file_chooser() as chooser:
                page.locator(f"[data-upload-to=import-{role}]").click()
            chooser.value.set_files(file)
            expect(page.locator(f"#import-{role}")).to_have_value(re.compile("uploads"), timeout=120_000)
        page.get_by_role("button", name="Import", exact=True).click()

    return send


@pytest.fixture
def network(page):
    """Questions to the first network on the page, and real clicks on its nodes."""
    find = "document.querySelector('.__________cytoscape_container')?._cyreg?.cy"

    class Network:
        def wait_until(self, condition):
            page.wait_for_function(f"() => {{ const cy = {find}; return cy && ({condition}) }}")

        def ask(self, question):
            self.wait_until("cy.nodes().length")
            return page.evaluate(f"() => {{ const cy = {find}; return {question} }}")

        def click(self, selector):
            self.wait_until(f"cy.$('{selector}').length")
            page.wait_for_timeout(500)
            box = self.ask(f"cy.$('{selector}').renderedBoundingBox({{includeLabels: false}})")
            # An open cluster is clicked near its edge, where no gene lies.
            down = 5 if self.ask(f"cy.$('{selector}').isParent()") else box["h"] / 2
            position = {"x": box["x1"] + box["w"] / 2, "y": box["y1"] + down}
            page.locator(".__________cytoscape_container").first.click(position=position)

    return Network()


@pytest.fixture
def settle(page):
    """Wait until no callback is pending and every figure is drawn."""

    def wait():
        is_drawn = """() => document.querySelector("h1") && !document.querySelector("[data-dash-is-loading=true]")
            && [...document.querySelectorAll(".dash-graph")].every((graph) => graph.querySelector(".infolayer"))"""
        for _ in range(2):
            page.wait_for_function(is_drawn)
            page.wait_for_timeout(250)

    return wait


@pytest.fixture
def finish():
    """Wait for a job, and give its result."""

    def wait(job):
        deadline = time.monotonic() + 180
        while job.status().is_active and time.monotonic() < deadline:
            time.sleep(0.2)
        assert job.status().state == "done", job.status().error
        return open_result(job.run_folder)

    return wait
