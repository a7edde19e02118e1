"""Similarities under draws of a feature model. Twin of stan/parts/dual_process.stan."""

from functools import cached_property
from typing import Any

import numpy as np

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.dual_process.model.feature_parts import FeatureSpecification
from bayessim.dual_process.model.terms import ScaledFeatures, Term, terms_of
from bayessim.fitting.predictor import Predictor
from bayessim.similarity.priors import Prior


class FeaturePredictor(Predictor):
    """Its stimuli are all rows of the feature table, shown or not."""

    specification: FeatureSpecification

    @property
    def groups_differ(self) -> bool:
        return self.specification.shape.n_alphas > 1

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.posterior)

    @property
    def scaled(self) -> ScaledFeatures:
        return self.specification.weights.scaled

    @cached_property
    def common(self) -> np.ndarray:
        """Which terms are of common features."""
        return np.array([term.common for term in self.terms])

    @cached_property
    def alpha(self) -> np.ndarray:
        """(attention row, draw)"""
        return np.atleast_2d(np.ones(self.n_draws) * np.transpose(self._value("alpha")))

    def _log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        weight, common = self.flat("relative_weight").T, self.common
        result = np.empty((len(first), self.n_draws))
        for part in slices(len(first), CHUNK_VALUES // max(len(common), self.n_draws)):
            terms = self.scaled.matrix(self.terms, first[part], second[part])
            alpha = self.alpha[row[part]] if self.groups_differ else self.alpha
            similarity = self._value("gamma")
            if common.any():
                similarity = similarity + alpha * (terms[:, common] @ weight[common])
            if not common.all():
                distance = terms[:, ~common] @ weight[~common]
                similarity = similarity + (1 - alpha) * np.exp(-self._value("beta") * distance)
            result[part] = np.log(similarity)
        return result

    def _value(self, name: str) -> Any:
        """Draws, or the number at which the model fixes it."""
        value = self.specification.shape.parameters[name]
        return self.flat(name) if isinstance(value, Prior) else value
