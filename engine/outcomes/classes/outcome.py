"""Two or more classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import factorial, prod
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from markerloom.engine.core.arrays import Floats, Ints, Texts, cross_counts
from markerloom.engine.core.errors import InputError, joined, quoted
from markerloom.engine.data.columns import column_of
from markerloom.engine.data.design import Design
from markerloom.engine.data.stages import group_stages
from markerloom.engine.outcomes.base import FEWEST_PATIENTS, Groups, Outcome, Scored
from markerloom.engine.outcomes.classes.logistic import Logistic, best_inverse_temperature, solve_logistic
from markerloom.engine.outcomes.classes.metrics import auc_variance, call_scores, confusion, macro_auc, stratified_auc
from markerloom.engine.outcomes.classes.words import ClassWords
from markerloom.engine.outcomes.final_model import INVERSE_TEMPERATURES, FinalModel
from markerloom.engine.outcomes.words import NO_CALL

_ABSENCE = r"(?i)^(?:0|no|not|non\w*|false|wt|wild.?type)\b|\b(?:normal|healthy|control|benign|neg|negative)\b|-$"


@dataclass(frozen=True)
class Classes(Outcome):
    """`labels` holds positions in `names`, and `positive` the one that sensitivity is about."""

    names: Texts
    labels: Ints
    positive: int | None = None

    kind = "classes"
    by_sample = ("labels",)
    words = ClassWords()
    final_model = Logistic

    @classmethod
    def of(cls, values: ArrayLike, source: str = "The outcome") -> Self:
        """Return the classes of these values, of which some may be missing."""
        labels, names = pd.factorize(pd.Series(values).infer_objects().to_numpy(), sort=True)
        if len(names) < 2:
            found = f"only one class, {quoted(names)}" if len(names) else "no labelled samples"
            raise InputError(f"{source} has {found}. Choose an outcome with at least two classes.")
        return cls(np.asarray(names), labels)

    @classmethod
    def read(cls, samples: pd.DataFrame, design: Design, notes: list[str]) -> Self:
        labels = select_classes(column_of(samples, design.label, "label"), design)
        classes = cls.of(labels, f"The column '{design.label}'")
        if NO_CALL in classes.names:
            raise InputError(
                f"A class cannot be called '{NO_CALL}'. Leave it out with --drop, or rename it with --merge."
            )
        return replace(classes, positive=_positive_class(classes.names, design.positive))

    @property
    def codes(self) -> Ints:
        return self.labels

    @property
    def groups(self) -> Groups:
        return Groups(self.names, self.labels)

    @property
    def class_labels(self) -> Ints:
        return self.labels

    @property
    def strata(self) -> Ints:
        return self.labels

    @cached_property
    def targets(self) -> Floats:
        """Standardised one-against-rest indicators."""
        indicators = (self.labels[:, None] == np.arange(self.labels.max() + 1)).astype(np.float32)
        return (indicators - indicators.mean(axis=0)) / indicators.std(axis=0)

    def fault(self) -> str:
        absent = self.names[np.setdiff1d(np.arange(len(self.names)), self.labels)]
        return f"has no sample of {quoted(absent)}. Drop or merge that class." if len(absent) else ""

    def shortage(self, patients: Ints) -> str:
        counts = pd.Series(patients).groupby(self.groups.of_samples).nunique()
        if not len(small := counts.index[counts < FEWEST_PATIENTS]):
            return ""
        return (
            f"fewer than {FEWEST_PATIENTS} patients have the class {quoted(small)}, too few to validate. "
            "Leave a class out with --drop CLASS, or join it to another with --merge CLASS=OTHER."
        )

    def sizes(self, levels: Ints | None = None) -> Floats:
        """Return each class's size or, within `levels`, about how many of it can be compared with another class."""
        if levels is None:
            return np.bincount(self.labels, minlength=len(self.names))
        counts = cross_counts(levels, self.labels)
        sizes = counts.sum(axis=1, keepdims=True)
        return (2 * counts * (sizes - counts) / sizes).sum(axis=0)

    def sizes_in_words(self) -> str:
        return f"{joined(list(map(str, self.sizes())))} patients in its classes"

    def ties(self, counts: Ints) -> int:
        # Classes of the same sizes can swap their names and score the same.
        return prod(map(factorial, Counter(map(tuple, counts.T.tolist())).values()))

    def fit(self, values: Floats) -> Logistic:
        classes = [str(name) for name in self.names]
        solve = partial(solve_logistic, labels=self.labels)
        return Logistic.fit(values, solve, kind=self.kind, classes=classes, log_priors=[0] * len(classes))

    @property
    def calibration_moves_score(self) -> bool:
        return len(self.names) > 2

    def calibrated(self, model: FinalModel, held_out: Scored[Self] | None) -> FinalModel:
        counts, factor = self.sizes(), INVERSE_TEMPERATURES[0]
        if held_out is not None:
            factor = best_inverse_temperature(held_out[1], held_out[0].labels, counts)
        return model.model_copy(
            update={"inverse_temperature": factor, "log_priors": np.log(counts / len(self)).tolist()}
        )

    def loss(self, scores: Floats) -> float:
        return -float(
            log_softmax(scores + np.log(self.sizes().clip(1)), axis=1)[np.arange(len(self)), self.labels].sum()
        )

    def residuals(self, scores: Floats) -> Floats:
        return np.eye(len(self.names))[self.labels] - softmax(scores + np.log(self.sizes().clip(1)), axis=1)

    def tempered(self, model: FinalModel, predictions: Floats) -> FinalModel:
        priors = np.array(cast(Logistic, model).log_priors)
        factor = best_inverse_temperature(np.log(predictions) - priors, self.labels, np.exp(priors) * len(self))
        return model.model_copy(update={"inverse_temperature": model.inverse_temperature * min(factor, 1)})

    def score(self, predictions: Floats) -> float:
        return macro_auc(self.labels, predictions)

    def score_within(self, levels: Ints, predictions: Floats) -> float:
        return stratified_auc(levels, self.labels, predictions)

    @staticmethod
    def variance(score: Floats | float, sizes: Floats) -> Floats:
        return auc_variance(score, sizes)

    def metrics(self, parts: Sequence[Scored[Self]]) -> dict[str, Any]:
        held_out, predictions = self.pooled(parts)
        scores = call_scores(confusion(held_out.labels, predictions.argmax(axis=1), len(self.names)), self.positive)
        return {"positive": None if self.positive is None else self.names[self.positive], "sensitivity": None} | scores

    def rivals(self, values: Floats, new: Floats) -> dict[str, Floats]:
        # Imported here and below, so that the dashboard starts without scikit-learn.
        from markerloom.engine.outcomes.classes.curves import rival_scores

        return rival_scores(values, self.labels, new)

    def tables(self, parts: Sequence[Scored[Self]]) -> dict[str, pd.DataFrame]:
        from markerloom.engine.outcomes.classes.curves import score_tables

        return score_tables(self.names, [(classes.labels, probabilities) for classes, probabilities in parts])

    def removal_effects(self, intact: Floats, reduced: Floats) -> dict[str, Floats]:
        own = np.arange(len(self)), self.labels
        return {
            "probability_change": softmax(reduced, axis=2)[:, *own] - softmax(intact, axis=1)[own],
            "flipped": reduced.argmax(axis=2) != intact.argmax(axis=1),
            "relative_score_change": (reduced[:, *own] - intact[own]) / np.abs(intact[own]).clip(1e-9),
        }


def select_classes(labels: pd.Series, design: Design) -> pd.Series:
    """Return the labels after grouping stages, then dropping and merging classes."""
    labels = group_stages(labels, design.stages)
    present = labels.dropna().unique()
    if unknown := [name for name in [*design.drop, *design.merge] if name not in present]:
        raise InputError(f"'{labels.name}' has no class {quoted(unknown)}. Its classes are {quoted(present, 20)}.")
    labels = labels.mask(labels.isin(design.drop))
    return labels.map(design.merge).astype(labels.dtype).fillna(labels)


def _positive_class(names: Texts, name: str | None) -> int | None:
    """Return the class that sensitivity is about. Of two, it is the one that does not read as an absence."""
    classes = pd.Index(names, dtype="str")
    if name is not None:
        found = np.flatnonzero(classes == name if name in classes else classes.str.casefold() == name.casefold())
        if not found.size:
            raise InputError(f"The positive class '{name}' is not one of the outcome's, {quoted(classes, 20)}.")
        return int(found[0])
    return None if len(classes) > 2 else int(list(classes.str.contains(_ABSENCE)) != [False, True])
