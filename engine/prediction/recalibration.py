"""Moving a panel to another laboratory, from its samples with or without their classes."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from markerloom.engine.core.arrays import Floats
from markerloom.engine.core.errors import InputError, joined, quoted
from markerloom.engine.data.cohort import Cohort
from markerloom.engine.io.source import Source
from markerloom.engine.models.laboratory import Recalibration, StandIn, Vote
from markerloom.engine.models.panel import Panel
from markerloom.engine.models.portability import GroupLevels, Portability
from markerloom.engine.models.ranks import by_rank
from markerloom.engine.outcomes.classes.logistic import Logistic
from markerloom.engine.outcomes.final_model import best_factor
from markerloom.engine.outcomes.words import NO_CALL
from markerloom.engine.prediction.advice import FEWEST_UNLABELLED
from markerloom.engine.prediction.calls import MOST_MISSING, call_samples, gene_scores, on_training_scale
from markerloom.engine.prediction.mix import HALVES_APART, Mix, mix_of_classes, mix_of_halves
from markerloom.engine.prediction.new_samples import known_classes, read_for
from markerloom.engine.prediction.stand_ins import Measure, choose_stand_ins, is_dead
from markerloom.engine.prediction.tissue_check import check_tissue
from markerloom.engine.prediction.witness_scores import WitnessScores
from markerloom.engine.preparation.alignment import fit_maps
from markerloom.engine.preparation.features import Gene, match_genes, training_means

FEWEST_LABELLED = 6
LEAST_CALLED = 1 / 3
# The witnesses cannot see the errors of the labels themselves. So their votes are mixed with this share of chance, and
# may make a panel only this much surer.
LABEL_NOISE, MOST_SHARPENING = 0.02, 2.5
# A dead probe shows only among this many samples, of which no group has a larger share than this.
_SAMPLES_TO_JUDGE_A_PROBE, _MIXED = 20, 0.85
_FEWEST_OF_A_CLASS = 4


def read_laboratory(panel: Panel, source: Source, label: str | None) -> Cohort:
    """Read samples to recalibrate on. Whole profiles show their own scale, which may not be the training one."""
    return source.read() if label is None else read_for(panel, source)


def recalibrate(
    panel: Panel, cohort: Cohort, label: str | None = None, name: str | None = None, same_tissue: bool = False
) -> Panel:
    """Return a new frozen panel for the laboratory of these samples, whose `findings` say what was learnt.

    Args:
        panel: A run's own panel.
        cohort: Samples from the laboratory.
        label: The column of their classes. Without it, the witness genes estimate the mix.
        name: What to call the laboratory; by default, the cohort's name.
        same_tissue: The user's word for the tissue, which counts only where the genes cannot show it.
    """
    panel.checked_profile()
    if panel.recalibration and (panel.recalibration.vote or label is None):
        raise InputError(f"This panel is already that of {panel.recalibration.name}. Give the panel.json of its run.")
    if label is None:
        learnt, findings = _without_labels(panel, cohort, same_tissue)
    else:
        learnt, findings = _with_labels(panel, cohort, label)
    laboratory = cast(Recalibration, learnt.recalibration)
    named = laboratory.model_copy(update={"name": name or cohort.name, "findings": findings + laboratory.findings})
    origin = panel.origin and panel.origin.model_copy(update={"scale": cohort.scale})
    return learnt.model_copy(update={"recalibration": named, "origin": origin})


def _with_labels(panel: Panel, cohort: Cohort, label: str) -> tuple[Panel, list[str]]:
    if not isinstance(panel.model, Logistic):
        raise InputError("Only a panel of classes can learn from labels. Recalibrate this one without them.")
    labels = known_classes(panel, cohort, label)
    x, labels = cohort.expression[labels >= 0], labels[labels >= 0]
    if len(labels) < FEWEST_LABELLED:
        raise InputError(f"Recalibrating needs {FEWEST_LABELLED} samples of known class, but there are {len(labels)}.")
    check_tissue(panel, x, cohort.symbols, is_vouched=True)
    counts = np.bincount(labels, minlength=len(panel.model.classes))
    known = joined([f"{count} {name}" for name, count in zip(panel.model.classes, counts, strict=True)])
    return _mapped(panel, cohort, x, counts / len(labels), None), [f"Learnt from samples of known class: {known}."]


def _without_labels(panel: Panel, cohort: Cohort, same_tissue: bool) -> tuple[Panel, list[str]]:
    portability, x, symbols = _checked_portability(panel), cohort.expression, cohort.symbols
    x = x[~pd.Index([row.tobytes() for row in x.to_numpy()]).duplicated()]
    if len(x) < FEWEST_UNLABELLED:
        raise InputError(
            f"It takes {FEWEST_UNLABELLED} different samples to learn a laboratory without labels, and this file has "
            f"{len(x)}. Gather more: twenty or more are best."
        )
    assert portability.witnesses is not None
    evidence = WitnessScores.of(portability.witnesses, x, symbols)
    tissue = check_tissue(panel, x, symbols, same_tissue)
    is_of_classes = isinstance(panel.model, Logistic)
    mix = mix_of_classes(evidence) if is_of_classes else mix_of_halves(evidence)
    vote = _vote(evidence, mix)
    learnt = _with_adapted_model(_mapped(panel, cohort, x, mix.shares, vote), x, symbols, vote, mix)

    average_terms = np.tile(panel.model.centres[len(panel.features) :], (len(x), 1))
    calls = call_samples(learnt, x, symbols, covariates=average_terms).table
    called = int((calls["call"] != NO_CALL).sum())
    if called < LEAST_CALLED * len(x):
        raise InputError(
            f"These samples give too little evidence: only {called} of {len(x)} could be called, most often because "
            f"{calls['reason'][calls['reason'] != ''].mode()[0]}. Give more samples, or samples of known class."
        )
    shares = joined([f"{s:.0%} {group}" for group, s in zip(portability.groups, mix.shares, strict=True)])
    return learnt, [
        f"Learnt from {len(x):,} samples with no labels, which share {len(vote.genes):,} of the panel's "
        f"{len(portability.witnesses.genes):,} witness genes.",
        tissue,
        f"Their estimated mix is {shares}." if is_of_classes else _level_sentence(mix),
        f"It would call {called:,} of them ({called / len(x):.0%}).",
    ]


def _level_sentence(mix: Mix) -> str:
    shift, error = HALVES_APART * (mix.shares[1] - 0.5), HALVES_APART * mix.doubt**0.5 / mix.gap
    return (
        f"Their mean score is estimated at {shift:+.1f} standard deviations from the training cohort's "
        f"(95% interval {shift - 1.96 * error:+.1f} to {shift + 1.96 * error:+.1f})."
    )


def _checked_portability(panel: Panel) -> Portability:
    labelled = ", or recalibrate on samples of known class" if isinstance(panel.model, Logistic) else ""
    if panel.portability is None:
        raise InputError(
            "This panel was made by an earlier Markerloom, and carries no witness genes to learn a laboratory "
            f"without labels. Rerun its analysis to get them{labelled}."
        )
    if panel.portability.witnesses is None:
        raise InputError(f"This panel's cohort has too few genes to serve as witnesses. Use a fuller one{labelled}.")
    if panel.origin and panel.origin.withheld:
        raise InputError(f"This panel makes no calls at any laboratory, because {panel.origin.withheld}.")
    return panel.portability


def _vote(evidence: WitnessScores, mix: Mix) -> Vote:
    weights, intercepts = mix.discriminant()
    return Vote(
        genes=evidence.genes,
        own_quantiles=evidence.own_quantiles.tolist(),
        training_quantiles=evidence.training_quantiles.tolist(),
        ranges=evidence.ranges,
        places=evidence.places.tolist(),
        weights=(weights @ evidence.weights.T).tolist(),
        intercepts=intercepts.tolist(),
    )


def _mapped(panel: Panel, cohort: Cohort, x: pd.DataFrame, shares: Floats, vote: Vote | None) -> Panel:
    """Return the panel with the maps that give the samples `x` the means and spreads expected at these shares."""
    profile, symbols = panel.checked_profile(), cohort.symbols
    ranked = vote.ranked_genes(x, symbols) if vote else None

    def measure(genes: Sequence[Gene]) -> Floats:
        values = match_genes(x, symbols, genes)
        return by_rank(values, np.array(vote.own_quantiles), ranked) if vote else values

    genes, own, levels = [*profile.genes, *profile.landmarks], len(profile.genes), _group_levels(panel)
    group_means, mixed = np.array(levels.means), shares if isinstance(panel.model, Logistic) else np.full(2, 0.5)
    spreads = np.sqrt(mixed @ (np.square(levels.scales) + np.square(group_means - mixed @ group_means)))
    values, means = measure(genes), shares @ group_means
    has_contrast = len(x) >= _SAMPLES_TO_JUDGE_A_PROBE and mixed.max() <= _MIXED
    stand_ins, findings = _stand_ins(panel, values[:, :own], spreads, measure, has_contrast)
    slopes, offsets = fit_maps(values, means, spreads)
    is_replaced = np.array([gene.name in stand_ins for gene in genes])
    maps = pd.DataFrame(
        {"slopes": np.where(is_replaced, 1, slopes), "offsets": np.where(is_replaced, means, offsets)},
        [gene.name for gene in genes],
    )
    laboratory = Recalibration(
        name=cohort.name,
        cohort=cohort.name,
        samples=len(x),
        stand_ins=stand_ins,
        vote=vote,
        findings=findings,
        **maps.dropna().to_dict(),
    )
    # A class that these samples lack may come later, so their profiles are also shown as that class would have them.
    mapped = (slopes * values + offsets)[:, own:]
    scarce = group_means[len(x) * mixed < _FEWEST_OF_A_CLASS, own:] - means[own:]
    landmarks, patients = np.vstack([mapped, *(mapped + shift for shift in scarce)]), np.arange(len(x))
    genes_there = laboratory.on_training_scale(x, symbols, profile.genes)
    refitted = profile.for_laboratory(genes_there, landmarks, np.tile(patients, 1 + len(scarce)))
    return panel.model_copy(update={"profile": refitted, "recalibration": laboratory, "portability": None})


def _group_levels(panel: Panel) -> GroupLevels:
    """Return the levels of the panel's genes and landmarks. Earlier formats have the landmarks' overall means only."""
    if panel.portability:
        return panel.portability.levels
    profile = panel.checked_profile()
    return GroupLevels(
        means=[[*means, *training_means(profile.landmarks)] for means in profile.class_means],
        scales=[[*np.sqrt(np.diag(profile.covariance)), *profile.landmark_scales]] * len(profile.class_means),
    )


def _stand_ins(
    panel: Panel, values: Floats, spreads: Floats, measure: Measure, has_contrast: bool
) -> tuple[dict[str, list[StandIn]], list[str]]:
    """Return the stand-ins of the genes that are missing or dead, and a sentence on each such gene."""
    chosen, findings, lacking = {}, [], []
    for gene, own, spread in zip(panel.checked_profile().genes, values.T, spreads, strict=False):
        correlations = panel.portability.stand_ins.get(gene.name, {}) if panel.portability else {}
        is_missing = np.isnan(own).mean() > 0.5
        group = choose_stand_ins(correlations, measure, spread) if is_missing or has_contrast else []
        if group and (is_missing or is_dead(own, group, correlations, measure)):
            chosen[gene.name] = group
            cause = "is not measured there" if is_missing else "does not follow its usual partners there"
            findings.append(f"{gene.name} {cause}. Its stand-ins are {quoted([each.name for each in group], 4)}.")
        elif is_missing:
            lacking.append(gene.name)
    if len(lacking) > MOST_MISSING * values.shape[1]:
        remedy = "" if panel.portability else " Rerun the panel's analysis to give it stand-ins."
        raise InputError(
            f"The samples lack {len(lacking)} of the panel's {values.shape[1]} genes, such as {quoted(lacking, 3)}, "
            f"and hold no stand-ins for them.{remedy}"
        )
    return chosen, findings + [f"{name} is not measured there and has no stand-in." for name in lacking]


def _with_adapted_model(panel: Panel, x: pd.DataFrame, symbols: pd.Series, vote: Vote, mix: Mix) -> Panel:
    """Return the panel with a model that assumes no mix, and is as sure as the evidence allows."""
    model, scores = panel.model, gene_scores(panel, on_training_scale(panel, x, symbols, panel.checked_profile().genes))
    if not isinstance(model, Logistic):
        error = HALVES_APART * scores.std() * mix.doubt**0.5 / mix.gap
        return panel.model_copy(update={"model": model.with_level_error(float(error))})
    votes, scores = vote.probabilities(vote.ranked_genes(x, symbols)), scores - model.log_priors
    votes = votes * (1 - LABEL_NOISE) + LABEL_NOISE / votes.shape[1]
    factor = best_factor(lambda factor: -float((votes * log_softmax(factor * scores, axis=1)).sum()))
    changes = {
        "inverse_temperature": model.inverse_temperature * min(factor, 1 if panel.adjusted_for else MOST_SHARPENING),
        "log_priors": [0.0] * len(model.classes),
    }
    return panel.model_copy(update={"model": model.model_copy(update=changes)})
