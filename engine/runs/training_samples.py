"""Which of a file's samples trained the panel. The run's folder can tell, and the panel alone cannot."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from markerloom.engine.core.errors import InputError
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.models.panel import Panel
from markerloom.engine.prediction.calls import on_training_scale
from markerloom.engine.preparation.features import Gene
from markerloom.engine.runs.folder import PANEL_FILE, Run

# The chance that a stranger comes near enough to a training sample to be taken for it.
_FALSE_MATCHES = 1e-5
# In standard deviations, which is more than rounding a file's values does.
_ROUNDING = 0.05
_FEWEST_TO_CORRELATE, _SAME_SAMPLES = 8, 0.98


def run_beside(panel_file: Path, panel: Panel) -> Run | None:
    """The run that made this panel, if the file is in its folder."""
    with suppress(InputError):
        if Panel.load(panel_file.with_name(PANEL_FILE)).model.weights == panel.model.weights:
            return Run(panel_file.parent)
    return None


def own_levels(run: Run, panel: Panel, cohort: Cohort) -> pd.DataFrame:
    """The samples' standardised levels of the genes that the run keeps for each of its own samples."""
    kept = run.table("own_network")
    genes = [Gene(name=row.gene, column=row.column, mean=row.mean) for row in kept.itertuples()]
    values = on_training_scale(panel, cohort.expression, cohort.symbols, genes)
    levels = (values - kept["mean"].to_numpy()) / kept["spread"].to_numpy()
    return pd.DataFrame(levels, cohort.expression.index).rename(columns=str)


def training_samples(run: Run, panel: Panel, cohort: Cohort) -> list[str]:
    """Name the samples whose levels are a training sample's, under any id. With few genes, the id must match too."""
    levels = own_levels(run, panel.model_copy(update={"recalibration": None}), cohort)
    known = run.table("own_levels").set_index("sample").loc[:, levels.notna().any().to_numpy()]
    levels = levels.dropna(axis="columns", how="all")
    if not (genes := levels.shape[1]):
        return []
    # Training put each gene's mean in its gaps.
    distances = cdist(levels.fillna(0), known) / np.sqrt(genes)
    apart = np.partition(cdist(known[:: 1 + len(known) // 500], known), 1, axis=1)[:, 1] / np.sqrt(genes)
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
    is_copy = (nearest < min(0.3, _FALSE_MATCHES ** (1 / genes)) * np.median(apart)) & (second > 2 * nearest + 0.01)
    namesakes = known.index.get_indexer(levels.index)
    is_namesake = (namesakes >= 0) & (distances[np.arange(len(levels)), namesakes] < _ROUNDING)
    # A pooled study's levels were rescaled for training, which leaves each gene's correlation whole.
    if (named := namesakes >= 0).sum() >= _FEWEST_TO_CORRELATE:
        own, kept = (pd.DataFrame(each.to_numpy()) for each in (levels[named], known.iloc[namesakes[named]]))
        varies = (own.std() > 0) & (kept.std() > 0)
        is_namesake |= named & (own.loc[:, varies].corrwith(kept.loc[:, varies]).median() > _SAME_SAMPLES)
    return levels.index[is_copy | is_namesake].tolist()


def training_note(count: int) -> str:
    return (
        f"{count} of these samples trained the panel, so their calls are too sure and they count in no external AUC. "
        "The run holds their held-out calls."
    )
