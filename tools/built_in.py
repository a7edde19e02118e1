"""The Stan programs that a wheel holds. A test fails if none of them has a file of stan/parts."""

from typing import get_args

import pandas as pd

import bayessim as bs
from bayessim.backend.source import Engine, Source
from bayessim.embedding.categorising.given_space import CategorySpecification
from bayessim.trials import read_displays

ENGINES: tuple[Engine, ...] = get_args(Engine)


def programs() -> dict[str, Source]:
    """Each model has one program, whatever its options and its study."""
    features = pd.DataFrame({"size": range(10)}, index=list("abcdefghij"))
    study = read_displays(bs.random_displays(features.index, 20, seed=0))
    models = [bs.Model(), bs.FeatureModel(features)]
    found = {type(model).__name__: model.specify(study).source for model in models}
    return found | {"categorise": CategorySpecification.source}
