"""Which rows of a long table are answers: the user's `where=`, and the rows of other screens."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import summaries_among
from bayessim.tables.cells import cell_text, map_distinct
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some

_MOST_SCREENS = 12


def wanted_values(wanted: Any) -> set[str]:
    values = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    return {cell_text(value).strip().casefold() for value in values}


def select_rows(table: Table, where: Mapping[str, Any]) -> None:
    """A name that is no column is left for a layout to take."""
    by_own = {table.own_name(name): cells for name, cells in table.columns.items()}
    for name, wanted in where.items():
        cells = (table.ignored | by_own | table.columns).get(name)
        if cells is None and (header := table.find(name)):
            cells = table[header]
        if cells is not None:
            select(table, name, cells, wanted)
            by_own = {table.own_name(name): cells for name, cells in table.columns.items()}


def select(table: Table, name: str, cells: pd.Series, wanted: Any) -> None:
    values = wanted_values(wanted)
    chosen = map_distinct(cells, lambda cell: cell.casefold() in values, bool)
    if not chosen.any():
        raise InputError(
            f"{table.source}: {name} is never {quote_some(sorted(values))}, which where= asks "
            f"for. It is {quote_some(cells.unique().tolist())}."
        )
    table.confirmed.add(name)
    table.set_aside(~chosen, f"row with another {quote(name)}")


def set_summaries_aside(table: Table) -> None:
    if "participant" in table.columns:
        people = table["participant"]
        sums = people.isin(summaries_among(people.unique().tolist())).to_numpy(dtype=bool)
        table.set_aside(sums, "row that sums up the participants")


def set_screens_aside(table: Table, shown: Sequence[str], answers: Sequence[str]) -> None:
    """Leave out the rows of instructions, fixation crosses, feedback and the like.

    A trial that merely went unanswered stays, and is reported.
    """
    answers = [name for name in answers if name in table.columns]
    is_log = table.screens is not None
    if (blank := table.empty(*shown)).any():
        # NA may be a stimulus, but nobody is shown only that.
        table.set_screens_aside(blank if is_log else blank & table.empty(*answers))
    if not answers or not (is_log or table.empty(*answers).any()):
        return
    screens = [header for name in table.screens or () if (header := table.find(name))]
    others = [n for n in table.columns if n not in (*shown, *answers, "participant", "group")]
    for name in dict.fromkeys((*screens, *others)):
        if name in table.columns and 1 < table[name].nunique() <= _MOST_SCREENS:
            table.set_screens_aside(_other_screens(table, name, name in screens, shown, answers))


def _other_screens(
    table: Table, name: str, names_screens: bool, shown: Sequence[str], answers: Sequence[str]
) -> np.ndarray:
    empty, found = table.empty(*answers), np.zeros(len(table), dtype=bool)
    screen, answer = pd.factorize(table[name])[0], pd.factorize(table[answers[0]])[0]
    for code in range(screen.max() + 1):
        own = screen == code
        varied = len(np.unique(answer[~own & ~empty])) > 1
        # A button that only goes on to the next screen always gives the same answer.
        goes_on = names_screens and varied and own.sum() > 2 and len(set(answer[own & ~empty])) == 1
        if empty[~own].all() or not (empty[own].all() or goes_on):
            continue
        if (names_screens and not goes_on) or _accompany(table, own, ~own & ~empty, shown):
            found |= own
    return found


def _accompany(table: Table, own: np.ndarray, answered: np.ndarray, shown: Sequence[str]) -> bool:
    """Whether these rows only repeat what answered rows show, as a fixation cross does."""
    names = [name for name in (*shown, "participant") if name in table.columns]
    keys = pd.DataFrame({n: table[n] for n in names}).groupby(names, sort=False).ngroup().to_numpy()
    return bool(own.sum() > 2 and np.isin(keys[own], keys[answered]).mean() >= 0.8)
