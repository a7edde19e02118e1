"""A keyed table as numbers and categories, with nothing missing."""

import contextlib
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from bayessim.attributes.keyed import KeyedTable, TableOfAttributes, plural, rows_for
from bayessim.attributes.square import is_square
from bayessim.errors import InputError, warn
from bayessim.tables.cells import (
    as_text,
    decimal_mark,
    is_missing,
    is_spreadsheet_error,
    number,
    truth_value,
)
from bayessim.tables.labels import check_spelling
from bayessim.tables.limits import MAX_STIMULI, check_limit
from bayessim.wording import quote, quote_some

MAX_COLUMNS = 10_000
_INFINITE = {"inf", "infinity"}
_WITH_UNIT = r"^[+-]?[\d.,]+\s*([^\d\s.,]{1,4})$"


def read_attributes(
    source: TableOfAttributes,
    key: str = "stimulus",
    noun: str = "feature",
    *,
    labels: Sequence[str] | None = None,
    categorical: Collection[str] = (),
    name: str | None = None,
    most: int = MAX_COLUMNS,
    allow_square: bool = False,
) -> pd.DataFrame:
    """One row for each label. Numbers and truth values are floats, and categories are text.

    Args:
        key: What a row describes, and the name of the column of labels.
        noun: What messages call a column.
        labels: Read these rows, in this order. By default all, sorted.
        categorical: Columns of numbers that name categories, besides those of pandas' type.
        name: What messages call a table that is not a file.
        most: The limit on columns.
        allow_square: Accept a table whose columns are its rows again.
    """
    named = [categorical] if isinstance(categorical, str) else list(map(str, categorical))
    opened = KeyedTable.open(source, key, name or f"the {noun} table", labels, named)
    cells, where = opened.attributes, opened.where
    if cells.empty:
        raise InputError(f"There are no {noun}s in {where}. Add a column for each.")
    if unknown := [column for column in named if column not in opened.cells]:
        raise InputError(f"There is no {quote_some(unknown)} in {where}, only {quote_some(cells)}.")
    if not allow_square and is_square(cells):
        raise InputError(
            f"In {where}, the columns are the {len(cells):,} {plural(key)} again, so it compares "
            f"pairs and holds no {noun}s. Give a column for each {noun}, such as the coordinates "
            "from multidimensional scaling of this matrix. feature_agreement takes the matrix "
            "itself, as dissimilarities=."
        )
    remedy = "Keep those that may matter, or their first principal components."
    check_limit(cells.shape[1], most, f"{noun}s", where, remedy)
    cells = cells.sort_index() if labels is None else rows_for(cells, labels, where, key)
    if key == "stimulus":
        check_limit(len(cells), MAX_STIMULI, "stimuli", where, "Keep those that you need.")

    numbers = np.zeros(cells.shape)
    levels = {}
    plain = np.array([dtype.kind in "biuf" for dtype in cells.dtypes]) & ~cells.columns.isin(named)
    numbers[:, plain] = cells.loc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    for position in np.flatnonzero(~plain):
        given = cells.iloc[:, position]
        is_category = given.name in named or isinstance(given.dtype, pd.CategoricalDtype)
        column = _column(given, is_category, f"In {where}, the {noun} {quote(given.name)}", key)
        if is_numeric(column):
            numbers[:, position] = column
        else:
            levels[given.name] = column
            numbers[column.isna().to_numpy(), position] = np.nan
    require_finite(numbers, cells, where, key, noun)
    table = pd.DataFrame(numbers, cells.index, list(cells.columns))
    for header, column in levels.items():
        check_spelling(sorted(set(column)), f"levels of the {noun} {quote(header)}")
        table[header] = column
    return table


def is_numeric(column: pd.Series) -> bool:
    return column.dtype == float


def categorical_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, dtype in table.dtypes.items() if dtype.kind != "f"]


