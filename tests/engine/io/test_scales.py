"""Which scale a file is read on, and when the user is asked."""

import numpy as np
import pandas as pd
import pytest

from markerloom.engine import InputError, read_cohort
from markerloom.engine.knowledge.genes import gene_descriptions


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def logged(rng):
    """Log2 expression of 1,200 genes in 12 samples."""
    values = rng.normal(7, 2, (1200, 1)) + rng.normal(0, 0.5, (1200, 12))
    return pd.DataFrame(values, list(gene_descriptions())[::30][:1200], [f"S{n:02}" for n in range(1, 13)]).round(3)


@pytest.fixture
def read(tmp_path):
    def from_table(table, name="expression.tsv", **options):
        table.to_csv(tmp_path / name, sep="\t", index_label="gene")
        return read_cohort(tmp_path / name, **options)

    return from_table


def check(cohort, scale, expected):
    assert cohort.scale == scale
    np.testing.assert_allclose(cohort.expression.T, expected, atol=1e-4)


def log_cpm(counts):
    return np.log2(1e6 * counts / counts.sum() + 1)


def test_a_few_counts_with_points_between_thousands_are_asked_about(read, logged):
    counts = (2 ** logged[:20]).round().astype(int)
    with pytest.raises(InputError, match="decimals or thousands"):
        read(counts.map(lambda count: f"{count:,}".replace(",", ".")))


@pytest.mark.parametrize("fractional", [0.01, 0.2, 0.6])
def test_estimated_counts_are_scaled_by_library_size(read, logged, rng, fractional):
    counts = (2 ** (logged - 2) * np.repeat([3, 1], 6)).round()
    counts += (rng.random(counts.shape) < fractional) * rng.random(counts.shape).round(3)
    cohort = read(counts)
    check(cohort, "counts", log_cpm(counts))
    np.testing.assert_allclose(cohort.library_sizes, counts.sum(), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "scale"),
    [("gene_counts_length_scaled.tsv", "counts"), ("normalized_counts.tsv", "linear"), ("county.tsv", "linear")],
)
def test_wholly_fractional_counts_are_known_by_their_file_name(read, logged, name, scale):
    assert read(2 ** (logged - 2), name).scale == scale


@pytest.mark.parametrize("digits", ["{:.1f}", "{:.3g}"])
def test_linear_values_with_few_digits_are_no_counts(read, logged, digits):
    assert read((2**logged).map(digits.format)).scale == "linear"


@pytest.mark.parametrize(("genes", "stray"), [(30, -0.01), (1200, -0.01), (1200, -4.5)])
def test_a_stray_negative_value_is_listed_and_raises_nothing(read, logged, genes, stray):
    linear = 2 ** logged[:genes] / 10
    linear.iloc[3, 4] = stray
    cohort = read(linear)
    check(cohort, "linear", np.log2(linear.clip(lower=0) + 1))
    assert f"{stray} for {linear.index[3]} in 'S05'" in " ".join(cohort.repairs)


def test_batch_corrected_rsem_is_linear(read, logged):
    rsem = 2 ** (logged - 4) - 1
    check(read(rsem), "linear", np.log2(rsem.clip(lower=0) + 1))


@pytest.mark.parametrize("gaps", [1, 200, 3000])
def test_a_negative_code_for_missing_values_is_asked_about(read, logged, rng, gaps):
    linear = (2**logged).mask(rng.permutation(logged.size).reshape(logged.shape) < gaps, -999)
    with pytest.raises(InputError, match=r"as low as -999.*--scale"):
        read(linear)


@pytest.mark.parametrize("genes", [30, 1200])
def test_z_scores_with_amplified_genes_are_no_intensities(read, logged, rng, genes):
    scores = (logged * 0 + rng.normal(size=logged.shape))[:genes]
    scores.iloc[::20, :3] = rng.uniform(31, 200, scores.iloc[::20, :3].shape)
    with pytest.raises(InputError, match=r"z-scores.*--scale"):
        read(scores)
    check(read(scores, scale="log"), "log", scores)
    check(read(scores, scale_if_unlogged="log"), "log", scores)


@pytest.mark.parametrize(
    "names",
    [
        ["log2FoldChange"],
        ["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"],
        ["logFC", "AveExpr", "t", "P.Value", "adj.P.Val", "B"],
        ["logFC", "logCPM", "LR", "PValue", "FDR"],
        ["tumour_vs_normal.log2FC", "Fold change", "q-value", "Mean"],
    ],
)
def test_statistics_beside_the_samples_are_left_out(read, logged, rng, names):
    counts = (2 ** (logged - 2)).round()
    cohort = read(counts.assign(**{name: rng.normal(0, 2, len(counts)) for name in names}))
    check(cohort, "counts", log_cpm(counts))
    assert f"'{names[-1]}'" in cohort.repairs[0]


