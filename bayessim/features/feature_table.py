"""Reading a table of stimulus features."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayessim.dual_process.inputs import require_finite
from bayessim.errors import InputError, warn
from bayessim.trials import read_table
from bayessim.trials.cells import (
    decimal_mark,
    is_missing,
    is_spreadsheet_error,
    number,
    truth_value,
)
from bayessim.trials.labels import check_spelling
from bayessim.trials.limits import check_limit, check_stimulus_count
from bayessim.wording import quote, quote_some

MAX_FEATURES = 1000
_INFINITE = {"inf", "infinity"}
_WITH_UNIT = r"^[+-]?[\d.,]+\s*([^\d\s.,]{1,4})$"


def read_features(source: Any, categorical: Collection[str] = ()) -> pd.DataFrame:
    """A row for each stimulus, sorted by label. Numbers are floats, and categories are text."""
    is_frame = isinstance(source, pd.DataFrame)
    where = "the feature table" if is_frame else str(source)
    categorical = [categorical] if isinstance(categorical, str) else list(map(str, categorical))
    if is_frame:
        categorical += [str(name).strip() for name in source.select_dtypes("category")]
        source = _with_label_column(source)
    text = read_table(source)
    check_stimulus_count(len(text), where)
    label = _label_column(text, where)
    names = [name for name in text if name != label]
    check_limit(len(names), MAX_FEATURES, "features", where, "Keep those that may matter.")
    if not names:
        raise InputError(f"There are no features in {where}. Add a column for each.")
    if unknown := [name for name in categorical if name not in text]:
        raise InputError(f"There is no {quote_some(unknown)} in {where}, only {quote_some(names)}.")
    _check_labels(text[label], where)

    text = text.set_index(label).rename_axis("stimulus")
    text.index = text.index.astype(object)
    table = pd.DataFrame(
        {name: _column(text[name], name in categorical, where) for name in names}
    ).sort_index()
    stand_ins = table.apply(lambda x: x if is_numeric(x) else np.where(x.isna(), np.nan, 0))
    require_finite(stand_ins.to_numpy(dtype=float), table, where)
    for name in categorical_columns(table):
        check_spelling(sorted(set(table[name])), f"levels of the feature {quote(name)}")
    return table


def is_numeric(column: pd.Series) -> bool:
    return column.dtype == float


def categorical_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, column in table.items() if not is_numeric(column)]


def with_rows(table: pd.DataFrame, source: Any) -> pd.DataFrame:
    """`table` and the stimuli of `source`, which must have the same features."""
    more = read_features(source, categorical_columns(table))
    if differing := sorted(set(table) ^ set(more)):
        raise InputError(
            f"Only one of the two feature tables has {quote_some(differing)}. "
            f"Give the columns {quote_some(table)}."
        )
    if text := sorted(set(categorical_columns(more)) - set(categorical_columns(table))):
        raise InputError(f"The feature {quote(text[0])} was fitted as numbers. Give numbers.")
    more, known = more[table.columns], more.index.intersection(table.index)
    changed = more.loc[known] != table.loc[known]
    for row, column in np.argwhere(changed.to_numpy())[:1]:
        raise InputError(
            f"The stimulus {quote(known[row])} already has another value of "
            f"{quote(table.columns[column])}. Give the new stimulus a label of its own."
        )
    return pd.concat([table, more.drop(known)]).sort_index()


def _is_label_name(name: Hashable) -> bool:
    return str(name).strip().casefold() == "stimulus"


def _with_label_column(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that only counts the rows would join stimuli by position."""
    counts_rows = frame.index.name is None and isinstance(frame.index, pd.RangeIndex)
    if counts_rows or any(map(_is_label_name, frame)):
        return frame.reset_index(drop=True)
    if frame.index.nlevels > 1:
        raise InputError("The feature table's index has several levels. Add a `stimulus` column.")
    return frame.rename_axis("stimulus").reset_index()


def _label_column(text: pd.DataFrame, where: str) -> str:
    if named := [name for name in text if _is_label_name(name)]:
        return named[0]
    first = text.iloc[:, 0]
    if first.is_unique and np.isinf(first.map(number)).any():
        return str(first.name)
    raise InputError(
        f"Nothing in {where} names the stimuli. Add a `stimulus` column with the trials' labels."
    )


def _check_labels(labels: pd.Series, where: str) -> None:
    for place, label in labels[(labels == "") | labels.duplicated()].items():
        problem = f"repeats the stimulus {quote(label)}" if label else "names no stimulus"
        raise InputError(
            f"In {where}, {labels.index.name} {place} {problem}. Give each stimulus one row."
        )


def _column(cells: pd.Series, categorical: bool, where: str) -> pd.Series:
    """Numbers, truth values as 0 and 1, or text. What is missing is NaN."""
    # "none" is an ordinary level of, say, a pattern.
    levels = cells.mask(cells.map(is_missing) & (cells.str.casefold() != "none")).astype(object)
    for label, cell in cells[cells.map(is_spreadsheet_error)][:1].items():
        found = (
            f"In {where}, the feature {quote(str(cells.name))} has the spreadsheet error "
            f"{quote(cell)} for the stimulus {quote(str(label))}"
        )
        if not categorical:
            raise InputError(f"{found}. Restore the value.")
        warn(f"{found}, which counts as a level. Restore the value.")  # a saved fit must load
    if categorical:
        return levels
    if cells.str.casefold().isin(["true", "false"]).any():
        truth = cells.map(truth_value).astype(float)
        if not np.isinf(truth).any():
            return truth
    mark = decimal_mark(cells)
    if mark is None:
        raise InputError(
            f"In {where}, the commas of {quote(str(cells.name))} could mark decimals or "
            "thousands. Write its numbers without them."
        )
    values = cells.map(lambda cell: number(cell, mark)).astype(float)
    words = np.isinf(values) & ~cells.str.casefold().str.lstrip("+-").isin(_INFINITE)
    if not words.any():
        return values
    if np.isfinite(values).any():  # a slip of the keyboard must not turn numbers into categories
        raise InputError(
            f"In {where}, the feature {quote(str(cells.name))} has numbers, but "
            f"{quote(cells[words].iloc[0])} for the stimulus {quote(words.idxmax())}. Correct "
            f"that, or make it a category with FeatureModel(…, categorical=[{str(cells.name)!r}])."
        )
    units = cells.str.extract(_WITH_UNIT)[0]
    if units.notna().all() and units.nunique() == 1 and cells.nunique() > 2:
        warn(
            f"In {where}, the feature {quote(str(cells.name))} holds values such as "
            f"{quote(cells.iloc[0])}, which were read as categories. For numbers, remove the unit."
        )
    return levels
