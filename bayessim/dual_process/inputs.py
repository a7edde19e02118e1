"""Turn the user's feature tables and settings into arrays, or say what is wrong with them."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayessim.attributes.values import cell_names, require_finite
from bayessim.dual_process.measures import MEASURE_NAMES, TOLERANCE, Floats, Integers
from bayessim.errors import InputError


def feature_matrix(features: Any, name: str = "X") -> Floats:
    """A finite (stimulus, feature) array. A single vector is one stimulus."""
    require_numeric_columns(features, name)
    try:
        if isinstance(features, pd.DataFrame | pd.Series):
            values = features.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
        else:
            values = np.ma.asarray(features).astype(float, casting=_casting(features))
            values = np.ma.filled(values, np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of real numbers: {error}") from error
    values = np.atleast_2d(np.asarray(values))
    if values.ndim != 2 or values.size == 0:
        raise InputError(
            f"{name} needs at least one stimulus (row) and one feature (column), "
            f"but has shape {values.shape}."
        )
    require_finite(values, features, name)
    return values


def unit_feature_matrix(features: Any, name: str = "X") -> Floats:
    """As `feature_matrix`, within [0, 1]: the thresholds mean nothing on another scale."""
    values = feature_matrix(features, name)
    outside = (values < -TOLERANCE) | (values > 1 + TOLERANCE)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise InputError(
            f"{name} must lie in [0, 1], but has {values[row, column]:g} for "
            f"{', '.join(cell_names(features, row, column))}. "
            "Scale it with FeatureRange.of(training).scale(features)."
        )
    return values


def require_numeric_columns(features: Any, name: str = "X") -> None:
    if not isinstance(features, pd.DataFrame):
        return
    for label, column in features.items():
        if pd.api.types.is_numeric_dtype(column) and column.dtype.kind != "c":
            continue
        if not all(isinstance(value, Real | np.bool_) for value in column.dropna()):
            raise InputError(
                f"Feature {label!r} of {name} does not hold real numbers. "
                "Drop it, or code it as 0/1 columns with pandas.get_dummies."
            )


def measure_codes(measures: Any, n_features: int) -> Integers:
    codes = np.asarray(measures)
    if codes.shape != (n_features,):
        raise InputError(
            f"measures needs one entry for each of the {n_features} features, "
            f"but has shape {codes.shape}."
        )
    for code in codes.tolist():
        if isinstance(code, bool) or code not in list(MEASURE_NAMES):
            valid = ", ".join(f"{number} ({name})" for number, name in MEASURE_NAMES.items())
            raise InputError(f"There is no measure {code!r}; use {valid}.")
    return codes.astype(np.intp)


def require_proportion(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")


def require_integer(value: Any, name: str, minimum: int) -> None:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be a whole number, at least {minimum}, not {value!r}.")


def _casting(features: Any) -> Any:
    # An unsafe cast reads None as missing, but would also drop an imaginary part.
    return "safe" if np.iscomplexobj(features) else "unsafe"
