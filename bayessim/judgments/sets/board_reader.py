"""Reading arrangements: their layouts, and the boards in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import vocabulary
from bayessim.judgments.formats import meadows
from bayessim.judgments.formats.jspsych.boards import convert_free_sort
from bayessim.judgments.reading import codes, headers, wide
from bayessim.judgments.reading.assembly import assemble
from bayessim.judgments.reading.common_columns import required_numbers
from bayessim.judgments.reading.intake import Sources, read_publicly
from bayessim.judgments.reading.layouts import Layout, Opened, Options, Reader, never
from bayessim.judgments.sets.item_sets import Arrangements
from bayessim.judgments.sets.set_rows import ITEM_NAMES, SetRows, item_offers, prepare_items
from bayessim.tables.cells import header_words, holds_numbers
from bayessim.tables.table import Table
from bayessim.tables.text import table_from_records
from bayessim.tables.unclear import Reading

_COLUMNS = ("item", "x", "y")
_NEEDS = "Arrangements need item, x and y."


def read_arrangements(
    source: Sources | Arrangements,
    *,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Arrangements:
    """Read and check spatial arrangements, in which people put similar stimuli close together.

    The options that are not listed here are those of `read_trials`.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `participant`, `item`, `x`
            and `y`, and `board` if a person made several; Meadows' JSON; or the data of jsPsych's
            free-sort plugin.
        layout: "long", "people_in_columns", "meadows" or "jspsych".
    """
    return read_publicly("arrangements", **locals())


def _placements(opened: Opened) -> list[dict[str, Any]]:
    sheet = opened.sheet
    return [x for own in sheet.documents if sheet.path for x in meadows.placements(own, sheet.path)]


def _read_meadows(opened: Opened) -> Table:
    return opened.named(table_from_records(opened.once(_placements), opened.sheet.source))


def _read_jspsych(opened: Opened) -> Table:
    convert_free_sort(opened.table)
    return opened.table


def _read_long(opened: Opened) -> Table:
    headers.require(opened.table, _COLUMNS, "arrangements", _NEEDS)
    return opened.table


def _coordinates(table: Table) -> dict[str, tuple[str, str]]:
    """The pairs of columns such as X1 and Y1, or ann_x and ann_y, by what they share."""
    found = {}
    for header in (header for header in table.columns if holds_numbers(table[header])):
        for place in (
            m.start() for m in re.finditer("[xX]", header) if "x" in header_words(header)
        ):
            before, after = header[:place], header[place + 1 :]
            if (partner := before + chr(ord(header[place]) + 1) + after) in table.columns:
                found[(before + after).strip(" _.-")] = header, partner
    return found


def _read_people_in_columns(opened: Opened) -> Table:
    table = wide.with_index(opened.table)
    if not (found := _coordinates(table)):
        raise InputError(f"{table.source} has no pairs of columns such as X1 and Y1.")
    x, y = zip(*found.values(), strict=True)
    others = [name for name in table.columns if name not in (*x, *y)]
    if len(others := [name for name in others if not holds_numbers(table[name])] or others) == 1:
        table.rename("item", *others)
    headers.require(table, ["item"], "arrangements", _NEEDS)
    wide.melt(table, {"x": x, "y": y}, {"participant": list(found)})
    return table


def _offers(opened: Opened) -> Iterator[Reading]:
    table = opened.table
    found = {} if table.columns.keys() >= {"x", "y"} else _coordinates(table)
    if len(found) > 1 and "participant" not in table.columns:
        yield Reading("each x and y is one person's board", {"layout": "people_in_columns"})
    for x, y in list(found.values())[: 3 if len(found) < 4 else 0]:
        yield Reading(f"{x!r} and {y!r} are the places", {"columns": {x: "x", y: "y"}})
    if not found:
        yield from item_offers(table)


def _places(table: Table, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """A code stands for both coordinates, or lies off the board: 999 can be a pixel too."""
    coded = np.array([codes.given_as_missing(table[name], options) for name in "xy"])
    missing = coded.all(axis=0)
    for name, own in zip("xy", coded, strict=True) if coded.any() else ():
        values = pd.to_numeric(table[name].str.replace(",", "."), errors="coerce").astype(float)
        low, high = values[~own].min(), values[~own].max()
        missing |= own & ~values.between(low - (high - low) / 4, high + (high - low) / 4).to_numpy()
    table.set_aside(missing, codes.MISSING_ANSWER)
    return required_numbers(table, "x"), required_numbers(table, "y")


def _check_codes(table: Table, x: np.ndarray, y: np.ndarray, owner: np.ndarray) -> None:
    good, doubtful = ~table.bad, np.zeros(len(table), dtype=bool)
    for own in (x, y):
        far = [code for code in codes.likely_codes(own[good]) if abs(code) > 90]
        rest = own[good & ~np.isin(own, far)]
        far = [code for code in far if np.abs(rest - code).min() > np.ptp(rest)]
        doubtful |= np.isin(own, far)
    for code in np.unique(x[good & (x == y)]).tolist():
        at = good & (x == code) & (y == code)
        rest = np.concatenate([x[good & ~at], y[good & ~at]])
        is_code = codes.looks_like_code(code) and not 0 <= code <= 90
        heaped = (np.bincount(owner[at], minlength=owner.max() + 1) > 1) & (is_code or code == 0)
        if len(rest) and (heaped.any() or (is_code and not rest.min() <= code <= rest.max())):
            doubtful |= at
    for row in np.flatnonzero(doubtful & good)[:1]:
        is_x = (np.abs(x) >= np.abs(y))[doubtful & good]
        found = np.unique(np.where(is_x, x[doubtful & good], y[doubtful & good])).tolist()
        where = f"{table.where(row)}: {table['item'].iat[row]!r} lies at {x[row]:g}, {y[row]:g}"
        raise codes.ask_about(found, where, "it may never have been placed")


def _boards_in(table: Table, options: Options) -> Arrangements:
    x, y = _places(table, options)
    boards = SetRows(table, "board", fewest=3)
    places = pd.DataFrame({"x": x, "y": y})[~table.bad].groupby(boards.owner[~table.bad])
    heaped = (places.nunique() == 1).all(axis=1)
    table.reject(
        np.isin(boards.owner, heaped.index[heaped]),
        "every item of its board lies at one point, so the board says nothing. Remove it.",
    )
    if not codes.all_are_real(options):
        _check_codes(table, x, y, boards.owner)
    fields = boards.fields(("x", "y"))
    return Arrangements(**fields, x=boards.padded(x, np.nan), y=boards.padded(y, np.nan))


def _build(tables: list[Table], options: Options) -> Arrangements:
    prepare_items(tables, options)
    parts = [_boards_in(table, options) for table in tables]
    return assemble(tables, parts, options.get("skip_bad_rows", False))


_LAYOUTS = (
    Layout("meadows", "Meadows' boards", lambda o: bool(o.once(_placements)), _read_meadows),
    Layout(
        "jspsych",
        "a row for each board",
        lambda opened: bool(opened.table.find("final_locations")),
        _read_jspsych,
    ),
    Layout(
        "long",
        "a row for each item on each board",
        lambda opened: opened.table.columns.keys() >= set(_COLUMNS),
        _read_long,
    ),
    # x1, y1, x2 and y2 could as well be where an item started and where it ended.
    Layout("people_in_columns", "an x and a y for each person", never, _read_people_in_columns),
)
READER = Reader(
    vocabulary((*_COLUMNS, "board"), {"item": ITEM_NAMES}, known=("stimulus",)),
    _LAYOUTS,
    lambda opened: any(layout.evident(opened) for layout in _LAYOUTS),
    lambda opened: headers.lacking(opened.table, _COLUMNS, "arrangements", _NEEDS),
    _offers,
    ("item",),
    ("x", "y"),
    _build,
)
