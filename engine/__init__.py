"""The science of Markerloom, free of any user interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markerloom.engine.core.errors import InputError
    from markerloom.engine.data.simulate import simulate_cohort
    from markerloom.engine.discovery.estimators import PanelClassifier, PanelRegressor, PanelSurvival
    from markerloom.engine.io.reader import read_cohort

__all__ = ["InputError", "PanelClassifier", "PanelRegressor", "PanelSurvival", "read_cohort", "simulate_cohort"]

_MODULES = {
    "InputError": "core.errors",
    "PanelClassifier": "discovery.estimators",
    "PanelRegressor": "discovery.estimators",
    "PanelSurvival": "discovery.estimators",
    "read_cohort": "io.reader",
    "simulate_cohort": "data.simulate",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so the dashboard starts without paying for scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
