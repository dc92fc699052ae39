"""The GPU path, without a GPU: tensors stay on the CPU, but are marked and policed as CUDA would police them."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from markerloom.engine.design.folds import draw_folds
from markerloom.engine.explain.perturbation import perturb_fold
from markerloom.engine.methods.base import Recipe
from markerloom.engine.validation.cross_validation import fit_fold, score_fold

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
WAITING = {"_local_scalar_dense", "nonzero", "bincount", "masked_select", "_linalg_check_errors"}


class PretendGpu:
    """Counts `waits`, the calls at which the CPU would stand still until the GPU had caught up."""

    def __init__(self):
        self.storages, self.waits, self.waits_at_steps = set(), 0, []
        # During a call on GPU tensors, the scratch tensors that torch makes for itself are on the GPU too.
        self.is_working = False

    def holds(self, tensor):
        return tensor.layout == torch.strided and StorageWeakRef(tensor.untyped_storage()) in self.storages

    def take(self, result):
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided:
                self.storages.add(StorageWeakRef(tensor.untyped_storage()))
        return result

    def moved(self, tensor, to_gpu):
        if self.holds(tensor) == to_gpu:
            return tensor
        self.waits += 1
        copy = tensor.clone()
        self.storages.discard(StorageWeakRef(copy.untyped_storage()))
        return self.take(copy) if to_gpu else copy


class Placement(TorchFunctionMode):
    """Answers the calls that name a device."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_function__(self, function, types, args=(), kwargs=None):
        gpu, kwargs, name = self.gpu, dict(kwargs or {}), function.__name__
        gpu.is_working = False
        name = function.__self__.__name__ if name == "__get__" else name
        if name in ("device", "is_cpu") and isinstance(args[0], torch.Tensor) and gpu.holds(args[0]):
            return CUDA if name == "device" else False
        if name in ("numpy", "__array__") and gpu.holds(args[0]):
            raise TypeError("A tensor on the GPU was given to NumPy.")
        if name == "cpu":
            return gpu.moved(args[0], to_gpu=False)
        if name == "to" and len(args) > 1 and isinstance(args[1], torch.device | torch.Tensor):
            is_like = isinstance(args[1], torch.Tensor)
            to_gpu = gpu.holds(args[1]) if is_like else args[1] == CUDA
            return gpu.moved(args[0].to(args[1].dtype) if is_like else args[0], to_gpu)
        if kwargs.get("device") == CUDA:
            made = function(*args, **kwargs | {"device": CPU})
            return gpu.moved(made, to_gpu=True) if name in ("as_tensor", "tensor") else gpu.take(made)
        gpu.is_working = any(isinstance(t, torch.Tensor) and gpu.holds(t) for t in tree_leaves(args))
        return function(*args, **kwargs)


class Mixing(TorchDispatchMode):
    """Sees every operation, those of the backward pass too, and refuses one whose tensors lie on two devices."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        gpu, name = self.gpu, function.overloadpacket.__name__
        tensors = [t for t in tree_leaves([args, kwargs]) if isinstance(t, torch.Tensor) and t.layout == torch.strided]
        is_sparse = any(isinstance(t, torch.Tensor) and t.layout != torch.strided for t in args)
        if not (is_sparse or any(map(gpu.holds, tensors)) or (gpu.is_working and not tensors)):
            return function(*args, **(kwargs or {}))
        # A GPU tensor may be indexed from the CPU, at the cost of a wait.
        indices = [t for t in args[1] if t is not None] if name in INDEXING and gpu.holds(args[0]) else []
        strays = [t for t in tensors if t.dim() and not gpu.holds(t) and not any(t is index for index in indices)]
        assert not strays, f"{name} mixes devices"
        gpu.waits += name in WAITING or any(t.dtype == torch.bool or not gpu.holds(t) for t in indices)
        return gpu.take(function(*args, **(kwargs or {})))


@pytest.fixture
def gpu(monkeypatch):
    gpu = PretendGpu()
    for method in ("supernode", "hgnn", "sfr_gsn"):
        monkeypatch.setattr(f"markerloom.engine.methods.{method}.choose_device", torch.device)
    monkeypatch.setattr(torch.random, "fork_rng", lambda devices: nullcontext())
    monkeypatch.setattr(torch.optim.Adam, "_accelerator_graph_capture_health_check", lambda self: None, raising=False)
    # Backward passes are hidden from `Placement`, and torch-geometric's names a device for its sparse matrix.
    make = torch.sparse_csr_tensor
    monkeypatch.setattr(torch, "sparse_csr_tensor", lambda *parts, device=None, **named: make(*parts, **named))
    hook = register_optimizer_step_post_hook(lambda *_: gpu.waits_at_steps.append(gpu.waits))
    yield gpu
    hook.remove()


def test_the_pretend_gpu_objects_where_cuda_would(gpu):
    with Placement(gpu), Mixing(gpu):
        there = torch.ones(3, device=CUDA) * 2
        with pytest.raises(AssertionError, match="mixes devices"):
            there + torch.ones(3)
        with pytest.raises(TypeError, match="NumPy"):
            there.numpy()
        assert (there.device, float(there.sum()), gpu.waits) == (CUDA, 6, 1)
        assert there.cpu().numpy().tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("supernode", {}),
        ("sfr-gsn", {}),
        ("hgnn", {"genes": 30, "epochs": 2}),
        ("hgnn", {"genes": 30, "epochs": 2, "truncation": "horizontal", "attention": "local"}),
    ],
)
def test_no_tensor_is_on_the_wrong_device_and_steps_do_not_wait(gpu, simulated_task, method, settings):
    task, simulation = simulated_task(samples=160, genes=120, reference=30, module_correlation=0.8, rewired_pairs=3)
    fold = draw_folds(task, 8)[0]

    def validate(device):
        recipe = Recipe(method, 5, settings, device=device, own_layers=simulation.layers)
        fit = fit_fold(task, fold, recipe)
        fit.selection.evidence()
        perturb_fold(task, fold, fit, recipe)
        return score_fold(task, fold, fit)

    with Placement(gpu), Mixing(gpu):
        there = validate("cuda")
    waits_between_steps, here = np.diff(gpu.waits_at_steps), validate("cpu")

    assert gpu.storages
    assert there.panel == here.panel
    if method != "sfr-gsn":
        np.testing.assert_allclose(there.graph_predictions, here.graph_predictions, atol=1e-3)
        # The one wait falls between supernode's two networks, or between hgnn's two epochs.
        assert len(waits_between_steps) > 5
        assert np.count_nonzero(waits_between_steps) == 1
