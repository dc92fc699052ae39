"""The panel's classifier: a ridge logistic regression in which all classes weigh the same."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from markerloom.engine.arrays import Floats, Ints

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

REGULARISATION = 0.1
_MOST_STEPS = 50


def logistic_estimator() -> LogisticRegression:
    """The same model for scikit-learn's pipelines, and for thousands of features."""
    # Imported here, as scoring with a frozen panel needs no scikit-learn.
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(alpha=1 / REGULARISATION, class_weight="balanced", max_iter=1000)


@dataclass(frozen=True)
class Logistic:
    """One row of weights on the standardised features, and one intercept, for each class."""

    centres: Floats
    spreads: Floats
    weights: Floats
    intercepts: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Ints) -> Logistic:
        """A run fits thousands of these on a few features, where Newton's method beats the estimator tenfold."""
        values = values.astype(np.float64)
        centres, spreads = values.mean(axis=0), values.std(axis=0)
        spreads[spreads == 0] = 1
        solved = _minimise(np.column_stack([(values - centres) / spreads, np.ones(len(values))]), labels)
        return cls(centres, spreads, solved[:, :-1], solved[:, -1])

    def scores(self, values: Floats) -> Floats:
        return (values - self.centres) / self.spreads @ self.weights.T + self.intercepts

    def probabilities(self, values: Floats) -> Floats:
        return np.exp(_log_probabilities(self.scores(values)))


def _minimise(x: Floats, labels: Ints) -> Floats:
    """Classes by the columns of `x`, whose last is the unpenalised intercept's."""
    sizes = np.bincount(labels)
    classes, width = len(sizes), x.shape[1]
    truth = labels[:, None] == np.arange(classes)
    importance = (REGULARISATION * len(labels) / classes / sizes[labels])[:, None]
    # Adding the same to every class changes nothing, so only contrasts between classes are solved for.
    contrasts = np.array([[-0.5], [0.5]]) if classes == 2 else np.linalg.eigh(np.eye(classes) - 1 / classes)[1][:, 1:]
    penalty = np.tile(np.r_[np.ones(width - 1), 0], classes - 1)

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = _log_probabilities(x @ (contrasts @ point.reshape(-1, width)).T)
        return penalty @ point**2 / 2 - importance[:, 0] @ logs[truth], np.exp(logs)

    point = np.zeros(len(penalty))
    loss, probabilities = evaluate(point)
    for _ in range(_MOST_STEPS):
        gradient = (((probabilities - truth) * importance @ contrasts).T @ x).ravel() + penalty * point
        means = probabilities @ contrasts
        curvature = (probabilities[:, None] * contrasts.T) @ contrasts - means[:, :, None] * means[:, None]
        blocks = np.stack([(x.T * (importance * row).T[:, None]) @ x for row in curvature.swapaxes(0, 1)])
        step = np.linalg.solve(blocks.swapaxes(1, 2).reshape(len(point), -1) + np.diag(penalty + 1e-12), gradient)
        if gradient @ step < 1e-9:
            return contrasts @ (point - step).reshape(-1, width)
        while (trial := evaluate(point - step))[0] > loss + 1e-9:
            step /= 2
        point, (loss, probabilities) = point - step, trial
    return contrasts @ point.reshape(-1, width)


def _log_probabilities(scores: Floats) -> Floats:
    # SciPy's log_softmax spends longer on checking its argument than on these few numbers.
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
