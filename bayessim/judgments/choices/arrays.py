"""Trial tables from the index arrays of cblearn, VICE and PsiZ."""

from collections.abc import Iterable, Mapping, Set
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayessim.errors import InputError, warn
from bayessim.judgments.choices.trial_type import TrialType
from bayessim.judgments.columns import CHOICES, REFERENCES
from bayessim.judgments.formats.indices import (
    as_numbers,
    checked_indices,
    checked_triplets,
    frame_of,
)
from bayessim.judgments.formats.psiz import warn_of_weights
from bayessim.tables import limits
from bayessim.tables.cells import as_text, cell_text
from bayessim.tables.raw_rows import table_from_frame
from bayessim.tables.table import Table
from bayessim.wording import quote

type Indexed = tuple[Table, list[str] | None]  # with all labels, in the order of their indices


def from_cblearn(
    triplets: ArrayLike,
    responses: ArrayLike | None,
    labels: Any,
    participant: ArrayLike | None,
    odd_one_out: bool,
) -> Indexed:
    rows, names = _labelled(checked_triplets(triplets), labels)
    frame = frame_of(rows, "cblearn-odd" if odd_one_out else "cblearn")
    if participant is not None:
        frame["participant"] = _one_per_row(participant, triplets, "participant")
    if responses is None:
        return _indexed(frame, names, "triplets")
    answers = _one_per_row(responses, triplets, "responses")
    if odd_one_out:
        valid = np.isin(answers, (0, 1, 2)) & (answers.dtype != bool)
        _check_responses(answers, valid, "Give the odd item's position: 0, 1 or 2.")
        frame["odd"] = rows[np.arange(len(rows)), answers.astype(int)]
        return _indexed(frame, names, "triplets")
    counts = _counts(answers)
    frame["choice1"] = frame["ref1"].where(counts > 0, frame["ref2"])
    return _indexed(frame.loc[frame.index.repeat(np.abs(counts))], names, "triplets")


def from_vice(triplets: ArrayLike, labels: Any, participant: ArrayLike | None) -> Indexed:
    rows, names = _labelled(checked_triplets(triplets), labels)
    frame = frame_of(rows, "vice")
    if participant is not None:
        frame["participant"] = _one_per_row(participant, triplets, "participant")
    return _indexed(frame, names, "triplets")


def from_psiz(
    content: Any, outcome: Any, n_select: int | None, labels: Any, people: dict[str, Any]
) -> Indexed:
    # PsiZ's objects are taken by their attributes, so that TensorFlow need not be installed.
    n_select = getattr(content, "n_select", None) if n_select is None else n_select
    if n_select is None:
        raise InputError("Say with n_select= how many references were selected in each trial.")
    sets = as_numbers(getattr(content, "stimulus_set", content), "stimulus_set")
    if sets.ndim not in (2, 3) or not sets.any():
        raise InputError(
            f"stimulus_set has shape {sets.shape}. It needs a query and its references for each "
            "sample, or for each sample and timestep."
        )
    shape = (len(sets), 1 if sets.ndim == 2 else sets.shape[1])
    rows = checked_indices(sets.reshape(-1, sets.shape[-1]), "stimulus_set")
    actual = np.flatnonzero(rows.any(axis=1))  # rows of zeros pad short sequences
    rows = rows[actual, : np.flatnonzero(rows.any(axis=0))[-1] + 1]
    if not rows.all():
        row = int(rows.all(axis=1).argmin())
        raise InputError(
            f"Row {actual[row]} of stimulus_set is {rows[row].tolist()}. PsiZ counts stimuli from "
            "1, and gives all trials the same number of references. Read each kind by itself."
        )
    count = TrialType(rows.shape[1] - 1, n_select, ranked=True).n_references
    outcomes = np.array(list(permutations(range(count), n_select)))
    selected = outcomes[_outcome_indices(outcome, shape, actual, len(outcomes))]
    if not isinstance(labels, Mapping | pd.Series | None):
        raise InputError(
            "PsiZ counts stimuli from 1, so a list of labels could be off by one. Give a dict by "
            "index, such as labels=dict(enumerate(names, start=1))."
        )
    is_catch = (rows[:, 1:] == rows[:, :1]).any(axis=1)
    rows, names = _labelled(rows, labels)
    frame = pd.DataFrame(rows, actual, ["query", *REFERENCES[:count]])
    frame[list(CHOICES[:n_select])] = np.take_along_axis(rows[:, 1:], selected, axis=1)
    frame = frame.assign(ranked=True, catch=is_catch)
    for name, values in people.items():
        if values is not None:
            frame[name] = _per_timestep(getattr(values, "value", values), shape, name)[actual]
    weights = _per_timestep(getattr(outcome, "sample_weight", 1), shape, "sample_weight")[actual]
    if (weights != 1).any():
        frame["weight"] = weights
        warn_of_weights("The outcome")
    return _indexed(frame, names, "stimulus_set")


