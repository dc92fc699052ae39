"""The cases of files as pipelines write them, from the command line."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import read_cohort

# What `review` must say of each case, beside its size.
READ = {
    "cbioportal_folder": "Format: cbioportal",
    "clinical_numbers_beside_genes": "'BMI', 'eGFR'",
    "design_table_in_columns": "it was turned",
    "fractional_counts": "Scale: counts",
    "gene_name_missing": "29 with a known gene",
    "geo_dataset_soft": "disease state",
    "long_patient_numbers": "Patient column: patient_id",
    "long_table": "Scale: counts",
    "maxquant": "LFQ intensity', and read 0 as missing",
    "mouse_symbols": "Species: mouse",
    "nanostring_collector": "control probes",
    "nanostring_controls": "control probes",
    "nanostring_table": "Id column: Name",
    "no_sample_ids": "row 1",
    "olink_wide": "Scale: log",
    "one_negative_value": "negative value -0.01",
    "r_data_file": "Scale: counts",
    "row_number_before_ids": "Joined on: sample_id",
    "rsem_folder": "Values: expected_count",
    "salmon_folder": "Summed 30 transcripts",
    "sample_sheet_with_lanes": "fastq_1",
    "star_folder": "reverse-stranded",
    "two_channel_labels": r"group \(ch1\)",
    "words_in_the_first_rows": "'n.d.' as missing",
    "zipped_table": "Scale: counts",
}
FEATURES = {"maxquant": 28, "clinical_numbers_beside_genes": 29}
LABELS = {"geo_dataset_soft": "disease state"}


def invoke(*words):
    return CliRunner().invoke(commands, list(map(str, words)))


@pytest.fixture
def arguments(pipeline_files):
    def of(case):
        expression, *others = pipeline_files(case).items()
        return [expression[1], *(word for role, file in others for word in (f"--{role}", file))]

    return of


@pytest.mark.parametrize("case", READ)
def test_each_case_is_read_and_shows_its_planted_genes(arguments, pipeline_files, case):
    printed = invoke("review", *arguments(case)).stdout
    assert f"12 samples and {FEATURES.get(case, 30)} features" in printed
    assert pd.Series([printed]).str.contains(READ[case])[0]
    cohort = read_cohort(**pipeline_files(case))
    groups = cohort.samples.rename(columns=str.lower)[LABELS.get(case, "group")]
    assert groups.value_counts().to_dict() == {"case": 6, "control": 6}
    means = cohort.expression.groupby(groups).mean()
    higher = (means.loc["case"] - means.loc["control"]).nlargest(3)
    if case == "fractional_counts":
        assert higher.max() < 0.5
    elif case != "clinical_numbers_beside_genes":
        assert set(cohort.genes[higher.index]) == {"TP53", "EGFR", "KRAS"}


@pytest.mark.parametrize(
    ("case", "message"), [("count_formatted_as_date", "cell B6"), ("log2_above_30", "--scale"), ("qpcr_ct", "--scale")]
)
def test_what_is_unsure_is_asked(arguments, case, message):
    result = invoke("review", *arguments(case))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_a_run_prints_its_decisions_and_its_panel_calls_one_patients_file(arguments, tmp_path):
    quick = "--label", "group", "--size", 3, "--folds", 3, "--repeats", 1, "--permutations", 0
    printed = invoke("run", *arguments("rsem_folder"), *quick, "--values", "expected_count", "--out", tmp_path / "run")
    assert "Read as: --format rsem --values expected_count --orientation genes-in-rows --scale counts" in printed.stdout
    invoke("predict", tmp_path / "run" / "panel.json", *arguments("rsem_one_patient"), "--out", tmp_path / "calls.tsv")
    assert pd.read_csv(tmp_path / "calls.tsv", sep="\t")["sample"].tolist() == ["S01"]
