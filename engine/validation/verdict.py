"""Is the panel real? Its score beside shuffled labels, random genes and clinical columns, in words."""

import numpy as np

from markerloom.engine.errors import joined
from markerloom.engine.runs.request import Request
from markerloom.engine.runs.summary import NO_SIGNAL, Finding, Validation, Verdict
from markerloom.engine.validation.shuffles import ALPHA, FEWEST_SHUFFLES, ShuffleTest, can_pass
from markerloom.engine.validation.strata import Strata


def judge(validation: Validation, test: ShuffleTest, random: list[float], picked: str = "") -> Verdict:
    """`test` is the weakest of the run's tests. `picked` names genes that may have been chosen from these samples."""
    finding, sentence = _failure(validation, test) or _success(validation, test, random, picked)
    return Verdict(
        finding=finding,
        sentence=sentence,
        p_value=test.p_value,
        shuffled_aucs=test.shuffled,
        random_aucs=random,
        clinical_auc=validation.clinical_auc,
        within=list(test.strata.factors),
    )


def _failure(validation: Validation, test: ShuffleTest) -> tuple[Finding, str] | None:
    score, factors, count = f"AUC {validation.auc:.2f}", joined(test.strata.factors), len(test.shuffled)
    if not can_pass(whole := Strata((), test.strata.blocks, np.zeros_like(test.strata.levels))):
        return "small", (
            f"The cohort is too small for a verdict: with {joined(list(map(str, np.bincount(whole.blocks.labels))))} "
            f"patients in its classes, even a perfect score has a p of {whole.least_p():.2f}."
        )
    if not can_pass(test.strata):
        return "confounded", (
            f"The outcome cannot be told apart from {factors}: too few samples of different classes are alike in "
            f"that, so the {score} may be an artefact."
        )
    if test.p_value <= ALPHA:
        return None
    if not test.matched:
        return "unclear", f"Too few shuffles to tell: {score} beat all {count}, but it takes {FEWEST_SHUFFLES}."
    matched = f"{test.matched} of {count} runs on shuffled labels scored"
    if not factors:
        return "chance", f"The panel is no better than chance: {matched} at least its {score}."
    within = f"among samples alike in {factors}, its AUC is {test.observed:.2f}, and {matched} as well."
    if validation.auc_interval[0] <= 0.5 and test.observed >= validation.auc - 0.05:
        return "chance", f"The panel is no better than chance: {within}"
    return "confounded", f"The panel's {score} may come from {factors} and not from biology: {within}"


def _success(validation: Validation, test: ShuffleTest, random: list[float], picked: str) -> tuple[Finding, str]:
    score, clinical, shuffled = f"AUC {validation.auc:.2f}", validation.clinical_auc, np.mean(test.shuffled)
    if picked:
        return "unjudged", (
            f"The panel cannot be judged: if {picked} were picked by looking at these samples, noise alone could give "
            f"its {score}. If they were fixed beforehand, say so (--prespecified) and run again."
        )
    beaten, holds = np.mean(np.array(random) < validation.auc), ""
    if test.strata.factors:
        holds = f" Among samples alike in {joined(test.strata.factors)}, the AUC is {test.observed:.2f}."
    if clinical is not None and clinical >= validation.auc:
        return "clinical", (
            f"The signal is real, but the clinical columns alone do as well: {score}, against {clinical:.2f} for them "
            f"and {shuffled:.2f} on shuffled labels.{holds}"
        )
    if beaten < 1 - ALPHA:
        return "generic", (
            f"The signal is real, but these genes are not special: {score} beats shuffled labels "
            f"({shuffled:.2f}), yet {1 - beaten:.0%} of random panels do as well.{holds}"
        )
    rival = "" if clinical is None else f"; the clinical columns alone reach {clinical:.2f}"
    return "real", (
        f"The panel is better than chance: {score}, against {shuffled:.2f} on shuffled labels "
        f"and {np.mean(random):.2f} for random genes{rival}.{holds}"
    )


def picked_genes(request: Request) -> str:
    """The genes that the user chose without saying that it was before seeing the samples. No shuffle can undo that."""
    kinds = {"the forced genes": request.include, "the candidates": request.candidates}
    return "" if request.prespecified else joined([kind for kind, given in kinds.items() if given])


def reason_to_withhold(validation: Validation, verdict: Verdict | None, request: Request) -> str:
    """Why the panel may make no calls, or nothing. With no clear verdict, the intervals must lie above a half."""
    if verdict and verdict.finding != "unclear":
        is_chance = verdict.finding in ("chance", "small")
        confounders = verdict.within if verdict.finding == "confounded" else []
    else:
        is_chance = validation.auc_interval[0] <= 0.5
        confounders = next((each.factors for each in validation.within_strata if each.auc_interval[0] <= 0.5), [])
    if is_chance:
        return NO_SIGNAL
    if confounders:
        return f"the panel may detect {joined(confounders)} and not the outcome"
    picked = picked_genes(request)
    return picked and f"{picked} may have been picked from the same samples, so the panel has not been validated"
