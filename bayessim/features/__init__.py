"""Similarity from known features: which do people count, and which do they measure?"""

from bayessim.features.fit import FeatureFit
from bayessim.features.model import FeatureModel

__all__ = ["FeatureFit", "FeatureModel"]
