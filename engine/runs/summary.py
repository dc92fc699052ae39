"""The shape of `summary.json`."""

import hashlib
import json
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from markerloom.engine.io.scale import Scale
from markerloom.engine.runs.request import Request

FORMAT_VERSION = 2

Finding = Literal["real", "generic", "clinical", "unclear", "chance", "confounded", "unjudged", "small"]
NO_CALL = "no call"
NO_SIGNAL = "the panel has not been shown to beat chance"


class WithinStrata(BaseModel):
    """The out-of-fold AUC among samples that are alike in these technical factors."""

    factors: list[str]
    auc: float
    auc_interval: tuple[float, float]


class Validation(BaseModel):
    """Out-of-fold scores. `graph_auc` is that of the method's own graph network, where it has one.

    `sensitivity` and `specificity` are those of the `positive` class. With none, `specificity` is the classes' mean.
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
    positive: str | None = None
    sensitivity: float | None = None
    clinical_auc: float | None = None
    within_strata: list[WithinStrata] = []


class Verdict(BaseModel):
    """`within` names the technical factors in whose strata the labels were shuffled and scored."""

    finding: Finding
    sentence: str
    p_value: float
    shuffled_aucs: list[float]
    random_aucs: list[float]
    clinical_auc: float | None = None
    within: list[str] = []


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
    """`forced` names the genes that the user put in the panel, and `withheld` says why it may make no calls."""

    method: str
    panel: list[str]
    forced: list[str] = []
    reference_genes: list[str] = []
    unit: str
    validation: Validation
    verdict: Verdict | None = None
    withheld: str = ""
    charts: list[ChartNote]

    def marked(self, name: str) -> str:
        """A gene's name as it is shown, so that a forced one is never taken for a finding."""
        return f"{name} (forced)" if name in self.forced else name

    @property
    def caveat(self) -> str:
        """What may make the scores too good, in words that name no sample."""
        return " ".join(self.cohort.warnings)

    @property
    def lacks_verdict(self) -> bool:
        """One was asked for, but the run has not come that far."""
        return self.verdict is None and self.request.permutations != 0


class ComparisonSummary(Provenance):
    methods: list[str]
    sentence: str
