import networkx as nx
import pandas as pd
import pytest
from playwright.sync_api import expect

from markerloom.engine import simulate_cohort
from markerloom.engine.io.source import Source
from markerloom.engine.runs.request import Request
from markerloom.engine.workspace.cohorts import import_cohort
from markerloom.engine.workspace.history import history, import_run
from markerloom.engine.workspace.jobs import start_job

SLOW = {"timeout": 180_000}


def fill_validation(page, **values):
    page.locator("summary", has_text="Validation").click()
    for label, value in values.items():
        page.get_by_label(label.replace("_", " ")).fill(str(value))


def download(page, title, button):
    with page.expect_download() as saved:
        page.locator(".panel-card", has=page.get_by_role("heading", name=title)).get_by_role(
            "button", name=button
        ).click()
    return saved.value.path()


def test_from_run_to_every_page(page, visit, network):
    expect(page.get_by_text("Principal components")).to_be_visible()
    visit("Panel")
    expect(page.get_by_text("No run yet")).to_be_visible()
    visit("Discover")
    fill_validation(page, Folds=2, Repeats=1, Label_shuffles=1)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".stages .current")).to_have_text("Validating on held-out patients", **SLOW)
    page.reload()
    page.get_by_role("link", name="See the panel").click(**SLOW)
    expect(page.get_by_role("gridcell", name="ABL1", exact=True)).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("Too few shuffles", **SLOW)

    visit("Network")
    network.click('[label = "ABL1"]')
    expect(page.locator("#gene-details")).to_contain_text("ABL proto-oncogene 1")
    page.get_by_label("Co-expression").uncheck()
    network.wait_until(
        "cy.edges(':hidden').length && cy.edges(':hidden').every(e => e.data('layer') == 'Co-expression')"
    )
    page.get_by_label("View").select_option(label="NEG")
    expect(page.get_by_text("High in NEG")).to_be_visible()

    visit("Clusters")
    network.click("[cluster = 1]")
    network.wait_until("cy.$('[cluster = 1]').children().length > 2")
    expect(page.get_by_text("Genes of cluster 1")).to_be_visible()
    network.click("[cluster = 2]")
    network.wait_until("cy.$('[cluster = 2]').isParent() && !cy.$('[cluster = 1]').isParent()")
    network.click("[cluster = 2]")
    network.wait_until("cy.nodes().length && !cy.nodes(':parent').length")

    visit("Perturbation")
    page.get_by_label("Remove").select_option("Clusters from the graph network")
    expect(page.get_by_text("Clusters removed").first).to_be_visible()

    visit("Enrichment")
    page.get_by_label("Genes").first.select_option("Panel")
    expect(page.get_by_text("Strongest terms")).to_be_visible()
    page.wait_for_timeout(1000)
    page.get_by_role("gridcell").first.click()
    expect(page.locator("#gene-details")).to_contain_text("in 'Panel' are in this network")
    network.wait_until("cy.nodes().some(node => node.style('underlay-opacity') > 0)")


@pytest.mark.long
def test_runs_queue_outlive_the_server_and_can_be_cancelled(page, visit, server):
    visit("Discover")
    fill_validation(page, Repeats=50)
    run = page.get_by_role("button", name="Run", exact=True)
    run.click()
    expect(page.locator(".stages .current")).to_be_visible()
    run.click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    address = page.url
    page.goto("about:blank")
    server.stop()
    server.start()
    page.goto(address)
    expect(page.locator(".run-row .tag")).to_have_text(["Queued", "Running"])
    page.get_by_role("button", name="Cancel").last.click()
    expect(page.locator(".run-row .tag")).to_have_text(["Running", "Cancelled"])


def test_an_uploaded_cohort_and_a_failed_run(page, visit, upload, write_cohort, tmp_path):
    cohort = simulate_cohort(samples=30, genes=100).cohort
    cohort.samples["class"] = cohort.samples["class"].replace({"class 1": "<b>one</b>"})
    cohort.samples.iloc[0, 0] = "metastasis"
    files = write_cohort(cohort, tmp_path)
    page.get_by_role("button", name="Import a cohort").click()
    page.locator("#import-expression").fill(str(tmp_path / "nowhere.tsv"))
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("There is no file")
    upload(expression=files[0], samples=files[1])
    expect(page.locator(".legendtext").first).to_have_text("<b>one</b>")

    visit("Discover")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("fewer than 3 patients have the class 'metastasis'", **SLOW)
    page.locator("summary", has_text="Classes and patients").click()
    page.get_by_label("metastasis (1").fill("")
    fill_validation(page, Repeats=1, Label_shuffles=0)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".run-row")).to_have_count(2)
    visit("Panel")
    expect(page.get_by_text("AUC on held-out patients")).to_be_visible(**SLOW)


