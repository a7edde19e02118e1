"""Similarity from known features: which do people count, and which do they measure?"""

from bayessim.dual_process.model.feature_model import FeatureFit, FeatureModel

__all__ = ["FeatureFit", "FeatureModel"]
