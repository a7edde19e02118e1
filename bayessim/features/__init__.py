"""Similarity from known features: which do people count, and which do they measure?"""

from bayessim.features.feature_model import FeatureFit, FeatureModel

__all__ = ["FeatureFit", "FeatureModel"]
