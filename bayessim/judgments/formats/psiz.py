"""The HDF5 files in which PsiZ saves rank observations."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.columns import REFERENCES
from bayessim.tables import limits
from bayessim.tables.cells import as_text, cell_text
from bayessim.tables.opening import reading
from bayessim.tables.raw_rows import table_from_frame
from bayessim.tables.table import Table

_REQUIRED = ("stimulus_set", "n_select", "is_ranked")
_OPTIONAL = ("group_id", "groups", "agent_id", "session_id", "weight", "rt_ms")


def recognise(path: Path) -> bool:
    import h5py

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        return any(name in file for name in _REQUIRED)


def read_psiz(path: Path) -> Table:
    arrays, pad = _load(path)
    shown = arrays["stimulus_set"]
    empty = shown == pad
    columns: dict[str, Any] = {
        f"ref{i}" if i else "query": as_text(pd.Series(shown[:, i])).mask(empty[:, i], "")
        for i in range(shown.shape[1])
    }
    columns["n_select"], columns["ranked"] = arrays["n_select"], arrays["is_ranked"]
    columns["catch"] = (shown[:, 1 : len(REFERENCES) + 1] == shown[:, :1]).any(axis=1)
    # PsiZ fills what the user did not give with 0, a weight of 1, or a time of -1.
    if "agent_id" in arrays and arrays["agent_id"].any():
        columns["participant"] = arrays["agent_id"]
    if "session_id" in arrays and arrays["session_id"].any():
        columns["session_id"] = arrays["session_id"]
    if "rt_ms" in arrays:
        columns["rt_ms"] = np.where(arrays["rt_ms"] < 0, np.nan, arrays["rt_ms"])
    if "weight" in arrays and (arrays["weight"] != 1).any():
        columns["weight"] = arrays["weight"]
        warn_of_weights(str(path))
    groups = arrays.get("groups", arrays.get("group_id"))
    if groups is not None and (group := _group_labels(groups)) is not None:
        columns["group"] = group
    table = table_from_frame(pd.DataFrame(columns), str(path), "trial index")
    table.reject(
        (shown < pad).any(axis=1),
        lambda row: f"stimulus_set is {shown[row].tolist()}. Pad with {pad}, and nothing lower.",
    )
    return table


def warn_of_weights(source: str) -> None:
    warn(f"{source} weights its trials. The weights are carried along, but each trial counts once.")


def _load(path: Path) -> tuple[dict[str, np.ndarray], int]:
    """The arrays with one row a trial, and the value that pads `stimulus_set`."""
    import h5py

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        found = {
            k: file[k] for k in (*_REQUIRED, *_OPTIONAL) if isinstance(file.get(k), h5py.Dataset)
        }
        for name in _REQUIRED:
            if name not in found:
                raise InputError(
                    f"{path} has no {name!r}, so it does not hold PsiZ rank observations. "
                    "Name the file that RankObservations.save wrote. For the data of PsiZ 0.9 or "
                    "later, use Trials.from_psiz."
                )
        if any(
            "Docket" in cell_text(file[k][()]) for k in ("trial_type", "class_name") if k in file
        ):
            raise InputError(f"{path} is a PsiZ docket, without answers. Name the observations.")
        shape = found["stimulus_set"].shape
        if len(shape) != 2 or shape[1] < 3 or found["stimulus_set"].dtype.kind not in "iu":
            raise InputError(
                f"{path}: stimulus_set must hold a row of 3 or more integers for each trial, not "
                f"{found['stimulus_set'].dtype} of shape {shape}. Save it again from PsiZ."
            )
        limits.check_trial_count(shape[0], str(path))
        limits.check_file_size(sum(data.nbytes for data in found.values()), f"{path}, unpacked,")
        for name, data in found.items():
            most = 2 if name in ("stimulus_set", "groups", "group_id") else 1
            if data.shape[:1] != shape[:1] or data.ndim > most:
                raise InputError(
                    f"{path}: {name} has shape {data.shape} for {shape[0]:,} trials. "
                    "Save it again from PsiZ."
                )
        mask_zero = file["mask_zero"][()] if "mask_zero" in file else file.attrs.get("mask_zero")
        return {name: data[()] for name, data in found.items()}, 0 if mask_zero else -1


def _group_labels(groups: np.ndarray) -> pd.Series | None:
    """The levels that tell trials apart, joined by "_"; None if all are in one group."""
    levels = groups.T if groups.ndim == 2 else [groups]
    varying = [as_text(pd.Series(level)) for level in levels if (level != level[:1]).any()]
    if len(varying) > 1:
        return varying[0].str.cat(varying[1:], sep="_")
    return varying[0] if varying else None
