"""The layouts of sorts. Each gives a long table with `item` and `pile`."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import look_like_people, vocabulary
from bayessim.judgments.pair_headers import are_pairs
from bayessim.judgments.reading import codes, headers, wide
from bayessim.judgments.reading.layouts import Layout, Opened
from bayessim.judgments.reading.selection import set_summaries_aside
from bayessim.judgments.sets.set_rows import ITEM_NAMES, item_offers
from bayessim.judgments.sets.strangers import ABOUT, without_strangers
from bayessim.tables.cells import header_key, header_words, holds_numbers
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading

VOCABULARY = vocabulary(("item", "pile", "sort"), {"item": ITEM_NAMES}, known=("stimulus",))
_OURS = ("item", "participant", "group", "sort", UNNAMED_FIRST)
_PILE_NAMES = (
    *("pile_id", "pile_number", "pile_name", "pile_label", "category_index", "category_id"),
    *("category_label", "category_name", "category", "group_label", "group_name", "cluster"),
)
_MAYBE_PILES = {"group", "response", "answer", "bin", "box", "stack", "heap", "sorted", "assigned"}
_NEEDS = "Sorts need participant, item and pile; or item and a column for each sorter."


def _pile_column(table: Table) -> str | None:
    """A column such as `category` may instead say what the items really are."""
    if "pile" in table.columns or (header := table.find(*_PILE_NAMES)) is None:
        return table.find("pile")
    if "participant" not in table.columns and len(_others(table)) > 3 and table["item"].is_unique:
        return None  # one column among the sorters'
    same_for_all = table[header].groupby(table["item"]).nunique().max() == 1
    for name in _rival_piles(table):
        if name != header:
            is_named = header_words(name) & _MAYBE_PILES or look_like_people([name, name])
            is_twin = header_key(name) in map(header_key, _PILE_NAMES)
            if not is_twin and (is_named or same_for_all):
                return None
    return header


def _rival_piles(table: Table) -> list[str]:
    """The columns that put some of one person's items together, but not all."""
    sorts = [table["participant"], table["sort"]]
    sizes = table["item"].groupby(sorts).size()
    return [
        name
        for name, cells in table.columns.items()
        if name not in ("item", "participant", "sort")
        and ((count := cells.groupby(sorts).nunique()) > 1).mean() >= 0.5
        and (count < sizes).mean() >= 0.5
    ]


def _others(table: Table) -> list[str]:
    return [name for name in table.columns if name not in _OURS]


def _long_pile(opened: Opened) -> str | None:
    table = opened.table
    if "item" not in table.columns:
        return None
    others = [name for name in table.columns if name not in ("item", UNNAMED_FIRST)]
    if len(others) == 1 and others[0] not in _OURS and table["item"].is_unique:
        return table.find(*_PILE_NAMES) or (None if header_words(others[0]) & ABOUT else others[0])
    return _pile_column(table)


def _read_long(opened: Opened) -> Table:
    opened.table.rename("pile", opened.once(_long_pile) or "pile")
    headers.require(opened.table, ("item", "pile"), "sorts", _NEEDS)
    return opened.table


def _wide(opened: Opened) -> tuple[Table, str, list[str]]:
    """The table, its column of labels, and the columns that could hold piles."""
    first = next(iter(opened.table.columns), "")
    unlabelled = look_like_people([first, first]) and opened.sheet.format == "frame"
    table = wide.with_index(opened.table, even_numbers=unlabelled)
    named = [name for name in ("item", "participant") if name in table.columns]
    first, *rest = table.columns
    # Row numbers stand before the labels. Where no labels follow, they are the labels.
    if named or (rest and table[rest[0]].is_unique and not holds_numbers(table[rest[0]])):
        headers.drop_row_numbers(table)
    labels = named[0] if named else next(iter(table.columns))
    return table, labels, [name for name in _others(table) if name != labels]


