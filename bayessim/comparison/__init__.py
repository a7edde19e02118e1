"""Which model predicts best: LOO, K-fold cross-validation, grids and the dimension search."""

from bayessim.comparison.by_loo import compare

__all__ = ["compare"]
