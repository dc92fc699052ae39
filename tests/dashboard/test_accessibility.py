from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from markerloom.engine.knowledge.paths import DEMO_EXPRESSION
from markerloom.engine.workspace.history import history, import_run

VIEWS = ["/?", "/network?view=whole&"]
VIEWS += [f"/{name}?" for name in ("discover", "panel", "network", "clusters", "perturbation", "enrichment")]
VIEWS += [f"/{name}?" for name in ("compare", "patient", "present")]


def violations(page):
    found = Axe().run(page).response["violations"]
    return {
        f"{rule['id']}: {node['html'][:150]} {node['failureSummary'][:250]}"
        for rule in found
        for node in rule["nodes"][:3]
    }


def tab_to(page, name):
    """Tab until the control with this text or label has the focus."""
    focused = "() => (document.activeElement.ariaLabel ?? document.activeElement.innerText).trim()"
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate(focused) == name:
            return
    raise AssertionError(f"The keyboard does not reach '{name}'.")


def test_axe_finds_nothing_on_any_page_in_either_theme(page, go, demo_run):
    run, found = import_run(demo_run), {}
    # Colours are otherwise measured half-way through their change of theme.
    page.emulate_media(reduced_motion="reduce")
    for view in VIEWS:
        go(f"{view}run={run.id}")
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        for _ in ("light", "dark"):
            found |= dict.fromkeys(violations(page), view)
            page.get_by_role("button", name="Switch light and dark").click()
            page.wait_for_timeout(300)
    go("/")
    page.get_by_role("button", name="Import a cohort").click()
    page.locator("#import-expression").fill(str(DEMO_EXPRESSION))
    page.keyboard.press("Enter")
    expect(page.locator(".preview")).to_be_visible()
    page.wait_for_timeout(600)
    found |= dict.fromkeys(violations(page), "dialog")

    assert not found, "\n".join(f"{view} {text}" for text, view in found.items())


def test_deleting_asks_first_and_needs_only_the_keyboard(page, settle, demo_run):
    run = import_run(demo_run)
    settle()
    tab_to(page, "Discover")
    page.keyboard.press("Enter")
    for answer, remaining in [("Keep it", [run.id]), ("Delete", [])]:
        expect(page.locator(".run-row")).to_have_count(1)
        settle()
        tab_to(page, "Delete")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("This deletes the run 'supernode on")
        page.wait_for_timeout(400)
        tab_to(page, answer)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert list(history()) == remaining
    expect(page.get_by_text("None yet.")).to_be_visible()


def test_a_gene_can_be_found_by_keyboard(page, server, settle, demo_run):
    page.goto(f"{server.base}/network?run={import_run(demo_run).id}")
    settle()
    tab_to(page, "GraphML")
    for key in ("Tab", "Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_timeout(300)
    page.keyboard.type("ABL1")
    expect(page.get_by_role("option", name="ABL1")).to_be_visible()
    page.wait_for_timeout(300)
    page.keyboard.press("Enter")
    expect(page.locator("#gene-details")).to_contain_text("ABL proto-oncogene 1")
