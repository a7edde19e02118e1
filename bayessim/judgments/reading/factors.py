"""The user's `group=`: the columns whose levels, crossed, name each row's group."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import CROSSED, PEOPLE
from bayessim.tables.cells import decode, is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some


def checked_factors(group: Any) -> tuple[str, ...]:
    names = [group] if isinstance(group, str) else group
    if not isinstance(names, list | tuple) or not names or not all(type(x) is str for x in names):
        raise InputError(
            f"group is {group!r}. Give the name of a column, or several such as "
            "['training', 'session']."
        )
    if len(set(names)) < len(names):
        raise InputError(f"group names a column twice: {quote_some(names)}. List each once.")
    return tuple(names)


def cross_factors(table: Table, names: Sequence[str]) -> None:
    """The factors become the column `group`."""
    by_own = {table.own_name(name): name for name in table.columns}
    headers = [by_own.get(name) or table.find(name) for name in names]
    levels, blank = [], pd.Series(False, table[""].index)
    for name, header in zip(names, headers, strict=True):
        if header is None:
            raise InputError(
                f"{table.source} has no column {name!r}, which group= names. Its columns are "
                f"{quote_some(table.headers, 30)}."
            )
        cells = table[header]
        for level in cells.unique().tolist() if len(names) > 1 else ():
            if CROSSED in level and not is_missing(level):
                raise InputError(
                    f"{table.source}: {name} has the level {quote(level)}, but {CROSSED!r} joins "
                    "the levels of crossed factors. Write that level without it."
                )
        # "none" is an ordinary level of, say, a training.
        blank |= map_distinct(cells, lambda x: is_missing(x) and x.casefold() != "none", bool)
        levels.append(cells.astype(str).tolist())
    joined = pd.Series(map(CROSSED.join, zip(*levels, strict=True)), dtype=object)
    codes, labels = pd.factorize(joined.mask(blank.to_numpy()))
    if "group" in table.columns and "group" not in headers:
        table.ignore(["group"])
    table.gathered["group"] = [table.own_name(x) for x in headers if x]
    table.columns = {k: x for k, x in table.columns.items() if k not in headers or k in PEOPLE}
    table.columns["group"] = decode(codes, list(labels))
