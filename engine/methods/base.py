"""What a method is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from markerloom.engine.core.arrays import Floats, Ints
from markerloom.engine.knowledge.layers import Layers, bundled_layers
from markerloom.engine.models.removal import Model
from markerloom.engine.networks.patient_networks import PatientNetworks
from markerloom.engine.preparation.features import Feature
from markerloom.engine.preparation.training_data import TrainingData

if TYPE_CHECKING:
    from markerloom.engine.ranking.teacher import Teacher

RANKING_LENGTH = 200
DEFAULT_SIZE = 10


@dataclass(frozen=True)
class Recipe:
    """Everything but the data that decides a fit and its evidence.

    `include` and `exclude` force genes in and out, by name, and `candidates` are the only others to choose from.
    `gene_sets` are the user's own libraries. A panel needs its `profile` of the training samples only to make calls,
    and must be `portable` only to learn another laboratory.
    """

    method: str
    size: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    device: str = "auto"
    own_layers: Layers | None = None
    scale: str = "log"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()
    calibrate: bool = True
    profile: bool = True
    portable: bool = True
    gene_sets: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    @property
    def layers(self) -> Layers:
        return bundled_layers() if self.own_layers is None else self.own_layers

    @property
    def ranking_length(self) -> int:
        return max(RANKING_LENGTH, self.size or 0)


@dataclass(frozen=True)
class Chart:
    """A method's own plot. `points` has two named columns, x and y, and may have a third that groups them."""

    page: Literal["panel", "network", "clusters"]
    title: str
    reading: str
    points: pd.DataFrame
    kind: Literal["line", "scatter", "bar"] = "line"
    chosen: float | None = None


@dataclass(frozen=True)
class Evidence:
    """What a method found on the way to its ranking. The run builds whatever is left out.

    Attributes:
        edges: The columns `gene_a`, `gene_b`, `layer` and `weight`.
        clusters: The columns `gene`, `cluster` and `key`, which marks a cluster's leading genes; best genes first.
        class_markers: Each class's own leading features.
    """

    edges: pd.DataFrame | None = None
    clusters: pd.DataFrame | None = None
    charts: Sequence[Chart] = ()
    class_markers: Mapping[str, Sequence[Feature]] | None = None
    patients: PatientNetworks | None = None


@dataclass(frozen=True)
class Selection:
    """Features best first, with their scores and their values in the training samples.

    Attributes:
        size: The method's own choice of size, used where the user gave none.
        candidates: How many features were searched, where that is not the number of genes.
        graph_model: The method's own model, scored beside the panel.
        evidence: Called for the final fit only.
        left_gpu: Whether the GPU ran out of memory, so that the fit was made on the CPU.
        teacher: What the panel's weights are fitted to, where that is not the outcome itself.
    """

    features: Sequence[Feature]
    values: Floats
    scores: Floats
    size: int = DEFAULT_SIZE
    candidates: int | None = None
    graph_model: Model | None = None
    evidence: Callable[[], Evidence] = Evidence
    left_gpu: bool = False
    teacher: Teacher | None = None

    @classmethod
    def of_genes(cls, training: TrainingData, recipe: Recipe, order: Ints, scores: Floats, **extras: Any) -> Selection:
        """Make a selection from gene positions best first, and their scores in the same order."""
        order = order[: recipe.ranking_length]
        features = [training.feature(index) for index in order]
        return cls(features, training.values[:, order], scores[: len(order)], **extras)
