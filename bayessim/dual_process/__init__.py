"""Similarity as counting and measuring, after Klauninger and Eidenberger."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayessim.dual_process.kernel import KernelSettings, dual_process_kernel
from bayessim.dual_process.measure_search import choose_measures
from bayessim.dual_process.scaling import FeatureRange

if TYPE_CHECKING:
    from bayessim.dual_process.classifier import DualProcessClassifier
    from bayessim.dual_process.metrics import class_scores, macro_scores
    from bayessim.dual_process.score_plot import plot_class_scores
    from bayessim.dual_process.validation import CandidateScorer, stratified_folds

__all__ = [
    "CandidateScorer",
    "DualProcessClassifier",
    "FeatureRange",
    "KernelSettings",
    "choose_measures",
    "class_scores",
    "dual_process_kernel",
    "macro_scores",
    "plot_class_scores",
    "stratified_folds",
]

# Loaded on first use, so that the measures come without scikit-learn or Matplotlib.
_MODULE_OF = {
    "CandidateScorer": "validation",
    "DualProcessClassifier": "classifier",
    "class_scores": "metrics",
    "macro_scores": "metrics",
    "plot_class_scores": "plots",
    "stratified_folds": "validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
