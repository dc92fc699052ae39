"""What to do about a file that a panel withholds as a whole."""

from pydantic import BaseModel

from markerloom.engine.data.cohort import Cohort
from markerloom.engine.models.panel import Panel
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.prediction.calls import Calls
from markerloom.engine.prediction.tissue_check import tissue_conflict

FEWEST_UNLABELLED = 8
_NEARLY_ALL = 0.75


class Advice(BaseModel):
    """`can_learn` is true where recalibrating on this very file, without labels, is the next step."""

    sentence: str
    can_learn: bool = False


def advice_on(panel: Panel, cohort: Cohort, calls: Calls) -> Advice | None:
    """Return the one cause and the next step, if all or nearly all samples are unlike the panel's own."""
    count, unlike = len(calls.table), calls.table["reason"][calls.is_unlike]
    if len(unlike) < _NEARLY_ALL * count or (panel.origin and panel.origin.withheld):
        return None
    # A kind that the run left out on purpose is no sign of another laboratory.
    if unlike.str.contains("the run left out").mean() > 0.5:
        return None
    share = "No sample gets a call" if len(unlike) == count else f"{len(unlike)} of the {count} samples get no call"
    if count >= FEWEST_UNLABELLED and (conflict := tissue_conflict(panel, cohort.expression, cohort.symbols)):
        return Advice(sentence=f"{share}. {conflict}")
    if laboratory := panel.recalibration:
        return Advice(sentence=f"{share}, as the file is unlike those of {laboratory.name}, whose panel this is.")
    cause = f"{share}, as the file seems to come from another laboratory or platform."
    if not (panel.portability and panel.portability.witnesses):
        labelled = ", or recalibrate it on samples of known class" if isinstance(panel.model, Logistic) else ""
        return Advice(sentence=f"{cause} This panel has no witness genes. Rerun its analysis to get them{labelled}.")
    if count < FEWEST_UNLABELLED:
        return Advice(sentence=f"{cause} Recalibrate the panel on {FEWEST_UNLABELLED} or more samples from there.")
    return Advice(sentence=f"{cause} The panel can learn it from these samples, without labels.", can_learn=True)