def with_rows(table: pd.DataFrame, source: TableOfAttributes) -> pd.DataFrame:
    """A table of features and the stimuli of `source`, which must have the same features."""
    categories = categorical_columns(table)
    more = read_attributes(source, categorical=categories, allow_square=True)
    if differing := sorted(set(table) ^ set(more)):
        raise InputError(
            f"Only one of the two feature tables has {quote_some(differing)}. "
            f"Give the columns {quote_some(table)}."
        )
    if text := sorted(set(categorical_columns(more)) - set(categories)):
        raise InputError(f"The feature {quote(text[0])} was fitted as numbers. Give numbers.")
    more, known = more[table.columns], more.index.intersection(table.index)
    changed = more.loc[known] != table.loc[known]
    for row, column in np.argwhere(changed.to_numpy())[:1]:
        raise InputError(
            f"The stimulus {quote(known[row])} already has another value of "
            f"{quote(table.columns[column])}. Give the new stimulus a label of its own."
        )
    return pd.concat([table, more.drop(known)]).sort_index()


def require_finite(
    values: np.ndarray,
    source: object,
    name: str = "X",
    key: str = "stimulus",
    noun: str = "feature",
) -> None:
    """Name the first bad cell, by the labels of `source` if it has any."""
    bad = ~np.isfinite(values)
    if not bad.any():
        return
    row, column = np.argwhere(bad)[0]
    owner, attribute = cell_names(source, row, column, key, noun)
    if np.isnan(values[row]).all() and values.shape[1] > 1:
        raise InputError(f"In {name}, {owner} has no {noun}s: every value is missing (NaN).")
    problem = "a missing value (NaN)" if np.isnan(values[row, column]) else "an infinite value"
    raise InputError(
        f"In {name}, there is {problem} for {owner}, {attribute} "
        f"({bad.sum():,} of {bad.size:,} values are not finite). Fill in or drop them."
    )


def cell_names(
    source: object,
    row: int | np.integer,
    column: int | np.integer,
    key: str = "stimulus",
    noun: str = "feature",
) -> tuple[str, str]:
    if isinstance(source, pd.DataFrame):
        owner, attribute = source.index.tolist()[row], source.columns.tolist()[column]
        return f"{key} {owner!r}", f"{noun} {attribute!r}"
    return f"the {key} in row {row}", f"column {column}"


def _column(given: pd.Series, categorical: bool, subject: str, key: str) -> pd.Series:
    """Numbers, truth values as 0 and 1, or text. What is missing is NaN."""
    if not categorical:
        with contextlib.suppress(pa.ArrowException):  # the usual case, without a call for each cell
            spelled = pa.array(given.to_numpy(dtype=object), pa.string())
            return pd.Series(spelled.cast(pa.float64()).to_numpy(False), given.index)
    cells = as_text(given).str.strip().astype(object).set_axis(given.index)
    # "none" is an ordinary level of, say, a pattern.
    levels = cells.mask(cells.map(is_missing) & (cells.str.casefold() != "none")).astype(object)
    for label, cell in cells[cells.map(is_spreadsheet_error)][:1].items():
        found = f"{subject} has the spreadsheet error {quote(cell)} for the {key} {quote(label)}"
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
            f"{subject} has commas that could mark decimals or thousands. Write its numbers "
            "without them."
        )
    values = cells.map(lambda cell: number(cell, mark)).astype(float)
    words = np.isinf(values) & ~cells.str.casefold().str.lstrip("+-").isin(_INFINITE)
    if not words.any():
        return values
    if np.isfinite(values).any():  # a slip of the keyboard must not turn numbers into categories
        raise InputError(
            f"{subject} has numbers, but {quote(cells[words].iloc[0])} for the {key} "
            f"{quote(words.idxmax())}. Correct that. If the column names categories, start each "
            "with a letter, or give it pandas' category type."
        )
    units = cells.str.extract(_WITH_UNIT)[0]
    if units.notna().all() and units.nunique() == 1 and cells.nunique() > 2:
        warn(
            f"{subject} holds values such as {quote(cells.iloc[0])}, which were read as "
            "categories. For numbers, remove the unit."
        )
    return levels
