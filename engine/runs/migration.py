"""Runs of earlier formats, brought up to date as they are read. Their files are never changed."""

import numpy as np
import pandas as pd

from markerloom.engine.models.migration import Stored
from markerloom.engine.outcomes.words import NO_SIGNAL


def migrated_summary(summary: Stored) -> Stored:
    """Return a summary in today's shape. It keeps its `format_version`, which says what its tables hold."""
    if summary["format_version"] > 1 or "validation" not in summary:
        return summary
    scores, verdict, cohort = summary["validation"], summary.get("verdict"), summary["cohort"]
    is_judged = verdict and verdict["finding"] != "unclear"
    is_chance = verdict["finding"] == "chance" if verdict and is_judged else scores["auc_interval"][0] <= 0.5
    warnings = list(cohort.get("warnings", []))
    if (unforced := scores.get("unforced_auc")) is not None:
        warnings.append(
            "If the forced genes were picked by looking at this cohort, the scores are too high. "
            f"Without them the AUC is {unforced:.2f}, and the verdict rests on that."
        )
    return summary | {
        "withheld": NO_SIGNAL if is_chance else "",
        "forced": summary["request"].get("include", []),
        "cohort": cohort | {"warnings": warnings},
        "validation": scores | {"clinical_auc": verdict.get("clinical_auc") if verdict else None},
    }


def with_baseline(contributions: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Format 1 stored no baseline. It is what the features' parts leave of the log-odds."""
    if "baseline" in contributions:
        return contributions
    probabilities = predictions.set_index("sample").filter(regex="^p_").to_numpy(float)
    runner_up, likeliest = np.sort(probabilities, axis=1)[:, -2:].T
    log_odds = pd.Series(np.log(likeliest / runner_up), predictions["sample"])
    parts = contributions.groupby("sample")["contribution"].transform("sum")
    return contributions.assign(baseline=contributions["sample"].map(log_odds) - parts)
