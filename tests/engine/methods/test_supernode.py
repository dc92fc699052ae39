import json
import sys

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from torch.func import functional_call
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GraphConv, TopKPooling, global_add_pool
from torch_geometric.utils import dense_to_sparse

from markerloom.engine import simulate_cohort
from markerloom.engine.core.edges import Edges
from markerloom.engine.design.folds import draw_folds
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.knowledge.layers import PHYSICAL
from markerloom.engine.methods.base import Recipe
from markerloom.engine.networks.coexpression import coexpression
from markerloom.engine.networks.purify import purify
from markerloom.engine.networks.spectral import spectral_clusters, spectral_coordinates
from markerloom.engine.nn.device import repeatable
from markerloom.engine.nn.link_prediction import learn_links, predict_links
from markerloom.engine.nn.multidimensional import MultidimensionalFilter, neighbour_means
from markerloom.engine.nn.pooling import PoolingClassifier
from markerloom.engine.preparation.training_data import TrainingData
from markerloom.engine.validation.cross_validation import device_used, validate_fold

CPU = torch.device("cpu")


def random_edges(nodes, count, seed):
    rng = np.random.default_rng(seed)
    return Edges.undirected(rng.integers(nodes, size=(2, count)), rng.uniform(0.2, 1, count))


def test_a_run_in_one_process_prints_no_warning(markerloom, write_cohort, tmp_path):
    expression, samples = write_cohort(simulate_cohort(samples=20, genes=80).cohort, tmp_path)
    options = ["--method", "supernode", "--workers", 1, "--folds", 2, "--repeats", 1, "--permutations", 0]
    done = markerloom("run", expression, "--samples", samples, "--label", "class", *options, "--out", tmp_path / "run")
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr


def test_the_demo_finds_abl1(demo_run):
    summary = json.loads((demo_run / "summary.json").read_text())
    low, high = summary["validation"]["auc_interval"]
    assert summary["method"] == "supernode"
    assert len(summary["panel"]) == 10
    assert "ABL1" in summary["panel"]
    assert low < summary["validation"]["auc"] < high
    assert summary["validation"]["auc"] >= 0.88


@pytest.mark.parametrize("classes", [2, 3])
def test_planted_markers_are_recovered(simulated_task, classes):
    shares = []
    for seed in range(3):
        task, simulation = simulated_task(samples=60 * classes, genes=2000, classes=classes, seed=seed)
        fit = fit_panel(task, Recipe("supernode", len(simulation.markers), own_layers=simulation.layers))
        shares.append(np.isin(simulation.markers, fit.panel.names).mean())
    assert np.mean(shares) >= 0.8


def test_link_prediction_beats_degree_on_held_out_prior_edges(simulated_task):
    task, simulation = simulated_task(genes=600)
    training = TrainingData.prepare(task)
    with repeatable(0, CPU):
        layers = [simulation.layers[PHYSICAL].among(training.names)]
        links = learn_links(torch.tensor(training.standardised), layers, 0.5, np.random.default_rng(0))
    assert links.reciprocal_rank > 1.5 * links.degree_reciprocal_rank


def test_only_isolated_genes_get_predicted_links():
    embeddings = torch.nn.functional.normalize(torch.tensor([[1.0, 0], [1, 0.1], [-1, 1], [1, 0.2], [-1, 0.9]]))
    known = Edges.undirected(np.array([[0, 2], [1, 4]]), np.ones(2))
    assert predict_links(embeddings, known).ends.T.tolist() == [[0, 3], [1, 3]]


def test_coexpression_weights_are_absolute_correlations(simulated_task):
    training = TrainingData.prepare(simulated_task(genes=200, module_correlation=0.7)[0])
    edges = coexpression(training.standardised)
    assert len(edges) > 100
    np.testing.assert_allclose(edges.weights, np.abs(np.corrcoef(training.values.T))[tuple(edges.ends)], atol=1e-5)


def test_purifying_matches_a_truncated_singular_value_decomposition():
    edges = random_edges(40, 200, seed=0)
    left, values, right = np.linalg.svd(edges.dense(np.arange(40)))
    kept = np.searchsorted(np.cumsum(values**2), 0.9 * np.sum(values**2)) + 1
    expected = ((left[:, :kept] * values[:kept]) @ right[:kept])[tuple(edges.ends)]
    np.testing.assert_allclose(purify(edges, 0.9, CPU).weights, expected[expected > 1e-4], atol=1e-4)


