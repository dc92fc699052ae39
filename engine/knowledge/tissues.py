"""Which tissue a cohort is of, from the levels of the genes that mark each one."""

from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from markerloom.engine.knowledge.genes import approved_symbols
from markerloom.engine.knowledge.paths import BUNDLE

FEWEST_MARKERS = 100
# A tissue with few measured markers is held back, as if it had this many more at their usual level.
_PRIOR_MARKERS = 25
# In standard errors. The best of 35 tissues comes to about 2.1 by chance.
_CLEAR = 3.2
# Both cohorts must give some one tissue this share of their own best score.
_SHARED = 0.68
# A tissue that leads one cohort, by this share of its best score, may not be as good as absent from the other.
_LEADING, _ABSENT = 0.8, 0.25
# Their cells enter any tumour, so their markers speak against no organ.
_IMMUNE = ["appendix", "bone marrow", "lymph node", "spleen", "tonsil"]


@cache
def _markers() -> pd.DataFrame:
    markers = pd.read_csv(BUNDLE / "genes" / "tissue_markers.tsv.gz", sep="\t")
    return markers.assign(gene=approved_symbols(markers["gene"]), tissue=markers["tissue"].str.lower()).dropna()


class Tissues(BaseModel, frozen=True, allow_inf_nan=False):
    """How far each tissue's markers stand above their usual ranks. The `clear` tissues do so beyond chance."""

    scores: dict[str, float]
    clear: list[str]

    @classmethod
    def of(cls, levels: pd.Series) -> Tissues | None:
        """Score a cohort's mean levels, indexed by symbol. Return None where they hold too few markers."""
        ranks = levels.dropna().groupby(level=0).max().rank(pct=True)
        markers = _markers().assign(rank=lambda table: table["gene"].map(ranks)).dropna()
        if len(markers) < FEWEST_MARKERS or markers["rank"].nunique() < FEWEST_MARKERS / 10:
            return None
        usual = np.polynomial.Polynomial.fit(markers["usual_rank"], markers["rank"], 1)
        excess = markers["rank"] - usual(markers["usual_rank"])
        by_tissue = (excess / excess.std()).groupby(markers["tissue"]).agg(["sum", "count"])
        scores = (by_tissue["sum"] / (by_tissue["count"] + _PRIOR_MARKERS)).sort_values(ascending=False)
        is_clear = by_tissue["sum"] >= _CLEAR * np.sqrt(by_tissue["count"])
        return cls(scores=scores.round(3).to_dict(), clear=scores.index[is_clear[scores.index]].tolist())

    @property
    def likeliest(self) -> str | None:
        """The best tissue, if it stands above chance."""
        return next(iter(self.clear), None)

    def compared_with(self, other: Tissues) -> Literal["same", "different", "unknown"]:
        """Tell whether two cohorts are of one organ. Near kin, such as colon and stomach, count as one."""
        if self.likeliest == other.likeliest and self.likeliest not in (None, *_IMMUNE):
            return "same"
        shares = pd.DataFrame([self.scores, other.scores]).T
        shares /= shares.max().clip(lower=1e-6)
        for own, cohort in enumerate((self, other)):
            solid = shares.loc[cohort.clear].drop(_IMMUNE, errors="ignore")
            if ((solid[own] >= _LEADING) & (solid[1 - own] < _ABSENT)).any():
                return "different"
        if shares.dropna().min(axis="columns").max() >= _SHARED:
            return "same"
        return "different" if self.clear and other.clear else "unknown"


def tissues_of(expression: pd.DataFrame, symbols: pd.Series) -> Tissues | None:
    """Score the tissues of samples by features, given each feature's symbol."""
    return Tissues.of(expression.mean().set_axis(symbols.reindex(expression.columns).to_numpy()))
