"""Index arrays, whose column order means different things to different tools."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayessim.errors import InputError
from bayessim.trials.grid import table_from_frame
from bayessim.trials.judgments import Trials
from bayessim.trials.reader import trials_from_tables
from bayessim.trials.text import as_text, decode, quote


def from_cblearn(
    triplets: ArrayLike,
    responses: ArrayLike | None,
    labels: Sequence[Any] | None,
    participant: ArrayLike | None,
) -> Trials:
    frame = _labelled(triplets, ("query", "ref1", "ref2"), labels, participant)
    if responses is not None:
        answers = _one_per_row(responses, len(frame), "responses")
        valid = np.isin(answers, (-1, 1)) | (answers.dtype == bool)
        if not valid.all():
            row = int(valid.argmin())
            raise InputError(
                f"Row {row} of responses is {answers.tolist()[row]!r}. Give booleans, or 1 and -1. "
                "In cblearn 0 means undecided: remove such rows, or convert 0 and 1 to booleans."
            )
        frame["choice1"] = frame["ref1"].where(answers == 1, frame["ref2"])
    return trials_from_tables([table_from_frame(frame, "triplets")])


def from_vice(
    triplets: ArrayLike, labels: Sequence[Any] | None, participant: ArrayLike | None
) -> Trials:
    frame = _labelled(triplets, ("item1", "item2", "item3"), labels, participant)
    return trials_from_tables([table_from_frame(frame.assign(odd=frame["item3"]), "triplets")])


def _labelled(
    triplets: ArrayLike,
    names: tuple[str, ...],
    labels: Sequence[Any] | None,
    participant: ArrayLike | None,
) -> pd.DataFrame:
    indices = _indices(triplets)
    frame = pd.DataFrame(indices, columns=names)
    if labels is not None:
        texts = as_text(list(labels)).str.strip()
        if texts.duplicated().any():
            twice = quote(texts[texts.duplicated()].iat[0])
            raise InputError(f"labels holds {twice} twice. Give each index its own label.")
        if (beyond := (indices >= len(texts)).any(axis=1)).any():
            row = int(beyond.argmax())
            raise InputError(
                f"Row {row} of triplets is {indices[row].tolist()}, but there are only "
                f"{len(texts)} labels. Indices count from 0."
            )
        frame = pd.DataFrame({name: decode(frame[name].to_numpy(), texts) for name in names})
    if participant is not None:
        frame["participant"] = _one_per_row(participant, len(frame), "participant")
    return frame


def _indices(triplets: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(triplets, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            "triplets must be a dense array of indices. For labels, use read_trials."
        ) from None
    if values.ndim != 2 or values.shape[1] != 3 or not len(values):
        raise InputError(f"triplets has shape {values.shape}. It needs rows of three indices.")
    valid = ((values >= 0) & (values < 2**53) & (np.floor(values) == values)).all(axis=1)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"Row {row} of triplets is {values[row].tolist()}. Indices are whole numbers from 0."
        )
    return values.astype(np.int64)


def _one_per_row(values: ArrayLike, n_rows: int, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}. Give one for each of {n_rows} triplets.")
    return array
