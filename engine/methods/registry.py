"""Every selection method, with its typed settings.

The command line, the Discover form and validation all derive from this list. Modules load on first use, so that
reading the list does not import torch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from markerloom.engine.core.errors import InputError, invalid_setting, quoted

SMALLEST_REFERENCE = 10


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The base of every method's settings. A field's title and description label it in the dashboard."""


class SupernodeSettings(Settings, frozen=True):
    genes: int = Field(1000, ge=0, title="Genes in the graph", description="The best by fused rank; 0 takes all.")
    energy: float = Field(0.9, gt=0, le=1, title="Energy kept", description="The share left after purifying a layer.")
    eta: float = Field(0.5, ge=0, le=1, title="Neighbour share", description="Neighbours against other layers.")
    clusters: int = Field(0, ge=0, le=100, title="Clusters", description="0 chooses by the elbow rule.")
    gamma: float = Field(50, ge=0, title="Weight of rank", description="Rank against degree in choosing supernodes.")
    supernodes: int = Field(100, ge=50, le=2000, title="Supernodes", description="Genes given to the pooling network.")


TestSetting = Annotated[
    Literal["calibrated", "published"],
    Field(title="Edge test", description="The published test passes twice as many chance edges as it claims."),
]
AlphaSetting = Annotated[float, Field(ge=1e-4, le=0.5, title="Edge significance", description="The test's level.")]


class SfrGsnSettings(Settings, frozen=True):
    test: TestSetting = "calibrated"
    alpha: AlphaSetting = 0.05
    pooled: int = Field(50, ge=1, le=5000, title="Edges from each class", description="The heaviest in its network.")
    kept: int = Field(50, ge=1, le=5000, title="Edges after screening", description="The best by random forest.")
    cost: float = Field(1, gt=0, title="Cost of a pair", description="In F1 points; used where no size is given.")


class HgnnSettings(Settings, frozen=True):
    test: TestSetting = "calibrated"
    alpha: AlphaSetting = 0.01
    correlation: float = Field(0.7, gt=0, le=1, title="Background correlation", description="The least |r| of an edge.")
    genes: int = Field(700, ge=8, le=5000, title="Genes in the graph", description="Cancer drivers, topped up.")
    truncation: Literal["vertical", "horizontal"] = Field(
        "vertical", title="Truncation", description="Five genes for each cluster, or five clusters for each gene."
    )
    attention: Literal["global", "local"] = Field(
        "global", title="Attention", description="Local attention also sees the whole graph's maximum and mean."
    )
    mask: bool = Field(True, title="Soft mask", description="Without it, attention ranks the clusters.")
    epochs: int = Field(100, ge=1, le=10_000, title="Most epochs", description="Training usually stops sooner.")


class SlleSettings(Settings, frozen=True):
    alpha: float = Field(0.3, ge=0, le=1, title="Supervision", description="How far the classes are pushed apart.")
    neighbours: int = Field(5, ge=1, le=100, title="Neighbours", description="Of each sample, in the embedding.")
    dimensions: int = Field(5, ge=1, le=100, title="Dimensions", description="Of the embedding.")
    threshold: float = Field(
        0.6, ge=0, le=1, title="Correlation threshold", description="Spearman's, with a kept gene."
    )
    sweep: bool = Field(False, title="Sweep the threshold", description="Choose it from 0 to 1 on inner folds.")


class ElasticNetSettings(Settings, frozen=True):
    l1_ratio: float = Field(default=0.5, ge=0.01, le=1, title="Lasso share", description="1 is the lasso itself.")


class ForestSettings(Settings, frozen=True):
    trees: int = Field(300, ge=1, le=10_000, title="Trees", description="More are steadier and slower.")


@dataclass(frozen=True)
class Method:
    """`function` is MODULE:NAME in this package; it turns a TrainingData, a Recipe and settings into a Selection."""

    name: str
    title: str
    description: str
    function: str
    settings: type[Settings] = Settings
    uses_network: bool = False
    uses_torch: bool = False
    needs_reference: bool = False
    source: str = ""

    def check_reference(self, samples: int, advice: str) -> None:
        """Refuse a training part whose reference, of this many `samples`, is too small for the method."""
        if self.needs_reference and samples < SMALLEST_REFERENCE:
            found = f"a training part has only {samples}" if samples else "there are none"
            raise InputError(
                f"{self.name} measures each sample against a reference group, such as normal tissue. It needs at least "
                f"{SMALLEST_REFERENCE} reference samples besides those of held-out patients, but {found}. {advice}"
            )

    def parse_settings(self, values: Mapping[str, Any] | None) -> Settings:
        if unknown := sorted(set(values or ()) - set(self.settings.model_fields)):
            known = quoted(self.settings.model_fields, 20) or "none"
            raise InputError(f"The method {self.name} has no setting {quoted(unknown)}. Its settings are: {known}.")
        try:
            return self.settings(**(values or {}))
        except ValidationError as error:
            raise invalid_setting(error) from None


METHODS = {
    method.name: method
    for method in [
        Method(
            "auto",
            "The smallest good panel",
            "Adds the gene that tells most beyond those already chosen, until more would not help.",
            "auto:select",
        ),
        Method(
            "supernode",
            "Supernode graph network",
            "Ranks genes seven ways, clusters their network and lets a pooling graph network pick from each cluster.",
            "supernode:select",
            SupernodeSettings,
            source="Feature selection of microarray data using multidimensional graph neural network and supernode "
            "hierarchical clustering.",
            uses_network=True,
            uses_torch=True,
        ),
        Method(
            "sfr-gsn",
            "Gene pairs from class networks",
            "Finds pairs of interacting genes whose correlation breaks down in a class. Needs a reference group.",
            "sfr_gsn:select",
            SfrGsnSettings,
            source="Specific feature recognition on group specific networks (SFR-GSN): a biomarker identification "
            "model for cancer stages.",
            uses_network=True,
            uses_torch=True,
            needs_reference=True,
        ),
        Method(
            "hgnn",
            "Hierarchical network on each patient",
            "Learns from each patient's own gene network, and finds their key clusters. Needs a reference group.",
            "hgnn:select",
            HgnnSettings,
            source="Hierarchical graph neural network with subgraph perturbations for key gene cluster discovery in "
            "cancer staging.",
            uses_torch=True,
            needs_reference=True,
        ),
        Method(
            "slle-sc2",
            "Supervised embedding",
            "Ranks genes by an embedding that parts the classes, then drops those that repeat a better one.",
            "slle_sc2:select",
            SlleSettings,
            source="Feature genes selection using supervised locally linear embedding and correlation coefficient for "
            "microarray classification.",
        ),
        Method("f-test", "F-test", "The genes whose means differ most, each judged alone.", "classical:f_test"),
        Method("lasso", "Lasso", "The genes that a lasso regression takes up first.", "classical:lasso"),
        Method(
            "elastic-net",
            "Elastic net",
            "As the lasso, but readier to keep correlated genes together.",
            "classical:elastic_net",
            ElasticNetSettings,
        ),
        Method(
            "random-forest",
            "Random forest",
            "The genes with the highest Gini importance.",
            "classical:random_forest",
            ForestSettings,
        ),
        Method(
            "rfe",
            "Recursive elimination",
            "Refits a logistic regression and drops its weakest genes, again and again.",
            "classical:recursive_elimination",
        ),
        Method(
            "mrmr",
            "Minimum redundancy",
            "Weighs each gene's relevance against its correlation with those already chosen.",
            "classical:mrmr",
        ),
    ]
}
DEFAULT_METHOD = "auto"


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from {quoted(METHODS, 20)}.")
    return METHODS[name]
