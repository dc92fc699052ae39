"""The parts of torch-geometric that the graph layers are built on, imported without its warning.

Its message-passing classes are not among them, as they cannot be constructed on Python 3.15.
"""

import warnings

import torch

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script` is", FutureWarning)
    from torch_geometric import EdgeIndex
    from torch_geometric.data import Batch, Data
    from torch_geometric.nn import global_add_pool, global_max_pool, global_mean_pool

    # Torch says once in each process that this layout is in beta. A lasting filter would be lost if this import
    # came inside another's `catch_warnings`.
    warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
    torch.eye(1).to_sparse_csr()

__all__ = ["Batch", "Data", "EdgeIndex", "global_add_pool", "global_max_pool", "global_mean_pool"]
