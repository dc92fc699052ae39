"""The shape of `summary.json`."""

import hashlib
import json
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from markerloom.engine.io.scale import Scale
from markerloom.engine.runs.request import Request

FORMAT_VERSION = 1

Finding = Literal["real", "generic", "clinical", "unclear", "chance"]


class Validation(BaseModel):
    """Out-of-fold scores. `graph_auc` is that of the method's own graph network, where it has one.

    `unforced_auc` is that of the same method with no genes forced in, where some were.
    """

    folds: int
    repeats: int
    auc: float
    auc_interval: tuple[float, float]
    graph_auc: float | None
    graph_auc_interval: tuple[float, float] | None
    balanced_accuracy: float
    accuracy: float
    macro_f1: float
    precision: float
    recall: float
    specificity: float
    g_mean: float
    majority_rate: float
    stability: float
    unforced_auc: float | None = None

    @property
    def caveat(self) -> str:
        if self.unforced_auc is None:
            return ""
        return (
            "If the forced genes were picked by looking at this cohort, the scores are too high. "
            f"Without them the AUC is {self.unforced_auc:.2f}, and the verdict rests on that."
        )


class Verdict(BaseModel):
    finding: Finding
    sentence: str
    p_value: float
    shuffled_aucs: list[float]
    random_aucs: list[float]
    clinical_auc: float | None = None


class External(BaseModel):
    """Scores of a frozen panel on another cohort. The AUC counts all scored samples, called or not."""

    samples: int
    auc: float
    auc_interval: tuple[float, float]
    called: float
    accuracy_of_calls: float | None


class ChartNote(BaseModel):
    """Describes one of a method's own plots, whose points are in the table named here."""

    table: str
    page: str
    title: str
    reading: str
    kind: str
    chosen: float | None


class CohortNote(BaseModel):
    name: str
    class_sizes: dict[str, int]
    patients: int
    features: int
    scale: Scale
    repairs: list[str]
    warnings: list[str] = []
    checksums: dict[str, str]


class Provenance(BaseModel):
    """What it takes to make a result again."""

    format_version: int = FORMAT_VERSION
    cohort: CohortNote
    request: Request
    device: str
    created: AwareDatetime
    versions: dict[str, str]

    @property
    def identity(self) -> str:
        """The same for two runs that must give the same result, wherever their fits are made."""
        request = self.request.model_dump(exclude={"workers", "scheduler"})
        return hashlib.sha256(json.dumps([request, self.cohort.checksums, self.versions]).encode()).hexdigest()[:16]


class Summary(Provenance):
    method: str
    panel: list[str]
    unit: str
    validation: Validation
    verdict: Verdict | None = None
    charts: list[ChartNote]

    @property
    def caveat(self) -> str:
        """What may make the scores too good, in words that name no sample."""
        return " ".join([*self.cohort.warnings, self.validation.caveat]).strip()

    @property
    def lacks_verdict(self) -> bool:
        """One was asked for, but the run has not come that far."""
        return self.verdict is None and self.request.permutations != 0

    @property
    def is_chance(self) -> bool:
        """By the verdict or, where there is no clear one, by whether the AUC's interval reaches down to a half."""
        if self.verdict and self.verdict.finding != "unclear":
            return self.verdict.finding == "chance"
        return self.validation.auc_interval[0] <= 0.5


class ComparisonSummary(Provenance):
    methods: list[str]
    sentence: str
