import re

import prognosis
import pytest
from playwright.sync_api import expect

from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.jobs import job_statuses

PAGES = ("Network", "Clusters", "Perturbation", "Enrichment")


def run_the_form(page, finish):
    page.get_by_label("Panel size").fill("5")
    page.locator("summary", has_text="Validation").click()
    page.get_by_label("Folds").fill("3")
    page.get_by_label("Repeats").fill("1")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**run=**")
    (job,) = job_statuses()
    return finish(job)


def visit_the_rest(page, visit, settle):
    for name in PAGES:
        visit(name)
        settle()
        expect(page.get_by_text("cannot be shown")).to_have_count(0)
    visit("Present")
    page.get_by_role("button", name="Start").click()
    for number in range(1, 9):
        expect(page.locator("#slide-counter")).to_have_text(f"{number} of 8")
        settle()
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Escape")


def open_a_called_patient(page, visit, run):
    patient = run.table("predictions").query("call != 'no call'").iloc[1]
    visit("Patient")
    page.locator("#patient-sample").click()
    page.get_by_role("option", name=patient["sample"]).click()
    return patient


def test_survival_from_import_to_a_printed_page(page, upload, finish, visit, settle, tmp_path):
    design = prognosis.planted(0, clinical=0.7, samples=240)
    design.values[160:].T.to_csv(tmp_path / "new.csv")
    design.values[:160].T.to_csv(tmp_path / "values.csv")
    design.samples.drop(columns="response").to_csv(tmp_path / "samples.csv")
    page.get_by_role("button", name="Import a cohort").click()
    upload(expression=tmp_path / "values.csv", samples=tmp_path / "samples.csv")
    expect(page.get_by_role("heading", name="Events")).to_be_visible()
    page.get_by_role("link", name="Find a panel").click()
    expect(page.get_by_role("combobox", name="Event", exact=True)).to_have_value("os_event")
    page.locator("#form-adjust").click()
    page.get_by_role("listbox").get_by_role("option", name="age").click()
    page.keyboard.press("Escape")
    run = run_the_form(page, finish)

    visit("Panel")
    expect(page.locator("#verdict")).to_contain_text("The genes add to age")
    for title in ("What the genes add to age", "Risk groups", "AUC over time", "Decision curve", "Hazard ratios"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.get_by_text("At risk")).to_be_visible()
    visit_the_rest(page, visit, settle)

    first = open_a_called_patient(page, visit, run)
    expect(page.locator(".call strong")).to_have_text(first["call"].capitalize())
    expect(page.locator(".call b")).to_have_text(f"{first['event_free']:.0%}")
    expect(page.locator("#patient-result .js-plotly-plot")).to_have_count(3)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1

    page.get_by_role("button", name="Score new samples").click()
    page.locator("#score-expression").fill(str(tmp_path / "new.csv"))
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#score-problem")).to_contain_text("adjusted for 'age'")
    page.locator("#score-samples").fill(str(tmp_path / "samples.csv"))
    page.get_by_label("Column of the times").fill("os_months")
    page.get_by_label("Column of the events").fill("os_event")
    page.get_by_role("button", name="Score", exact=True).click()
    page.get_by_role("link", name="See its charts").click()
    expect(page.get_by_role("heading", name="Risk groups, external")).to_be_visible()

    visit("Compare")
    for name in ("supernode", "lasso"):
        page.get_by_label(name, exact=True).uncheck()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("scored highest, with C-index")).to_be_visible(timeout=90_000)


@pytest.mark.long
def test_a_number_from_the_form_to_the_patient(page, server, finish, visit, settle, tmp_path):
    design = prognosis.planted(0)
    design.values.T.to_csv(tmp_path / "values.csv")
    design.samples.to_csv(tmp_path / "samples.csv")
    cohort = import_cohort(Source(expression=str(tmp_path / "values.csv"), samples=str(tmp_path / "samples.csv")))
    page.goto(f"{server.base}/discover?cohort={cohort.id}&outcome=dose")
    run = run_the_form(page, finish)
    visit("Panel")
    expect(page.get_by_role("heading", name="Estimates")).to_be_visible()
    visit_the_rest(page, visit, settle)
    first = open_a_called_patient(page, visit, run)
    expect(page.locator(".call strong")).to_have_text(f"About {first['predicted']:.3g}")
