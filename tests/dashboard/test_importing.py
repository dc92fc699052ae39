import re

import numpy as np
import pytest
from playwright.sync_api import expect

SLOW = {"timeout": 180_000}


@pytest.mark.long
def test_tcga_luad_from_upload_to_early_against_late(page, visit, upload, shared_data):
    files = shared_data / "cohorts" / "tcga_luad"
    page.get_by_role("button", name="Import a cohort").click()
    upload(expression=files / "expression.tsv.gz", samples=files / "samples.tsv")
    expect(page.get_by_text("571", exact=True)).to_be_visible(**SLOW)
    page.get_by_label(re.compile("^Outcome")).select_option("stage")
    expect(page.get_by_role("link", name="Find a panel")).to_have_attribute("href", re.compile("stage"))
    page.get_by_role("link", name="Find a panel").click()
    expect(page.get_by_label(re.compile("^Stages"))).to_have_value("early-late")
    page.locator("summary", has_text="Validation").click()
    page.get_by_label("Folds").fill("2")
    page.get_by_label("Repeats").fill("1")
    page.get_by_label("Label shuffles").fill("0")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("link", name="See the panel").click(**SLOW)
    expect(page.locator(".legendtext", has_text="late").first).to_be_visible()


@pytest.mark.long
def test_a_400_mb_upload(page, upload, tmp_path):
    rows = ["\t".join(map("{:.13f}".format, row)) for row in np.random.default_rng(0).normal(8, 1, (50, 1000))]
    with (tmp_path / "large.tsv").open("w") as file:
        file.write("\t".join(["gene", *(f"s{index}" for index in range(1000))]) + "\n")
        file.writelines(f"g{index}\t{rows[index % 50]}\n" for index in range(25_500))
    assert (tmp_path / "large.tsv").stat().st_size > 400e6
    page.get_by_role("button", name="Import a cohort").click()
    upload(expression=tmp_path / "large.tsv")
    expect(page.get_by_text("25,500", exact=True)).to_be_visible(**SLOW)


@pytest.mark.long
def test_a_batch_that_follows_the_outcome_is_flagged(page, upload, shared_data):
    files = shared_data / "cohorts" / "bladder_dyrskjot"
    page.get_by_role("button", name="Import a cohort").click()
    upload(expression=files / "expression.tsv.gz", samples=files / "samples.tsv")
    expect(page.get_by_text("'batch' goes with the outcome")).to_be_visible(**SLOW)
    page.get_by_label("Colour by").select_option("batch")
    expect(page.locator(".legendtext", has_text="5")).to_be_visible()


def test_downloading(mirror, page):
    table = '"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n"TP53"\t1.5\t2\t4\n"MYC"\t3\t1\t2.5\n'
    mirror.files = {"GSE7_series_matrix.txt.gz": f"!series_matrix_table_begin\n{table}", "=Mine": "Set\t\tTP53\n"}
    page.get_by_role("button", name="Download public data").click()
    page.get_by_label("Source").select_option("geo")
    empty = '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\n'
    mirror.files |= {"GSE5_series_matrix.txt.gz": empty, "GSE6_series_matrix.txt.gz": b"<html>Sign in</html>"}
    mirror.files["GSE7_series_matrix.txt.gz"] = [None, 429, 503, mirror.files["GSE7_series_matrix.txt.gz"]]
    failures = {"GSE8": "does not have", "GSE5": "NCBI sent no counts", "GSE6": "an error page"}
    for name, shown in [*failures.items(), ("GSE7", "No column could be an outcome")]:
        page.get_by_label("Name or accession").fill(name)
        page.get_by_role("button", name="Download", exact=True).click()
        expect(page.get_by_text(shown)).to_be_visible()
    page.get_by_label("Cohort", exact=False).first.select_option("demo")
    expect(page.get_by_text("12,625", exact=True)).to_be_visible()
    page.get_by_role("button", name="Download public data").click()
    mirror.files |= {"HiSeqV2.gz": 503, "info.v12.0.txt.gz": 429, "networks.txt": 502, "=Busy": 500}
    for source, name, status in [
        ("tcga", "LUAD", 503),
        ("string", "", 429),
        ("genemania", "", 502),
        ("enrichr", "Busy", 500),
    ]:
        page.get_by_label("Source").select_option(source)
        page.get_by_label("Name or accession").fill(name)
        page.get_by_role("button", name="Download", exact=True).click()
        expect(page.get_by_text(f"answered with the error {status}")).to_be_visible()
    page.get_by_label("Name or accession").fill("Mine")
    page.get_by_role("button", name="Download", exact=True).click()
    expect(page.locator("#form-gene-sets")).to_have_value(re.compile(r"Mine\.gmt$"))
