"""Training a network on patients' graphs until held-back patients stop gaining."""

import copy

import torch
from torch import Tensor, nn

from markerloom.engine.nn.objective import Objective
from markerloom.engine.nn.patient_graphs import PatientGraphs

LEARNING_RATE = 0.001
# In steps, not epochs, since an epoch of a small cohort is only a step or two.
PATIENCE = 40
FEWEST_STEPS_BETWEEN_CHECKS = 5


def train_epoch(model: nn.Module, optimiser: torch.optim.Optimizer, graphs: PatientGraphs, objective: Objective) -> int:
    """Train for one pass, and return the number of steps. The model's output needs `scores` and `loss(objective)`."""
    model.train()
    # Shuffled once, so that each batch is a slice and no step copies an index to the device.
    order = torch.randperm(len(graphs))
    batches, objective = graphs[order].batches(), objective[order]
    for rows, batch in batches:
        loss = model(batch).loss(objective[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return len(batches)


def predict(model: nn.Module, graphs: PatientGraphs, objective: Objective) -> Tensor:
    """Return the vote of the model's classifiers."""
    model.eval()
    with torch.no_grad():
        return torch.cat([objective.vote(model(batch).scores) for _, batch in graphs.batches()])


def train(model: nn.Module, graphs: PatientGraphs, objective: Objective, held_back: Tensor, epochs: int) -> list[float]:
    """Train the model, leave it at its best, and return the loss on the `held_back` rows at each check."""
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    taught, checked = (graphs[~held_back], objective[~held_back]), (graphs[held_back], objective[held_back])
    losses: list[float] = []
    best, steps, last_check, best_step = copy.deepcopy(model.state_dict()), 0, 0, 0
    for epoch in range(1, epochs + 1):
        steps += train_epoch(model, optimiser, *taught)
        if steps - last_check < FEWEST_STEPS_BETWEEN_CHECKS and epoch < epochs:
            continue
        losses.append(float(checked[1].loss(predict(model, *checked))))
        last_check = steps
        if len(losses) == 1 or losses[-1] < min(losses[:-1]) - 1e-2:
            best, best_step = copy.deepcopy(model.state_dict()), steps
        elif steps - best_step >= PATIENCE:
            break
    model.load_state_dict(best)
    model.eval()
    return losses
