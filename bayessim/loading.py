"""Opening a saved fit."""

import os
from typing import Any

from bayessim.dual_process.model import FeatureFit, FeatureModel
from bayessim.embedding.embedding_model import EmbeddingFit, Model
from bayessim.errors import InputError
from bayessim.judgments import from_dataset
from bayessim.posterior import storage

FAMILIES: dict[str, Any] = {kind.family: kind for kind in (Model, FeatureModel)}


def load(path: str | os.PathLike[str]) -> EmbeddingFit | FeatureFit:
    """Open a fit that `save` wrote. It needs no compiler, and runs no code from the file.

    To predict from a fit with a kernel of your own, define that kernel's class first.
    """
    saved = storage.read(path)
    if saved.model["family"] not in FAMILIES:
        raise InputError(
            f"{path} holds a model of the family {saved.model['family']!r}, which this bayessim "
            "lacks. Upgrade bayessim."
        )
    model = FAMILIES[saved.model["family"]].from_dict(saved.model)
    return model.fit_class(model, from_dataset(saved.trials), saved.idata, saved.info)
