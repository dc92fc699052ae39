"""The model of the clinical columns alone, and joining genes to it."""

from dataclasses import dataclass

import numpy as np

from markerloom.engine.core.arrays import Floats
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.continuous import Residuals
from markerloom.engine.outcomes.final_model import FinalModel, best_factor
from markerloom.engine.preparation.training_data import TrainingData


@dataclass(frozen=True)
class Adjustment:
    """The clinical model of some training samples, with what it leaves for the genes to explain.

    Attributes:
        model: Uncalibrated but for its inverse temperature.
        terms: The samples' standardised clinical terms.
    """

    model: FinalModel
    terms: Floats
    scores: Floats
    residuals: Residuals

    @classmethod
    def fit(cls, training: TrainingData) -> Adjustment | None:
        """Return None where nothing is adjusted for."""
        covariates, outcome = training.covariates, training.outcome
        if not covariates.shape[1]:
            return None
        model = outcome.fit(covariates)
        # So few terms need little shrinking, and what the ridge held back would be credited to genes that restate them.
        factor = best_factor(lambda factor: outcome.loss(factor * model.scores(covariates)))
        model = model.model_copy(update={"inverse_temperature": factor})
        terms, scores, groups = model.standardised(covariates), model.scores(covariates), outcome.groups
        left = outcome.residuals(scores)
        return cls(
            model,
            terms,
            scores,
            Residuals(left - terms @ _slopes(terms, left), names=groups.names, labels=groups.labels),
        )

    def predict(self, outcome: Outcome, covariates: Floats) -> Floats:
        """Return the clinical model's predictions for new samples, given the training `outcome`."""
        return outcome.calibrated(self.model, (outcome, self.scores / self.model.inverse_temperature)).predict(
            covariates
        )

    def beyond(self, values: Floats) -> Floats:
        """Return the values less what the clinical terms predict of them."""
        return values - self.terms.astype(values.dtype) @ _slopes(self.terms, values)

    def joined(self, genes: FinalModel, values: Floats, factor: float = 1) -> FinalModel:
        """Return one model on the features and then the terms.

        `genes` was fitted to the features' `values` beyond the clinical terms, and its scores count by `factor`.
        """
        clinical, weights = self.model, factor * np.array(genes.weights)
        restated = (weights / genes.scales) @ _slopes(self.terms, values).T
        scales = values.std(axis=0).clip(1e-12)
        own = clinical.inverse_temperature * np.array(clinical.weights)
        parts = {
            "centres": [*genes.centres, *clinical.centres],
            "scales": [*scales.tolist(), *clinical.scales],
            "weights": np.hstack([weights / genes.scales * scales, own - restated]).tolist(),
            "intercepts": (clinical.inverse_temperature * np.array(clinical.intercepts)).tolist(),
            "inverse_temperature": 1.0,
        }
        return clinical.model_copy(update=parts)


def _slopes(terms: Floats, values: Floats) -> Floats:
    """Return the least-squares slopes, shaped (terms, columns), of the values on centred terms."""
    return np.linalg.pinv(terms, rcond=1e-6).astype(values.dtype) @ (values - values.mean(axis=0))
