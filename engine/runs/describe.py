"""A run in words: the command that repeats it, and a methods paragraph from its real settings."""

import shlex
from collections.abc import Sequence

from markerloom.engine.core.errors import joined, quoted
from markerloom.engine.data.scale import SCALE_REPAIRS
from markerloom.engine.methods.registry import METHODS
from markerloom.engine.runs.summary import Summary

REFERENCES = (
    "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52:239-281.",
    "Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection algorithms. JMLR 18:1-54.",
    "Fang Z, Liu X, Peltz G (2023). GSEApy: a comprehensive package for performing gene set enrichment analysis in "
    "Python. Bioinformatics 39:btac757.",
)
_SINGLE = (
    "label",
    "time",
    "event",
    "horizon",
    "patient",
    "positive",
    "reference",
    "stages",
    "network",
    "candidates",
    "method",
    "size",
    "folds",
    "repeats",
    "permutations",
    "seed",
    "device",
)


def as_typed(names: Sequence[str], separator: str = ", ") -> str:
    """Joined, with quotes around a name that holds the separator, a quote or a line break."""
    special = {separator.strip(), '"', "\n"}
    return separator.join('"{}"'.format(name.replace('"', '""')) if set(name) & special else name for name in names)


def replay_command(summary: Summary) -> str:
    request = summary.request
    options = [
        *((name, getattr(request, name)) for name in _SINGLE),
        *(
            (name.replace("_", "-"), value)
            for name in ("drop", "clinical", "adjust", "batch", "not_batch", "gene_sets")
            for value in getattr(request, name)
        ),
        *((name, as_typed(getattr(request, name)) or None) for name in ("include", "exclude")),
        *(("merge", as_typed(pair, "=")) for pair in request.merge.items()),
        *(("setting", f"{name}={value}") for name, value in request.settings.items()),
    ]
    words = [word for name, value in options if value is not None for word in (f"--{name}", str(value))]
    return shlex.join(
        [
            "markerloom",
            "run",
            request.source.expression,
            *request.source.options(),
            *words,
            *["--prespecified"] * request.prespecified,
            "--out",
            "rerun",
        ]
    )


def references(summary: Summary) -> list[str]:
    source = METHODS[summary.method].source
    return [*REFERENCES, *([source] if source else [])]


def adjustment_sentence(summary: Summary) -> str:
    """Return the scores of the clinical columns, the genes and both; nothing for a panel that is not adjusted."""
    if (adjusted := summary.validation.adjusted) is None:
        return ""
    low, high = adjusted.gain_interval
    return (
        f"The genes were chosen to add to {joined(adjusted.columns)}. The {summary.words.score} was "
        f"{adjusted.clinical_score:.3f} without them, {adjusted.gene_score:.3f} for the genes alone and "
        f"{summary.validation.score:.3f} for both, a gain of {adjusted.gain:+.3f} "
        f"(95% interval {low:+.3f} to {high:+.3f})."
    )


def _validation_sentence(summary: Summary) -> str:
    scores, seed = summary.validation, summary.request.seed
    if (studies := summary.cohort.studies) is None:
        return (
            f"Every fitted step was repeated inside {scores.folds}-fold cross-validation, stratified by "
            f"{summary.words.strata} and grouped by patient (repeats: {scores.repeats}; seed {seed})."
        )
    return (
        f"The studies {joined([f'{name} ({size} samples)' for name, size in studies.sizes.items()])} were matched by "
        f"gene and put on the scale of {studies.anchor}, and genes whose effects disagreed between them were set "
        f"aside. Every fitted step was repeated with each study held out in turn, and rescaled without its outcomes "
        f"(seed {seed})."
    )


def methods_paragraph(summary: Summary) -> str:
    request, cohort, scores, method = summary.request, summary.cohort, summary.validation, METHODS[summary.method]
    settings = ", ".join(f"{name} = {value}" for name, value in request.settings.items())
    words, (low, high) = summary.words, scores.score_interval
    sentences = [
        f"Expression of {cohort.features:,} features in {cohort.patients} patients ({cohort.sizes}) was analysed "
        f"with Markerloom {summary.versions['markerloom']}, with {quoted([request.outcome_name])} as the outcome.",
        SCALE_REPAIRS.get(cohort.scale, "").replace("Read the values", "Markerloom read the values"),
        f"A panel of {len(summary.panel)} {summary.unit} was selected by the method {method.name}"
        f"{' [4]' if method.source else ''}{f' ({settings})' if settings else ''}, with the size "
        f"{'fixed beforehand' if request.size else 'left to the method'}, and fed to {words.fitting}.",
        f"The samples with {request.reference} served as the reference group." if method.needs_reference else "",
        f"{', '.join(request.include)} were forced into the panel." if request.include else "",
        "The genes were chosen from a list of candidates." if request.candidates else "",
        "That choice was stated to have been made before the samples were seen."
        if request.prespecified and (request.include or request.candidates)
        else "",
        f"{', '.join(request.exclude)} were kept out of it." if request.exclude else "",
        _validation_sentence(summary),
        f"The mean {words.score} was {scores.score:.3f} (95% interval {low:.2f} to {high:.2f}, "
        f"allowing for refitting [1]) and the stability of the selection {scores.stability:.2f} [2].",
        adjustment_sentence(summary),
        summary.caveat,
    ]
    if verdict := summary.verdict:
        strata = f" within strata of {joined(verdict.within)}" if verdict.within else ""
        sentences.append(
            f"The {'gain' if scores.adjusted else 'score'} was compared with {len(verdict.shuffled_scores)} reruns "
            f"on {words.shuffled} shuffled{strata} (p = {verdict.p_value:.2g}) "
            f"and with {len(verdict.random_scores)} random panels."
        )
    sentences.append("Gene sets were tested for over-representation among the measured genes with GSEApy [3].")
    return " ".join(filter(None, sentences))
