"""Panel selection as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from markerloom.engine.core.arrays import Floats, Texts
from markerloom.engine.core.errors import InputError
from markerloom.engine.core.parallel import one_thread
from markerloom.engine.design.task import Task, column_ids
from markerloom.engine.discovery.fitting import fit_panel
from markerloom.engine.knowledge.layers import Layers
from markerloom.engine.methods.base import Recipe
from markerloom.engine.methods.registry import DEFAULT_METHOD
from markerloom.engine.outcomes.base import Outcome
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.continuous import Continuous
from markerloom.engine.outcomes.survival.outcome import Survival


class PanelEstimator(BaseEstimator):
    """What the three estimators share.

    Args:
        method: The name of a selection method.
        size: The number of features, or None to let the method choose.
        genes: Column to gene symbol. Without it, the columns are tried as symbols.
        include, exclude: Genes to force into the panel, and to keep out of it.
        settings: The method's own settings, by name.
        layers: Prior networks to use in place of the bundled ones.
        scale: "counts" if the values are log2(counts per million + 1), so that barely expressed genes can be told.
        device: "auto", "cpu" or "cuda".

    Attributes:
        panel_: The chosen columns, best first.
        panel_names_: The same features by gene symbol.
        ranking_: The scores of the leading features, by name.
        frozen_: The fitted `Panel`, which predicts but makes no calls.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        size: int | None = 10,
        genes: Mapping[Any, Any] | pd.Series | None = None,
        *,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
        layers: Layers | None = None,
        scale: str = "log",
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.size = size
        self.genes = genes
        self.include = include
        self.exclude = exclude
        self.settings = settings
        self.layers = layers
        self.scale = scale
        self.device = device
        self.random_state = random_state

    def fit(
        self, x: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, reference: ArrayLike | None = None
    ) -> Self:
        """Fit on samples by features, on a log scale.

        `groups` names each sample's patient, and `reference` marks the reference samples, whose outcome may be missing.
        """
        if self.size is not None and (not isinstance(self.size, Integral) or self.size < 1):
            raise InputError(f"size must be a whole number of at least 1, not {self.size!r}.")
        frame = self._frame(x, reset=True)
        for name, given in {"y": y, "groups": groups, "reference": reference}.items():
            if isinstance(x, pd.DataFrame) and isinstance(given, pd.Series) and _is_reordered(x.index, given.index):
                raise InputError(f"x and {name} hold the same samples in different orders. Use {name}.loc[x.index].")
        task = Task.build(frame, self._outcome(y), self.genes, groups, reference)
        recipe = Recipe(
            self.method,
            self.size,
            dict(self.settings or {}),
            self.random_state,
            self.device,
            self.layers,
            self.scale,
            task.find_genes(self.include),
            task.find_genes(self.exclude),
            # An estimator never withholds, and the record that it would need for that takes most of a quick fit.
            profile=False,
        )
        with one_thread():
            fit = fit_panel(task, recipe)
        self.frozen_ = fit.panel
        self.panel_ = [feature.column for feature in fit.panel.features]
        self.panel_names_ = fit.panel.names
        self.ranking_ = pd.Series(fit.selection.scores, [feature.name for feature in fit.selection.features])
        return self

    def _outcome(self, y: ArrayLike) -> Outcome:
        raise NotImplementedError

    def _predictions(self, x: ArrayLike) -> Floats:
        check_is_fitted(self)
        frame = self._frame(x, reset=False)
        return self.frozen_.predict(frame.set_axis(column_ids(frame), axis="columns"))

    def _frame(self, x: ArrayLike, reset: bool) -> pd.DataFrame:
        if isinstance(x, pd.DataFrame):
            if reset:
                # scikit-learn's own check of ten thousand names takes as long as selecting among them.
                self.n_features_in_ = x.shape[1]
                self.__dict__.pop("feature_names_in_", None)
                if pd.api.types.is_string_dtype(x.columns):
                    self.feature_names_in_ = x.columns.to_numpy(object)
            return x
        values = validate_data(self, x, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset)
        return pd.DataFrame(values, columns=getattr(self, "feature_names_in_", None))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class PanelClassifier(ClassifierMixin, PanelEstimator):
    """Select a small panel of features and classify samples from it alone. `PanelEstimator` has the parameters.

    Example:
        >>> from markerloom.engine import PanelClassifier, read_cohort
        >>> cohort = read_cohort("demo")
        >>> y = cohort.samples["bcrabl_vs_neg_bcell"].dropna()
        >>> model = PanelClassifier(genes=cohort.genes).fit(cohort.expression.loc[y.index], y)
        >>> "ABL1" in model.panel_names_
        True
    """

    def _outcome(self, y: ArrayLike) -> Outcome:
        classes = Classes.of(column_or_1d(np.asarray(y, dtype=object) if isinstance(y, list) else y, warn=True))
        check_classification_targets(classes.names)
        self.classes_ = classes.names
        return classes

    def predict_proba(self, x: ArrayLike) -> Floats:
        """Return class probabilities. A DataFrame needs only the panel's columns, in any order."""
        return self._predictions(x)

    def predict(self, x: ArrayLike) -> Texts:
        likeliest = self.predict_proba(x).argmax(axis=1)
        return self.classes_[likeliest]