@pytest.mark.parametrize("names", [["A", "B", "F"], ["P1_logFC", "P2_logFC", "P3_logFC"], ["FC_1", "HC_1", "HC_2"]])
def test_samples_named_like_statistics_stay(read, logged, names):
    assert read(logged.iloc[:, :3].set_axis(names, axis="columns")).expression.index.tolist() == names


def test_a_signed_column_of_unknown_name_is_asked_about(read, logged, rng):
    with pytest.raises(InputError, match="--scale"):
        read((2**logged).assign(contrast=rng.normal(0, 5, len(logged))))


def test_one_unlogged_sample_does_not_make_the_rest_linear(read, logged):
    with pytest.raises(InputError, match=r"look logged.*--scale"):
        read(logged.assign(S12=2 ** (logged["S12"] + 6)))


def test_logarithms_above_30_are_asked_about(read, logged):
    with pytest.raises(InputError, match=r"logged intensities.*--scale"):
        read(logged + 21)
    check(read(logged + 21, scale="log"), "log", logged + 21)
    check(read(logged + 21, scale_if_unlogged="log"), "log", logged + 21)


@pytest.mark.parametrize("last", [29, 38])
def test_ct_values_are_asked_about_and_then_turned(read, logged, last):
    cycles = last - logged[:30].clip(lower=0)
    with pytest.raises(InputError, match=r"qPCR.*--scale"):
        read(cycles)
    check(read(cycles, scale="ct"), "ct", 40 - cycles)
    check(read(cycles[["S01"]], scale_if_unlogged="ct"), "ct", 40 - cycles[["S01"]])
    with pytest.raises(InputError, match="--scale"):
        read(logged, scale_if_unlogged="ct")


def test_whole_array_intensities_are_no_counts(read, logged):
    intensities = (2**logged + 20).round()
    probes = intensities.set_axis([f"ILMN_{number}" for number in range(len(logged))])
    check(read(probes), "linear", np.log2(probes + 1))
    with pytest.raises(InputError, match=r"like an array.*--scale"):
        read(intensities)


def test_rounded_logarithms_are_asked_about(read, logged):
    with pytest.raises(InputError, match="counts, or log"):
        read(logged.round().clip(lower=0))


@pytest.mark.parametrize("mean", [0.5, 5, 300])
def test_plain_counts_need_no_question(read, logged, rng, mean):
    counts = logged * 0 + rng.poisson(mean * rng.uniform(0.5, 2, 12), logged.shape)
    check(read(counts), "counts", log_cpm(counts))


@pytest.mark.parametrize("scale", ["log", "counts", "linear", "intensities", "ct"])
def test_a_given_scale_is_never_questioned(read, logged, scale):
    cohort = read(10 * (logged - 7), scale=scale)
    assert cohort.scale == scale
    assert np.isfinite(cohort.expression).all(axis=None)


@pytest.mark.parametrize("trained_on", ["linear", "counts", "intensities"])
def test_a_few_low_values_are_not_taken_as_logged_for_an_unlogged_panel(read, logged, trained_on):
    with pytest.raises(InputError, match=f"--scale: log or {trained_on}"):
        read(logged.iloc[:20, :1], scale_if_unlogged=trained_on)
    assert read(logged.iloc[:20, :1].round(), scale_if_unlogged=trained_on).scale == trained_on
    assert read(logged.iloc[:, :1], scale_if_unlogged=trained_on).scale == "log"


def test_negative_values_show_logs_and_a_long_tail_does_not(read, logged):
    assert read(logged.iloc[:20, :1] - 7, scale_if_unlogged="linear").scale == "log"
    with pytest.raises(InputError, match="--scale"):
        read(2 ** (logged - logged.max() + 4), scale_if_unlogged="linear")


@pytest.mark.parametrize("trained_on", ["linear", "counts", "intensities"])
@pytest.mark.parametrize(
    "values", [[1.5, 2.5, 7.1, 3.2, 450.5], [22.5, 31.2, 28.4, 35.1, 24.9], [-0.2, 3.1, 88.2, 140.5, 9.3]]
)
def test_the_training_scale_answers_for_one_unlogged_sample(read, logged, trained_on, values):
    assert read(pd.DataFrame({"new": values}, logged.index[:5]), scale_if_unlogged=trained_on).scale == trained_on


def test_the_public_cohorts_need_no_question(shared_data):
    raw = dict.fromkeys(["leukemia_golub", "prostate_singh", "dlbcl_shipp", "cns_pomeroy"], "intensities")
    unlogged = raw | dict.fromkeys(["colon_alon", "lung_bhattacharjee"], "linear")
    files = [*shared_data.glob("cohorts/*/expression.tsv.gz"), *shared_data.glob("studies/*/expression.tsv.gz")]
    scales = {file.parent.name: read_cohort(file).scale for file in files}
    assert {name: scale for name, scale in scales.items() if scale != "log"} == unlogged
