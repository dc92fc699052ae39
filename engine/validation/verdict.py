"""Is the panel real? Its score beside shuffled outcomes, random genes and clinical columns, in words."""

import numpy as np

from markerloom.engine.core.errors import joined
from markerloom.engine.design.strata import Strata
from markerloom.engine.outcomes.words import NO_GAIN, NO_SIGNAL, Words
from markerloom.engine.validation.findings import Adjusted, Finding, Validation, Verdict
from markerloom.engine.validation.shuffles import ALPHA, FEWEST_SHUFFLES, ShuffleTest, can_pass


def judge(validation: Validation, test: ShuffleTest, random: list[float], picked: str = "") -> Verdict:
    """Return the verdict.

    `test` is the weakest of the run's tests, and `picked` names genes that may have been chosen from these samples.
    """
    finding, sentence = _failure(validation, test) or _success(validation, test, random, picked)
    return Verdict(
        finding=finding,
        sentence=sentence,
        p_value=test.p_value,
        shuffled_scores=test.shuffled,
        random_scores=random,
        clinical_score=validation.clinical_score,
        within=list(test.strata.factors),
    )


def _failure(validation: Validation, test: ShuffleTest) -> tuple[Finding, str] | None:
    outcome = test.strata.blocks.outcome
    words = outcome.words
    score, factors, count = words.scored(validation.score), joined(test.strata.factors), len(test.shuffled)
    if not can_pass(whole := Strata((), test.strata.blocks, np.zeros_like(test.strata.levels))):
        return "small", (
            f"The cohort is too small for a verdict: with {outcome.sizes_in_words()}, "
            f"even a perfect score has a p of {whole.least_p():.2f}."
        )
    if not can_pass(test.strata):
        return "confounded", (
            f"The outcome cannot be told apart from {factors}: too few samples of different {words.values} are alike "
            f"in that, so the {score} may be an artefact."
        )
    if validation.adjusted and (test.observed <= 0 or (test.matched and test.p_value > ALPHA)):
        gain = _gain(validation, validation.adjusted, words)
        if factors and validation.adjusted.gain_interval[0] > 0:
            return "confounded", (
                f"The genes' gain may come from {factors}: {gain}, "
                f"but {test.observed:+.3f} among samples alike in that."
            )
        return "chance", (
            f"The genes add nothing clear to {joined(validation.adjusted.columns)}: {gain}; "
            f"{test.matched} of {count} shuffles gained as much."
        )
    if test.p_value <= ALPHA:
        return None
    if not test.matched:
        return "unclear", f"Too few shuffles to tell: {score} beat all {count}, but it takes {FEWEST_SHUFFLES}."
    matched = f"{test.matched} of {count} runs on shuffled {words.shuffled} scored"
    if not factors:
        return "chance", f"The panel is no better than chance: {matched} at least its {score}."
    within = f"among samples alike in {factors}, its {words.score} is {test.observed:.2f}, and {matched} as well."
    if validation.score_interval[0] <= outcome.chance and test.observed >= validation.score - 0.05:
        return "chance", f"The panel is no better than chance: {within}"
    return "confounded", f"The panel's {score} may come from {factors} and not from biology: {within}"


def _success(validation: Validation, test: ShuffleTest, random: list[float], picked: str) -> tuple[Finding, str]:
    words = test.strata.blocks.outcome.words
    score, clinical, shuffled = words.scored(validation.score), validation.clinical_score, np.mean(test.shuffled)
    if picked:
        return "unjudged", (
            f"The panel cannot be judged: if {picked} were picked by looking at these samples, noise alone could give "
            f"its {score}. If they were fixed beforehand, say so (--prespecified) and run again."
        )
    beaten, holds = np.mean(np.array(random) < validation.score), ""
    if adjusted := validation.adjusted:
        added = f"The genes add to {joined(adjusted.columns)}: {_gain(validation, adjusted, words)}"
        if test.strata.factors:
            holds = f" Among samples alike in {joined(test.strata.factors)}, the gain is {test.observed:+.3f}."
        if (beaten := np.mean(np.array(random) < adjusted.gain)) < 1 - ALPHA:
            return "generic", f"{added}, yet {1 - beaten:.0%} of random panels add as much.{holds}"
        return "real", f"{added}, which is more than shuffles and random genes add.{holds}"
    if test.strata.factors:
        holds = f" Among samples alike in {joined(test.strata.factors)}, the {words.score} is {test.observed:.2f}."
    if clinical is not None and clinical >= validation.score:
        return "clinical", (
            f"The signal is real, but the clinical columns alone do as well: {score}, against {clinical:.2f} for them "
            f"and {shuffled:.2f} on shuffled {words.shuffled}.{holds}"
        )
    if beaten < 1 - ALPHA:
        return "generic", (
            f"The signal is real, but these genes are not special: {score} beats shuffled {words.shuffled} "
            f"({shuffled:.2f}), yet {1 - beaten:.0%} of random panels do as well.{holds}"
        )
    rival = "" if clinical is None else f"; the clinical columns alone reach {clinical:.2f}"
    return "real", (
        f"The panel is better than chance: {score}, against {shuffled:.2f} on shuffled {words.shuffled} "
        f"and {np.mean(random):.2f} for random genes{rival}.{holds}"
    )


def _gain(validation: Validation, adjusted: Adjusted, words: Words) -> str:
    low, high = adjusted.gain_interval
    return (
        f"{words.scored(validation.score)} with them and {adjusted.clinical_score:.2f} without, "
        f"a gain of {adjusted.gain:+.3f} (95% interval {low:+.3f} to {high:+.3f})"
    )


def reason_to_withhold(validation: Validation, verdict: Verdict | None, picked: str, chance: float) -> str:
    """Say why the panel may make no calls, or nothing. With no clear verdict, the intervals must lie above chance."""
    if verdict and verdict.finding != "unclear":
        is_chance = verdict.finding in ("chance", "small")
        confounders = verdict.within if verdict.finding == "confounded" else []
    else:
        is_chance = (
            validation.adjusted.gain_interval[0] <= 0 if validation.adjusted else validation.score_interval[0] <= chance
        )
        confounders = next((each.factors for each in validation.within_strata if each.score_interval[0] <= chance), [])
    if is_chance:
        return NO_GAIN if validation.adjusted else NO_SIGNAL
    if confounders:
        return f"the panel may detect {joined(confounders)} and not the outcome"
    return picked and f"{picked} may have been picked from the same samples, so the panel has not been validated"
