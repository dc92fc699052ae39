"""Stand-ins for the genes that a laboratory lacks."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from markerloom.engine.core.arrays import Floats
from markerloom.engine.models.laboratory import StandIn, weighted_sum
from markerloom.engine.preparation.alignment import floored_scales
from markerloom.engine.preparation.features import Gene

STAND_INS = 20
# A probe is taken for dead if it keeps under this share of its correlation with its stand-ins.
_ALIVE, _CLOSE_STAND_IN = 0.4, 0.5

type Measure = Callable[[Sequence[Gene]], Floats]


def choose_stand_ins(correlations: Mapping[str, float], measure: Measure, spread: float) -> list[StandIn]:
    """Return the best stand-ins that the laboratory measures, weighted so that their sum has this `spread`."""
    table = pd.DataFrame(measure([Gene(name=name, column=name, mean=0) for name in correlations]), columns=correlations)
    table = table.loc[:, (table.count() >= 0.8 * len(table)) & (table.std() > 0)].iloc[:, :STAND_INS]
    if table.empty:
        return []
    likeness = table.columns.map(correlations).to_numpy().clip(-0.98, 0.98)
    weights = likeness / (1 - likeness**2) / floored_scales(table.std().to_numpy())
    weights *= spread / max(((table - table.mean()).fillna(0) @ weights).std(), 1e-9)
    return [
        StandIn(name=name, column=name, mean=mean, weight=weight)
        for (name, mean), weight in zip(table.mean().items(), weights, strict=True)
    ]


def is_dead(own: Floats, stand_ins: Sequence[StandIn], correlations: Mapping[str, float], measure: Measure) -> bool:
    """Tell whether a gene's values fail to follow stand-ins that it followed closely in training."""
    closest = abs(correlations[stand_ins[0].name])
    together = pd.DataFrame({"own": own, "others": weighted_sum(measure(stand_ins), stand_ins)}).corr().iloc[0, 1]
    return closest >= _CLOSE_STAND_IN and not together >= _ALIVE * closest
