"""Ranking by a random forest."""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from markerloom.engine.core.arrays import Floats
from markerloom.engine.outcomes.base import Outcome

_LEAF = 5


def forest_importance(values: Floats, outcome: Outcome, trees: int, seed: int, drawn: int | None = None) -> Floats:
    """Return each column's share of the impurity that the trees remove. Each tree sees at most `drawn` samples."""
    if outcome.class_labels is not None:
        forest = RandomForestClassifier(trees, class_weight="balanced", max_samples=drawn, random_state=seed)
        return forest.fit(values, outcome.class_labels).feature_importances_
    forest = RandomForestRegressor(
        trees, max_features="sqrt", min_samples_leaf=_LEAF, max_samples=drawn, random_state=seed
    )
    return forest.fit(values, outcome.targets.squeeze()).feature_importances_
