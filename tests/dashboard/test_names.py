"""A cohort whose names hold markup, quotes, formulas, dots and other scripts, through every page and export."""

import csv
import re
import shlex
import zipfile
from xml.etree import ElementTree

import networkx as nx
import pytest
from playwright.sync_api import expect

from markerloom.engine import simulate_cohort
from markerloom.engine.io.source import Source
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.jobs import start_job

OUTCOME, TISSUE = '<i>out.come</i> "x"', "=tis.sue"
CLASSES = ["<b>bold</b> &amp; co", "=SUM(A1)", "Рак.β 癌's"]
GENES = ["<img src=x onerror=alert(1)>", '+1 "q", r', "a.b[0]#x\\y", "遺伝子*A*02", "%{x} $y$ &lt;", "@cmd'!A0"]
SAMPLES = ["=1+{}", '<a href="//x">{}</a>', "患者.{}'"]
FILE = "<u>co'hort $(id).tsv"
# What would be there if a name had been taken for markup.
MARKUP = """() => [...document.querySelectorAll("body :is(b, i, u, a, img, tspan)")].filter((element) =>
  ["bold", "out.come"].includes(element.textContent) || element.matches("u, img[src=x], a[*|href='//x']")).length"""
VIEWS = ["/", "/discover", "/panel", "/clusters", "/perturbation", "/enrichment", "/compare", "/patient"]
VIEWS += [f"/network?view={view}" for view in ("panel", "whole", "classes", "patient")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    options = {"markers_per_module": 2, "effect": 4, "module_correlation": 0.8}
    simulation = simulate_cohort(samples=45, genes=60, classes=3, reference=20, **options)
    x, samples, folder = simulation.cohort.expression, simulation.cohort.samples, tmp_path_factory.mktemp("names")
    ids = [SAMPLES[index % 3].format(index) for index in range(len(x))]
    x = x.rename(columns=dict(zip(simulation.markers, GENES, strict=True))).set_axis(ids)
    x.T.to_csv(folder / FILE, sep="\t")
    samples = samples.replace({f"class {number}": name for number, name in enumerate(CLASSES, 1)})
    samples.set_axis(ids).set_axis([OUTCOME, TISSUE], axis="columns").to_csv(folder / "samples.csv")
    return Source(expression=str(folder / FILE), samples=str(folder / "samples.csv"))


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def exported_texts(page):
    """Press every export button, and gather the texts in each kind of file."""
    texts = {"TSV": set(), "SVG": set(), "GraphML": set()}
    for button in page.get_by_role("button", name=re.compile("^(TSV|SVG|GraphML)$")).all():
        file, kind = saved(page, button), button.inner_text()
        if kind == "TSV":
            cells = {cell for row in csv.reader(file.read_text().splitlines(), delimiter="\t") for cell in row}
            assert not [cell for cell in cells if re.match(r"[=+@]|-[^\d]", cell)]
            texts[kind] |= {cell.removeprefix("'") for cell in cells}
        elif kind == "SVG":
            texts[kind] |= {text.strip() for text in ElementTree.parse(file).getroot().itertext()}
        else:
            texts[kind] |= {label for _, label in nx.read_graphml(file).nodes(data="label")}
        # Chromium drops downloads that come more than ten to a second.
        page.wait_for_timeout(100)
    return texts


@pytest.mark.parametrize("method", ["auto", pytest.param("sfr-gsn", marks=pytest.mark.long)])
def test_names_stay_as_they_were_typed(page, go, source, markerloom, settle, finish, tmp_path, method):
    cohort = import_cohort(source)
    options = {"label": OUTCOME, "reference": f"{TISSUE}=normal", "size": 6, "folds": 3, "repeats": 1}
    forced = GENES[1:2] if method == "auto" else []
    request = Request.checked(source=cohort.source, method=method, include=forced, permutations=1, **options)
    run = finish(start_job(request, cohort.id))
    if method == "auto":
        assert set(run.summary.panel) == set(GENES)
        finish(start_job(request, cohort.id, ["auto", "f-test"]))
    page.on("dialog", lambda dialog: page.problems.append(dialog.message))

    found = {"page": "", "TSV": set(), "SVG": set(), "GraphML": set()}
    for view in VIEWS[:-2] if method == "auto" else VIEWS[-2:]:
        go(f"{view}{'&' if '?' in view else '?'}cohort={cohort.id}")
        assert page.evaluate(MARKUP) == 0, view
        expect(page.locator(".context")).to_contain_text(FILE)
        expect(page.locator("#problem")).to_be_empty()
        found["page"] += page.locator("main").text_content()
        for kind, texts in exported_texts(page).items():
            found[kind] |= texts
    if method != "auto":
        assert all(name in found["page"] for name in CLASSES)
        assert set(GENES) & found["GraphML"]
        return

    assert all(name in found["page"] for name in [OUTCOME, *CLASSES, *GENES, SAMPLES[0].format(0)])
    assert {*CLASSES, *GENES, *(sample.format(n) for n, sample in enumerate(SAMPLES))} <= found["TSV"]
    assert {*CLASSES, *map(run.summary.marked, GENES)} <= found["SVG"]
    assert set(GENES) <= found["GraphML"]

    go(f"/present?cohort={cohort.id}")
    page.get_by_role("button", name="Start").click()
    slides = page.get_by_role("checkbox", checked=True).count()
    for slide in range(1, slides + 1):
        expect(page.locator("#slide-counter")).to_have_text(f"{slide} of {slides}")
        settle()
        assert page.evaluate(MARKUP) == 0
        page.keyboard.press("ArrowRight")

    go(f"/panel?cohort={cohort.id}")
    report, panel, archive = (
        saved(page, page.get_by_role("button", name=f"Save {kind}")) for kind in ("report", "panel", "archive")
    )
    zipfile.ZipFile(archive).extractall(tmp_path / "unpacked")
    assert Run(tmp_path / "unpacked").summary == run.summary
    calls = tmp_path / "calls.tsv"
    assert markerloom("predict", panel, source.expression, "--out", calls).returncode == 0
    header, first, *_ = csv.reader(calls.read_text().splitlines(), delimiter="\t")
    assert (header[2:5], first[0]) == ([f"p_{name}" for name in CLASSES], "'=1+0")

    page.goto("about:blank")
    page.set_content(report.read_text())
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    assert page.evaluate(MARKUP) == 0
    assert all(name in page.locator("main").text_content() for name in [OUTCOME, FILE, *CLASSES, *GENES])
    words = shlex.split(page.locator(".replay").text_content())
    assert markerloom(*words[1:-1], tmp_path / "again").returncode == 0
    assert Run(tmp_path / "again").summary.validation == run.summary.validation