def _outcome_indices(
    outcome: Any, shape: tuple[int, int], actual: np.ndarray, depth: int
) -> np.ndarray:
    if getattr(outcome, "depth", depth) != depth:
        raise InputError(
            f"The outcome has a depth of {outcome.depth}, but these trials have {depth} possible "
            "answers. Check n_select, and that the outcome belongs to this content."
        )
    values = as_numbers(outcome.index if hasattr(outcome, "depth") else outcome, "outcome")
    one_hot = [(*shape, depth), *([(shape[0], depth)] if shape[1] == 1 else [])]
    if values.shape in one_hot:
        marks = values.reshape(-1, depth)
        single = (marks.sum(axis=1) == 1) & (marks.max(axis=1) == 1)
        index = np.where(single, marks.argmax(axis=1), np.nan)[actual]
    else:
        index = _per_timestep(values, shape, "outcome")[actual]
    if (wrong := ~np.isin(index, np.arange(depth))).any():
        raise InputError(
            f"Row {actual[wrong.argmax()]} of outcome is neither an index from 0 to {depth - 1} "
            "nor one-hot. Check n_select, and give the answers, not probabilities."
        )
    return index.astype(int)


def _per_timestep(values: Any, shape: tuple[int, int], name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.shape not in [(), shape[:1], (shape[0], 1), shape, (*shape, 1)]:
        raise InputError(
            f"{name} has shape {array.shape}. Give one value for each of {shape[0]} samples, or "
            "for each sample and timestep."
        )
    return np.broadcast_to(array.reshape(len(array), -1) if array.ndim else array, shape).ravel()


def _counts(answers: np.ndarray) -> np.ndarray:
    """How many trials each response stands for; negative where they reverse the row."""
    if answers.dtype == object:
        answers = np.array(answers.tolist())
    if answers.dtype == bool:
        return np.where(answers, 1, -1)
    counts = pd.to_numeric(pd.Series(answers), errors="coerce").to_numpy(dtype=float)
    _check_responses(
        answers,
        (counts != 0) & np.isfinite(counts) & (np.floor(counts) == counts),
        "Give booleans, or whole counts such as 1, -1 and 3. In cblearn 0 means undecided: remove "
        "such rows, or convert 0 and 1 to booleans.",
    )
    limits.check_trial_count(int(np.abs(counts).sum()), "The table that the counts stand for")
    if set(np.unique(counts)) == {1, 2}:
        warn(
            "responses holds only 1 and 2, which were read as counts. If they are the positions "
            "of the selected references, give responses == 1."
        )
    return counts.astype(int)


def _check_responses(answers: np.ndarray, valid: np.ndarray, remedy: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(f"Row {row} of responses is {answers.tolist()[row]!r}. {remedy}")


def _labels_by_index(labels: Any) -> pd.Series:
    if isinstance(labels, str | Set | pd.DataFrame) or not isinstance(labels, Iterable):
        raise InputError(
            f"labels is a {type(labels).__name__}, which does not say which label an index has. "
            "Give a list, or a dict or Series by index."
        )
    if isinstance(labels, Mapping | pd.Series):
        keys, values = [key for key, _ in labels.items()], [value for _, value in labels.items()]
        for indices, names in ((keys, values), (values, keys)):
            if all(cell_text(index).isdecimal() for index in indices):
                return as_text(names).set_axis([int(cell_text(i)) for i in indices]).sort_index()
        if isinstance(labels, Mapping):
            raise InputError("The keys of labels must be the indices, as in {0: 'cat', 1: 'dog'}.")
    return as_text(list(labels))


def _labelled(indices: np.ndarray, labels: Any) -> tuple[np.ndarray, list[str] | None]:
    """The rows with labels in place of indices, and all labels in the order of their indices."""
    if labels is None:
        return indices, None
    texts = _labels_by_index(labels).str.strip()
    for twice in texts[texts.duplicated() & (texts != "")]:
        raise InputError(f"labels holds {quote(twice)} twice. Give each index its own label.")
    for index in texts.index[texts.index.duplicated()]:
        raise InputError(f"labels names the index {index} twice. Give each index one label.")
    texts = texts[texts != ""]
    positions = texts.index.get_indexer(indices.ravel()).reshape(indices.shape)
    for row, column in np.argwhere(positions < 0)[:1]:
        raise InputError(
            f"The trial {indices[row].tolist()} needs a label for {indices[row, column]}, but "
            f"there are only {len(texts)} labels, and none for it. A list counts from 0, and a "
            "dict or Series goes by its own index."
        )
    return texts.to_numpy(dtype=object)[positions], texts.tolist()


def _indexed(frame: pd.DataFrame, names: list[str] | None, source: str) -> Indexed:
    return table_from_frame(frame, source, places=frame.index.to_numpy()), names


def _one_per_row(values: Any, triplets: Any, name: str) -> np.ndarray:
    array, count = np.asarray(values), len(triplets)
    if array.shape != (count,):
        raise InputError(f"{name} has shape {array.shape}. Give one for each of {count} triplets.")
    if isinstance(values, pd.Series) and isinstance(triplets, pd.DataFrame):
        ours, theirs = triplets.index, values.index
        if not ours.equals(theirs) and set(ours) == set(theirs):
            raise InputError(
                f"{name} and triplets have their rows in different orders. Give "
                f"{name}.loc[triplets.index], or {name}.to_numpy() to go by position."
            )
    return array
