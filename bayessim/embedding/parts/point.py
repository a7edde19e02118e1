"""A state of an embedding, in terms that do not depend on how Stan parameterises it."""

from dataclasses import dataclass, field

import numpy as np

from bayessim.fitting.part import Start


@dataclass(frozen=True)
class Point(Start):
    z: np.ndarray  # in the kernel's unit, at the groups' geometric mean weights
    log_weight: np.ndarray  # (group, dimension)
    theta: dict[str, float] = field(default_factory=dict)
    own_log_weight: np.ndarray | None = None  # (individual, dimension), less their group's