def test_figures_tables_and_networks_export(page, server, visit, network, demo_run):
    page.goto(f"{server.base}/panel?run={import_run(demo_run).id}")
    expect(page.get_by_text("False alarms")).to_be_visible()
    assert "False alarms" in download(page, "ROC curve", "SVG").read_text()
    assert download(page, "ROC curve", "PNG").read_bytes().startswith(b"\x89PNG")
    assert "ABL1" in pd.read_csv(download(page, "The panel", "TSV"), sep="\t")["Gene"].tolist()
    visit("Network")
    edges, title = network.ask("cy.edges().length"), "The panel and its neighbours"
    graph = nx.read_graphml(download(page, title, "GraphML"))
    assert graph.number_of_edges() == edges
    assert "ABL1" in dict(graph.nodes(data="name")).values()
    page.get_by_label("Physical", exact=True).uncheck()
    network.wait_until(f"cy.edges(':visible').length < {edges}")
    graph = nx.read_graphml(download(page, title, "GraphML"))
    assert graph.number_of_edges() == network.ask("cy.edges(':visible').length")
    assert "Physical" not in {layer for *_, layer in graph.edges(data="layer")}
    assert "ABL1" in download(page, title, "SVG").read_text()
    assert download(page, title, "PNG").read_bytes().startswith(b"\x89PNG")
    page.get_by_role("button", name="Switch light and dark").click()
    network.wait_until("cy.nodes()[0].style('color') == 'rgb(230,236,242)'")


def test_a_late_resize_of_a_network_that_has_gone_does_nothing(page, server, visit, network, demo_run):
    page.goto(f"{server.base}/network?run={import_run(demo_run).id}")
    network.ask("(window.gone = cy) && null")
    visit("Present")
    assert page.evaluate("gone.destroyed()")
    page.evaluate("gone.resize() && null")


def test_all_top_genes_are_drawn_and_can_be_searched(page, server, network, demo_run):
    page.goto(f"{server.base}/network?run={import_run(demo_run).id}")
    page.get_by_role("link", name="All top genes").click()
    network.wait_until("cy.nodes().length == 1000")
    network.click('[label = "ABL1"]')

    expect(page.locator("#whole-details")).to_contain_text("ABL proto-oncogene 1")
    network.wait_until("cy.zoom() == 0.8 && cy.$('node.focus').data('label') == 'ABL1' && cy.$('edge.focus').length")


@pytest.mark.long
def test_a_cancelled_run_resumes_and_a_damaged_one_is_explained(page, server, visit, write_cohort, tmp_path):
    expression, samples = write_cohort(simulate_cohort(samples=30, genes=100).cohort, tmp_path)
    cohort = import_cohort(Source(expression=str(expression), samples=str(samples)))
    job = start_job(Request.checked(source=cohort.source, repeats=1, permutations=1), cohort.id)
    job.cancel()
    page.goto(f"{server.base}/discover?run={job.id}")
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("link", name="See the panel").click(**SLOW)
    expect(page.locator("#verdict")).to_contain_text("Too few shuffles", **SLOW)

    (job.run_folder / "perturbation.tsv").write_text("damaged")
    visit("Perturbation")
    expect(page.get_by_text("perturbation.tsv is missing or damaged")).to_be_visible()

    visit("Cohort")
    page.get_by_role("button", name="Delete this cohort").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator(".context")).to_contain_text("Leukaemia demo")
    assert (cohort.folder.exists(), job.run_folder.exists()) == (False, True)


@pytest.mark.long
def test_two_servers_share_one_data_folder(page, server, root):
    other, second = type(server)(root), page.context.new_page()
    try:
        second.goto(other.address)
        for tab, base in ((page, server.base), (second, other.base)):
            tab.goto(f"{base}/discover")
            tab.get_by_label("Method").first.select_option("f-test")
            fill_validation(tab, Folds=2, Repeats=1, Label_shuffles=0)
        for tab in (page, second):
            tab.get_by_role("button", name="Run", exact=True).click(no_wait_after=True)
        for tab in (page, second):
            expect(tab.locator(".run-row .tag")).to_have_text(["Done", "Done"], **SLOW)
    finally:
        second.close()
        other.stop()
    first, last = (entry.run.summary for entry in history().values())
    assert (first.panel, first.validation) == (last.panel, last.validation)
