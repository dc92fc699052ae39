import re

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("method", ["sfr-gsn", pytest.param("hgnn", marks=pytest.mark.long)])
def test_the_demo_shows_class_and_patient_networks(method, page, visit, network):
    visit("Discover")
    page.get_by_label("Method").select_option(method)
    expect(page.get_by_label(re.compile("^Reference group"))).to_be_visible()
    expect(page.get_by_label(re.compile("^Reference group"))).to_have_value("bcrabl_vs_neg_bcell=NEG")
    typed = {"Folds": "2", "Repeats": "1", "Label shuffles": "0"}
    if method == "hgnn":
        typed |= {"Genes in the graph": "100", "Most epochs": "3"}
    for section in ("Validation", "Method settings"):
        page.locator("summary", has_text=section).click()
    for label, value in typed.items():
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("link", name="See the panel").click(timeout=180_000)
    expect(page.get_by_role("heading", name="Cost and benefit" if method == "sfr-gsn" else "Training")).to_be_visible()

    visit("Network")
    page.get_by_role("link", name="Each class").click()
    expect(page.get_by_role("heading", name="NEG", exact=True)).to_be_visible()
    expect(page.get_by_text("Overlap of the classes' markers")).to_be_visible()
    expect(page.locator(".legendtext", has_text="Reference")).to_be_visible()
    network.ask("cy.edges()[1].emit('tap') && null")
    expect(page.get_by_label("Pair")).to_have_value("1")

    page.get_by_role("link", name="One patient").click()
    expect(page.locator("#patient-details")).to_contain_text("when held out")
    page.locator("#sample").click()
    page.get_by_role("option", name="ALL_03002").click()
    expect(page.locator("#sample")).to_contain_text("ALL_03002")
    network.wait_until("cy.nodes('.hub').length == 5" if method == "hgnn" else "cy.edges().length > 5")
    for name, heading in [
        ("Clusters", "All clusters"),
        ("Perturbation", "Confidence"),
        ("Enrichment", "Strongest terms"),
    ]:
        visit(name)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
