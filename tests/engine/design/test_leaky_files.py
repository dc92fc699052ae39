"""Files that would hand the outcome to the panel, or a held-out patient to the training part."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.components.report import report_html
from markerloom.engine import InputError, PanelClassifier, read_cohort, simulate_cohort
from markerloom.engine.design.annotations import patient_column
from markerloom.engine.design.building import build_task
from markerloom.engine.design.replicates import link_patients
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.request import Request

RNG = np.random.default_rng(0)


def replicated(patients, noise):
    """Noise, with each patient measured as often as `patients` names them."""
    cohort = simulate_cohort(samples=len(patients), genes=1000, marker_modules=0).cohort
    values = 8 + RNG.normal(size=cohort.expression.shape)[patients] + noise * RNG.normal(size=cohort.expression.shape)
    samples = pd.DataFrame({"class": np.array(["a", "b"])[patients % 2]}, cohort.samples.index, dtype="str")
    return replace(cohort, expression=cohort.expression * 0 + values, samples=samples)


def run(cohort, write_cohort, folder):
    expression, samples = write_cohort(cohort, folder)
    arguments = "run", expression, "--samples", samples, "--label", "class", "--size", 5, "--out", folder / "run"
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False).output, Run(folder / "run")


@pytest.mark.parametrize(
    "name",
    [
        "Patient No",
        "patient_number",
        "Patient #",
        "bcr_patient_barcode",
        "MRN",
        "USUBJID",
        "PatientID",
        "_PATIENT",
        "Case ID",
    ],
)
def test_the_patient_column_is_found_under_its_usual_names(name):
    others = ["patient group", "patient_age", "case", "lipid", "sample_id", "script_name"]
    assert patient_column(pd.DataFrame(columns=[*others, name])) == name


@pytest.mark.parametrize(
    ("patients", "noise"),
    [(np.arange(90) // 3, 0.3), (np.arange(60) // 2, 1), (np.r_[0, 0, 1:60], 0.3), (np.arange(60), 0)],
    ids=["triplicates", "noisy duplicates", "one duplicate", "none"],
)
def test_replicates_are_found_without_a_patient_column(patients, noise):
    task = build_task(replicated(patients, noise), Request(source={"expression": ""}, label="class"))
    assert adjusted_rand_score(patients, task.patients) == 1


def test_replicates_of_noise_score_at_chance(write_cohort, tmp_path):
    output, result = run(replicated(np.arange(90) // 3, 0.3), write_cohort, tmp_path)
    assert result.summary.verdict.finding == "chance"
    assert "60 patients fewer" in output
    assert "from 30 patients" in output


def test_the_column_that_joins_samples_beats_specimen_numbers_and_blanked_names():
    samples = pd.DataFrame({"Patient Name": "REDACTED", "Case No": np.arange(30), "patient_id": np.arange(30) // 3})
    assert patient_column(samples.astype("str")) == "patient_id"
    one_gave_half = samples.assign(patient_id=samples["patient_id"].clip(lower=4))
    assert patient_column(one_gave_half.astype("str")) == "patient_id"


def test_merged_cells_hold_for_each_row_and_their_blanks_in_text_are_refused(write_cohort, tmp_path):
    cohort = replicated(np.arange(30), 0)
    cohort.samples["patient"] = [None if row % 3 else f"P{row}" for row in range(30)]
    expression, as_text = write_cohort(cohort, tmp_path)
    with pd.ExcelWriter(tmp_path / "samples.xlsx") as book:
        cohort.samples.to_excel(book, startrow=2, startcol=1)
        for row in range(4, 34, 3):
            book.sheets["Sheet1"].merge_cells(f"D{row}:D{row + 2}")
    merged = read_cohort(expression, tmp_path / "samples.xlsx").samples["patient"]
    assert merged.tolist() == cohort.samples["patient"].ffill().tolist()
    with pytest.raises(InputError, match="'patient' is empty for 20 of 30"):
        build_task(read_cohort(expression, as_text), Request(source={"expression": ""}, label="class"))


def test_controls_need_no_patient_id():
    cohort = replicated(np.arange(30), 0)
    cohort.samples["patient"] = cohort.samples.index.where(cohort.samples["class"] == "a")
    assert len(set(build_task(cohort, Request(source={"expression": ""}, label="class")).patients)) == 30
    assert "15 samples have no 'patient'" in cohort.repairs[-1]


def test_groups_in_another_order_are_refused():
    cohort = replicated(np.arange(30) // 3, 0.3)
    with pytest.raises(InputError, match=r"groups\.loc"):
        PanelClassifier().fit(cohort.expression, cohort.samples["class"], groups=cohort.samples["class"][::-1])


def test_a_named_patient_column_is_believed():
    cohort = replicated(np.arange(60) // 2, 0.3)
    cohort.samples["who"] = cohort.samples.index
    task = build_task(cohort, Request(source={"expression": ""}, label="class", patient="who"))
    assert len(set(task.patients)) == 60


def test_tight_classes_and_real_patients_are_not_taken_for_replicates():
    for cohort in (replicated(np.arange(10) // 5, 0.1), read_cohort("demo")):
        ids, labels = cohort.samples.index.to_series(), cohort.samples.iloc[:, 0]
        assert len(set(link_patients(ids, cohort.expression, labels, by_likeness=True))) == len(ids)


@pytest.mark.parametrize("is_counts", [True, False])
@pytest.mark.parametrize("is_first", [True, False])
def test_clinical_columns_beside_the_genes_become_annotations(is_counts, is_first, tmp_path):
    names = ["TP53", "Xist", *(f"AC0{number}.1" for number in range(40))]
    genes = pd.DataFrame(RNG.poisson(50, (20, 42)) if is_counts else RNG.normal(8, 1, (20, 42)), columns=names)
    if is_counts:
        genes["AC039.1"] = np.arange(20) % 2
    clinical = pd.DataFrame({"Recurrence": np.arange(20) % 2, "FollowUp": np.arange(20), "MSI": np.arange(20) % 3})
    clinical = clinical.assign(tumour_size=RNG.random(20), dead_5yr=np.arange(20) % 2, ER=np.arange(20) % 2)
    clinical = clinical.assign(X=np.arange(20) + 1, PID=1000 + 7 * (np.arange(20) // 2))
    table = clinical.join(genes) if is_first else genes.join(clinical)
    table.rename(index="GSM{}".format).to_csv(tmp_path / "table.csv")
    cohort = read_cohort(tmp_path / "table.csv")
    assert cohort.expression.columns.tolist() == names
    assert set(cohort.samples) == set(clinical)


def test_a_batch_that_goes_with_the_outcome_is_named_beside_the_verdict(write_cohort, tmp_path):
    cohort = simulate_cohort(samples=90, genes=200).cohort
    cohort.samples["ScanDate"] = cohort.samples["class"] + (np.arange(90) // 6).astype(str)
    cohort.samples["platelets"], cohort.samples["plate"] = cohort.samples["class"], np.arange(90) // 10
    output, result = run(cohort, write_cohort, tmp_path)
    for text in (output, report_html(result)):
        assert "The outcome goes with 'ScanDate'" in text.replace("&#x27;", "'")
    assert "ScanDate" in result.summary.caveat
    assert "plate" not in result.summary.caveat
