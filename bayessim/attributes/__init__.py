"""What is known about stimuli or participants: tables with one row for each label."""

from bayessim.attributes.keyed import KeyedTable, TableOfAttributes, rows_for
from bayessim.attributes.square import is_square, read_square
from bayessim.attributes.values import (
    categorical_columns,
    is_numeric,
    read_attributes,
    require_finite,
    with_rows,
)

__all__ = [
    "KeyedTable",
    "TableOfAttributes",
    "categorical_columns",
    "is_numeric",
    "is_square",
    "read_attributes",
    "read_square",
    "require_finite",
    "rows_for",
    "with_rows",
]
