"""The panel's classifier: a ridge logistic regression in which all classes weigh the same."""

from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from markerloom.engine.core.arrays import Flags, Floats, Ints, Texts
from markerloom.engine.outcomes.final_model import Contrast, FinalModel, best_factor
from markerloom.engine.outcomes.words import TOO_CLOSE

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

REGULARISATION = 0.1
_MOST_STEPS = 50
# Beyond this lead in log-odds, scores are compressed so that probabilities never round to a tie at 1.
_CERTAIN = 12
# The likeliest class must be at least this many times as likely as the next.
CLEAR_ODDS = 2


def logistic_estimator() -> LogisticRegression:
    """Return the same model for scikit-learn's pipelines, and for thousands of features."""
    # Imported here, as scoring with a frozen panel needs no scikit-learn.
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(alpha=1 / REGULARISATION, class_weight="balanced", max_iter=1000)


class Logistic(FinalModel, frozen=True):
    """One output for each class. Adding `log_priors` to the scores calibrates them to the training cohort's mix."""

    unsteady = TOO_CLOSE

    classes: list[str]
    log_priors: list[float]

    @model_validator(mode="after")
    def _has_an_output_for_each_class(self) -> Self:
        if not 1 < len(set(self.classes)) == len(self.classes) == len(self.log_priors) == len(self.intercepts):
            raise ValueError("The model is of other classes.")
        return self

    def scores(self, values: Floats, removed: Flags | None = None) -> Floats:
        return super().scores(values, removed) + self.log_priors

    def link(self, scores: Floats) -> Floats:
        """Turn log-odds into probabilities."""
        gaps = scores.max(axis=1, keepdims=True) - scores
        return np.exp(_log_probabilities(-np.minimum(gaps, _CERTAIN) - np.log1p(np.maximum(gaps - _CERTAIN, 0))))

    def calls(self, predictions: Floats) -> Texts:
        return np.array(self.classes, object)[predictions.argmax(axis=1)]

    def is_clear(self, predictions: Floats) -> Flags:
        second, first = np.sort(predictions, axis=1)[:, -2:].T
        return first >= np.maximum(0.5, CLEAR_ODDS * second)

    def agrees(self, predictions: Floats, others: Floats) -> Flags:
        return predictions.argmax(axis=1) == others.argmax(axis=1)

    def columns(self, predictions: Floats) -> dict[str, Floats]:
        return {f"p_{name}": column for name, column in zip(self.classes, predictions.T, strict=True)}

    def contrast(self, predictions: Floats) -> Contrast:
        """Return the log-odds of the likeliest class over the next."""
        runner_up, likeliest = np.argsort(predictions, axis=1, kind="stable")[:, -2:].T
        weights, classes = self.inverse_temperature * np.array(self.weights), np.array(self.classes, object)
        at_the_means = self.inverse_temperature * np.array(self.intercepts) + self.log_priors
        baseline = at_the_means[likeliest] - at_the_means[runner_up]
        return Contrast(weights[likeliest] - weights[runner_up], baseline, classes[likeliest], classes[runner_up])


def best_inverse_temperature(scores: Floats, labels: Ints, counts: Floats) -> float:
    """Return the factor on held-out class scores with the best likelihood, for classes of these training `counts`."""
    # Platt's softened targets keep the factor finite when the folds make no mistake.
    doubt = (1 / (counts[labels] + 2))[:, None]
    targets = np.where(labels[:, None] == np.arange(len(counts)), 1 - doubt, doubt / (len(counts) - 1))

    def loss(factor: float) -> float:
        return -float((targets * _log_probabilities(factor * scores + np.log(counts))).sum())

    return best_factor(loss)


def solve_logistic(standardised: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Return the weights, shaped (classes, features), and the intercepts.

    A run fits thousands of these on a few features, where Newton's method beats the estimator tenfold.
    """
    solved = _minimise(np.column_stack([standardised, np.ones(len(labels))]), labels)
    return solved[:, :-1], solved[:, -1]


def _minimise(x: Floats, labels: Ints) -> Floats:
    """Return classes by the columns of `x`, whose last is the unpenalised intercept's."""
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
