"""Opening a saved fit."""

import os
from typing import Any

from bayessim.dual_process.model import FeatureFit, FeatureModel
from bayessim.embedding.categorising.category_model import CategoryFit, CategoryModel
from bayessim.embedding.embedding_model import EmbeddingFit, Model
from bayessim.errors import InputError
from bayessim.fitting.settings import Settings
from bayessim.judgments import from_dataset
from bayessim.migrations import migrated
from bayessim.posterior import storage

FAMILIES: dict[str, Any] = {kind.family: kind for kind in (Model, FeatureModel, CategoryModel)}


def load(path: str | os.PathLike[str]) -> EmbeddingFit | FeatureFit | CategoryFit:
    """Open a fit that `save` wrote. It needs no compiler, and runs no code from the file.

    To predict from a fit with a kernel of your own, define that kernel's class first.
    """
    saved = storage.read(path)
    if saved.model["family"] not in FAMILIES:
        raise InputError(
            f"{path} holds a model of the family {saved.model['family']!r}, which this bayessim "
            "lacks. Upgrade bayessim."
        )
    trials = from_dataset(saved.trials)
    saved = migrated(saved, trials)
    model = FAMILIES[saved.model["family"]].from_dict(saved.model)
    settings = Settings.from_dict(saved.settings)
    return model.fit_class(model, trials, saved.idata, saved.info, settings)
