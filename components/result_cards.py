"""The cards of a run that the pages, the slides and the report all show."""

import pandas as pd
from dash import html
from dash.development.base_component import Component

from markerloom.components import panel_figures, validation_figures
from markerloom.components.cards import key_figures, notice
from markerloom.components.evidence_figures import removal_curves
from markerloom.components.external import studies_card
from markerloom.components.figures import figure_card
from markerloom.components.follow_up import hazard_ratio_card, survival_card
from markerloom.components.palette import ACCENT, class_colours
from markerloom.components.runs import FINDINGS
from markerloom.components.score_cards import score_cards
from markerloom.engine.core.errors import joined
from markerloom.engine.outcomes.survival.outcome import Survival
from markerloom.engine.runs.folder import Run
from markerloom.engine.runs.summary import Summary

Height = int | str

MODELS = {"panel": "the panel", "graph": "the graph network"}


def verdict(summary: Summary, is_pending: bool = False) -> Component:
    if summary.verdict:
        sentence = notice(summary.verdict.sentence, FINDINGS[summary.verdict.finding][0])
    elif is_pending:
        sentence = notice("The verdict will follow: the whole method is being rerun on shuffled outcomes.")
    elif summary.lacks_verdict:
        advice = "Resume it on the Discover page, or give its command again."
        sentence = notice(f"This run was stopped before the panel had been compared with chance. {advice}", "warn")
    else:
        sentence = notice(
            "This panel was not compared with chance. Rerun it with label shuffles for a verdict.", "warn"
        )
    return html.Div(sentence, className="verdict")


def caveat(summary: Summary) -> Component | None:
    return notice(summary.caveat, "warn") if summary.caveat else None


def headline(summary: Summary) -> Component:
    scores, cohort = summary.validation, summary.cohort
    low, high = scores.score_interval
    figures = [
        (f"{summary.words.title} on held-out patients", f"{scores.score:.2f}", f"95% interval {low:.2f} to {high:.2f}"),
        *summary.words.headline(scores.metrics),
        ("Stability", f"{scores.stability:z.2f}", f"1 if every fold chose the same {summary.unit}"),
        (
            "Patients",
            f"{cohort.patients:,}",
            f"{scores.folds} studies, each held out"
            if cohort.studies
            else f"{scores.folds} folds, {scores.repeats} repeat{'s' * (scores.repeats > 1)}",
        ),
    ]
    if adjusted := scores.adjusted:
        limits = "95% interval {:+.2f} to {:+.2f}".format(*adjusted.gain_interval)
        figures.insert(1, ("Gain from the genes", f"{adjusted.gain:+.3f}", limits))
    return key_figures(figures)


def use_note(summary: Summary) -> Component | None:
    """Why the panel makes no calls, or what to measure beside it."""
    if summary.withheld:
        return notice(f"This panel makes no calls, because {summary.withheld}.", "warn")
    genes = ", ".join(summary.reference_genes)
    return notice(f"In an assay, also measure these reference genes, which show the scale: {genes}.") if genes else None


def gain_card(summary: Summary) -> Component | None:
    if (adjusted := summary.validation.adjusted) is None:
        return None
    low, high = adjusted.gain_interval
    reading = f"All on the same folds. The genes add {adjusted.gain:+.3f} (95% interval {low:+.3f} to {high:+.3f})."
    title = f"What the genes add to {joined(adjusted.columns)}"
    return figure_card(title, validation_figures.gain(summary, adjusted), reading, span=12, height=170)


def validation_cards(run: Run) -> list[Component | None]:
    """Return the charts of held-out predictions. Where survival is the outcome, its curves lead."""
    cards = [*score_cards(run, run.summary), hazard_ratio_card(run)]
    return [
        studies_card(run),
        gain_card(run.summary),
        survival_card(run) if run.summary.outcome == Survival.kind else None,
        *cards,
    ]


def follow_up_card(run: Run) -> Component | None:
    """Return the curves of a run whose outcome is not survival, where the cohort has follow-up."""
    return None if run.summary.outcome == Survival.kind else survival_card(run)


def chance_card(summary: Summary, height: Height = 290) -> Component:
    reading = "A real panel lies to the right of the grey dots; its line is the 95% interval."
    return figure_card("Against chance", validation_figures.against_chance(summary), reading, height=height)


def size_card(run: Run) -> Component:
    reading = f"Where a curve flattens, more {run.summary.unit} add little; the dashed line is this panel."
    return figure_card("Score against size", validation_figures.score_by_size(run), reading)


def heat_map_card(run: Run, height: Height | None = None, span: int = 12) -> Component:
    reading = "Each column is a sample. These samples chose the panel, so the contrast flatters it."
    height = height or min(110 + 22 * max(len(run.summary.panel), 5), 800)
    return figure_card("Heat map", panel_figures.heat_map(run), reading, span=span, height=height)


def _experiment_names(table: pd.DataFrame) -> pd.Series:
    return table["unit"].str.capitalize() + " from " + table["model"].map(MODELS)


def experiments(run: Run) -> list[str]:
    return (
        _experiment_names(run.table("perturbation").sort_values(["model", "unit"], ascending=[True, False]))
        .unique()
        .tolist()
    )


def experiment_rows(run: Run, experiment: str) -> pd.DataFrame:
    table = run.table("perturbation")
    return table[_experiment_names(table) == experiment]


def removal_cards(run: Run, experiment: str, height: Height = 380) -> list[Component]:
    table = experiment_rows(run, experiment)
    colours = dict.fromkeys(table["class"], ACCENT) | class_colours(run.classes)
    return [
        figure_card(title, removal_curves(table, measure, axis, colours), reading, height=height)
        for measure, (title, axis, reading) in run.summary.words.removal_measures.items()
    ]


def removal_sentence(run: Run, experiment: str) -> Component:
    table, words = experiment_rows(run, experiment), run.summary.words
    removed, unit = max(1, table["removed"].max() // 2), table["unit"].iloc[0]
    what = f"{removed} {unit}" if removed > 1 else unit.removesuffix("s")
    change = -100 * table[table["removed"] == removed].groupby("order")[next(iter(words.removal_measures))].mean()
    return notice(
        f"Without the top {what}, {words.removal_subject} {'falls' if change['top'] >= 0 else 'rises'} by "
        f"{abs(change['top']):.1f} points on held-out samples; with random ones removed it "
        f"{'falls' if change['random'] >= 0 else 'rises'} by {abs(change['random']):.1f}."
    )
