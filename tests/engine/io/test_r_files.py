"""Files that R itself wrote, by r_files/make.R."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.core import limits

FOLDER = Path(__file__).with_name("r_files")
COUNTS = np.array([[1541, 4261, 3596, 174], [1989, 5845, 4442, 184], [554, 1228, 989, 125]])
WITH_SAMPLES = ["samples_in_rows", "summarized", "ranged", "expression_set", "dge_list"]


@pytest.mark.parametrize("name", ["matrix", "frame", "tibble", "tximport", *WITH_SAMPLES])
def test_each_kind_of_object(name):
    cohort = read_cohort(FOLDER / f"{name}.rds")
    assert (cohort.genes.tolist(), cohort.samples.index.tolist()) == (
        ["TP53", "EGFR", "KRAS", "MYC"],
        ["S1", "S2", "S3"],
    )
    np.testing.assert_allclose(cohort.expression, np.log2(1e6 * COUNTS / COUNTS.sum(axis=1)[:, None] + 1), rtol=1e-5)
    assert list(cohort.samples.get("group", [])) == ["case", "case", "control"] * (name in WITH_SAMPLES)


def test_missing_whole_numbers_stay_missing():
    assert read_cohort(FOLDER / "gap.rds").expression.isna().sum().tolist() == [0, 1, 0, 0]
    assert read_cohort(FOLDER / "summarized.rds").samples["age"].isna().tolist() == [False, True, False]


def test_several_objects_are_asked_about():
    with pytest.raises(InputError, match="--part: 'counts', 'tpm'"):
        read_cohort(FOLDER / "two.rda")
    assert read_cohort(FOLDER / "two.rda", part="tpm").scale == "linear"
    assert read_cohort(FOLDER / "summarized.rds", values="tpm").scale == "linear"


def test_nothing_in_a_file_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="holds code"):
        read_cohort(FOLDER / "trap.rda")
    assert not (tmp_path / "ran").exists()


def test_damaged_and_oversized_files(tmp_path, monkeypatch):
    whole = gzip.decompress((FOLDER / "matrix.rds").read_bytes())
    for content, message in [
        (whole[:-30], "damaged"),
        (gzip.compress(whole)[:-30], "cannot be read"),
        (b"", "damaged"),
    ]:
        (tmp_path / "bad.rds").write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_cohort(tmp_path / "bad.rds")
    monkeypatch.setattr(limits, "MOST_BYTES", 200)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_cohort(FOLDER / "matrix.rds")
