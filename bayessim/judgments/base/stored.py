"""Labels and further columns as the variables of an xarray Dataset."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.tables.cells import TEXT, decode

if TYPE_CHECKING:
    import xarray as xr

COUNTS = ("n_instruction_rows", "n_skipped_rows")


def check_version(dataset: xr.Dataset, kind: str, newest: int) -> None:
    version = dataset.attrs.get(f"{kind}_format")
    if version is None:
        raise InputError(f"This dataset does not hold {kind}; make it with their to_dataset().")
    if version > newest:
        raise InputError(
            f"These {kind} are stored in format {version}, and this bayessim reads up to "
            f"{newest}. Upgrade bayessim."
        )


def strings(name: str, labels: Sequence[str]) -> tuple[str, np.ndarray]:
    # An empty object array would leave netCDF to guess a type.
    return f"{name}_code", np.array(labels, dtype=object if labels else str)


def frame_variables(frame: pd.DataFrame, prefix: str, dimension: str) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for position, (header, column) in enumerate(frame.items()):
        name = f"{prefix}_{position}"
        if column.dtype == TEXT:
            codes, distinct = pd.factorize(column)
            variables[f"{name}_text"] = strings(name, distinct.tolist())
            values = codes.astype(np.int32)
        else:
            values = column.to_numpy(copy=True)
        variables[name] = (dimension, values, {"column": header})
    return variables


def stored_frame(dataset: xr.Dataset, prefix: str) -> pd.DataFrame:
    columns = {}
    for name in takewhile(dataset.__contains__, (f"{prefix}_{i}" for i in count())):
        values = dataset[name].to_numpy()
        if f"{name}_text" in dataset:
            values = decode(values, dataset[f"{name}_text"].to_numpy().tolist())
        columns[dataset[name].attrs["column"]] = values
    return pd.DataFrame(columns)
