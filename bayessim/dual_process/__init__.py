"""Similarity as counting and measuring, after Klauninger and Eidenberger."""

from typing import TYPE_CHECKING

import lazy_loader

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
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "classifier": ["DualProcessClassifier"],
        "metrics": ["class_scores", "macro_scores"],
        "score_plot": ["plot_class_scores"],
        "validation": ["CandidateScorer", "stratified_folds"],
    },
)
