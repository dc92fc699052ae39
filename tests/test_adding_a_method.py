"""In a copy of the source, a new module and one line in the registry make a method that works everywhere."""

import shutil
import subprocess
import sys

from markerloom.engine import simulate_cohort

MODULE = """
import numpy as np

from markerloom.engine.methods.base import Selection


def select(training, recipe, settings):
    scores = training.scales**settings.power
    order = np.argsort(-scores)
    return Selection.of_genes(training, recipe, order, scores[order])
"""
ENTRY = """
class SpreadSettings(Settings, frozen=True):
    power: float = Field(2, title="Power of the spread", description="Any.")

METHODS["spread"] = Method("spread", "Widest genes", "Those that vary most.", "spread:select", SpreadSettings)
"""
USE = """
import sys
from pathlib import Path

from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine.workspace.history import import_run
from markerloom.pages.shell.application import create_app
from markerloom.pages.shell.page import PAGES

options = "--method spread --setting power=3 --label class --repeats 1 --permutations 1 --out run"
for words in (["methods"], ["run", *sys.argv[1:], *options.split()], "report run --out report.html".split()):
    print(CliRunner().invoke(commands, words, catch_exceptions=False).output)
create_app()
run = import_run(Path("run")).id
print([page.layout(run=run) for page in PAGES.values()])

from markerloom.pages.discover import show_settings

print(show_settings("spread", {}))
"""


def test_one_module_and_the_registry_are_enough(root, write_cohort, tmp_path):
    copy = shutil.copytree(root, tmp_path / "markerloom", ignore=shutil.ignore_patterns(".*", "tests", "docs"))
    (copy / "engine/methods/spread.py").write_text(MODULE)
    with (copy / "engine/methods/registry.py").open("a") as registry:
        registry.write(ENTRY)
    expression, samples = write_cohort(simulate_cohort(samples=30, genes=100).cohort, tmp_path)
    command = [sys.executable, "-c", USE, expression, "--samples", samples]
    shown = subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "power=2  Power of the spread" in shown
    assert "spread: Widest genes" in shown
    assert "Span('Power of the spread')" in shown
    assert "cannot be shown" not in shown
    assert "selected by the method spread (power = 3.0)" in (tmp_path / "report.html").read_text(encoding="utf-8")
