"""What a gradient costs, by a study's size. No clock is read, so that a seed repeats its draws."""

from collections.abc import Mapping
from typing import Any

from bayessim.backend.build import Engine

# Nanoseconds on one core of a server: for the call, and for each option, pair and parameter.
CALL, OPTION, PAIR, PARAMETER = 10_000, 6, 25, 40
TERM = 1  # of a pair in the feature model
STAN_LANGUAGE = 20  # times slower than the C++


def gradient_seconds(data: Mapping[str, Any], n_parameters: int, engine: Engine) -> float:
    a_pair = PAIR + TERM * (data.get("n_common", 0) + data.get("n_distinctive", 0))
    likelihood = OPTION * data["n_options"] + a_pair * data["n_pairs"]
    slowdown = STAN_LANGUAGE if engine == "stan" else 1
    return 1e-9 * (CALL + slowdown * likelihood + PARAMETER * n_parameters)
