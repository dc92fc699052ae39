"""Ranking genes by how well they reproduce a dense model of a numeric target.

One gene's correlation with a noisy outcome is mostly luck. A ridge model on many genes averages that luck away, and a
few genes can then be chosen to follow its output.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.outcomes.base import Outcome, standardised_columns
from markerloom.engine.outcomes.final_model import FinalModel, solve_ridge
from markerloom.engine.ranking.correlation import take_turns

POOL = 1500
# The teacher's penalty, as a multiple of its genes' total variance.
PENALTY = 3
# Each pair is for a strong signal and for a weak one. The floor is a share of the median gene's variance.
NOISE_FLOORS, RIDGES = (0.35, 1.5), (0.1, 1.0)
# The signal counts as weak where the best of pure noise would explain this share of what the best gene does.
WEAK = 0.45


@dataclass(frozen=True)
class Teacher:
    """The `targets` that a panel is fitted to, with the noise floor and the ridge under which it was chosen."""

    targets: Floats
    floor: float
    ridge: float

    def taught(self, model: FinalModel, values: Floats) -> FinalModel:
        """Return the model with the weights that best reproduce the targets from these values."""
        penalties = self.ridge * (1 + self.floor / np.square(model.scales))
        weights = solve_ridge(model.standardised(values), self.targets, penalties)[0]
        return model.model_copy(update={"weights": weights.tolist()})


def rank_by_teacher(values: Floats, targets: Floats, forced: Ints, steps: int) -> tuple[Ints, Floats, Teacher]:
    """Return genes best first, the share of the teacher's variance that each adds, and the teacher.

    Genes past `steps` follow by their own merit.
    """
    (samples, genes), centred = values.shape, values - values.mean(axis=0)
    variances = np.maximum(np.einsum("sg,sg->g", centred, centred) / samples, 1e-12)
    explained = np.square(centred.T @ targets / samples).max(axis=1)
    by_chance = 2 * np.log(max(genes, 2)) / samples
    doubt = float(min(by_chance / max((explained / variances).max(), 1e-12) / WEAK, 1) ** 2)
    floor = float(np.interp(doubt, (0, 1), NOISE_FLOORS) * np.median(variances))
    ridge, merit = float(np.interp(doubt, (0, 1), RIDGES)), explained / (variances + floor)
    pool = take_turns(merit[:, None], POOL)
    pool = np.r_[forced, pool[~np.isin(pool, forced)]]
    x = centred.take(pool, axis=1) / np.sqrt(variances[pool] + np.float32(floor))

    smoothed = standardised_columns(_ridge_output(x * (merit[pool] / max(merit.max(), 1e-12)), targets))
    followed = standardised_columns(doubt * smoothed + (1 - doubt) * targets)
    chosen, gains = _add_greedily(x, followed, ridge, len(forced), steps)
    rest = np.delete(np.arange(len(pool)), chosen)
    return pool[np.r_[chosen, rest]], np.r_[gains, np.zeros(len(rest))], Teacher(followed, floor, ridge)


def _ridge_output(x: Floats, targets: Floats) -> Floats:
    """Return a ridge model's fitted values. So large a penalty makes conjugate gradients converge in a few steps."""
    penalty = np.float32(PENALTY * max(np.einsum("sg,sg->", x, x) / len(x), 1e-12))

    def system(duals: Floats) -> Floats:
        return x @ (x.T @ duals) + penalty * duals

    operator = LinearOperator((len(x), len(x)), system, dtype=x.dtype)
    return np.column_stack([target - penalty * cg(operator, target, rtol=1e-4)[0] for target in targets.T])


def _add_greedily(x: Floats, targets: Floats, ridge: float, forced: int, steps: int) -> tuple[Ints, Floats]:
    """Select forward for a ridge regression, by a growing Cholesky factor. The first `forced` genes go first."""
    samples, genes = x.shape
    covariances, leftover = (x.T @ targets / samples).astype(float), np.einsum("sg,sg->g", x, x) / samples + ridge
    factor = np.zeros((min(max(steps, forced), genes), genes))
    chosen: list[int] = []
    gains = []
    for step in range(len(factor)):
        gain = np.square(covariances).mean(axis=1) / leftover
        gain[chosen] = -1
        best = step if step < forced else int(gain.argmax())
        root = np.sqrt(leftover[best])
        factor[step] = (x[:, best] @ x / samples - factor[:step, best] @ factor[:step]) / root
        covariances = covariances - factor[step][:, None] * covariances[best] / root
        leftover = np.maximum(leftover - factor[step] ** 2, 1e-6)
        chosen.append(best)
        gains.append(gain[best])
    return np.array(chosen), np.array(gains)


def fit_model(values: Floats, outcome: Outcome, teacher: Teacher | None = None) -> FinalModel:
    """Return the outcome's model of these values, with the teacher's weights if there is one."""
    model = outcome.fit(values)
    return teacher.taught(model, values) if teacher else model
