"""What validation and the verdict found, as a run records it. Each score is the outcome's main one."""

from typing import Any, Literal

from pydantic import BaseModel

Finding = Literal["real", "generic", "clinical", "unclear", "chance", "confounded", "unjudged", "small"]


class WithinStrata(BaseModel):
    """The out-of-fold score among samples that are alike in these technical factors, and the genes' `gain` in it."""

    factors: list[str]
    score: float
    score_interval: tuple[float, float]
    gain: float | None = None


class Adjusted(BaseModel):
    """The scores of these clinical columns alone and of the genes alone, and the `gain` of both over the first."""

    columns: list[str]
    clinical_score: float
    clinical_score_interval: tuple[float, float]
    gene_score: float
    gene_score_interval: tuple[float, float]
    gain: float
    gain_interval: tuple[float, float]


class Validation(BaseModel, extra="allow"):
    """Out-of-fold scores. `graph_score` is that of the method's own graph network, where it has one."""

    folds: int
    repeats: int
    score: float
    score_interval: tuple[float, float]
    graph_score: float | None
    graph_score_interval: tuple[float, float] | None
    stability: float
    clinical_score: float | None = None
    within_strata: list[WithinStrata] = []
    adjusted: Adjusted | None = None

    @property
    def gain(self) -> float | None:
        return self.adjusted.gain if self.adjusted else None

    @property
    def metrics(self) -> dict[str, Any]:
        """The outcome's further scores, which are stored beside the others."""
        return self.model_extra or {}


class Verdict(BaseModel):
    """`within` names the technical factors in whose strata the outcomes were shuffled and scored.

    For an adjusted panel, the shuffled and random scores are gains over the clinical columns.
    """

    finding: Finding
    sentence: str
    p_value: float
    shuffled_scores: list[float]
    random_scores: list[float]
    clinical_score: float | None = None
    within: list[str] = []


def with_score_called(stored: Any, old: str, new: str) -> Any:
    """Rename the score in every key of a stored record, as between `graph_score` in code and `graph_auc` in files."""
    if isinstance(stored, list):
        return [with_score_called(part, old, new) for part in stored]
    if not isinstance(stored, dict):
        return stored
    names = dict(zip(_forms(old), _forms(new), strict=True))
    return {names.get(key, key): with_score_called(part, old, new) for key, part in stored.items()}


def _forms(score: str) -> list[str]:
    plural = f"{score}es" if score.endswith("x") else f"{score}s"
    whose = ("", "graph_", "clinical_", "gene_", "shuffled_", "random_")
    return [prefix + form for prefix in whose for form in (score, plural, f"{score}_interval")]
