"""Each stimulus's category, from whatever the user has them in."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bayessim.attributes import KeyedTable, TableOfAttributes, rows_for
from bayessim.errors import InputError
from bayessim.similarity.lookup import positions
from bayessim.tables.cells import cell_text, is_missing, is_spreadsheet_error
from bayessim.tables.labels import check_spelling
from bayessim.wording import quote, quote_some


def read_categories(
    source: TableOfAttributes | Mapping[Any, Any], stimuli: Sequence[str], column: str | None
) -> pd.Series:
    """By stimulus, for those that have one. Numbers and truth values stay what they are."""
    given, where = _column(source, stimuli, column)
    given = rows_for(given, stimuli, where).astype(object)
    text = given.map(cell_text).str.strip()
    for label, cell in text[text.map(is_spreadsheet_error)].items():
        raise InputError(
            f"In {where}, the stimulus {quote(label)} has the spreadsheet error {quote(cell)}. "
            "Restore its category."
        )
    # "none" is an ordinary category of, say, a pattern.
    named = ~text.map(is_missing) | (text.str.casefold() == "none")
    given, text = given[named].infer_objects(), text[named]
    sizes = text.value_counts()
    if len(sizes) < 2:
        raise InputError(
            f"In {where}, the only category is {quote_some(sizes.index) or 'the empty one'}. "
            "Separation needs two or more, so give the other stimuli a label too."
        )
    if sizes.max() < 2:
        raise InputError(
            f"In {where}, no two stimuli share a category. For a property that is a number, use "
            "bs.interpret_axes."
        )
    check_spelling(sorted(sizes.index), "categories")
    return given if given.dtype.kind in "biuf" else text


def _column(
    source: TableOfAttributes | Mapping[Any, Any], stimuli: Sequence[str], column: str | None
) -> tuple[pd.Series, str]:
    if isinstance(source, Mapping):
        source = pd.Series(dict(source), dtype=object)
    opened = KeyedTable.open(source, "stimulus", "the table of labels", stimuli)
    cells = opened.attributes
    if column is None and cells.shape[1] != 1:
        raise InputError(
            f"Besides the stimuli, {opened.where} has {quote_some(cells) or 'no columns'}. "
            "Name the one that holds the categories, with column=."
        )
    place = 0 if column is None else positions([column], list(cells), "column")[0]
    return cells.iloc[:, place], opened.where
