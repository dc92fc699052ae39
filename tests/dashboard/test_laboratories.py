import re

from other_journeys import disguised, halves
from playwright.sync_api import expect

from markerloom.engine import read_cohort
from markerloom.engine.io.source import Source
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.jobs import job_statuses
from markerloom.engine.workspace.laboratories import stored_laboratories


def test_from_two_cohorts_to_calls_at_a_third_laboratory(page, server, visit, finish, write_cohort, tmp_path):
    first, rest = halves(read_cohort("demo"), "ALL1_lineage")
    second, third = halves(rest, "truth")
    files, stored = {}, []
    for name, cohort in {"Rome": first, "Oslo": disguised(second, 2, 0.4), "Lima": disguised(third, 3, 0.7)}.items():
        (tmp_path / name).mkdir()
        files[name] = list(map(str, write_cohort(cohort, tmp_path / name)))
    for name in ("Rome", "Oslo"):
        stored.append(import_cohort(Source(expression=files[name][0], samples=files[name][1], name=name)))

    page.goto(f"{server.base}/?cohort={stored[0].id}")
    expect(page.locator(".figures")).to_contain_text("Lymph node")
    page.get_by_role("button", name="Combine cohorts").click()
    page.locator("#pool-cohorts").click()
    page.get_by_role("listbox").get_by_role("option", name="Oslo").click()
    page.locator("#pool-dialog-title").click()
    for name in ("Oslo", "Rome"):
        page.get_by_label(f"Outcome in {name}").select_option("truth")
    page.get_by_role("button", name="Combine", exact=True).click()
    expect(page.locator(".sidebar")).to_contain_text("Rome + Oslo")
    expect(page.locator("#cohort-next")).to_have_attribute("href", re.compile("outcome=truth"))
    page.get_by_role("link", name="Find a panel").click()
    page.get_by_label("Panel size").fill("8")
    page.get_by_label("Label shuffles").fill("0")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_url("**run=**")
    assert finish(*job_statuses()).summary.cohort.studies.anchor == "Rome"

    visit("External")
    expect(page.get_by_role("heading", name="Each study held out")).to_be_visible()
    page.get_by_role("button", name="Score new samples").click()
    page.locator("#score-expression").fill(files["Lima"][0])
    page.locator("#score-samples").fill(files["Lima"][1])
    page.get_by_label("Column of the classes").fill("truth")
    page.get_by_role("button", name="Score", exact=True).click()
    page.get_by_role("button", name="Learn this laboratory").click()
    expect(page.get_by_text("Called by the panel recalibrated for Lima")).to_be_visible()
    expect(page.locator(".figures > div", has_text="Called wrongly").locator("strong")).to_have_text("0%")
    expect(page.get_by_role("heading", name="ROC curve, external")).to_be_visible()

    visit("Present")
    page.get_by_role("button", name="Start").click()
    for heading in ["What did we ask?", "Is the panel real?"]:
        expect(page.locator("#slide h1")).to_have_text(heading)
        page.keyboard.press("ArrowRight")
    expect(page.locator("#slide")).to_contain_text("Called wrongly")
    page.keyboard.press("Escape")

    visit("Patient")
    page.get_by_role("button", name="Score new samples").click()
    page.locator("#score-expression").fill(files["Lima"][0])
    page.get_by_label("Laboratory's panel").select_option(label="Lima")
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#patient-result")).to_contain_text("Recalibrated forLima")
    page.locator("summary", has_text="Lima").click()
    page.get_by_title("Delete this laboratory's panel").click()
    page.locator("#delete-yes").click()
    expect(page.get_by_role("heading", name="Laboratories")).to_be_hidden()
    assert not list(stored_laboratories())
