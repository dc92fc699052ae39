"""Ranking genes by how well they separate the classes that the genes before them still confuse."""

import numpy as np
from scipy.special import ndtr
from sklearn.linear_model import ridge_regression

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.ranking.correlation import class_means, take_turns

POOL = 1500
# Measurement noise, as a share of the typical gene's variance. It holds back genes that barely move.
NOISE_FLOOR = 0.35
# Separations measured on the training part shrink on new samples, so the AUC is forecast from a part of them.
OPTIMISM = 0.45
_GENES_TO_INSPECT = 500


def rank_by_discriminant(values: Floats, outcome: Outcome, forced: Ints, steps: int) -> tuple[Ints, Floats]:
    """Genes best first, with the forecast AUC that each adds; those past `steps` follow by their own merit."""
    samples, genes = values.shape
    centred, targets, labels = values - values.mean(axis=0), outcome.targets, outcome.groups.labels
    variances = np.maximum(np.einsum("sg,sg->g", centred, centred) / samples, 1e-12)
    covariances = np.abs(centred.T @ targets) / samples
    floor = np.float32(NOISE_FLOOR * _typical_variance(values, variances, covariances.max(axis=1)))
    pool = take_turns(covariances / np.sqrt(variances + floor)[:, None], POOL)
    pool = np.r_[forced, pool[~np.isin(pool, forced)]]
    x, variances, covariances = centred.take(pool, axis=1), variances[pool], covariances[pool]

    # For each class: 1 where its best gene is no better than the best of pure noise, and near 0 for a strong signal.
    strongest = (covariances**2 / variances[:, None]).max(axis=0)
    doubt = 2 * np.log(max(genes, 2)) / samples / np.maximum(strongest, 1e-12)
    means = class_means(x, labels)
    within = x - means[labels]
    trust_in_teacher = np.minimum(0.3 * doubt**4, 1)[:, None]
    if trust_in_teacher.max() > 0.01:
        means += trust_in_teacher * (_teacher_means(x, variances + floor, targets, labels) - means)

    noise = np.einsum("sg,sg->g", within, within) / samples
    scales = np.sqrt(noise + floor * np.median(noise / variances) + 1e-3 * variances)
    # With few samples or a weak signal, correlations between genes are too uncertain to lean on.
    ridge = 0.7 + 100 / samples + 10 * np.minimum(doubt, 1).mean() ** 2
    # A gene's own correlation with the classes settles near ties the same way in every fold.
    merit = covariances.max(axis=1) / np.sqrt(variances + floor)
    chosen, gains = _add_greedily(
        within / (scales * np.float32(samples**0.5)), means / scales, labels, ridge, merit, len(forced), steps
    )
    rest = np.delete(np.arange(len(pool)), chosen)
    return pool[np.r_[chosen, rest]], np.r_[gains, np.zeros(len(rest))]


def _typical_variance(values: Floats, variances: Floats, covariances: Floats) -> float:
    """The variance that measurement noise is reckoned from, which erratic genes must not raise."""
    step = 1 + len(variances) // _GENES_TO_INSPECT
    typical = float(np.median(variances))
    # A gene that drops out to zero varies hugely, and that says nothing of the noise in genes that are detected.
    if (zeros := values[:, ::step] == 0).mean() > 0.05:
        detected = np.ma.masked_array(values[:, ::step], zeros)[:, (~zeros).sum(axis=0) > 1]
        typical = min(typical, float(np.ma.median(detected.var(axis=0, ddof=1)))) if detected.size else typical
    explained = covariances**2 / variances
    best, favoured = (
        np.argpartition(-merit, min(3, len(merit) - 1))[:3]
        for merit in (explained, covariances**2 / (variances + NOISE_FLOOR * typical))
    )
    # Where the floor would bury genes that stand well above chance, their own variance shows that it is too high.
    by_chance = 2 * np.log(max(len(variances), 2)) / len(values)
    if explained[best].mean() > max(by_chance, 1.4 * explained[favoured].mean()):
        return min(typical, float(np.median(variances[best])))
    return typical


def _teacher_means(x: Floats, variances: Floats, targets: Floats, labels: Ints) -> Floats:
    """Class means with the labels replaced by a dense ridge model's output, which favours what many genes agree on."""
    scaled = x / np.sqrt(variances)
    fitted = scaled @ np.atleast_2d(ridge_regression(scaled, targets, float(x.shape[1]))).T
    fitted *= (fitted * targets).sum(axis=0) / np.maximum(np.square(fitted).sum(axis=0), 1e-12)
    shares = np.bincount(labels) / len(labels)
    return (x.T @ fitted / len(x) * np.sqrt((1 - shares) / shares)).T


def _add_greedily(
    within: Floats, means: Floats, labels: Ints, ridge: float, merit: Floats, forced: int, steps: int
) -> tuple[Ints, Floats]:
    """Forward selection for linear discriminants between each two classes, by a growing Cholesky factor.

    The genes' covariance is within'within off the diagonal, and 1 + ridge on it. The first `forced` genes go first.
    """
    shares = np.bincount(labels) / len(labels)
    first, second = np.triu_indices(len(shares), 1)
    # Each pair's weight in the one-against-rest macro AUC.
    weights = (shares[second] / (1 - shares[first]) + shares[first] / (1 - shares[second])) / len(shares)
    differences, distances = means[first] - means[second], np.zeros((len(first), 1))
    leftover = np.full(len(merit), 1 + ridge)
    factor = np.zeros((min(max(steps, forced), len(merit)), len(merit)))

    def forecast(squared: Floats) -> Floats:
        return weights @ ndtr(OPTIMISM * np.sqrt(squared * (1 + ridge) / 2))

    chosen: list[int] = []
    gains = []
    for step in range(len(factor)):
        gain = forecast(distances + differences**2 / leftover) - forecast(distances)
        appeal = gain * merit
        appeal[chosen] = -1
        best = step if step < forced else int(appeal.argmax())
        root = np.sqrt(leftover[best])
        factor[step] = (within[:, best] @ within - factor[:step, best] @ factor[:step]) / root
        explained = differences[:, [best]] / root
        distances, differences = distances + explained**2, differences - explained * factor[step]
        leftover = np.maximum(leftover - factor[step] ** 2, 1e-6)
        chosen.append(best)
        gains.append(gain[best])
    return np.array(chosen), np.array(gains)
