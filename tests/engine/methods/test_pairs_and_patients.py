"""The two methods that rest on a network for each patient."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import DenseSAGEConv, dense_diff_pool
from typer.testing import CliRunner

from markerloom.app import commands
from markerloom.engine import InputError, PanelClassifier, simulate_cohort
from markerloom.engine.data.stages import group_stages
from markerloom.engine.design.annotations import suggested_reference
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.explain.perturbation import perturb_fold
from markerloom.engine.io.barcodes import with_barcode_columns
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.sfr_gsn import worthwhile_size
from markerloom.engine.models.panel import Panel
from markerloom.engine.nn.hierarchical import WIDTH, HierarchicalNetwork
from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.patient_graphs import PatientGraphs, PooledGraphs, batch_adjacency, with_neighbours
from markerloom.engine.nn.truncated_pooling import TruncatedAssignment
from markerloom.engine.validation.cross_validation import fit_fold, score_fold, summarise, validate_fold
from markerloom.engine.validation.stability import nogueira_stability


def random_graphs(samples=3, genes=20):
    torch.manual_seed(0)
    ends = torch.triu_indices(genes, genes, 1)
    links = torch.rand(samples, ends.shape[1]) < 0.15
    links[-1] = False
    dense = torch.zeros(samples, genes, genes)
    dense[:, ends[0], ends[1]] = links.float()
    return PatientGraphs.build(torch.randn(samples, genes), links, ends).batches()[0][1], dense + dense.mT


@pytest.mark.parametrize("classes", [2, 3])
def test_sfr_gsn_finds_rewired_pairs_whose_means_do_not_differ(simulated_task, classes):
    task, simulation = simulated_task(
        samples=60 * classes, classes=classes, marker_modules=0, rewired_pairs=6, reference=40
    )
    recipe, fold = Recipe("sfr-gsn", 6, own_layers=simulation.layers), draw_folds(task, 4)[0]
    fit = fit_fold(task, fold, recipe)
    assert set(fit.panel.names) == {"|".join(pair) for pair in simulation.rewired}
    assert score_fold(task, fold, fit).score > 0.95


def test_a_frozen_pair_needs_no_reference_samples():
    simulation = simulate_cohort(genes=200, rewired_pairs=2, reference=30)
    x, samples = simulation.cohort.expression.astype(float), simulation.cohort.samples
    is_normal = samples["tissue"] == "normal"
    model = PanelClassifier("sfr-gsn", 2, layers=simulation.layers).fit(x, samples["class"], reference=is_normal)
    thawed = Panel.model_validate_json(model.frozen_.model_dump_json())
    pair = x[model.panel_[0].split("|")]
    before = pair[is_normal].corr().iloc[0, 1]
    changes = np.array([pd.concat([pair[is_normal], pair.iloc[[row]]]).corr().iloc[0, 1] - before for row in range(40)])
    expected = np.where(np.abs(changes) > thawed.features[0].reference.cutoff, changes, 0)
    assert 0 < np.count_nonzero(expected) < 40
    np.testing.assert_allclose(thawed.features[0].measure(pair.to_numpy()[:40]), expected, atol=1e-9)
    np.testing.assert_array_equal(thawed.predict(x), model.predict_proba(x))


def test_the_cost_benefit_rule_stops_before_the_first_poor_gain():
    assert worthwhile_size(np.array([60, 70, 70.6, 71, 80]), cost=1) == 3
    assert worthwhile_size(np.array([60, 70, 70.6, 71, 80]), cost=2) == 2
    assert worthwhile_size(np.array([60, 70]), cost=1) == 2


def test_barely_expressed_counts_form_no_pairs(simulated_task):
    task, simulation = simulated_task(genes=200, marker_modules=0, rewired_pairs=1, reference=30)
    faint = replace(task, values=np.where(task.names == simulation.rewired[0][0], task.values / 10, task.values))
    first = [fit_panel(faint, Recipe("sfr-gsn", 1, own_layers=simulation.layers, scale=s)) for s in ("log", "counts")]
    assert [fit.panel.names == ["|".join(simulation.rewired[0])] for fit in first] == [True, False]


@pytest.mark.parametrize("truncation", ["vertical", "horizontal"])
def test_sparse_pooling_and_its_gradients_match_dense_diffpool(truncation):
    graphs, dense = random_graphs()
    nodes = torch.randn(3, 20, WIDTH, requires_grad=True)
    assign, sage = TruncatedAssignment(WIDTH, 8, truncation), DenseSAGEConv(WIDTH, WIDTH, bias=False)

    def convolve(joined):
        return sage.lin_root(joined[..., :WIDTH]) + sage.lin_rel(joined[..., WIDTH:])

    joined = with_neighbours(nodes, batch_adjacency(graphs))
    torch.testing.assert_close(convolve(joined), sage(nodes, dense))
    matrix = assign(joined).matrix
    pooled = (matrix.T @ nodes.flatten(0, 1)).unflatten(0, (3, 8))
    found = convolve(with_neighbours(pooled, PooledGraphs(batch_adjacency(graphs), matrix)))

    axis = 1 if truncation == "vertical" else 2
    scaled = joined * (joined.square().mean(2, keepdim=True) + 0.1).rsqrt() if axis == 1 else joined
    scores = scaled @ assign.weight.T
    scores = scores.masked_fill(scores < scores.topk(5, axis).values.amin(axis, keepdim=True), -torch.inf)
    if axis == 1:
        weights = scores.softmax(1)
        expected = sage(weights.mT @ nodes, weights.mT @ dense @ weights)
    else:
        expected = sage(*dense_diff_pool(nodes, dense, scores)[:2])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(out.square().sum(), [nodes, assign.weight], retain_graph=True) for out in (found, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("truncation", ["vertical", "horizontal"])
@pytest.mark.parametrize("attention", ["global", "local"])
def test_every_weight_learns_and_a_removed_gene_has_no_say(truncation, attention):
    graphs, _ = random_graphs(genes=60)
    network = HierarchicalNetwork(torch.randn(60, 3), truncation, attention, mask=True)
    output = network(graphs)
    output.loss(Objective(torch.eye(3), torch.arange(3), torch.ones(3))).backward()
    assert output.importance.amin(1).tolist() == [0, 0, 0]
    assert [name for name, weight in network.named_parameters() if not weight.grad.abs().sum() > 0] == []
    present = (torch.arange(60) >= 4).expand(3, 60)
    changed = graphs.clone()
    changed.x += 5 * ~present.reshape(-1, 1)
    torch.testing.assert_close(network(changed, present).scores, network(graphs, present).scores)


def test_hgnn_relies_on_its_key_clusters(simulated_task):
    task, simulation = simulated_task(samples=150, genes=400, reference=40, module_correlation=0.7, effect=1.5, seed=1)
    recipe, losses = Recipe("hgnn", 10, {"genes": 200, "epochs": 20}), []
    for fold in draw_folds(task, 5)[:2]:
        fit = fit_fold(task, fold, recipe)
        assert score_fold(task, fold, fit).graph_score > 0.9
        assert np.isin(fit.panel.names, simulation.markers).mean() >= 0.8
        rows = perturb_fold(task, fold, fit, recipe).query("model == 'graph' and removed == 5")
        losses.append(-rows.groupby("order")["probability_change"].mean())
    assert sum(losses)["top"] > 2 * sum(losses)["random"]


def test_the_stability_of_pairs_is_among_the_pairs_that_were_searched(simulated_task):
    task, simulation = simulated_task(samples=60, genes=200, reference=30, rewired_pairs=2)
    recipe = Recipe("sfr-gsn", 5, own_layers=simulation.layers)
    results = [validate_fold(task, fold, recipe) for fold in draw_folds(task, 3)]
    pairs = len(simulation.layers["Physical"].among(task.names).weights)
    assert pairs != len(task.names)
    assert summarise(task, results).stability == nogueira_stability([result.panel for result in results], pairs)


def test_hgnn_keeps_to_the_users_candidates(simulated_task):
    task, _ = simulated_task(samples=30, genes=100, reference=12)
    fit = fit_panel(task, Recipe("hgnn", 50, {"epochs": 2}, candidates=tuple(task.names[:12])))
    assert sorted(fit.panel.names) == task.names[:12].tolist()


@pytest.mark.parametrize("method", ["sfr-gsn", "hgnn"])
def test_a_missing_or_small_reference_is_refused(method, tmp_path):
    run = ["run", "demo", "--method", method, "--out", str(tmp_path / "out")]
    missing, small = (
        CliRunner().invoke(commands, run + more) for more in ([], ["--reference", "molecular_subtype=E2A/PBX1"])
    )
    assert missing.exit_code == small.exit_code == 2
    assert "--reference COLUMN=VALUE" in missing.output
    assert (
        "at least 10 reference samples besides those of held-out patients, but a training part has only 5"
        in small.output
    )
    cohort = simulate_cohort(genes=100).cohort
    with pytest.raises(InputError, match="there are none"):
        PanelClassifier(method).fit(cohort.expression, cohort.samples["class"])


def test_stages_are_grouped_in_one_step():
    stages = pd.Series(
        ["Stage IA", "stage iib", "Stage IIIA", "IV", "3c", "Stage X", "[Discrepancy]", None], dtype="str"
    )
    assert group_stages(stages, "numbered").dropna().tolist() == [f"Stage {n}" for n in ("I", "II", "III", "IV", "III")]
    assert group_stages(stages, "early-late").dropna().tolist() == ["early", "early", "late", "late", "late"]


def test_barcodes_suggest_the_reference_and_leave_the_users_columns_alone():
    ids = [f"TCGA-AA-000{number}-{code}A" for number in range(3) for code in ("01", "11")]
    samples = with_barcode_columns(pd.DataFrame({"Patient": list("abcdef")}, ids), [])
    assert samples.columns.tolist() == ["Patient", "tissue"]
    assert suggested_reference(samples) == "tissue=normal"
