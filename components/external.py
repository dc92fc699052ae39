"""The cards of a panel's validation on other cohorts, beside its cross-validated figures."""

from dash.development.base_component import Component

from markerloom.components import validation_figures
from markerloom.components.cards import key_figures, notice
from markerloom.components.figures import axis, figure_card
from markerloom.components.follow_up import survival_card
from markerloom.components.score_cards import score_cards
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.runs.folder import Run
from markerloom.engine.workspace.batches import Batch


def external_figures(run: Run, batch: Batch) -> Component | None:
    """Return the score and the shares called and wrong, each with that of cross-validation."""
    if (external := batch.note.external) is None:
        return None
    summary, own = run.summary, run.table("predictions")
    is_called, called = own["call"] != NO_CALL, 0 if summary.withheld else external.called
    scores = {
        f"on {external.samples:,} new samples": (external.score, external.score_interval),
        "in cross-validation": (summary.validation.score, summary.validation.score_interval),
    }
    figures = [
        (f"{summary.words.title} {where}", f"{score:.2f}", "95% interval {:.2f} to {:.2f}".format(*interval))
        for where, (score, interval) in scores.items()
    ]
    figures.append(("Given a call", f"{called:.0%}", f"{is_called.mean():.0%} in cross-validation"))
    if summary.outcome == Classes.kind:
        at_home = (is_called & (own["call"] != own["class"])).mean()
        wrong = external.wrong if called else 0
        figures.append(("Called wrongly, of all", f"{wrong:.0%}", f"{at_home:.0%} in cross-validation"))
    elif external.metrics:
        figures += summary.words.headline(external.metrics)
    return key_figures(figures)


def external_note(batch: Batch) -> Component:
    """Return a line on which panel made the calls, and on the samples that do not count."""
    note = batch.note
    panel = f"the panel recalibrated for {note.recalibrated_on}" if note.recalibrated_on else "the run's own panel"
    sentences = [f"Called by {panel}.", *note.findings[:1]]
    if note.training_samples:
        sentences.append(f"{len(note.training_samples)} samples helped to make it, and are not counted.")
    return notice(" ".join(sentences))


def external_charts(run: Run, batch: Batch, height: int | str = 290) -> list[Component]:
    """Return pairs of charts, the most telling first: each on the other cohort, then in the run's folds."""
    pairs = [(survival_card(run, batch, 6, height), survival_card(run, None, 6, height, ", in folds"))]
    pairs *= run.summary.outcome == Survival.kind
    outside = score_cards(batch, run.summary, ", external", 6, height)
    pairs += zip(outside, score_cards(run, run.summary, ", in folds", 6, height), strict=False)
    return [card for pair in pairs if pair[0] for card in pair if card]


def studies_card(run: Run) -> Component | None:
    """Return the score of each held-out study, where the run pooled several."""
    if (studies := run.summary.cohort.studies) is None:
        return None
    words, folds = run.summary.words, run.table("folds").dropna(subset=run.summary.words.key)
    rows = {
        f"{row['study']} ({row['held_out']:,})": (row["low"], row[words.key], row["high"])
        for _, row in folds.iterrows()
    }
    plot = validation_figures.intervals(rows, axis(words.title, hoverformat=".3f"), run.summary.chance, ())
    reading = (
        "Each study is scored by a panel from the others, with its 95% interval. "
        f"The final panel comes from all, and is on the scale of {studies.anchor}."
    )
    return figure_card("Each study held out", plot, reading, span=12, height=90 + 34 * len(rows))
