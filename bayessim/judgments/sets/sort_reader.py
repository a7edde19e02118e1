"""Reading sorts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.judgments.reading import codes
from bayessim.judgments.reading.assembly import assemble
from bayessim.judgments.reading.intake import Sources, read_publicly
from bayessim.judgments.reading.layouts import Options, Reader
from bayessim.judgments.sets import sort_layouts
from bayessim.judgments.sets.item_sets import Sorts
from bayessim.judgments.sets.set_rows import SetRows, prepare_items
from bayessim.judgments.sets.strangers import refuse_strange_items
from bayessim.tables import labels
from bayessim.tables.cells import header_key, is_missing, map_distinct, number
from bayessim.tables.table import Table

_UNSORTED = {"", "unsorted", "notsorted", "uncategorized", "uncategorised", "unassigned", "missing"}


def read_sorts(
    source: Sources | Sorts,
    *,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Sorts:
    """Read and check free sorts, in which people put similar stimuli into one pile.

    The options that are not listed here are those of `read_trials`.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `participant`, `item` and
            `pile`, and `sort` if a person made several; or one with a column for each sorter or
            each item.
        layout: "long", "sorters_in_columns" or "sorters_in_rows".
    """
    return read_publicly("sorts", **locals())


def _count_from_one(table: Table) -> bool:
    """Whether every sort numbers its piles 1, 2, 3 …, and only some have a 0 as well."""
    used = table["pile"].groupby([table["participant"], table["sort"]]).unique()
    return not all("0" in set(own) for own in used) and all(
        (rest := set(own) - {"0"}) == {str(i + 1) for i in range(len(rest))} for own in used
    )


def _check_codes(table: Table) -> None:
    """The items that somebody left out would seem to be one pile."""
    piles = labels.distinct_labels([table["pile"][~table.bad]])
    values = np.array([number(pile) for pile in piles])
    far = [x for x in codes.likely_codes(values) if not 0 <= x < 10]
    far += [
        x for x in values.tolist() if x < 0 and codes.looks_like_code(x) and sum(values < 0) < 2
    ]
    found = [pile for pile, value in zip(piles, values, strict=True) if value in far]
    found += [x for x in piles if header_key(x) in _UNSORTED and (x in "?.--" or x[0].isalpha())]
    found += [label for label in codes.doubtful_labels(piles) if label not in found]
    found += ["0"] * ("0" in piles and _count_from_one(table))
    for row in np.flatnonzero(table["pile"].isin(found).to_numpy(dtype=bool) & ~table.bad)[:1]:
        where = f"{table.where(row)}: {table.cell('pile', row)}"
        raise codes.ask_about(found, where, "the other piles have no such names")


def _build(tables: list[Table], options: Options) -> Sorts:
    prepare_items(tables, options)
    for table in tables:
        table.set_aside(codes.given_as_missing(table["pile"], options), codes.MISSING_ANSWER)
        if not codes.all_are_real(options):
            refuse_strange_items(table)
            _check_codes(table)
    return assemble(tables, list(map(_sorts_in, tables)), options.get("skip_bad_rows", False))


def _sorts_in(table: Table) -> Sorts:
    table.reject(
        map_distinct(table["pile"], is_missing, bool),
        lambda row: f"{table.cell('pile', row)}. Name the item's pile, or remove the row.",
    )
    sorts = SetRows(table, "sort", fewest=2)
    piles = labels.distinct_labels([table["pile"]])
    pile = labels.encode(table, ["pile"], piles)[:, 0]
    _check_pile_names(table, sorts.owner, piles, pile)
    if table["item"].str.contains("[,;]").any():
        table.reject(
            np.full(len(table), not pd.Series(sorts.owner * len(piles) + pile).duplicated().any()),
            "each row is a whole pile. Give each item a row of its own.",
        )
    return Sorts(**sorts.fields(("pile",)), piles=piles, pile=sorts.padded(pile, -1))


def _check_pile_names(
    table: Table, owner: np.ndarray, piles: tuple[str, ...], pile: np.ndarray
) -> None:
    """Only within one sort would "Sweet" beside "sweet" split a pile."""
    plain = map_distinct(table["pile"], labels.plain_spelling, object)
    used = pd.DataFrame({"owner": owner, "pile": pile, "plain": plain})[
        ~table.bad
    ].drop_duplicates()
    alike = used.loc[used.duplicated(["owner", "plain"], keep=False), "pile"].unique()
    labels.check_spelling([piles[code] for code in alike], "piles of one sort")


READER = Reader(
    sort_layouts.VOCABULARY,
    sort_layouts.LAYOUTS,
    sort_layouts.claims,
    sort_layouts.lacks,
    sort_layouts.offers,
    ("item",),
    ("pile",),
    _build,
)