def _orientation(opened: Opened) -> str | None:
    """Whether the sorters stand in "columns" or in "rows", if anything shows it."""
    table, labels, others = opened.once(_wide)
    keys = pd.DataFrame({name: table[name] for name in (labels, "sort", "group")})
    if len(others) < 2 or keys.duplicated().any() or set(others) == set(table[labels]):
        return None
    if labels == "item":
        return None if table.columns.keys() & {"participant", "group", "pile"} else "columns"
    if labels == "participant":
        return "rows" if len(others) > 2 else None
    signs = {
        "columns": look_like_people(others) and header_key(labels) != "id",
        "rows": look_like_people(table[labels].tolist()) and len(others) > 2,
    }
    if not any(signs.values()) and not any(holds_numbers(table[name]) for name in others):
        # Each sorter has their own names for the piles.
        cells = pd.DataFrame({name: table[name] for name in others}).replace("", None)
        down, across = (cells.nunique(axis=axis) < cells.count(axis=axis) for axis in (0, 1))
        signs = {
            "columns": down.all() and not across.any(),
            "rows": across.all() and not down.any(),
        }
    return next(side for side, sign in signs.items() if sign) if sum(signs.values()) == 1 else None


def _lacks_header(table: Table, labels: str, others: Sequence[str]) -> bool:
    """Whether the first row is like the rest."""
    alike = sum(name in set(table[name]) or name.isdecimal() for name in others)
    return labels not in _OURS and bool(others) and alike > len(others) / 2


def _no_header(table: Table, labels: str) -> str:
    return (
        f"{table.source}: the header seems to be missing, since its first row, of {labels!r}, is "
        "like the others. Add a header row. If that is the header, call its first column item or "
        "participant."
    )


def _read_wide(opened: Opened, are_sorters: bool) -> Table:
    table, labels, others = opened.once(_wide)
    if _lacks_header(table, labels, others):
        raise InputError(_no_header(table, labels))
    down, across = ("item", "participant") if are_sorters else ("participant", "item")
    if not others or across in table.columns:
        raise InputError(f"{table.source} has no column for each {across}. {_NEEDS}")
    table.rename(down, labels)
    if are_sorters:
        codes.set_margins_aside(table, "item", opened.options)
    set_summaries_aside(table)
    others = without_strangers(table, others, are_sorters)
    wide.melt(table, {"pile": others}, {across: list(map(table.own_name, others))})
    return table


def claims(opened: Opened) -> bool:
    """A table that describes stimuli looks alike, so it takes more than a reader of sorts needs."""
    table = opened.table
    if "item" in table.columns and "pile" in table.columns:
        return True
    if opened.once(_long_pile):
        return "participant" in table.columns
    _, labels, others = opened.once(_wide)
    if opened.once(_orientation) != "columns":
        return False
    repeats = sum(not table[name].is_unique for name in others) > len(others) / 2
    is_headed = header_key(table.own_name(labels)) == "item" or look_like_people(others)
    return repeats and is_headed and not are_pairs(table[labels][:200].tolist())


def lacks(opened: Opened) -> str:
    table, labels, others = opened.once(_wide)
    if _lacks_header(table, labels, others):
        return _no_header(table, labels)
    if labels not in ("item", "participant") and len(others) > 1 and table[labels].is_unique:
        return f"{table.source}: nothing shows whether the sorters stand in its columns or rows."
    return headers.lacking(opened.table, ("item", "pile"), "sorts", _NEEDS)


def offers(opened: Opened) -> Iterator[Reading]:
    table, labels, others = opened.once(_wide)
    if _lacks_header(table, labels, others):
        return
    is_wide = len(others) > 1 and table[labels].is_unique
    if is_wide and "participant" not in table.columns:
        yield Reading("each column is a sorter", {"layout": "sorters_in_columns"})
    if is_wide and "item" not in table.columns:
        yield Reading("each row is a sorter", {"layout": "sorters_in_rows"})
    elif "item" not in table.columns:
        yield from item_offers(table)
    else:
        for own in map(table.own_name, _rival_piles(table)[:4]):
            yield Reading(f"{own!r} is the pile", {"columns": {own: "pile"}})


LAYOUTS = (
    Layout(
        "long", "a row for each item of each sort", lambda o: bool(o.once(_long_pile)), _read_long
    ),
    Layout(
        "sorters_in_columns",
        "a column for each sorter",
        lambda opened: opened.once(_orientation) == "columns",
        lambda opened: _read_wide(opened, are_sorters=True),
    ),
    Layout(
        "sorters_in_rows",
        "a row for each sorter",
        lambda opened: opened.once(_orientation) == "rows",
        lambda opened: _read_wide(opened, are_sorters=False),
    ),
)
