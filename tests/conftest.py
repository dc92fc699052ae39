import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from filelock import FileLock

from markerloom.engine import simulate_cohort
from markerloom.engine.design.task import Task
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.pages.shell.application import create_app

ROOT = Path(__file__).resolve().parents[1]
STRICT = ["-Werror::DeprecationWarning", "-Werror::FutureWarning"]


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MARKERLOOM_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("MARKERLOOM_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.exists():
        pytest.skip("The public test cohorts are absent; set MARKERLOOM_TEST_DATA to their folder.")
    return folder


@pytest.fixture(scope="session")
def markerloom():
    """Run the command line in a process of its own."""

    def call(*arguments):
        command = [sys.executable, "-P", *STRICT, "-m", "markerloom.app", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    return call


@pytest.fixture(scope="session")
def demo_run(markerloom, tmp_path_factory):
    """Made once, even where several processes share the tests."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo-run"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            options = "--method", "supernode", "--size", 10, "--repeats", 1, "--permutations", 0
            done = markerloom("run", "demo", *options, "--out", folder)
            assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="session")
def simulated_task():
    """Build a task and its simulation; the simulated normals are the reference."""

    def build(**options):
        simulation = simulate_cohort(**options)
        cohort = simulation.cohort
        reference = (cohort.samples["tissue"] == "normal").to_numpy()
        return Task.build(
            cohort.expression, Classes.of(cohort.samples["class"]), cohort.genes, reference=reference
        ), simulation

    return build


@pytest.fixture(scope="session")
def write_cohort():
    """Save a cohort as an expression table and a sample table."""

    def write(cohort, folder):
        cohort.expression.T.to_csv(folder / "expression.tsv", sep="\t", float_format="%.4f")
        cohort.samples.to_csv(folder / "samples.csv")
        return folder / "expression.tsv", folder / "samples.csv"

    return write


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server that stands in for every public service. Fill `files` by the end of each address.

    A reply is a body, a status, None to drop the connection, or a list of those to give in turn.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            reply = next((body for ending, body in server.files.items() if self.path.endswith(ending)), 404)
            if isinstance(reply, list):
                reply = reply.pop(0) if len(reply) > 1 else reply[0]
            if reply is None:
                return self.connection.close()
            if isinstance(reply, int):
                self.send_response(reply)
                self.send_header("Retry-After", 0)
                return self.end_headers()
            body = reply.encode() if isinstance(reply, str) else reply
            body = gzip.compress(body) if self.path.endswith(".gz") and isinstance(reply, str) else body
            self.send_response(200)
            self.send_header("Content-Length", len(body) + server.missing_bytes)
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.asked, server.missing_bytes = {}, [], 0
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("MARKERLOOM_MIRROR", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def contents():
    """Every file of a run, less what may differ between two runs of the same study: its time and its paths."""

    def read(folder):
        files = {file.name: file.read_bytes() for file in folder.iterdir()}
        summary = json.loads(files["summary.json"]) | {"created": None}
        return files | {"summary.json": summary | {"request": summary["request"] | {"source": None}}}

    return read


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """The Dash application in this process, which can hold only one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARKERLOOM_HOME", str(tmp_path_factory.mktemp("home")))
        return create_app()


@pytest.fixture(scope="session")
def pipeline_files(shared_data):
    """A public case's files by role, with the expression first."""

    def of(case, kind="pipelines"):
        roles = {"samples": "samples", "tx2gene": "platform"}
        files = {roles.get(file.stem, "expression"): file for file in (shared_data / kind / case).iterdir()}
        return dict(sorted(files.items()))

    return of
