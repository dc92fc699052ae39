import pytest
from playwright.sync_api import expect

from markerloom.engine.knowledge.paths import DEMO_LABEL
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import stored_cohorts
from markerloom.engine.workspace.jobs import start_job

SLOW = {"timeout": 180_000}


def test_comparing_methods(page, visit):
    visit("Compare")
    expect(page.get_by_text("No comparison yet")).to_be_visible()
    page.get_by_label("supernode").uncheck()
    page.get_by_label("slle-sc2").check()
    page.get_by_label("Repeats of the folds").fill("1")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("scored highest")).to_be_visible(**SLOW)
    for name in ("auto", "slle-sc2", "10 random genes"):
        expect(page.get_by_role("gridcell", name=name, exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="Overlap of the panels")).to_be_visible()
    visit("Discover")
    page.locator(".run-row a").click()
    expect(page.get_by_text("scored highest")).to_be_visible()


@pytest.mark.long
def test_keeping_a_gene_out_and_rerunning(page, visit):
    visit("Discover")
    page.get_by_label("Method").select_option("slle-sc2")
    page.locator("summary", has_text="Validation").click()
    page.get_by_label("Folds", exact=True).fill("2")
    page.get_by_label("Repeats").fill("1")
    page.get_by_label("Label shuffles").fill("0")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("link", name="See the panel").click(**SLOW)
    for chart in ("Supervised embedding", "Variance explained", "Correlation threshold"):
        expect(page.get_by_role("heading", name=chart)).to_be_visible()
    expect(page.get_by_role("gridcell", name="ABL1", exact=True)).to_be_visible()
    page.locator("#force-out").click()
    page.get_by_role("option", name="ABL1", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Rerun").click()
    expect(page.get_by_label("Never in the panel")).to_have_value("ABL1")
    page.get_by_role("link", name="See the panel").click(**SLOW)
    expect(page.get_by_role("gridcell").first).to_be_visible()
    expect(page.get_by_role("gridcell", name="ABL1", exact=True)).to_have_count(0)


@pytest.mark.long
def test_a_comparison_takes_only_the_ticked_settings_of_the_last_run(page, visit, finish):
    earlier = {"exclude": ["ABL1"], "merge": {"NEG": "other"}, "folds": 2, "repeats": 1, "seed": 7, "permutations": 0}
    source = stored_cohorts()["demo"].source
    finish(start_job(Request.checked(source=source, label=DEMO_LABEL, method="f-test", size=3, **earlier), "demo"))
    visit("Compare")
    for name in ("auto", "supernode", "lasso"):
        page.get_by_label(name, exact=True).uncheck()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("gridcell", name="ABL1")).to_be_visible(**SLOW)
    expect(page.get_by_text("Folds: 2 · Repeats: 1 · Seed: 7 · Classes renamed: NEG to other")).to_be_visible()
    expect(page.get_by_label("Classes renamed: NEG to other")).to_be_checked()

    page.get_by_label("Never in the panel: ABL1").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("· Never in the panel: ABL1")).to_be_visible(**SLOW)
    expect(page.get_by_role("gridcell", name="f-test")).to_be_visible()
    expect(page.get_by_role("gridcell", name="ABL1")).to_have_count(0)

    page.get_by_label("Outcome").select_option("sex")
    expect(page.get_by_label("Classes renamed")).to_have_count(0)
    expect(page.get_by_label("Never in the panel: ABL1")).not_to_be_checked()
