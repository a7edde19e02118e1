"""Reading matrices of means."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import MEANS
from bayessim.judgments.pairs import matrix_layouts, pair_layouts
from bayessim.judgments.pairs.pair_layouts import ANSWERS, ITEMS, LONG, VOCABULARY
from bayessim.judgments.pairs.pair_rows import PairParser, check_codes, checked_whole
from bayessim.judgments.pairs.pair_values import Proximities
from bayessim.judgments.pairs.ranges import DifferentScales, describe, differ_in_unit
from bayessim.judgments.reading.assembly import names_of, report_bad_rows
from bayessim.judgments.reading.intake import Sources, other_kind, read_publicly
from bayessim.judgments.reading.layouts import Layout, Opened, Options, Reader
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading


def read_matrix(
    source: Sources | Proximities | np.ndarray,
    *,
    direction: str | None = None,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Proximities:
    """Read and check a matrix of mean similarities or dissimilarities.

    The options that are not listed here are those of `read_trials`.

    Args:
        source: A path, a DataFrame, a square array, or a list of them. A file may hold a square
            or a triangle, a long table with one row a pair, or Meadows' distances (.mat). Of
            several matrices, each is taken as one participant's, named after the file.
        direction: "similarity" or "dissimilarity", unless the corner or a column says which.
        layout: "matrix", "stacked_matrices", "saved_distances" or "long".
    """
    return read_publicly("matrix", **locals())


def holds_means(opened: Opened) -> bool:
    return matrix_layouts.holds_matrix(opened) or bool(opened.table.find(*MEANS))


def _is_long(opened: Opened) -> bool:
    table = opened.table
    if pair_layouts.has_pair_columns(opened) or pair_layouts.has_rater_columns(opened):
        raise other_kind(table.source, "ratings")
    if LONG.evident(opened) and not table.find(*MEANS):
        pairs = pd.DataFrame({name: table[name] for name in ITEMS})
        if "participant" in table.columns or pairs.duplicated().any():
            raise other_kind(table.source, "ratings")
    return LONG.evident(opened)


def lacks(opened: Opened) -> str:
    bare = matrix_layouts.is_bare(opened)
    return matrix_layouts.no_matrix(opened.sheet.source) if bare else pair_layouts.lacks(opened)


def offers(opened: Opened) -> Iterator[Reading]:
    if not matrix_layouts.is_bare(opened):
        yield from pair_layouts.column_offers(opened)
    if matrix_layouts.is_bare(opened) or not pair_layouts.has_items(opened.table):
        yield from matrix_layouts.offers(opened)


def _build(tables: list[Table], options: Options) -> Proximities:
    parsers = [PairParser(table, options, is_matrix=True) for table in tables]
    for parser in parsers:
        check_codes([parser], options)
    values = [parser.usable for parser in parsers]
    if not any(map(len, values)):
        report_bad_rows(tables)
        raise InputError(f"{names_of(tables)} holds no value for a pair.")
    if apart := differ_in_unit(values):
        raise DifferentScales(
            f"These matrices are on different scales: "
            f"{describe([table.source for table in tables], values, apart)}. Read each alone, and "
            "give the model a list of them, so that each gets a link of its own.",
            apart,
            [],
        )
    return checked_whole(tables, [Proximities(**x.fields(())) for x in parsers], options)


READER = Reader(
    VOCABULARY,
    (*matrix_layouts.LAYOUTS, Layout(LONG.name, "a row for each pair", _is_long, LONG.read)),
    holds_means,
    lacks,
    offers,
    ITEMS,
    ANSWERS,
    _build,
    also_reads=("ratings",),
)
