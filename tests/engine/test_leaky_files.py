"""Files that would hand the outcome to the panel, or a held-out patient to the training part."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.components.report import report_html
from markerloom.engine import read_cohort, simulate_cohort
from markerloom.engine.annotations import patient_column
from markerloom.engine.outcome import build_task
from markerloom.engine.replicates import link_patients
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
    assert result.summary.is_chance
    assert "60 patients fewer" in output
    assert "from 30 patients" in output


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
    clinical[["tumour_size", "Smoked"]] = np.c_[np.arange(20), np.arange(20) % 2]
    table = clinical.join(genes) if is_first else genes.join(clinical)
    table.rename(index="GSM{}".format).to_csv(tmp_path / "table.csv")
    cohort = read_cohort(tmp_path / "table.csv")
    assert cohort.expression.columns.tolist() == names
    assert set(cohort.samples) == set(clinical)


def test_a_batch_that_goes_with_the_outcome_is_named_beside_the_verdict(write_cohort, tmp_path):
    cohort = simulate_cohort(samples=40, genes=200).cohort
    cohort.samples["scan date"] = cohort.samples["class"].map({"class 1": "May", "class 2": "June"})
    cohort.samples["plate"] = np.arange(40) // 10
    output, result = run(cohort, write_cohort, tmp_path)
    for text in (output, report_html(result)):
        assert text.count("goes with the outcome") >= 1
    assert "scan date" in result.summary.caveat
    assert "plate" not in result.summary.caveat
