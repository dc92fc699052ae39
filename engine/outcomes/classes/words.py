"""The words for classes."""

from collections.abc import Mapping, Sequence

from markerloom.engine.outcomes.classes.logistic import REGULARISATION
from markerloom.engine.outcomes.words import Metrics, Tile, Words


class ClassWords(Words):
    key, score = "auc", "AUC"
    values, shuffled, strata = "classes", "labels", "class"
    group, groups = "class", "classes"
    model = "Logistic regression"
    fitting = (
        f"a balanced logistic regression (C = {REGULARISATION}) whose probabilities were calibrated on inner folds"
    )
    metrics: Mapping[str, str] = {
        "balanced_accuracy": "Balanced accuracy",
        "accuracy": "Accuracy",
        "majority_rate": "Majority rate",
        "macro_f1": "Macro F1",
        "precision": "Precision",
        "recall": "Recall",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "g_mean": "G-mean",
    }
    removal_measures: Mapping[str, tuple[str, str, str]] = {
        "probability_change": (
            "Confidence",
            "Probability of the true class",
            "A solid line that falls faster than its dotted twin shows that the model relies on them.",
        ),
        "flipped": (
            "Calls that change",
            "Share of calls",
            "The share of held-out samples whose call differs from the intact model's.",
        ),
        "relative_score_change": (
            "Raw class score",
            "Median relative change",
            "The true class's score before it becomes a probability.",
        ),
    }

    result = units = "log-odds"

    @property
    def removal_subject(self) -> str:
        return "the probability of the true class"

    def result_columns(self, groups: Sequence[str]) -> Mapping[str, str]:
        return {f"p_{name}": f"Probability of {name}" for name in groups}

    def question(self, panel: str, label: str, groups: Sequence[str]) -> str:
        return f"Can {panel} tell {', '.join(groups[:-1])} from {groups[-1]}?"

    def headline(self, metrics: Metrics) -> list[Tile]:
        guess = f"{metrics['majority_rate']:.0%} by guessing the largest class"
        figures = [("Accuracy", f"{metrics['accuracy']:.0%}", guess)]
        if positive := metrics.get("positive"):
            figures += [
                ("Sensitivity", f"{metrics['sensitivity']:.0%}", f"of {positive} are found"),
                ("Specificity", f"{metrics['specificity']:.0%}", "of the others are cleared"),
            ]
        return figures

    def digest(self, metrics: Metrics) -> list[str]:
        lines = [f"Balanced accuracy {metrics['balanced_accuracy']:.2f}"]
        if positive := metrics.get("positive"):
            lines.append(
                f"For {positive}: sensitivity {metrics['sensitivity']:.2f}, specificity {metrics['specificity']:.2f}"
            )
        return lines

    def about_metrics(self, metrics: Metrics) -> str:
        if positive := metrics.get("positive"):
            return (
                f"Sensitivity and specificity are for {positive} as the positive class; precision, recall and F1 "
                "are means over the classes."
            )
        return "Precision, recall, specificity and F1 are means over the classes."

    def curves_shown(self, metrics: Metrics, groups: Sequence[str]) -> list[str]:
        # With two classes, one curve mirrors the other.
        return [metrics.get("positive") or groups[0]] if len(groups) == 2 else list(groups)
