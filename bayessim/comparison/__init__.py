"""Which model predicts best: LOO, K-fold cross-validation, grids and the dimension search."""

from bayessim.comparison.by_loo import compare
from bayessim.comparison.dimension_search import search_dimensions
from bayessim.comparison.folds import assign_folds
from bayessim.comparison.kfold import cross_validate
from bayessim.comparison.model_sets import fit_models, model_grid

__all__ = [
    "assign_folds",
    "compare",
    "cross_validate",
    "fit_models",
    "model_grid",
    "search_dimensions",
]
