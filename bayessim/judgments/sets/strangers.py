"""The columns and rows of a wide table of sorts that are neither sorters nor items."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import is_summary, look_like_people, summaries_among
from bayessim.tables.cells import header_words, holds_numbers, is_missing, number
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

# Words in the headers of columns that describe the items or the people.
ABOUT = {"remark", "remarks", "note", "notes", "comment", "comments", "description", "label"}
ABOUT |= {"category", "class", "type", "family", "price", "frequency", "freq", "length", "size"}
ABOUT |= {"index", "id", "order", "position", "trial", "rt", "time", "duration", "date", "piles"}
ABOUT |= {"female", "male"}
ABOUT |= {"age", "sex", "gender", "condition", "session", "language", "handedness", "education"}


def without_strangers(table: Table, others: Sequence[str], are_sorters: bool) -> list[str]:
    """Every column of a wide table becomes a sorter or an item, so each must look like one.

    Nobody is called Remarks or Total, so such columns are ignored. An item may be called anything.
    """
    sums = summaries_among(others)
    named = [x for x in others if x in sums or header_words(x) & ABOUT]
    named = [x for x in named if x not in table.confirmed and not re.search(r"\d", x)]
    if are_sorters and len(others) - len(named) > 1:
        table.ignore(named)
        others = [name for name in others if name not in named]
    _refuse_strangers(table, others, are_sorters)
    return list(others)


def refuse_strange_items(table: Table) -> None:
    """A row of ages, or of the numbers of piles, would be an item. The table is long by now."""
    named = [
        x for x in table["item"].unique() if header_words(x) & ABOUT and x not in table.confirmed
    ]
    if not named or "participant" not in table.gathered:
        return
    keys = pd.DataFrame({name: table[name] for name in ("participant", "sort", "pile")})
    alone = (~keys.duplicated(keep=False)).groupby(table["item"]).all()
    if found := [x for x in named if alone[x] or "piles" in header_words(x)]:
        raise Unclear(
            f"{table.source}: each row would be read as an item, but these seem to describe the "
            f"sorters: {quote_some(found)}.",
            [
                Reading("they are no items", {"missing": found}),
                Reading("they are items", {"missing": []}),
            ],
        )


def _refuse_strangers(table: Table, others: Sequence[str], are_sorters: bool) -> None:
    stems = Counter(re.sub(r"\d+", "#", name) for name in others)
    stem, count = stems.most_common(1)[0]
    in_series = "#" in stem and count >= max(2, len(others) / 2)
    numeric = {name: holds_numbers(table[name]) for name in others}
    usual = sum(numeric.values()) >= len(others) / 2
    cells = np.array([table[name].tolist() for name in others], dtype=object)
    n_items = len(table) if are_sorters else len(others)

    sorts = cells if are_sorters else cells.T
    if all(len(set(own) - {""}) == (own != "").sum() for own in sorts):
        raise InputError(
            f"{table.source}: read in this way, nobody put two items together. The cells must "
            "name piles, not items. Save a row for each item, with participant, item and pile."
        )

    def fits(name: str) -> bool:
        values = [number(x, "," if "," in x else ".") for x in table[name].unique()]
        return all(x % 1 == 0 and x <= n_items for x in values if np.isfinite(x))

    fitting = {name: fits(name) for name in others}

    def is_strange(place: int, name: str) -> bool:
        if in_series:
            own_stem = re.sub(r"\d+", "#", name)  # A1, A2, B1 and B2 may be two groups of people
            is_twin = stems[own_stem] > 1 and len(own_stem) == len(stem) and fitting[name]
            return own_stem != stem and not (is_twin and not look_like_people(others))
        if is_summary(name) or header_words(name) & ABOUT:
            return True
        unlike = numeric[name] != usual or (not fitting[name] and any(fitting.values()))
        own = [cell for cell in cells[place] if not is_missing(cell)]
        if are_sorters:
            sparse = len(own) < len(table) / 2 < np.median((cells != "").sum(axis=1))
            return unlike or sparse or len(set(own)) in (1, len(own))
        together = ((cells == cells[place]) & (cells != "")).sum(axis=0) > 1
        return (unlike and together.mean() < 0.5) or (
            not usual and not together.any() and len(own) > 2
        )

    strangers = [
        table.own_name(name)
        for place, name in enumerate(others)
        if name not in table.confirmed and is_strange(place, name)
    ]
    if strangers:
        one = "a sorter" if are_sorters else "an item"
        raise Unclear(
            f"{table.source}: each column would be read as {one}, but these are unlike the "
            f"others: {quote_some(strangers)}.",
            [
                Reading("none of them is", {"columns": dict.fromkeys(strangers, "ignore")}),
                Reading("all of them are", {"columns": dict.fromkeys(strangers, "answers")}),
            ],
        )
