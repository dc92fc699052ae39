"""How a cohort's files would be read, for the user to check before anything is stored."""

from dataclasses import dataclass

import pandas as pd

from markerloom.engine.core.errors import InputError, Question, counted
from markerloom.engine.data.columns import column_of
from markerloom.engine.data.decisions import TITLES, Decision
from markerloom.engine.design.annotations import INDEPENDENT, patient_column
from markerloom.engine.io.reading import Reading
from markerloom.engine.io.source import Source

NO_PATIENTS = INDEPENDENT[0]


@dataclass(frozen=True)
class Review:
    """Where there is a `problem`, the rest holds what was read before it arose.

    `preview` has the first features in rows, and `annotations` the same samples' notes in rows.
    """

    decisions: dict[str, Decision]
    preview: pd.DataFrame
    problem: str = ""
    is_question: bool = False
    size: str = ""
    repairs: tuple[str, ...] = ()
    annotations: pd.DataFrame | None = None


def review_source(source: Source, patient: str | None = None) -> Review:
    reading = Reading(source.choices)

    def so_far() -> tuple[dict[str, Decision], pd.DataFrame]:
        decisions = {name: reading.decisions[name] for name in TITLES if name in reading.decisions}
        return decisions, pd.DataFrame() if reading.preview is None else reading.preview

    try:
        cohort = source.read(reading=reading)
        reading.decisions["patient"] = patient_decision(cohort.samples, None)
        reading.decisions["patient"] = patient_decision(cohort.samples, patient)
    except InputError as error:
        return Review(*so_far(), str(error), isinstance(error, Question))
    samples, features = cohort.expression.shape
    size = (
        f"{counted(samples, 'sample')} and {counted(features, 'feature')}, {cohort.genes.count():,} with a known gene"
    )
    decisions, preview = so_far()
    genes = zip(preview.index, cohort.symbols, strict=False)
    preview = preview.set_axis([name if pd.isna(gene) or gene == name else f"{name} ({gene})" for name, gene in genes])
    notes = cohort.samples.head(len(preview.columns)).T.set_axis(preview.columns, axis="columns")
    return Review(decisions, preview, size=size, repairs=tuple(cohort.repairs), annotations=notes)


def patient_decision(samples: pd.DataFrame, chosen: str | None) -> Decision:
    """Return the column that names the patients. Its value is None where no column does and the user named none."""
    if chosen is not None and chosen not in INDEPENDENT:
        chosen = str(column_of(samples, chosen, "patient").name)
    return Decision(value=chosen or patient_column(samples), options=[*samples.columns, NO_PATIENTS])
