"""Every selection method, with its typed settings.

The command line, the Discover form and validation all derive from this list. Modules load on first use, so that
reading the list does not import torch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from markerloom.engine.errors import InputError, invalid_setting, quoted


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The base of every method's settings. A field's title and description label it in the dashboard."""


class SupernodeSettings(Settings, frozen=True):
    genes: int = Field(1000, ge=0, title="Genes in the graph", description="The best by fused rank; 0 takes all.")
    energy: float = Field(0.9, gt=0, le=1, title="Energy kept", description="The share left after purifying a layer.")
    eta: float = Field(0.5, ge=0, le=1, title="Neighbour share", description="Neighbours against other layers.")
    clusters: int = Field(0, ge=0, le=100, title="Clusters", description="0 chooses by the elbow rule.")
    gamma: float = Field(50, ge=0, title="Weight of rank", description="Rank against degree in choosing supernodes.")
    supernodes: int = Field(100, ge=50, le=2000, title="Supernodes", description="Genes given to the pooling network.")


@dataclass(frozen=True)
class Method:
    """`module` names a module of this package with a function `select(training, recipe, settings)`."""

    name: str
    title: str
    description: str
    module: str
    settings: type[Settings] = Settings
    uses_network: bool = False
    uses_torch: bool = False
    needs_reference: bool = False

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
            "supernode",
            "Supernode graph network",
            "Ranks genes seven ways, clusters their network and lets a pooling graph network pick from each cluster.",
            "supernode",
            SupernodeSettings,
            uses_network=True,
            uses_torch=True,
        ),
    ]
}
DEFAULT_METHOD = "supernode"


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from {quoted(METHODS, 20)}.")
    return METHODS[name]
