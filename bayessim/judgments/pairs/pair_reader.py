"""Reading ratings and matrices."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.pairs import plugins
from bayessim.judgments.pairs.direction_checks import check_self_pairs, check_triangles
from bayessim.judgments.pairs.pair_rows import PairParser
from bayessim.judgments.pairs.pair_values import PairValues, Proximities, Ratings
from bayessim.judgments.pairs.rating_scale import Scale, inferred_scale, stated_scale
from bayessim.judgments.reading import intake, wide_tables
from bayessim.judgments.reading.common_columns import read_times
from bayessim.judgments.reading.intake import Sources
from bayessim.judgments.reading.signs import kinds_in, other_kind
from bayessim.judgments.reading.sources import assemble, report_bad_rows
from bayessim.tables.columns import DIRECTIONS, MEANS, VALUES
from bayessim.tables.table import Table
from bayessim.wording import counted, quote_some

_MANY_REVERSED = 0.05  # fewer are named in the summary only


def read_ratings(
    source: Sources | Ratings | np.ndarray,
    *,
    direction: str | None = None,
    levels: Iterable[float] | Iterable[str] | None = None,
    slider: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Ratings:
    """Read and check people's ratings of pairs.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `item1`, `item2` and
            `similarity` or `dissimilarity`; one with a column for each pair or each rater; one
            person's matrix; or jsPsych's data. Of several files, one that names no participant is
            taken as one participant, named after the file.
        direction: "similarity" or "dissimilarity", where no column's name says which.
        levels: A Likert scale's levels from the lowest up, such as `range(1, 8)`, or its words.
        slider: The two ends of a slider. Without this or `levels`, the ratings must show the scale.
        columns: Your column names mapped to ours, such as `{"left": "item1"}`.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        sheet: The sheet to read, where a workbook holds several tables.
    """
    if isinstance(source, Ratings):
        return source
    _check_direction(direction)
    scale, words = stated_scale(levels, slider)
    lengthen = partial(_lengthen_ratings, scale=scale)
    tables = intake.long_tables(source, columns, sheet, ("ratings", "matrix"), lengthen)
    parsers = [PairParser(table, direction, table.from_matrix, scale, words) for table in tables]
    values = np.concatenate([parser.values[~parser.table.bad] for parser in parsers])
    if not len(values):
        report_bad_rows(tables)
        raise InputError(f"{_names(tables)} holds no rating of a pair.")
    scale = scale or inferred_scale(values, _names(tables))
    parts = [Ratings(**p.fields(("rt_ms",)), scale=scale, rt_ms=_times(p.table)) for p in parsers]
    ratings = _checked(tables, parts, skip_bad_rows)
    found = ratings.reversed_participants
    if found and len(found) >= _MANY_REVERSED * len(ratings.participants):
        warn(
            f"The ratings of {counted(len(found), 'participant')} clearly run against the others': "
            f"{quote_some(found)}. If they saw or took the scale the other way round, reverse "
            "their ratings or leave them out."
        )
    return ratings


def read_matrix(
    source: Sources | Proximities | np.ndarray,
    *,
    direction: str | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Proximities:
    """Read and check a matrix of mean similarities or dissimilarities.

    Args:
        source: A path, a DataFrame, a square array, or a list of them. A file may hold a square
            or a triangle, a long table with one row a pair, or Meadows' distances (.mat). Of
            several matrices, each is taken as one participant's, named after the file.
        direction: "similarity" or "dissimilarity", unless the corner or a column says which.
        columns: The column names of a long table mapped to ours.
        skip_bad_rows: Leave out unusable cells with a warning, instead of stopping.
        sheet: The sheet to read, where a workbook holds several tables.
    """
    if isinstance(source, Proximities):
        return source
    _check_direction(direction)
    tables = intake.long_tables(source, columns, sheet, ("ratings", "matrix"), _check_matrix)
    parts = [Proximities(**PairParser(table, direction, True).fields(())) for table in tables]
    if not any(map(len, parts)):
        report_bad_rows(tables)
        raise InputError(f"{_names(tables)} holds no value for a pair.")
    return _checked(tables, parts, skip_bad_rows)


def _check_direction(direction: Any) -> None:
    if not (direction is None or (isinstance(direction, str) and direction in DIRECTIONS)):
        raise InputError(f"direction is {direction!r}. Give 'similarity' or 'dissimilarity'.")


def _lengthen_ratings(table: Table, scale: Scale | None) -> None:
    if plugins.is_rating_export(table):
        plugins.convert_ratings(table, scale)
    elif "item1" not in table.columns:
        wide_tables.melt_pair_columns(table)
    elif not table.find(*VALUES):
        wide_tables.melt_rater_columns(table)
    _require_pairs(
        table,
        "ratings",
        "Ratings need item1, item2, and similarity or dissimilarity; or a column for each pair, "
        "named as in 'cat vs dog'; or a matrix with the same labels on its rows and columns.",
    )


def _check_matrix(table: Table) -> None:
    is_long = table.columns.keys() >= {"item1", "item2"} and table.find(*VALUES)
    if kinds_in(table) == ["ratings"]:
        pairs = pd.DataFrame({name: table[name] for name in ("item1", "item2")})
        if not is_long or "participant" in table.columns or pairs.duplicated().any():
            raise other_kind(table.source, "ratings")
    _require_pairs(
        table,
        "matrix",
        "A matrix is a square or a triangle with the same labels on its rows and columns, or a "
        f"table with item1, item2, and {' or '.join(MEANS)}.",
    )


def _require_pairs(table: Table, kind: str, layouts: str) -> None:
    value = table.find(*VALUES) or "similarity"
    intake.require(table, ("item1", "item2", value), kind, layouts)


def _times(table: Table) -> np.ndarray:
    return read_times(table)[~table.bad]


def _names(tables: Sequence[Table]) -> str:
    more = f" and {counted(len(tables) - 1, 'more table')}" if len(tables) > 1 else ""
    return tables[0].source + more


def _checked[T: PairValues](tables: list[Table], parts: list[T], skip_bad_rows: bool) -> T:
    whole = assemble(tables, parts, skip_bad_rows)
    same, source = whole.is_self_pair, _names(tables)
    if not check_self_pairs(whole.value[same], whole.value[~same], whole.direction, source):
        check_triangles(whole.shown, whole.sign * whole.value, whole.direction, source)
    return whole
