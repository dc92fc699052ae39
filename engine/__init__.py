"""The science of Markerloom, free of any user interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markerloom.engine.classifier import PanelClassifier
    from markerloom.engine.errors import InputError
    from markerloom.engine.io.reader import read_cohort
    from markerloom.engine.simulate import simulate_cohort

__all__ = ["InputError", "PanelClassifier", "read_cohort", "simulate_cohort"]

_MODULES = {
    "InputError": "errors",
    "PanelClassifier": "classifier",
    "read_cohort": "io.reader",
    "simulate_cohort": "simulate",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so the dashboard starts without paying for scikit-learn.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
