"""Which tissue a cohort is of, from the levels of the genes that mark each one."""

from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from markerloom.engine.knowledge.genes import approved_symbols
from markerloom.engine.knowledge.mouse import as_human
from markerloom.engine.knowledge.paths import BUNDLE

FEWEST_MARKERS = 100
# A tissue with few measured markers is held back, as if it had this many more at their usual level.
_PRIOR_MARKERS = 25
# In standard errors. The best of 35 tissues comes to about 2.1 by chance.
_CLEAR = 3.2
# Both cohorts must give some one tissue this share of their own best score.
_SHARED = 0.68
# Where a new cohort shows no tissue clearly, the training one must come within this many standard errors of its best.
_NEAR = 2.2
# The least correlation between the two cohorts' markers, in the first case and in the second.
_ALIKE, _VERY_ALIKE = 0.15, 0.45
# A tissue that leads one cohort, by this share of its best score, may not be as good as absent from the other.
_LEADING, _ABSENT = 0.8, 0.25
# Their cells enter any tumour, so their markers speak against no organ. Against them, a lesser share speaks.
_LEADING_BESIDE_IMMUNE = 0.6
_IMMUNE = ["appendix", "bone marrow", "lymph node", "spleen", "tonsil"]


@cache
def _markers() -> pd.DataFrame:
    markers = pd.read_csv(BUNDLE / "genes" / "tissue_markers.tsv.gz", sep="\t")
    return markers.assign(gene=approved_symbols(markers["gene"]), tissue=markers["tissue"].str.lower()).dropna()


class Tissues(BaseModel, frozen=True, allow_inf_nan=False):
    """How far each measured marker stands above its usual rank in a cohort, in standard deviations."""

    excess: dict[str, float]

    @classmethod
    def of(cls, levels: pd.Series) -> Tissues | None:
        """Score a cohort's mean levels, indexed by symbol. Return None where they hold too few markers."""
        ranks = levels.dropna().groupby(level=0).max().rank(pct=True)
        markers = _markers().assign(rank=lambda table: table["gene"].map(ranks)).dropna()
        if len(markers) < FEWEST_MARKERS or markers["rank"].nunique() < FEWEST_MARKERS / 10:
            return None
        usual = np.polynomial.Polynomial.fit(markers["usual_rank"], markers["rank"], 1)
        excess = markers["rank"] - usual(markers["usual_rank"])
        return cls(excess=(excess / excess.std()).set_axis(markers["gene"]).round(2).to_dict())

    def scores(self) -> pd.DataFrame:
        """Return each tissue, best first, with its `share` of the best score and that score in standard `errors`."""
        by_tissue = _markers()["gene"].map(self.excess).dropna().groupby(_markers()["tissue"])
        scores, errors = (
            by_tissue.sum() / (by_tissue.count() + _PRIOR_MARKERS),
            by_tissue.sum() / by_tissue.count() ** 0.5,
        )
        table = pd.DataFrame({"share": scores / max(scores.max(), 1e-6), "errors": errors})
        return table.sort_values("share", ascending=False)

    def clear(self) -> list[str]:
        """Return the tissues whose markers stand above chance, best first."""
        return [tissue for tissue, errors in self.scores()["errors"].items() if errors >= _CLEAR]

    def compared_with(self, new: Tissues) -> Literal["same", "different", "unknown"]:
        """Tell whether a `new` cohort is of this one's organ."""
        both, clear = pd.concat([self.scores(), new.scores()], axis="columns"), (self.clear(), new.clear())
        shares, errors = both["share"].to_numpy(), both["errors"].iloc[:, 1]
        leads_both = bool(clear[0]) and clear[0][:1] == clear[1][:1] and clear[0][0] not in _IMMUNE
        is_solid = np.transpose([both.index.isin(each) & ~both.index.isin(_IMMUNE) for each in clear])
        leading = _LEADING_BESIDE_IMMUNE if both.index[0] in _IMMUNE else _LEADING
        if not leads_both and (is_solid & (shares >= leading) & (shares[:, ::-1] < _ABSENT)).any():
            return "different"
        # One platform makes any two organs alike gene by gene, and chance may favour any tissue, so it takes both.
        likeness = pd.Series(self.excess).corr(pd.Series(new.excess))
        is_shared, is_near = (shares.min(axis=1) >= _SHARED).any(), errors.max() - errors.iloc[0] <= _NEAR
        if (is_shared and likeness >= _ALIKE) or (is_near and not clear[1] and likeness >= _VERY_ALIKE):
            return "same"
        return "different" if all(clear) and not (is_shared or is_near) else "unknown"


def tissues_of(expression: pd.DataFrame, symbols: pd.Series) -> Tissues | None:
    """Score the tissues of samples by features, given each feature's symbol."""
    return Tissues.of(expression.mean().set_axis(as_human(symbols.reindex(expression.columns).tolist())))
