"""Graph neural networks, in torch."""

import torch

# This is torch's default, but it warns unless that is said. Every sparse matrix here is built in order.
torch.sparse.check_sparse_tensor_invariants.disable()