def test_the_filter_and_its_gradient_match_the_formula_written_out():
    layers, features = [random_edges(12, 20, seed) for seed in range(3)], torch.randn(12, 5, requires_grad=True)
    model = MultidimensionalFilter(5, 4, 3, eta=0.3)
    torch.nn.init.normal_(model.attention)
    projected, mixed = [(features @ theta).relu() for theta in model.theta], []
    for edges, theta_d, own in zip(layers, model.theta, projected, strict=True):
        adjacency = torch.tensor(edges.dense(np.arange(12)))
        within = adjacency @ own / adjacency.sum(1, keepdim=True).clamp_min(1e-9)
        beta = torch.stack([torch.trace(theta_g.T @ model.attention @ theta_d) for theta_g in model.theta]).softmax(0)
        mixed.append(0.3 * within + 0.7 * sum(b * copy for b, copy in zip(beta, projected, strict=True)))
    expected = torch.nn.functional.normalize(model.combine(torch.cat(mixed, 1)))
    found = model(features, neighbour_means(layers, 12, CPU))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), features)[0] for result in (found, expected)))


def test_spectral_coordinates_are_eigenvectors_of_the_normalised_laplacian():
    points = np.random.default_rng(0).normal(size=(31, 3))
    distances = cdist(points, points)
    similarity = np.exp(-((distances / np.median(distances)) ** 2) / 2)
    scaling = similarity.sum(axis=1) ** -0.5
    expected = np.linalg.eigh(scaling[:, None] * laplacian(similarity) * scaling)[1][:, :3]
    np.testing.assert_allclose(spectral_coordinates(torch.tensor(points), 3).abs(), np.abs(expected), atol=1e-6)


def test_the_elbow_finds_separate_groups():
    rng, truth = np.random.default_rng(0), np.arange(210) % 7
    points = torch.tensor(np.eye(8)[truth] + rng.normal(scale=0.08, size=(210, 8)), dtype=torch.float32)
    assert adjusted_rand_score(truth, spectral_clusters(points, rng).labels) == 1


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="torch-geometric's GraphConv needs Python 3.14.")
@pytest.mark.filterwarnings("ignore:Failing to pass a value to the 'type_params'")  # Inside torch-geometric.
@pytest.mark.parametrize("removed", [0, 3])
def test_pooling_and_its_gradients_match_a_torch_geometric_batch(removed):
    torch.manual_seed(0)
    adjacency = torch.tensor(random_edges(16, 40, 0).dense(np.arange(16)))
    model, x = PoolingClassifier(adjacency, torch.randn(16, 2)), torch.randn(5, 16)
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    present = (torch.arange(16) >= removed).expand(5, 16) if removed else None
    shares = (adjacency / adjacency.sum(1, keepdim=True).clamp_min(1))[removed:, removed:]
    links = dict(zip(["edge_index", "edge_attr"], dense_to_sparse(shares.T), strict=True))
    batch = Batch.from_data_list([Data(x=(row[:, None] * model.gene_embeddings())[removed:], **links) for row in x])
    nodes, index, weights, owner, readouts = batch.x, batch.edge_index, batch.edge_attr, batch.batch, []
    for block, keep in zip(model.blocks, [8, 4], strict=True):
        parameters = {"lin_root.weight": block.own, "lin_rel.weight": block.neighbours}
        nodes = functional_call(GraphConv(8, 8, bias=False), parameters, (nodes, index, weights)).relu()
        parameters = {"select.weight": block.projection[None]}
        pooled = functional_call(TopKPooling(8, keep), parameters, (nodes, index, weights, owner))
        nodes, index, weights, owner, *_ = pooled
        readouts.append(global_add_pool(nodes, owner))
    results = model(x, present)[0], model.classify(torch.cat(readouts, 1))

    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(r.square().sum(), list(model.parameters())) for r in results))


@pytest.mark.parametrize("genes", [1, 2, 7])
def test_a_handful_of_genes_is_enough(simulated_task, genes):
    task, _ = simulated_task(samples=12, genes=100)
    assert len(fit_panel(task, Recipe("supernode", 10, candidates=tuple(task.names[:genes]))).panel.features) == genes


def test_a_full_gpu_falls_back_to_the_cpu_and_says_so(simulated_task, monkeypatch):
    def full_unless_cpu(requested):
        if requested != "cpu":
            raise torch.OutOfMemoryError
        return CPU

    monkeypatch.setattr("markerloom.engine.methods.supernode.choose_device", full_unless_cpu)
    task = simulated_task(genes=100)[0]
    with pytest.warns(UserWarning, match="repeated on the CPU"):
        result = validate_fold(task, draw_folds(task, 2)[0], Recipe("supernode", 3))

    assert len(result.panel) == 3
    assert device_used("GPU", [result]) == "GPU; its memory ran out, so 1 of 1 folds ran on the CPU"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="No CUDA GPU.")
def test_the_gpu_finds_the_same_markers(simulated_task):
    task, simulation = simulated_task(effect=2)
    cpu, gpu = (
        fit_panel(task, Recipe("supernode", 12, device=d, own_layers=simulation.layers)) for d in ("cpu", "cuda")
    )
    assert len(set(cpu.panel.names) & set(gpu.panel.names)) >= 10