class PanelRegressor(RegressorMixin, PanelEstimator):
    """Select a small panel of features and predict a number from it. `PanelEstimator` has the parameters.

    Example:
        >>> from markerloom.engine import PanelRegressor, read_cohort
        >>> x = read_cohort("demo").expression
        >>> y = x.pop("38319_at")
        >>> PanelRegressor(size=5).fit(x, y).score(x, y) > 0.9
        True
    """

    def _outcome(self, y: ArrayLike) -> Outcome:
        values = column_or_1d(y, dtype=float, warn=True)
        if np.isinf(values).any():
            raise InputError("y holds infinity. Give NaN for a value that is not known.")
        return Continuous.of(values)

    def predict(self, x: ArrayLike) -> Floats:
        return self._predictions(x)[:, 0]


class PanelSurvival(PanelEstimator):
    """Select a small panel of features and rank patients by risk. `PanelEstimator` has the parameters.

    `y` is a structured array of whether each sample had the event, and then its time, as in scikit-survival.

    Example:
        >>> from markerloom.engine import PanelSurvival, read_cohort
        >>> x = read_cohort("demo").expression
        >>> y = np.rec.fromarrays([np.arange(len(x)) % 4 > 0, 1 / x.pop("38319_at")], names="event,time")
        >>> PanelSurvival(size=5).fit(x, y).score(x, y) > 0.7
        True
    """

    def _outcome(self, y: ArrayLike) -> Survival:
        records = np.asarray(y)
        if len(records.dtype.names or ()) != 2:
            raise InputError("y must be a structured array with two fields: whether the event happened, and the time.")
        event, time = (records[name] for name in records.dtype.names or ())
        is_known = ~np.isnan(time := time.astype(float))
        if not np.isin(event[is_known], (0, 1)).all() or (time < 0).any() or np.isinf(time).any():
            raise InputError("The first field of y must be True or False, and the second a time of zero or more.")
        return Survival.of(time.clip(1e-12), is_known & (event == 1))

    def predict(self, x: ArrayLike) -> Floats:
        """Return each sample's risk, the log of its hazard ratio to the average patient. Higher is worse."""
        return self._predictions(x)[:, 0]

    def score(self, x: ArrayLike, y: ArrayLike) -> float:
        """Return Harrell's C."""
        outcome = self._outcome(y)
        return outcome[outcome.known].score(self._predictions(x)[outcome.known])


def _is_reordered(first: pd.Index, second: pd.Index) -> bool:
    return not first.equals(second) and set(first) == set(second)
