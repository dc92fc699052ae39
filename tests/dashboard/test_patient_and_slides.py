import re

import pytest
from playwright.sync_api import expect

from markerloom.engine import read_cohort
from markerloom.engine.models.panel import Panel
from markerloom.engine.workspace.history import import_run


@pytest.fixture
def opened(page, server, demo_run):
    page.goto(f"{server.base}/panel?run={import_run(demo_run).id}")
    expect(page.get_by_text("AUC on held-out patients")).to_be_visible()


def score(page, expression, label=None, samples=None, scale="unstated"):
    page.get_by_role("button", name="Score new samples").click()
    with page.expect_file_chooser() as chooser:
        page.locator("[data-upload-to=score-expression]").click()
    chooser.value.set_files(expression)
    expect(page.locator("#score-expression")).to_have_value(re.compile("uploads"))
    page.locator("#score-scale").select_option(scale)
    if label:
        page.locator("#score-samples").fill(str(samples))
        page.get_by_label("Column of the classes").fill(label)
    page.get_by_role("button", name="Score", exact=True).click()


def test_a_new_patient_from_upload_to_one_printed_page(opened, page, visit, demo_run, tmp_path):
    cohort = read_cohort("demo")
    cohort.expression.loc[["ALL_01005"]].set_axis(["New <b>1</b>"]).T.to_csv(tmp_path / "new.csv")
    (cohort.expression[:40] + 3).add_prefix("new ", axis="index").T.to_csv(tmp_path / "shifted.csv")
    cohort.samples.add_prefix("new ", axis="index").to_csv(tmp_path / "samples.csv")
    visit("Patient")
    expect(page.get_by_text("Called by a panel that was chosen without this patient")).to_be_visible()

    score(page, tmp_path / "new.csv")
    expect(page.get_by_role("heading", name="New <b>1</b>")).to_be_visible()
    expect(page.locator(".call strong")).to_have_text("BCR/ABL")
    expect(page.get_by_text("This sample trained the panel")).to_be_visible()
    page.get_by_label("Prevalence of BCR/ABL").fill("0.01")
    expect(page.locator("#predictive-values dd").nth(1)).to_have_text("under 1%")
    expect(page.locator("#patient-result .js-plotly-plot")).to_have_count(2)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1

    *genes, last = Panel.load(demo_run / "panel.json").profile.genes
    cohort.expression.loc[["ALL_01005"], [gene.column for gene in genes]].T.to_csv(tmp_path / "few.csv")
    score(page, tmp_path / "few.csv")
    expect(page.locator(".call")).to_contain_text("no scale was stated")
    score(page, tmp_path / "few.csv", scale="log")
    expect(page.locator(".call")).to_contain_text(f"holds only on the training scale. It lacks {last.name}")

    score(page, tmp_path / "shifted.csv", "bcrabl_vs_neg_bcell", tmp_path / "samples.csv")
    expect(page.locator(".call")).to_contain_text("No call is made, because its values are shifted")
    page.get_by_role("link", name="See its charts").click()
    expect(page.get_by_role("heading", name="ROC curve, external")).to_be_visible()


def test_slides_by_keyboard(opened, page, visit, network):
    visit("Present")
    page.get_by_label("Perturbation").uncheck()
    page.get_by_role("button", name="Start").click()
    title = page.locator("#slide h1")
    for heading in ["What did we ask?", "Is the panel real?", "What did we find?"]:
        expect(title).to_have_text(heading)
        page.keyboard.press("ArrowRight")
    network.click('[label = "ABL1"]')
    expect(page.locator("#gene-details")).to_contain_text("ABL proto-oncogene 1")
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#slide-counter")).to_have_text("7 of 7")
    expect(page.get_by_role("heading", name="A patient of the cohort")).to_be_visible()
    assert "ALL_" not in page.locator("main").inner_text()
    page.keyboard.press("ArrowLeft")
    expect(title).to_have_text("What biology is this?")
    page.keyboard.press("Escape")
    expect(page.locator("#slide-stage")).to_be_hidden()


def test_the_report_works_from_disk_with_no_network(opened, page, browser, tmp_path):
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save report").click()
    saved.value.save_as(tmp_path / "report.html")
    report, problems = browser.new_context(offline=True).new_page(), []
    report.on("console", lambda message: message.type == "error" and problems.append(message.text))
    report.on("pageerror", problems.append)
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.get_by_role("cell", name="ABL1", exact=True).first).to_be_visible()
    expect(report.locator(".replay")).to_contain_text("markerloom run demo")
    expect(report.locator(".js-plotly-plot")).to_have_count(report.locator("[data-figure]").count())
    assert report.evaluate("document.querySelector('[data-network]')._cyreg.cy.nodes().length") > 20
    assert problems == []
    report.context.close()
