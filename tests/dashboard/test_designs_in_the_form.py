import designs
from playwright.sync_api import expect

from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.jobs import job_statuses


def test_batch_positive_class_and_forced_genes_from_form_to_pages(page, server, finish, visit, network, tmp_path):
    design = designs.batch(1)
    design.values.T.to_csv(tmp_path / "values.csv")
    design.samples.rename(columns={"Chip": "freezer"}).to_csv(tmp_path / "samples.csv")
    cohort = import_cohort(Source(expression=str(tmp_path / "values.csv"), samples=str(tmp_path / "samples.csv")))
    page.goto(f"{server.base}/discover?cohort={cohort.id}&outcome=class")
    for section in ("Classes and patients", "Force genes in or out", "Validation"):
        page.locator("summary", has_text=section).click()
    page.get_by_label("Panel size").fill("6")
    page.get_by_label("Repeats").fill("1")
    page.get_by_label("Positive class").select_option("class 1")
    page.get_by_label("Always in the panel").fill("SIM00001")
    page.get_by_label("fixed before anyone saw").check()
    page.locator("#form-batch").click()
    page.get_by_role("listbox").get_by_role("option", name="freezer").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**run=**")
    (job,) = job_statuses()
    assert finish(job).summary.request.prespecified

    visit("Panel")
    expect(page.locator("#verdict")).to_contain_text("no better than chance: among samples alike in 'freezer'")
    expect(page.get_by_text("of class 1 are found")).to_be_visible()
    expect(page.get_by_role("gridcell", name="SIM00001 (forced)")).to_be_visible()
    expect(page.get_by_text("This panel makes no calls")).to_be_visible()
    visit("Network")
    assert network.ask("""cy.$('[label = "SIM00001"]').style("label")""") == "SIM00001 (forced)"
    visit("Patient")
    expect(page.locator(".call")).to_contain_text("No call is made, because")
