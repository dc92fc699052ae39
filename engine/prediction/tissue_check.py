"""Whether a laboratory's samples are of the organ that a panel was trained on."""

import pandas as pd

from markerloom.engine.core.errors import InputError
from markerloom.engine.knowledge.tissues import tissues_of
from markerloom.engine.models.panel import Panel


def tissue_conflict(panel: Panel, x: pd.DataFrame, symbols: pd.Series) -> str:
    """Say that the samples are of another organ than the panel's, as a sentence; nothing unless that is shown."""
    trained, found = panel.portability and panel.portability.tissues, tissues_of(x, symbols)
    if not (trained and found) or trained.compared_with(found) != "different":
        return ""
    new, usual = (next(iter(each.clear()), "another tissue") for each in (found, trained))
    return (
        f"These samples look like {new}, and the panel's training samples like {usual}. "
        "No recalibration can carry a panel to another organ."
    )


def check_tissue(panel: Panel, x: pd.DataFrame, symbols: pd.Series, is_vouched: bool) -> str:
    """Refuse another organ, and an unknown one unless the user vouches for it. Return what was found."""
    if conflict := tissue_conflict(panel, x, symbols):
        raise InputError(conflict)
    trained, found = panel.portability and panel.portability.tissues, tissues_of(x, symbols)
    if trained and found and trained.compared_with(found) == "same":
        return (
            "Their tissue markers agree with the training samples'. That the patients are of the same kind is assumed."
        )
    if not is_vouched:
        raise InputError(
            "The genes do not show whether these samples are of the panel's tissue. Give a probe map if they lack "
            "symbols. If you know that the tissue is the same, say so with --same-tissue."
        )
    return "Their genes do not show their tissue, which is assumed to be the same."
