"""The shape of `summary.json`."""

import hashlib
import json
from typing import Any, Self

from pydantic import AwareDatetime, BaseModel, field_validator
from pydantic_core import to_json

from markerloom.engine.data.scale import Scale
from markerloom.engine.explain.charts import ChartNote
from markerloom.engine.outcomes.classes.outcome import Classes
from markerloom.engine.outcomes.registry import OUTCOMES
from markerloom.engine.outcomes.words import Words
from markerloom.engine.runs.request import Request
from markerloom.engine.validation.findings import Validation, Verdict, with_score_called

FORMAT_VERSION = 4


class Studies(BaseModel):
    """The pooled studies' sizes, by their names in the `column`. The panel is on the scale of the `anchor`."""

    column: str
    sizes: dict[str, int]
    anchor: str


class CohortNote(BaseModel):
    """`class_sizes` counts the samples in each of the outcome's groups."""

    name: str
    class_sizes: dict[str, int]
    outcomes: str = ""
    patients: int
    features: int
    scale: Scale
    repairs: list[str]
    warnings: list[str] = []
    studies: Studies | None = None
    checksums: dict[str, str]

    @property
    def sizes(self) -> str:
        """The samples' outcomes in a few words, which formats 1 and 2 did not store."""
        return self.outcomes or ", ".join(f"{size} {name}" for name, size in self.class_sizes.items())


class Provenance(BaseModel):
    """What it takes to make a result again."""

    format_version: int = FORMAT_VERSION
    outcome: str = Classes.kind
    cohort: CohortNote
    request: Request
    device: str
    created: AwareDatetime
    versions: dict[str, str]

    @field_validator("outcome")
    @classmethod
    def _is_registered(cls, kind: str) -> str:
        return OUTCOMES[kind].kind

    @property
    def words(self) -> Words:
        return OUTCOMES[self.outcome].words

    @property
    def chance(self) -> float:
        """The score of a useless panel."""
        return OUTCOMES[self.outcome].chance

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        key = OUTCOMES[stored.get("outcome", Classes.kind)].words.key
        return cls(**_with_score_called(stored, key, "score"))

    def to_json(self) -> str:
        """Return the file's text, in which the score goes by its own name, such as `auc`."""
        return to_json(
            _with_score_called(self.model_dump(), "score", self.words.key), indent=2, inf_nan_mode="null"
        ).decode()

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


def _with_score_called(stored: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    return stored | {
        part: with_score_called(stored[part], old, new) for part in ("validation", "verdict") if part in stored
    }
